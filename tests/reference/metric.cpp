#include "reference/metric.h"

#include "core/sampler.h"
#include "reference/raster.h"
#include "reference/transform.h"

namespace voxwarp::reference {
namespace {

std::vector<Vec3> regular_indices(const Index3& step, const Grid& grid, const Mask* mask) {
  const Box tight = cropped_region(grid, mask);
  if (tight.empty()) return {};
  const Box wide = cropped_region(grid, mask, true);
  Index3 count{};
  Index3 first{};
  for (int axis = 0; axis < 3; ++axis) {
    const Box& region = tight.size[axis] < step[axis] ? tight : wide;
    const std::int64_t n = region.size[axis];
    count[axis] = 1 + (n - 1) / step[axis];
    first[axis] = region.start[axis] + (n - 1 - (count[axis] - 1) * step[axis]) / 2;
  }
  std::vector<Vec3> indices;
  for_each_voxel({{}, count}, [&](const Index3& k) {
    const Vec3 index = to_vector(first) + to_vector(k).cwiseProduct(to_vector(step));
    if (in_mask(mask, grid.to_point({index}).mm)) indices.push_back(index);
  });
  return indices;
}

Vec3 physical_gradient(const Vec3& by_index, const Grid& grid, const SimilarityOptions& options) {
  const Vec3 along_axes = by_index.cwiseQuotient(grid.spacing);
  if (options.scale_along_moving_axes)
    return grid.direction * along_axes.cwiseProduct(options.derivative_scales);
  return (grid.direction * along_axes).cwiseProduct(options.derivative_scales);
}

/// elastix's, but turned with the image.
Vec3 kappa_gradient(const Image& image, const Vec3& index, const SimilarityOptions& options) {
  constexpr double kTieVoxels = 1.0 / 2048;
  const Interpolator nearest(image, {InterpolatorKind::nearest, 0});
  const Vec3 voxel = (index.array() + 0.5 + kTieVoxels).floor();
  Vec3 along = Vec3::Zero();
  for (int axis = 0; axis < image.grid.dimension; ++axis) {
    const Vec3 step = Vec3::Unit(axis);
    if (!nearest.covers(voxel - step) || !nearest.covers(voxel + step)) continue;
    along[axis] = (is_foreground(options, nearest(voxel + step)) ? 1 : 0) -
                  (is_foreground(options, nearest(voxel - step)) ? 1 : 0);
  }
  return image.grid.direction * along;
}

}  // namespace

std::vector<Vec3> sample_indices(const SamplerOptions& options, const Grid& grid, const Mask* mask,
                                 std::uint32_t key, std::uint32_t draw) {
  if (options.kind == SamplerKind::full) return regular_indices({1, 1, 1}, grid, mask);
  if (options.kind == SamplerKind::grid) return regular_indices(options.grid_spacing, grid, mask);
  const Sampler sampler(options, grid, mask, key);
  const portable::MaskShape shape = mask_shape(grid, mask);
  std::vector<Vec3> indices;
  for (std::uint32_t sample = 0; sample < sampler.constants.count; ++sample) {
    portable::float4 index{};
    if (portable::draw_sample(&sampler.constants, sampler.cells.data(), &shape,
                              mask ? mask->words().data() : nullptr, draw, sample, &index)) {
      indices.emplace_back(double{index[0]}, double{index[1]}, double{index[2]});
    }
  }
  return indices;
}

Cost::Cost(const MetricProblem& problem, std::uint32_t draw) : spec_(problem.spec), chain_(spec_.initial) {
  chain_.push_back(spec_.active);
  const Transform transform(chain_);
  const SamplerOptions& sampler = spec_.sampler;
  const int fixed_order = sampler.kind == SamplerKind::random_coordinate ? sampler.fixed_order : 0;
  const Interpolator fixed(*problem.fixed, {InterpolatorKind::spline, fixed_order});
  // Unlike elastix's, a metric's linear interpolator mirrors whether or not a gradient is wanted.
  const Interpolator moving(*problem.moving, spec_.interpolation.kind == InterpolatorKind::linear
                                                 ? Interpolation{InterpolatorKind::spline, 1}
                                                 : spec_.interpolation);
  intensities_.fixed_range = range_of(*problem.fixed, spec_.fixed.mask.get());
  intensities_.moving_range = range_of(*problem.moving, spec_.moving.mask.get());

  if (sampler.kind == SamplerKind::landmarks) {
    for (std::size_t i = 0; i < spec_.landmarks.fixed.size(); ++i) {
      if (!in_mask(spec_.moving.mask.get(), transform(spec_.landmarks.fixed[i].mm))) continue;
      bent_.push_back(spec_.landmarks.fixed[i].mm);
      targets_.push_back(spec_.landmarks.moving[i].mm);
    }
    valid_share_ = 1;
    return;
  }
  const bool reads_images = spec_.similarity && spec_.similarity->reads_images();
  const std::vector<Vec3> indices =
      sample_indices(sampler, problem.fixed->grid, spec_.fixed.mask.get(), spec_.sample_key, draw);
  const Affine to_point = problem.fixed->grid.index_to_point();
  const Affine to_moving = problem.moving->grid.point_to_index();
  for (const Vec3& index : indices) {
    const Vec3 point = to_point(index);
    const Vec3 mapped = transform(point);
    if (!in_mask(spec_.moving.mask.get(), mapped)) continue;
    bent_.push_back(point);
    const Vec3 at = to_moving(mapped);
    if (!reads_images || !moving.covers(at)) continue;
    valid_.push_back({point, mapped,
                      spec_.similarity->kind == SimilarityKind::kappa
                          ? kappa_gradient(*problem.moving, at, *spec_.similarity)
                          : physical_gradient(moving.gradient(at), problem.moving->grid, *spec_.similarity)});
    intensities_.fixed.push_back(fixed(index));
    intensities_.moving.push_back(moving(at));
  }
  intensities_.unmoved = intensities_.moving;
  const std::size_t used = reads_images ? valid_.size() : bent_.size();
  const std::int64_t wanted = sampler.is_random() ? sampler.count : std::ssize(indices);
  if (used > 0) valid_share_ = static_cast<double>(used) / static_cast<double>(wanted);
}

double Cost::value_of(const Chain& chain) const {
  const Transform transform(chain);
  double value = 0;
  if (!valid_.empty()) {
    Intensities moved = intensities_;
    for (std::size_t i = 0; i < valid_.size(); ++i) {
      moved.moving[i] += valid_[i].gradient.dot(transform(valid_[i].point) - valid_[i].mapped);
    }
    value = spec_.similarity_weight * similarity(*spec_.similarity, moved);
  }
  for (std::size_t i = 0; spec_.similarity && !spec_.similarity->reads_images() && i < bent_.size(); ++i) {
    const Vec3 mapped = transform(bent_[i]);
    value += spec_.similarity_weight / static_cast<double>(bent_.size()) *
             (targets_.empty() ? (mapped - bent_[i]).squaredNorm() : (mapped - targets_[i]).norm());
  }
  // Unlike in elastix, the bending of earlier links does not count while a linear link is active.
  if (spec_.bending_weight && std::holds_alternative<SplineLink>(spec_.active.shape)) {
    for (const Vec3& point : bent_) {
      value += *spec_.bending_weight * transform.bending_energy(point) / static_cast<double>(bent_.size());
    }
  }
  return value;
}

double Cost::slope(std::span<const double> direction) const {
  // Short, so that samples seldom cross a kink of a histogram kernel; long enough to stand out from the
  // 1e-10 mm to which double resolves a point at 1e6 mm.
  constexpr double kStep = 1e-5;
  const auto value_at = [&](double step) {
    Chain chain = chain_;
    std::vector<double>& parameters = chain.back().parameters();
    for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i] += step * direction[i];
    return value_of(chain);
  };
  return (value_at(kStep) - value_at(-kStep)) / (2 * kStep);
}

}  // namespace voxwarp::reference
