// A stage by the method of ANTs. docs/ants.md gives the method, and the flag behind each field.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace voxwarp {

/// The first four are found by conjugate gradients with a line search.
enum class AntsModel {
  translation,
  rigid,
  similarity,
  affine,
  syn,          ///< Both images are deformed and meet halfway. Gaussians smooth the fields.
  bspline_syn,  ///< The same, but B-splines smooth them.
};

enum class AntsMeasure {
  mattes,              ///< Mutual information, for any two modalities.
  local_correlation,   ///< CC: the squared correlation in a box around each voxel.
  mean_squares,        ///< Of the intensities after each image has been scaled to span 0 to 1.
  global_correlation,  ///< GC: the squared correlation of all samples.
};

enum class AntsSampler {
  none,     ///< Every voxel of the level.
  regular,  ///< Every few voxels.
  random,
};

/// It acts on a fixed point before all earlier transforms do, and starts from the identity.
struct AntsStage {
  struct Metric {
    AntsMeasure measure = AntsMeasure::mattes;
    double weight = 1;
    /// Which of the job's pairs of images it compares. The first metric's pair gives the stage its grid and
    /// its masks.
    int pair = 0;
    int bins = 32;   ///< Of `mattes`.
    int radius = 4;  ///< Of `local_correlation`, in voxels of the level.
  };
  struct Level {
    int iterations = 0;  ///< At most.
    int shrink = 1;      ///< The factor of the axis that has the finest spacing.
    double sigma = 0;    ///< Of the Gaussian that smooths both images.
  };

  AntsModel model = AntsModel::affine;
  /// SyN's longest move in an iteration, in voxels of the level; or a linear stage's first, in the images'
  /// unit.
  double step = 0.1;
  std::vector<Metric> metrics{Metric{}};  ///< The first alone is reported and tested for convergence.
  std::vector<Level> levels{{100, 4, 2}, {70, 2, 1}, {20, 1, 0}};  ///< Coarsest first.
  bool sigmas_in_voxels = true;                                    ///< Otherwise in the images' unit.

  AntsSampler sampler = AntsSampler::none;
  double sampled_share = 1;
  std::uint32_t seed = 1;

  /// A level ends when the metric falls by less than `threshold` over its last `window` iterations.
  double threshold = 1e-6;
  int window = 10;

  /// Of `syn`, in squared voxels of the level: for each update, and for the field after it.
  double update_variance = 3, total_variance = 0;
  /// Of `bspline_syn`, at the first level: the distance between knots, or the cells along each axis. The
  /// cells double at each further level. None, or 0, is no smoothing.
  std::vector<double> update_mesh{26}, total_mesh = {};
  int spline_order = 3;

  /// A weight for each parameter of a linear model, or for each physical axis of a field. Default: all 1.
  std::vector<double> restriction = {};

  /// The quantiles of each image that become 0 and 1. Values beyond them are clamped.
  std::array<double, 2> winsorize{0, 1};
  bool match_histograms = false;  ///< The moving image is given the fixed image's quantiles.
  /// A box of `local_correlation` counts as flat below this sum of squares. ANTs takes the epsilon of its
  /// precision, so the faintest texture pulls too; a larger one leaves noise out.
  double flat_below = 2.2e-16;

  bool is_linear() const { return model < AntsModel::syn; }
};

}  // namespace voxwarp
