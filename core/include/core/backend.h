// The one interface behind which the CPU and OpenCL devices compute. Work is queued; only a read waits.
// An object must not outlive the back end that made it, nor the objects that it was made from.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/filter.h"
#include "core/image.h"
#include "core/mask.h"
#include "core/pixel.h"
#include "core/planner.h"
#include "core/portable/descent.h"
#include "core/settings.h"
#include "core/transform.h"

namespace voxwarp {

/// An image, wherever its back end keeps it.
class Volume {
 public:
  virtual ~Volume() = default;
  virtual const Grid& grid() const = 0;
};
using VolumePtr = std::shared_ptr<Volume>;

struct IntensityRange {
  double lowest = 0;
  double highest = 0;
  double mean = 0;
  std::int64_t count = 0;  ///< Of the voxels that were looked at.

  /// Takes in more voxels.
  void add(double least, double most, double sum, std::int64_t voxels) {
    if (voxels == 0) return;
    lowest = count == 0 ? least : std::min(lowest, least);
    highest = count == 0 ? most : std::max(highest, most);
    mean = (mean * static_cast<double>(count) + sum) / static_cast<double>(count + voxels);
    count += voxels;
  }
};

enum class ResampleOutput {
  image,
  displacement,  ///< T(x) - x: D channels.
  determinant,   ///< Of dT/dx.
  jacobian,      ///< dT/dx: D x D channels, row by row.
};

inline int channels_of(ResampleOutput output, int dimension) {
  if (output == ResampleOutput::jacobian) return dimension * dimension;
  return output == ResampleOutput::displacement ? dimension : 1;
}

/// Takes a value v to (v - centre) scale, and keeps that between -limit and limit.
struct IntensityWindow {
  float centre = 0, scale = 1, limit = 1;
};

struct ResampleSpec {
  Grid grid;
  Chain chain;
  ResampleOutput output = ResampleOutput::image;
  VolumePtr moving;  ///< For an image; prefiltered to suit `interpolation`.
  Interpolation interpolation;
  float default_value = 0;
  bool inverse = false;  ///< The inverse of the chain takes its place.
  /// For the values that are read from the image. One that would equal `default_value` is moved by a
  /// rounding error, so that the caller can tell which voxels lie outside.
  std::optional<IntensityWindow> window;
  /// The type that the caller will round the values to. A device may then send them rounded, in fewer bytes.
  PixelType stored_as = PixelType::float32;
};

class Resampler {
 public:
  virtual ~Resampler() = default;
  /// Fills `values` with a region of the output grid. A voxel does not depend on how the grid is cut up.
  virtual void read(const Box& region, float* values) = 0;
  /// Lets a device start on the region that will be read next, while the caller deals with the last one.
  virtual void read_ahead(const Box& /*region*/) {}
  /// Says that the whole grid is about to be read in storage order, and kept unchanged as this Image or, for
  /// displacements, this Field. A device that has the room keeps its own copy, and need never be sent one.
  virtual void mirror(const std::shared_ptr<const void>& /*image_or_field*/) {}
};

/// One side of a metric.
struct MetricImage {
  VolumePtr volume;  ///< Prefiltered to suit its interpolation.
  std::shared_ptr<const Mask> mask;
  IntensityRange range;  ///< Before prefiltering, inside the mask.
};

/// A similarity, bending energy or a weighted sum of the two, on one set of samples.
struct MetricSpec {
  MetricImage fixed;
  MetricImage moving;
  Interpolation interpolation;
  SamplerOptions sampler;
  std::uint32_t sample_key = 0;
  Chain initial;
  Link active;  ///< The link that the parameters change.
  std::optional<SimilarityOptions> similarity;
  double similarity_weight = 1;
  /// Counts as zero where the active link is linear.
  std::optional<double> bending_weight;
  std::shared_ptr<const Mask> foreground;  ///< Of the moving image, for kappa: see foreground_of().
  Landmarks landmarks;                     ///< For the sampler of that name.
};

/// The rigidity penalty of Staring et al. (2007), at the control points of a B-spline.
struct RigiditySpec {
  Grid lattice;
  int order = 3;
  RigidityWeights conditions;
  double weight = 1;
  /// A control point is as rigid as the larger of its own entry here, and the voxel of `moving` that it lands
  /// on.
  std::vector<float> fixed;
  std::shared_ptr<const Image> moving;  ///< May be null.
};

/// All that an optimisation needs in order to go on, on any back end. Vectors are in the resident layout of
/// core/mapping.h.
struct Checkpoint {
  portable::DescentState state{.least_share = 1};
  std::vector<float> parameters;
  std::vector<float> last_gradient;
};

/// A checkpoint's place on a back end. Metrics read it and descents move it.
class Iterate {
 public:
  virtual ~Iterate() = default;
  virtual void write(const Checkpoint& checkpoint) = 0;

