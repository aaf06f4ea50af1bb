// The options of 2D/3D registration, and of the optimisers that take no gradient.
#pragma once

#include <optional>
#include <vector>

#include "core/transform.h"

namespace voxwarp {

/// RayCastInterpolator or FinalRayCastInterpolator. The fixed image is the detector.
struct RayOptions {
  Point source;  ///< FocalPoint
  /// PreParameters: it moves the source and the detector before the transform does.
  LinearLink view = LinearLink::identity(LinearKind::euler, 3);
  double threshold = 0;        ///< Threshold
  bool uses_geometry = false;  ///< UseVolumeGeometry. Else the volume is upright and centred on the origin.
};

enum class ComparisonKind {
  gradient_correlation,
  gradient_difference,
  pattern_intensity,
  correlation,
  mean_squares
};

/// How an X-ray image is compared with a simulated one.
struct ComparisonOptions {
  ComparisonKind kind = ComparisonKind::gradient_correlation;
  double sigma = 100;         ///< Sigma, of pattern intensity.
  bool seeks_factor = false;  ///< OptimizeNormalizationFactor, likewise.
  bool subtract_mean = true;  ///< SubtractMean, of correlation.
  bool normalize = false;     ///< UseNormalization, of mean squares.
};

struct ProjectionOptions {
  RayOptions rays;
  ComparisonOptions comparison;
};

enum class Recombination { equal, linear, superlinear };

/// Powell, Simplex and CMAEvolutionStrategy. Their first step and value tolerance are in SearchOptions.
struct DirectOptions {
  double step_tolerance = 1e-8;     ///< StepTolerance; PositionToleranceMin.
  std::vector<double> simplex;      ///< InitialSimplexDelta. Those that are missing are 1.
  bool automatic_simplex = false;   ///< AutomaticInitialSimplex
  int population = 0, parents = 0;  ///< PopulationSize, NumberOfParents; 0 is automatic.
  bool adapts_covariance = true;    ///< UseCovarianceMatrixAdaptation
  int decomposition_period = 0;     ///< UpdateBDPeriod; 0 is automatic.
  bool decays = false;              ///< UseDecayingSigma
  double largest_growth = 1e8;      ///< PositionToleranceMax
  double least_deviation = 0;       ///< MinimumDeviation
  double largest_deviation = 1e30;  ///< MaximumDeviation
  Recombination recombination = Recombination::superlinear;  ///< RecombinationWeightsPreset
};

}  // namespace voxwarp
