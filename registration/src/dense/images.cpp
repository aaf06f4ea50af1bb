#include "dense/images.h"

#include <cmath>
#include <map>

#include "core/algebra.h"
#include "core/parallel.h"
#include "cpu/cpu_backend.h"

namespace voxwarp {

struct CoarseViews {
  /// Not yet applied to the image. A blur that drops no voxels is cheaper as part of the next filter that
  /// does.
  std::array<AxisFilter, 3> blur;
  std::map<double, ImagePtr> by_spacing;
};

namespace {

constexpr const char* kPreparing = "the dense stage's images";

std::int64_t whole_rows(std::int64_t length) { return divide_up(length, kAlgebraRow) * kAlgebraRow; }

/// `second` after `first`, which has no stride. Only the outermost voxels can tell it from the two.
AxisFilter joined_filters(const AxisFilter& first, AxisFilter second) {
  std::vector<float> taps(first.taps.size() + second.taps.size() - 1);
  for (std::size_t i = 0; i < first.taps.size(); ++i) {
    for (std::size_t j = 0; j < second.taps.size(); ++j) taps[i + j] += first.taps[i] * second.taps[j];
  }
  second.taps = std::move(taps);
  second.first += first.first;
  return second;
}

ImagePtr shrunk_to(const PreparedImage& side, double spacing, RunContext& context) {
  constexpr std::size_t kMostViews = 3;
  Filter filter = shrinking_to(side.image->grid, spacing);
  if (!side.coarse_views) return filtered(side.image, filter, kPreparing, context);
  std::map<double, ImagePtr>& views = side.coarse_views->by_spacing;
  if (views.contains(spacing)) return views.at(spacing);
  if (views.size() == kMostViews) views.erase(std::prev(views.end()));
  for (int axis = 0; axis < 3; ++axis)
    filter.axes[axis] = joined_filters(side.coarse_views->blur[axis], filter.axes[axis]);
  return views[spacing] = filtered(side.image, filter, kPreparing, context);
}

/// An image on the dense grid. A voxel equals `outside` exactly if, and only if, it lies off the image.
struct SeenImage {
  ImagePtr image;
  float outside;
};

SeenImage on_dense_grid(const PreparedImage& side, const Chain& chain, const Grid& grid,
                        RunContext& context) {
  const ImagePtr source =
      shrunk_to(side, grid.spacing[0] * mean_scale(linear_part(chain).matrix, grid.dimension), context);
  const bool on_voxels =
      chain.empty() &&
      source->grid.spacing.head(grid.dimension).isApprox(grid.spacing.head(grid.dimension), 1e-6) &&
      source == side.image;
  const ImageStatistics& statistics = side.statistics;
  const IntensityWindow window{statistics.low / 2 + statistics.high / 2,
                               1 / (statistics.high - statistics.low), 1.5F};
  const float outside =
      std::clamp((statistics.background - window.centre) * window.scale, -window.limit, window.limit);
  return {resampled_in_window(source, chain, grid, on_voxels ? 1 : 3, window, outside, kPreparing, context),
          outside};
}

}  // namespace

std::vector<Grid> dense_grids(const Grid& fixed, const Box& object, std::int64_t most_voxels,
                              std::optional<int> count) {
  constexpr double kMargin = 0.04;  // Of the object's extent.
  const Box box = with_margin(object, fixed, kMargin);
  const Vec3 sides = to_vector(box.size).cwiseProduct(fixed.spacing);
  Grid grid = fixed;
  for (double spacing = typical(fixed.spacing, fixed);; spacing *= 1.05) {
    for (int axis = 0; axis < fixed.dimension; ++axis) {
      grid.spacing[axis] = spacing;
      grid.size[axis] = std::max<std::int64_t>(1, std::llround(std::min(sides[axis] / spacing, 1e6)));
    }
    if (grid.count() <= most_voxels) break;
  }
  const Vec3 slack = sides - to_vector(grid.size).cwiseProduct(grid.spacing);
  grid.origin = fixed.to_point(
      {to_vector(box.start) + (grid.spacing - fixed.spacing + slack).cwiseQuotient(fixed.spacing) / 2});

  constexpr double kFewestAcross = 16;
  std::vector<Grid> grids;
  for (Index3 size = grid.size;;) {
    grid.size = {whole_rows(size[0]), size[1], size[2]};
    grids.push_back(grid);
    Vec3 first = Vec3::Zero();
    for (int axis = 0; axis < fixed.dimension; ++axis) {
      size[axis] = divide_up(size[axis], 2);
      first[axis] = 0.5;
    }
    if (count ? std::ssize(grids) == *count : typical(to_vector(size), fixed) < kFewestAcross) return grids;
    grid.origin = grid.to_point({first});
    grid.spacing.head(fixed.dimension) *= 2;
  }
}

PreparedImage coarsened(PreparedImage side, double spacing, RunContext& context) {
  const Filter filter = shrinking_to(side.image->grid, spacing);
  side.coarse_views = std::make_shared<CoarseViews>();
  if (filter.grid.size == side.image->grid.size) {
    side.coarse_views->blur = filter.axes;
  } else {
    side.image = filtered(side.image, filter, "validation", context);
  }
  return side;
}

DenseImages dense_images(const PreparedImage& fixed, const PreparedImage& moving, const Chain& chain,
                         const Grid& grid, RunContext& context, const Chain& to_fixed) {
  const SeenImage seen_fixed = on_dense_grid(fixed, to_fixed, grid, context);
  const SeenImage seen_moving = on_dense_grid(moving, chain, grid, context);
  auto weight = std::make_shared<Image>(grid);
  for_each_offset(grid, [&](std::int64_t at) {
    const bool off = seen_fixed.image->voxels[at] == seen_fixed.outside;
    weight->voxels[at] = seen_moving.image->voxels[at] == seen_moving.outside || off ? 0 : 1;
  });
  // The false edge where an image ends must not pull, so the voxels that see it get no weight. This little
  // work stays on the host, which has the images already and needs the weights too.
  cpu::filter_over(*weight, on_each_axis({std::vector<float>(5, 0.2F), -2}, grid, grid));
  for_each_offset(grid,
                  [&](std::int64_t at) { weight->voxels[at] = std::max(0.0F, 5 * weight->voxels[at] - 4); });
  for (const auto& [side, through] : {std::pair(&fixed, to_fixed), {&moving, chain}}) {
    if (!side->mask) continue;
    const ImagePtr inside =
        resampled(std::make_shared<Image>(image_of(*side->mask)), through, grid, 1, 0, kPreparing, context);
    for_each_offset(grid, [&](std::int64_t at) { weight->voxels[at] *= inside->voxels[at]; });
  }
  return {seen_fixed.image, seen_moving.image, std::move(weight)};
}

std::vector<DenseImages> dense_pyramid(const DenseImages& finest, std::span<const Grid> grids,
                                       RunContext& context) {
  std::vector<DenseImages> levels{finest};
  for (const Grid& coarser : grids.subspan(1)) {
    const DenseImages images = levels.back();
    const Filter filter = on_each_axis(subsampled(gaussian(0.7), 0.5, 2), images.grid(), coarser);
    const auto half = [&](const ImagePtr& image) {
      return image ? filtered(image, filter, kPreparing, context) : nullptr;
    };
    levels.push_back({half(images.fixed), half(images.moving), half(images.weight)});
  }
  return levels;
}

}  // namespace voxwarp