  virtual Checkpoint read() = 0;
};

struct Evaluation {
  portable::Outcome outcome{};
  std::vector<float> gradient;
  std::vector<portable::Outcome> terms;  ///< Of each metric in a sum, or of itself.
};

class Metric {
 public:
  virtual ~Metric() = default;
  /// Evaluates at its iterate's parameters, on the set of samples that the iterate's state names.
  virtual void enqueue() = 0;
  virtual Evaluation read() = 0;
};

struct WeightedMetric {
  std::unique_ptr<Metric> metric;
  float weight = 1;
  bool use =
      true;  ///< An unused term is not added. As the first, it still sets the scale of relative weights.
};

/// What a step of descent saw and did.
struct StepRecord {
  portable::StepNote note{};
  std::vector<portable::Outcome> terms;
};

class Descent {
 public:
  virtual ~Descent() = default;
  /// Moves its iterate by -gain P g, for its metric's last gradient g, and advances the state.
  virtual void enqueue() = 0;
  /// Queues whole iterations. `metric` is the one that the descent was made from.
  virtual void enqueue_iterations(Metric& metric, int count) {
    for (int i = 0; i < count; ++i) {
      metric.enqueue();
      enqueue();
    }
  }
  /// The iterations from `first` to before `end`, which must be among its last portable::kRememberedSteps.
  virtual std::vector<StepRecord> history(int first, int end) = 0;
};

class Algebra;

struct SeriesMetricSpec;
// In core/ray_caster.h.
class RayCaster;
struct CasterShape;

class Backend {
 public:
  virtual ~Backend() = default;

  /// Takes an image without moving it: a device uploads it when an operation needs it. An image or a field
  /// that a back end has seen must never change, since a device may keep its copy for later operations.
  virtual VolumePtr hold(std::shared_ptr<const Image> image) = 0;
  virtual std::shared_ptr<const Image> fetch(const VolumePtr& volume) = 0;
  virtual VolumePtr filter(const VolumePtr& volume, const Filter& filter, const Plan& plan) = 0;
  /// Over the voxels of sampled_region() that lie in the mask.
  virtual IntensityRange range(const VolumePtr& volume, const Mask* mask) = 0;

  virtual std::unique_ptr<Resampler> resampler(const ResampleSpec& spec, const Plan& plan) = 0;
  virtual std::unique_ptr<RayCaster> ray_caster(const CasterShape& shape, std::shared_ptr<const Image> volume,
                                                const Plan& plan) = 0;

  virtual std::unique_ptr<Iterate> iterate(const Checkpoint& start) = 0;
  virtual std::unique_ptr<Metric> metric(const MetricSpec& spec, Iterate& at) = 0;
  virtual std::unique_ptr<Metric> series_metric(const SeriesMetricSpec& spec, Iterate& at) = 0;
  virtual std::unique_ptr<Metric> rigidity(const RigiditySpec& spec, Iterate& at) = 0;
  /// With `relative`, a weight is the length of that term's gradient as a share of the first term's.
  virtual std::unique_ptr<Metric> sum(std::vector<WeightedMetric> terms, bool relative) = 0;
  /// `inverse_scales` is P, in the resident layout; empty means all ones.
  virtual std::unique_ptr<Descent> descent(const portable::DescentRule& rule,
                                           std::span<const float> inverse_scales, Metric& metric,
                                           Iterate& iterate) = 0;

  /// For images of this size, whose rows must be a multiple of kAlgebraRow: see core/algebra.h.
  virtual std::unique_ptr<Algebra> algebra(int dimension, const Index3& size) = 0;
};

}  // namespace voxwarp
