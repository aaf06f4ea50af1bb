// What to do, as plain data. Defaults are elastix's; each field names the key that sets it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/image.h"
#include "core/pixel.h"
#include "core/settings.h"
#include "core/transform.h"
#include "registration/ray_options.h"

namespace voxwarp {

enum class PyramidKind { smoothing, recursive, shrinking, generic };

struct PyramidOptions {
  PyramidKind kind = PyramidKind::smoothing;
  /// ImagePyramidSchedule: one entry a level, coarsest first, as the file gives it. z is ignored in 2D.
  std::vector<Index3> factors;
  /// ImagePyramidSmoothingSchedule, for `generic`: one entry a level, or none for the default.
  std::vector<Vec3> sigmas_mm;
  bool shrink = false;  ///< ImagePyramidUseShrinkImageFilter, for `generic`.

  bool operator==(const PyramidOptions&) const = default;
};

/// TransformRigidityPenalty.
struct RigidityOptions {
  RigidityWeights conditions;  ///< LinearityConditionWeight and the like; 0 for one that is not used.
  /// FixedRigidityImageName and MovingRigidityImageName. With neither, everything is rigid.
  std::shared_ptr<const Image> fixed, moving;
  double dilation = 1;  ///< DilationRadiusMultiplier; 0 if DilateRigidityImages is off.
};

/// One entry of Metric, at one level.
struct TermOptions {
  /// With neither of these, it is TransformBendingEnergyPenalty.
  std::optional<SimilarityOptions> similarity;
  std::optional<RigidityOptions> rigidity;
  /// Metric<i>Weight or, where the level has relative weights, Metric<i>RelativeWeight.
  double weight = 1;
  bool use = true;  ///< Metric<i>Use
  SamplerOptions sampler;
  /// Terms with the same number draw the same samples: the position of the sampler in ImageSampler.
  int sampler_number = 0;
  bool within_all_inputs = false;  ///< MultiInputRandomCoordinate: inside every fixed image and mask.
  Interpolation interpolation;
  // Of the masks that have this term's number.
  bool erode_fixed_mask = true;   ///< ErodeMask, ErodeFixedMask
  bool erode_moving_mask = true;  ///< ErodeMask, ErodeMovingMask
  /// RayCastInterpolator, in all terms or none. It takes the place of the similarity and the sampler.
  std::optional<ProjectionOptions> projection;

  bool is_bending() const { return !similarity && !rigidity; }
  bool is_kappa() const { return similarity && similarity->kind == SimilarityKind::kappa; }
  bool reads_images() const { return similarity && similarity->reads_images(); }
};

enum class OptimizerKind {
  adaptive,
  standard,
  preconditioned,
  // These decide on the host, after each evaluation.
  regular_step,
  lbfgs,
  conjugate_gradient,
  // These take no gradient.
  powell,
  simplex,
  evolution,
};

/// ConjugateGradientType.
enum class Conjugation { steepest, fletcher_reeves, polak_ribiere, dai_yuan, hestenes_stiefel, hybrid };

struct SearchOptions {
  double gradient_tolerance =
      1e-6;                  ///< GradientMagnitudeTolerance; for regular steps MinimumGradientMagnitude.
  double first_step = 1;     ///< StepLength; for regular steps MaximumStepLength.
  double least_step = 0.5;   ///< MinimumStepLength
  double relaxation = 0.5;   ///< RelaxationFactor
  int line_iterations = 20;  ///< MaximumNumberOfLineSearchIterations
  double decrease = 1e-4;    ///< LineSearchValueTolerance
  double curvature = 0.9;    ///< LineSearchGradientTolerance
  bool needs_wolfe = true;   ///< StopIfWolfeNotSatisfied
  int memory = 5;            ///< LBFGSUpdateAccuracy
  Conjugation conjugation = Conjugation::hybrid;
  double value_tolerance = 1e-5;  ///< ValueTolerance
};

/// PreconditionedStochasticGradientDescent.
struct PreconditionerOptions {
  double kappa = 0.8;                   ///< RegularizationKappa
  double condition_number = 2;          ///< ConditionNumber
  std::optional<std::int64_t> samples;  ///< NumberOfSamplesForPrecondition
};

enum class StepEstimation {
  none,  ///< AutomaticParameterEstimation is off.
  original,
  original_with_default_sigmoid,
  displacement_distribution,
};

/// The gain of standard and adaptive descent is a / (A + t + 1)^alpha, and of preconditioned descent a / (1 +
/// t / A).
struct DescentOptions {
  OptimizerKind kind = OptimizerKind::adaptive;
  int iterations = 500;       ///< MaximumNumberOfIterations
  double gain_a = 400;        ///< SP_a
  double gain_offset = 20;    ///< SP_A; StandardGradientDescent defaults to 50.
  double gain_alpha = 0.602;  ///< SP_alpha
  bool new_samples = false;   ///< NewSamplesEveryIteration
  int sampling_attempts = 0;  ///< MaximumNumberOfSamplingAttempts
  /// RequiredRatioOfValidSamples, if given; 0 if CheckNumberOfSamples is off. Falling below a given ratio is
  /// an error. Without one, falling below a quarter is a warning.
  std::optional<double> required_valid_share;

  SearchOptions search;
  PreconditionerOptions preconditioner;
  DirectOptions direct;

