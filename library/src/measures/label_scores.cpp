#include "measures/label_scores.h"

#include <fmt/core.h>

#include "measures/surfaces.h"

namespace voxwarp::library {
namespace {

constexpr std::size_t kMostLabels = 100000;

const Image& ranks_of(const WarpSource& labels) { return *labels.frames.front().front(); }

/// The moving labels on the fixed grid, as ranks among the fixed values. Any other value gets one rank more.
Image warped_ranks(const TransformData& transform, const WarpSource& fixed, const WarpSource& moving) {
  const std::vector<long double> values = fixed.label_values();
  // By the moving rank plus 1, since voxels outside get -1.
  std::vector<float> fixed_rank{static_cast<float>(values.size())};
  for (const long double value : moving.label_values()) {
    const auto found = std::ranges::lower_bound(values, value);
    fixed_rank.push_back(found != values.end() && *found == value ? static_cast<float>(found - values.begin())
                                                                  : fixed_rank.front());
  }
  Image warped(ranks_of(fixed).grid);
  Context({.device = Device::cpu})
      .warp(Internals::transform(transform), Internals::view(moving.frames.front().front()),
            {warped.voxels.data(), geometry_of(warped.grid)}, {Interpolator::nearest, -1});
  for (float& rank : warped.voxels.span()) rank = fixed_rank[static_cast<std::size_t>(rank + 1)];
  return warped;
}

/// Dice's coefficient of each rank.
std::vector<double> dice_of(const Image& fixed, const Image& warped, std::size_t count) {
  std::vector<std::int64_t> sizes(count + 1), shared(count + 1);
  for (std::size_t at = 0; at < fixed.voxels.size(); ++at) {
    const auto ours = static_cast<std::size_t>(fixed.voxels[at]),
               theirs = static_cast<std::size_t>(warped.voxels[at]);
    ++sizes[ours];
    ++sizes[theirs];
    shared[ours] += ours == theirs ? 1 : 0;
  }
  std::vector<double> dice(count);
  for (std::size_t i = 0; i < count; ++i)
    dice[i] = 2 * static_cast<double>(shared[i]) / static_cast<double>(sizes[i]);
  return dice;
}

}  // namespace

WarpSource label_source(const ImageInput& input, int dimension, bool use_direction_cosines) {
  const io::ImageHeader header = header_of(input);
  if (header.grid.dimension != dimension) {
    throw InputError(fmt::format("{}: the labels are {}D, and the images are {}D", input_name(input),
                                 header.grid.dimension, dimension));
  }
  if (header.channels > 1) {
    throw InputError(fmt::format("{}: labels have one channel, and this image has {}", input_name(input),
                                 header.channels));
  }
  return {input, header, FrameLayout::of_image(header, use_direction_cosines), true};
}

Warnings load_labels(WarpSource& fixed) {
  Warnings warnings = fixed.load(PixelType::float32);
  const std::string name = input_name(fixed.input);
  const std::vector<long double> values = fixed.label_values();
  if (values.size() > kMostLabels) {
    throw InputError(fmt::format("{}: has {} different values, and labels have at most {}", name,
                                 values.size(), kMostLabels));
  }
  if (values.size() == 1 && values.front() == 0)
    throw InputError(fmt::format("{}: holds no labels: every voxel is 0", name));
  return warnings;
}

LabelScores score_labels(const TransformData& transform, const WarpSource& fixed, const WarpSource& moving) {
  const std::vector<long double> values = fixed.label_values();
  const Image& ranks = ranks_of(fixed);
  const std::vector<double> before =
      dice_of(ranks, warped_ranks({{}, transform.dimension}, fixed, moving), values.size());
  const Image warped = warped_ranks(transform, fixed, moving);
  const std::vector<double> after = dice_of(ranks, warped, values.size());
  std::vector<bool> is_scored(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) is_scored[i] = values[i] != 0;
  const std::vector<std::optional<SurfaceDistances>> surfaces = surface_distances(ranks, warped, is_scored);

  LabelScores scores;
  SurfaceDistances sum;
  double with_surface = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_scored[i]) continue;
    scores.each.push_back({values[i], before[i], after[i], surfaces[i]});
    scores.before += (before[i] - scores.before) / static_cast<double>(scores.each.size());
    scores.after += (after[i] - scores.after) / static_cast<double>(scores.each.size());
    if (!surfaces[i]) continue;
    sum = {sum.mean + surfaces[i]->mean, sum.percentile_95 + surfaces[i]->percentile_95};
    ++with_surface;
  }
  if (with_surface > 0) scores.surface = {sum.mean / with_surface, sum.percentile_95 / with_surface};
  return scores;
}

std::vector<LabelJacobian> jacobian_by_label(const TransformData& transform, const WarpSource& fixed) {
  const Image& ranks = ranks_of(fixed);
  std::vector<LabelJacobian> labels;
  for (const long double value : fixed.label_values()) labels.push_back({value, 0, 0, HUGE_VAL, -HUGE_VAL});
  // A mirror makes every determinant negative, and changes no volume.
  const double sign = std::copysign(1, determinant(linear_part(transform.chain).matrix));
  const float* next = ranks.voxels.data();
  const auto add = [&](const void* rows, std::size_t bytes) {
    for (const float value : std::span(static_cast<const float*>(rows), bytes / sizeof(float))) {
      LabelJacobian& label = labels[static_cast<std::size_t>(*next++)];
      ++label.volume;
      label.mean += sign * value;
      label.least = std::min(label.least, sign * value);
      label.greatest = std::max(label.greatest, sign * value);
    }
  };
  Context({.device = Device::cpu})
      .sample(Internals::transform(transform), Quantity::determinant,
              {add, PixelType::float32, geometry_of(ranks.grid)});
  std::erase_if(labels, [](const LabelJacobian& label) { return label.value == 0; });
  for (LabelJacobian& label : labels) {
    label.mean /= label.volume;
    label.volume *= std::abs(determinant(ranks.grid.index_to_point().matrix));
  }
  return labels;
}

}  // namespace voxwarp::library
