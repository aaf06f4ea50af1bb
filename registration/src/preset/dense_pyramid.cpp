#include "preset/dense_pyramid.h"

#include <cmath>

#include "core/algebra.h"
#include "core/parallel.h"

namespace voxwarp::preset {
namespace {

constexpr const char* kPreparing = "the dense stage's images";
/// What resampling gives off an image.
constexpr float kOff = std::numeric_limits<float>::lowest();

std::int64_t whole_rows(std::int64_t length) { return divide_up(length, kAlgebraRow) * kAlgebraRow; }

template <class Work>
void for_each_voxel(const Grid& grid, Work work) {
  parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin * grid.size[0]; at < end * grid.size[0]; ++at) work(at);
  });
}

/// Brings a side onto the grid. It clears `covered` off the image, and `wanted` off the mask.
ImagePtr bring(const Side& side, const Chain& chain, Image& covered, Image& wanted, Dispatcher& dispatcher) {
  const Grid& grid = covered.grid;
  const ImagePtr source =
      filtered(side.image, shrinking_to(side.image->grid, grid.spacing[0]), kPreparing, dispatcher);
  const bool on_voxels =
      chain.empty() &&
      source->grid.spacing.head(grid.dimension).isApprox(grid.spacing.head(grid.dimension), 1e-6) &&
      source == side.image;
  const std::shared_ptr<Image> image =
      resampled(source, chain, grid, on_voxels ? 1 : 3, kOff, kPreparing, dispatcher);
  const Scene& scene = side.scene;
  const float middle = scene.low / 2 + scene.high / 2, scale = 1 / (scene.high - scene.low);
  for_each_voxel(grid, [&](std::int64_t at) {
    const bool off = image->voxels[at] == kOff;
    covered.voxels[at] = off ? 0 : covered.voxels[at];
    image->voxels[at] =
        std::clamp(((off ? scene.background : image->voxels[at]) - middle) * scale, -1.5F, 1.5F);
  });
  if (side.mask) {
    const ImagePtr inside =
        resampled(std::make_shared<Image>(image_of(*side.mask)), chain, grid, 1, 0, kPreparing, dispatcher);
    for_each_voxel(grid, [&](std::int64_t at) { wanted.voxels[at] *= inside->voxels[at]; });
  }
  return image;
}

std::shared_ptr<Image> constant(const Grid& grid, float value) {
  auto image = std::make_shared<Image>(grid);
  for_each_voxel(grid, [&](std::int64_t at) { image->voxels[at] = value; });
  return image;
}

Filter on_each_axis(const AxisFilter& filter, const Grid& from, const Grid& to) {
  return {{filter, filter, from.size[2] > 1 ? filter : AxisFilter{}}, to};
}

}  // namespace

std::vector<Grid> dense_grids(const Grid& fixed, const Box& object, std::int64_t most_voxels) {
  constexpr double kMargin = 0.04;  // Of the object's extent.
  const double margin = kMargin * extent_of(object, fixed);
  Box box = object;
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const auto voxels = static_cast<std::int64_t>(std::ceil(margin / fixed.spacing[axis]));
    box.start[axis] = std::max<std::int64_t>(0, object.start[axis] - voxels);
    box.size[axis] =
        std::min(fixed.size[axis], object.start[axis] + object.size[axis] + voxels) - box.start[axis];
  }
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
    if (typical(to_vector(size), fixed) < kFewestAcross) return grids;
    grid.origin = grid.to_point({first});
    grid.spacing.head(fixed.dimension) *= 2;
  }
}

DenseImages dense_images(const Side& fixed, const Side& moving, const Chain& chain, const Grid& grid,
                         Dispatcher& dispatcher) {
  const std::shared_ptr<Image> covered = constant(grid, 1), weight = constant(grid, 1);
  DenseImages images{bring(fixed, {}, *covered, *weight, dispatcher),
                     bring(moving, chain, *covered, *weight, dispatcher), weight};
  // The false edge where an image ends must not pull, so the voxels that see it get no weight.
  const AxisFilter box{std::vector<float>(5, 0.2F), -2};
  const ImagePtr share = filtered(covered, on_each_axis(box, grid, grid), kPreparing, dispatcher);
  for_each_voxel(grid,
                 [&](std::int64_t at) { weight->voxels[at] *= std::max(0.0F, 5 * share->voxels[at] - 4); });
  return images;
}

DenseImages halved(const DenseImages& images, const Grid& coarser, Dispatcher& dispatcher) {
  const Filter filter = on_each_axis(subsampled(gaussian(0.7), 0.5, 2), images.grid(), coarser);
  const auto half = [&](const ImagePtr& image) { return filtered(image, filter, kPreparing, dispatcher); };
  return {half(images.fixed), half(images.moving), half(images.weight)};
}

Shifts no_shifts(const Grid& grid) {
  Shifts shifts;
  for (int axis = 0; axis < grid.dimension; ++axis) shifts.push_back(std::move(*constant(grid, 0)));
  return shifts;
}

Shifts refined(const Shifts& shifts, const Grid& finer) {
  const Index3& size = shifts.front().grid.size;
  // A fine voxel lies a quarter of a coarse one from the nearest, toward the second nearest.
  const auto sources = [&](int axis, std::int64_t fine) {
    return std::array{std::min(fine / 2, size[axis] - 1),
                      std::clamp<std::int64_t>(fine / 2 + (fine % 2 == 0 ? -1 : 1), 0, size[axis] - 1)};
  };
  Shifts result;
  for (const Image& coarse : shifts) {
    Image& fine = result.emplace_back(finer);
    parallel_for(finer.size[1] * finer.size[2], [&](std::int64_t begin, std::int64_t end) {
      std::vector<float> blend(size[0]);
      for (std::int64_t row = begin; row < end; ++row) {
        const auto y = sources(1, row % finer.size[1]), z = sources(2, row / finer.size[1]);
        for (std::int64_t x = 0; x < size[0]; ++x) {
          blend[x] = (9 * coarse.at(x, y[0], z[0]) +
                      3 * (coarse.at(x, y[1], z[0]) + coarse.at(x, y[0], z[1])) + coarse.at(x, y[1], z[1])) /
                     16;
        }
        for (std::int64_t x = 0; x < finer.size[0]; ++x) {
          const auto from = sources(0, x);
          fine.voxels[row * finer.size[0] + x] = 1.5F * blend[from[0]] + 0.5F * blend[from[1]];
        }
      }
    });
  }
  return result;
}

}  // namespace voxwarp::preset