  // The rest is for adaptive and preconditioned descent.
  bool adaptive_steps = true;                            ///< UseAdaptiveStepSizes, UseCruzAcceleration
  bool constant_step = false;                            ///< UseConstantStep
  double initial_time = 0;                               ///< SigmoidInitialTime
  double sigmoid_max = 1;                                ///< SigmoidMax
  double sigmoid_min = -0.8;                             ///< SigmoidMin
  double sigmoid_scale = 1e-8;                           ///< SigmoidScale
  StepEstimation estimation = StepEstimation::original;  ///< ASGDParameterEstimationMethod
  std::optional<double> max_step_mm;                     ///< MaximumStepLength
  double max_step_ratio = 1;                             ///< MaximumStepLengthRatio
  double sigmoid_scale_factor = 0.1;                     ///< SigmoidScaleFactor
  bool noise_compensation = true;                        ///< NoiseCompensation
  int gradient_measurements = 0;                         ///< NumberOfGradientMeasurements; 0 is automatic.
  std::optional<std::int64_t> jacobian_measurements;     ///< NumberOfJacobianMeasurements
  std::int64_t exact_gradient_samples = 100000;          ///< NumberOfSamplesForExactGradient

  bool is_search() const { return kind >= OptimizerKind::regular_step; }
  bool is_direct() const { return kind >= OptimizerKind::powell; }
  bool keeps_time() const { return kind == OptimizerKind::adaptive || kind == OptimizerKind::preconditioned; }
};

struct LevelOptions {
  std::vector<TermOptions> terms;
  bool relative_weights = false;  ///< UseRelativeWeights
  DescentOptions descent;
  Vec3 grid_spacing_factor = Vec3::Ones();  ///< GridSpacingSchedule
  int passive_edge_width = 0;               ///< PassiveEdgeWidth
};

enum class Initializer { geometrical_centre, centre_of_gravity, origins, geometry_top };

struct LinearOptions {
  LinearKind kind = LinearKind::affine;
  bool zyx = false;                                           ///< ComputeZYX
  bool initialize = false;                                    ///< AutomaticTransformInitialization
  Initializer initializer = Initializer::geometrical_centre;  ///< AutomaticTransformInitializationMethod
  std::optional<ContinuousIndex> centre_index;                ///< CenterOfRotation
  std::optional<Point> centre;                                ///< CenterOfRotationPoint
  std::int64_t gravity_samples = 10000;  ///< NumberOfSamplesForCenteredTransformInitialization
  /// LowerThresholdForCenterGravity, if CenterOfGravityUsesLowerThreshold is on.
  std::optional<double> gravity_threshold;
  bool automatic_scales = false;  ///< AutomaticScalesEstimation
  std::vector<double> scales;  ///< Scales, as the file gives them. For AffineLog and AffineDTI, those above 0
                               ///< replace the estimates.
};

inline bool always_estimates_scales(LinearKind kind) {
  return kind == LinearKind::affine_log || kind == LinearKind::affine_dti;
}

struct SplineOptions {
  int order = 3;           ///< BSplineTransformSplineOrder
  bool recursive = false;  ///< RecursiveBSplineTransform
  /// FinalGridSpacingInPhysicalUnits or, with `in_voxels`, FinalGridSpacingInVoxels.
  Vec3 final_spacing = Vec3::Constant(8);
  bool in_voxels = false;
};

/// One parameter file.
struct StageOptions {
  std::variant<LinearOptions, SplineOptions, KernelOptions> transform;
  Combination combination = Combination::compose;  ///< HowToCombineTransforms
  /// One for each term. A term that has none takes the first.
  std::vector<PyramidOptions> fixed_pyramids, moving_pyramids;
  std::vector<LevelOptions> levels;  ///< Coarsest first.
  std::uint32_t seed = 121212;       ///< RandomSeed
  Landmarks landmarks;               ///< -fp and -mp, for the metric and the transform that take them.
  /// The link moves points along only this many of the physical axes, from x on. No parameter file sets it.
  int free_axes = 3;

  bool takes_landmarks() const {
    const std::vector<TermOptions>& terms = levels.front().terms;
    return std::holds_alternative<KernelOptions>(transform) ||
           std::any_of(terms.begin(), terms.end(), [](const TermOptions& term) {
             return term.similarity && term.similarity->kind == SimilarityKind::landmark_distance;
           });
  }
};

/// How a moving image becomes a result image.
struct WarpOptions {
  Interpolation interpolation{InterpolatorKind::spline, 3};  ///< ResampleInterpolator
  double default_value = 0;                                  ///< DefaultPixelValue
  PixelType pixel_type = PixelType::int16;                   ///< ResultImagePixelType
  /// MovingInternalImagePixelType. Resampled values pass through it on their way to `pixel_type`.
  PixelType internal_type = PixelType::float32;
  std::optional<RayOptions> rays;  ///< FinalRayCastInterpolator, whose `interpolation` is linear.
  /// Each channel gets its own background outside the image. `default_value` is then the background of the
  /// image that was registered.
  bool fills_with_background = false;
};

enum class DeviceType { any, gpu, cpu, accelerator };

/// Where to compute: --device, or else OpenCLDeviceType and OpenCLDeviceID.
struct DeviceRequest {
  enum class Kind { automatic, cpu, opencl };
  Kind kind = Kind::automatic;
  DeviceType type = DeviceType::any;
  std::optional<int> index;  ///< Among the OpenCL devices of that type. Default: the best of them.
};

}  // namespace voxwarp
