#include "support/builders.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/metric_layout.h"
#include "reference/raster.h"
#include "reference/transform.h"

namespace voxwarp::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Value>
std::shared_ptr<Image> image_of(const Grid& grid, Value value_at) {
  auto image = std::make_shared<Image>(grid);
  reference::for_each_voxel(grid.box(), [&](const Index3& voxel) {
    image->at(voxel[0], voxel[1], voxel[2]) = static_cast<float>(value_at(to_vector(voxel)));
  });
  return image;
}

Mat3 random_rotation(int dimension, double reach, Random& random) {
  LinearLink turn = LinearLink::identity(LinearKind::euler, dimension);
  for (double& parameter : turn.parameters) parameter = random.uniform(-reach, reach);
  return reference::Transform({{turn}}).expand(Vec3::Zero()).jacobian;
}

void move_to(const Vec3& centre, Grid& grid) { grid.origin.mm += centre - grid.centre().mm; }

}  // namespace

Grid oblique_grid(int dimension, const Index3& size, Random& random, const Point& centre) {
  Grid grid{.dimension = dimension, .size = size, .direction = random_rotation(dimension, 0.3, random)};
  for (int axis = 0; axis < dimension; ++axis) grid.spacing[axis] = random.uniform(0.8, 1.4);
  move_to(centre.mm + random.vector(dimension, 0.3), grid);
  return grid;
}

Grid grid_over(const Grid& grid, double factor, Random& random) {
  Grid other = grid;
  other.direction = grid.direction * random_rotation(grid.dimension, 0.1, random);
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double ratio = factor * random.uniform(0.9, 1.1);
    other.spacing[axis] *= ratio;
    other.size[axis] = std::llround(std::ceil(static_cast<double>(grid.size[axis]) / ratio));
  }
  move_to(grid.centre().mm + random.vector(grid.dimension, 0.3), other);
  return other;
}

std::shared_ptr<Image> constant_image(const Grid& grid, float value) {
  return image_of(grid, [&](const Vec3&) { return value; });
}

std::shared_ptr<Image> noise_image(const Grid& grid, Random& random) {
  return image_of(grid, [&](const Vec3&) { return random.uniform(0, 100); });
}

std::shared_ptr<Image> smooth_image(const Grid& grid, std::uint32_t seed) {
  Random random(seed);
  std::array<Vec3, 4> waves;
  for (Vec3& wave : waves) {
    wave = random.vector(grid.dimension, 1).normalized();
    wave *= 2 * std::numbers::pi / random.uniform(10, 30);
  }
  const Affine to_point = grid.index_to_point();
  return image_of(grid, [&](const Vec3& index) {
    double value = random.uniform(98, 102);
    for (const Vec3& wave : waves) value += 24 * std::sin(wave.dot(to_point(index)) + 10 * wave[0]);
    return value;
  });
}

std::shared_ptr<Mask> blob_mask(const Grid& grid, Random& random) {
  const Vec3 size = to_vector(grid.size);
  return std::make_shared<Mask>(*image_of(grid, [&](const Vec3& index) {
    const Vec3 from_middle = (index - (size - Vec3::Ones()) / 2).cwiseQuotient(size);
    return from_middle.norm() < 0.45 && random.uniform(0, 1) < 0.95;
  }));
}

std::shared_ptr<Mask> speckled_mask(const Grid& grid, double share, Random& random) {
  return std::make_shared<Mask>(*image_of(grid, [&](const Vec3&) { return random.uniform(0, 1) < share; }));
}

std::vector<double> parameter_units(const Link& link, const Grid& grid) {
  std::vector<double> units(link.parameters().size(), 1);
  if (const auto* linear = std::get_if<LinearLink>(&link.shape)) {
    const double radius = std::max(10.0, to_vector(grid.size).cwiseProduct(grid.spacing).norm() / 2);
    std::fill(units.begin(), units.end(), 1 / radius);
    std::fill_n(units.begin() + linear->translation_index(), grid.dimension, 1);
  }
  return units;
}

Link random_linear(LinearKind kind, const Grid& grid, Random& random, Combination combination) {
  LinearLink linear = LinearLink::identity(kind, grid.dimension);
  linear.centre.mm = grid.centre().mm + random.vector(grid.dimension, 3);
  const std::vector<double> units = parameter_units({linear}, grid);
  for (std::size_t i = 0; i < units.size(); ++i) linear.parameters[i] += units[i] * random.uniform(-1, 1);
  return {linear, combination};
}

