// Seeded, awkward inputs: oblique grids, smooth images, masks and chains.
#pragma once

#include <memory>
#include <random>
#include <span>
#include <vector>

#include "core/backend.h"
#include "reference/metric.h"

namespace voxwarp::testing {

/// Gives the same numbers with every standard library, which std's distributions do not.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  double uniform(double lower, double upper) {
    return lower + (upper - lower) * static_cast<double>(engine_()) / 4294967296.0;
  }
  std::int64_t integer(std::int64_t first, std::int64_t last) {
    return first + static_cast<std::int64_t>(uniform(0, static_cast<double>(last - first + 1)));
  }
  /// In 2D, z is 0.
  Vec3 vector(int dimension, double reach) {
    return {uniform(-reach, reach), uniform(-reach, reach), dimension == 3 ? uniform(-reach, reach) : 0};
  }

 private:
  std::mt19937 engine_;
};

/// Float resolves only 1/16 mm here.
inline Point far_away(int dimension) { return {{1e6, -1e6, dimension == 3 ? 1e6 : 0}}; }

/// Turned by up to 0.3 rad about each axis, with spacings of 0.8 to 1.4 mm.
Grid oblique_grid(int dimension, const Index3& size, Random& random, const Point& centre = {});
/// Another oblique grid with about the same centre and extent, and voxels about `factor` times as large.
Grid grid_over(const Grid& grid, double factor, Random& random);

std::shared_ptr<Image> constant_image(const Grid& grid, float value);
/// Uniform on [0, 100), so that a wrong tap or voxel shows.
std::shared_ptr<Image> noise_image(const Grid& grid, Random& random);
/// Waves of 10 to 30 mm with a little noise, within 0 to 200. Images of one seed show the same scene.
std::shared_ptr<Image> smooth_image(const Grid& grid, std::uint32_t seed);

/// An ellipsoid that fills most of the grid, with scattered holes.
std::shared_ptr<Mask> blob_mask(const Grid& grid, Random& random);
/// Holds each voxel with probability `share`.
std::shared_ptr<Mask> speckled_mask(const Grid& grid, double share, Random& random);

/// For each parameter, a change that moves the points of `grid` by about a millimetre.
std::vector<double> parameter_units(const Link& link, const Grid& grid);
/// Moves the points of `grid` by about a millimetre for each parameter.
Link random_linear(LinearKind kind, const Grid& grid, Random& random, Combination = Combination::compose);
/// Moves points by up to 1.5 mm. The lattice is oblique to `grid`, whose corners lie off its support.
Link random_spline(int order, const Grid& grid, Random& random, Combination = Combination::compose,
                   double spacing_voxels = 6);
/// Moves points by up to 0.3 mm, on voxels that are oblique to `grid` and twice as large.
Link random_field(int order, const Grid& grid, Random& random, Combination = Combination::compose);
/// Moves 13 landmarks, spread over `grid`, by up to half a millimetre.
Link random_kernel(const KernelOptions& options, const Grid& grid, Random& random,
                   Combination = Combination::compose);
/// Six links, among them B-splines of each order, both composed and added.
Chain random_chain(const Grid& grid, Random& random);

/// Mean squares of two views of one scene that overlap in part, with a random affine link active.
reference::MetricProblem metric_problem(int dimension, const Index3& size, Random& random,
                                        const Point& centre = {});

/// Holds an image and prefilters it for a spline of `order`.
VolumePtr coefficients_on(Backend& backend, std::shared_ptr<const Image> image, int order,
                          const Plan& plan = {});
/// Fills in the volumes and ranges.
MetricSpec spec_on(Backend& backend, const reference::MetricProblem& problem, const Plan& plan = {});
/// Where an optimisation of `active` starts.
Checkpoint start_of(const Link& active, std::uint32_t draw = 0);
Evaluation evaluate(Backend& backend, const MetricSpec& spec, const Checkpoint& at);
std::vector<float> read_region(Resampler& resampler, const ResampleSpec& spec, const Box& region);

inline std::vector<double> widened(std::span<const float> values) { return {values.begin(), values.end()}; }
/// The largest difference; infinite if the sizes differ or a value is not a number.
double largest_error(std::span<const double> actual, std::span<const double> expected);
/// |actual - expected| / |expected|; 0 if they are equal, and infinite if the sizes differ.
double relative_error(std::span<const double> actual, std::span<const double> expected);

}  // namespace voxwarp::testing
