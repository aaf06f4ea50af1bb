#include "dense/images.h"

#include <cmath>

#include "core/algebra.h"
#include "core/parallel.h"

namespace voxwarp {
namespace {

constexpr const char* kPreparing = "the dense stage's images";
/// What resampling gives off an image.
constexpr float kOff = std::numeric_limits<float>::lowest();

std::int64_t whole_rows(std::int64_t length) { return divide_up(length, kAlgebraRow) * kAlgebraRow; }

/// Resamples an image onto the grid. It clears `covered` off the image, and `wanted` off the mask.
ImagePtr on_dense_grid(const PreparedImage& side, const Chain& chain, Image& covered, Image& wanted,
                       RunContext& context) {
  const Grid& grid = covered.grid;
  const ImagePtr source = filtered(
      side.image,
      shrinking_to(side.image->grid, grid.spacing[0] * mean_scale(linear_part(chain).matrix, grid.dimension)),
      kPreparing, context);
  const bool on_voxels =
      chain.empty() &&
      source->grid.spacing.head(grid.dimension).isApprox(grid.spacing.head(grid.dimension), 1e-6) &&
      source == side.image;
  const std::shared_ptr<Image> image =
      resampled(source, chain, grid, on_voxels ? 1 : 3, kOff, kPreparing, context);
  const ImageStatistics& statistics = side.statistics;
  const float middle = statistics.low / 2 + statistics.high / 2,
              scale = 1 / (statistics.high - statistics.low);
  for_each_offset(grid, [&](std::int64_t at) {
    const bool off = image->voxels[at] == kOff;
    covered.voxels[at] = off ? 0 : covered.voxels[at];
    image->voxels[at] =
        std::clamp(((off ? statistics.background : image->voxels[at]) - middle) * scale, -1.5F, 1.5F);
  });
  if (side.mask) {
    const ImagePtr inside =
        resampled(std::make_shared<Image>(image_of(*side.mask)), chain, grid, 1, 0, kPreparing, context);
    for_each_offset(grid, [&](std::int64_t at) { wanted.voxels[at] *= inside->voxels[at]; });
  }
  return image;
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

DenseImages dense_images(const PreparedImage& fixed, const PreparedImage& moving, const Chain& chain,
                         const Grid& grid, RunContext& context) {
  const std::shared_ptr<Image> covered = filled(grid, 1), weight = filled(grid, 1);
  DenseImages images{on_dense_grid(fixed, {}, *covered, *weight, context),
                     on_dense_grid(moving, chain, *covered, *weight, context), weight};
  // The false edge where an image ends must not pull, so the voxels that see it get no weight.
  const AxisFilter box{std::vector<float>(5, 0.2F), -2};
  const ImagePtr share = filtered(covered, on_each_axis(box, grid, grid), kPreparing, context);
  for_each_offset(grid,
                  [&](std::int64_t at) { weight->voxels[at] *= std::max(0.0F, 5 * share->voxels[at] - 4); });
  return images;
}

std::vector<DenseImages> dense_pyramid(const DenseImages& finest, std::span<const Grid> grids,
                                       RunContext& context) {
  std::vector<DenseImages> levels{finest};
  for (const Grid& coarser : grids.subspan(1)) {
    const DenseImages images = levels.back();
    const Filter filter = on_each_axis(subsampled(gaussian(0.7), 0.5, 2), images.grid(), coarser);
    const auto half = [&](const ImagePtr& image) { return filtered(image, filter, kPreparing, context); };
    levels.push_back({half(images.fixed), half(images.moving), half(images.weight)});
  }
  return levels;
}

}  // namespace voxwarp