Link random_spline(int order, const Grid& grid, Random& random, Combination combination,
                   double spacing_voxels) {
  SplineLink spline{.lattice = grid_over(grid, spacing_voxels, random), .order = order};
  for (int axis = 0; axis < grid.dimension; ++axis) spline.lattice.size[axis] += order;
  move_to(grid.centre().mm + random.vector(grid.dimension, 1), spline.lattice);
  spline.parameters.resize(grid.dimension * spline.lattice.count());
  for (double& parameter : spline.parameters) parameter = random.uniform(-1.5, 1.5);
  return {spline, combination};
}

Link random_field(int order, const Grid& grid, Random& random, Combination combination) {
  auto field = std::make_shared<Field>(grid_over(grid, 2, random));
  for (Field::Vector& vector : field->vectors.span()) {
    const Eigen::Vector3f drawn = random.vector(grid.dimension, 0.3).cast<float>();
    vector = {drawn[0], drawn[1], drawn[2], 0};
  }
  return {FieldLink{field, order}, combination};
}

Link random_kernel(const KernelOptions& options, const Grid& grid, Random& random, Combination combination) {
  std::vector<Point> landmarks(13);
  std::vector<double> targets;
  for (Point& landmark : landmarks) {
    landmark = grid.to_point({(to_vector(grid.size) - Vec3::Ones())
                                  .cwiseProduct(Vec3::Constant(0.5) + random.vector(grid.dimension, 0.5))});
    for (int axis = 0; axis < grid.dimension; ++axis)
      targets.push_back(landmark.mm[axis] + random.uniform(-0.5, 0.5));
  }
  return {KernelLink{std::make_shared<KernelSpline>(options, grid.dimension, landmarks), targets},
          combination};
}

Chain random_chain(const Grid& grid, Random& random) {
  return {random_linear(LinearKind::euler, grid, random),
          random_spline(3, grid, random),
          random_linear(LinearKind::similarity, grid, random, Combination::add),
          random_spline(1, grid, random, Combination::add),
          random_linear(LinearKind::affine, grid, random),
          random_spline(2, grid, random)};
}

reference::MetricProblem metric_problem(int dimension, const Index3& size, Random& random,
                                        const Point& centre) {
  const Grid fixed = oblique_grid(dimension, size, random, centre);
  const auto scene = static_cast<std::uint32_t>(random.integer(0, 1 << 30));
  return {smooth_image(fixed, scene),
          smooth_image(grid_over(fixed, 0.9, random), scene),
          {.sampler = {.count = 701},
           .sample_key = scene,
           .active = random_linear(LinearKind::affine, fixed, random),
           .similarity = SimilarityOptions{}}};
}

VolumePtr coefficients_on(Backend& backend, std::shared_ptr<const Image> image, int order, const Plan& plan) {
  VolumePtr volume = backend.hold(std::move(image));
  return order < 2 ? volume : backend.filter(volume, spline_prefilter(volume->grid(), order), plan);
}

MetricSpec spec_on(Backend& backend, const reference::MetricProblem& problem, const Plan& plan) {
  MetricSpec spec = problem.spec;
  const auto fill = [&](MetricImage& side, const std::shared_ptr<const Image>& image, int order) {
    side.range = backend.range(backend.hold(image), side.mask.get());
    side.volume = coefficients_on(backend, image, order, plan);
  };
  fill(spec.fixed, problem.fixed,
       spec.sampler.kind == SamplerKind::random_coordinate ? spec.sampler.fixed_order : 0);
  fill(spec.moving, problem.moving, spec.interpolation.spline_order());
  if (spec.similarity && spec.similarity->kind == SimilarityKind::kappa)
    spec.foreground = foreground_of(*problem.moving, *spec.similarity);
  return spec;
}

Checkpoint start_of(const Link& active, std::uint32_t draw) {
  Checkpoint start{.parameters = resident_start(active),
                   .last_gradient = std::vector<float>(resident_size(active))};
  start.state.draw = draw;
  return start;
}

Evaluation evaluate(Backend& backend, const MetricSpec& spec, const Checkpoint& at) {
  const auto iterate = backend.iterate(at);
  const auto metric = backend.metric(spec, *iterate);
  metric->enqueue();
  return metric->read();
}

std::vector<float> read_region(Resampler& resampler, const ResampleSpec& spec, const Box& region) {
  std::vector<float> values(region.count() * channels_of(spec.output, spec.grid.dimension),
                            std::numeric_limits<float>::quiet_NaN());
  resampler.read(region, values.data());
  return values;
}

double largest_error(std::span<const double> actual, std::span<const double> expected) {
  if (actual.size() != expected.size()) return kInfinity;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]);
    largest = std::isnan(error) ? kInfinity : std::max(largest, error);
  }
  return largest;
}

double relative_error(std::span<const double> actual, std::span<const double> expected) {
  if (actual.size() != expected.size()) return kInfinity;
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::pow(actual[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

}  // namespace voxwarp::testing
