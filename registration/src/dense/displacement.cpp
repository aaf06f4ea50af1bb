#include "dense/displacement.h"

#include "core/mapping.h"
#include "warp/rasters.h"

namespace voxwarp {

Displacement zero_displacement(const Grid& grid) {
  Displacement zero;
  for (int axis = 0; axis < grid.dimension; ++axis) zero.push_back(std::move(*filled(grid, 0)));
  return zero;
}

Displacement refined(const Displacement& coarser, const Grid& finer) {
  const Index3& size = coarser.front().grid.size;
  // A fine voxel lies a quarter of a coarse one from the nearest, toward the second nearest.
  const auto sources = [&](int axis, std::int64_t fine) {
    return std::array{std::min(fine / 2, size[axis] - 1),
                      std::clamp<std::int64_t>(fine / 2 + (fine % 2 == 0 ? -1 : 1), 0, size[axis] - 1)};
  };
  Displacement result;
  for (const Image& coarse : coarser) {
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

Image displaced(const Image& image, const Displacement& displacement) {
  Image result(image.grid);
  for_each_offset(image.grid, [&](std::int64_t at) {
    Eigen::Vector3f place = to_vector(voxel_at_offset(image.grid.size, at)).cast<float>();
    for (int axis = 0; axis < image.grid.dimension; ++axis) place[axis] += displacement[axis].voxels[at];
    result.voxels[at] = read_linear(image, place[0], place[1], place[2]);
  });
  return result;
}

FieldPtr field_over(const Displacement& displacement, const Grid& fixed) {
  const Grid& own = displacement.front().grid;
  const Bounds reach = map_bounds(index_to_index(fixed, own), centres_of(fixed.box()));
  const Eigen::Array3d first = (reach.lower.array() + 1e-3).floor();
  Grid grid = own;
  grid.origin = own.to_point({first});
  for (int axis = 0; axis < 3; ++axis)
    grid.size[axis] = static_cast<std::int64_t>(std::ceil(reach.upper[axis] - 1e-3) - first[axis]) + 1;
  const auto held = [&](int axis, std::int64_t index) {
    return std::clamp<std::int64_t>(index + static_cast<std::int64_t>(first[axis]), 0, own.size[axis] - 1);
  };
  const portable::Affine4 to_mm = to_affine4(own.index_to_point());
  auto field = std::make_shared<Field>(grid);
  parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t source =
          (held(2, row / grid.size[1]) * own.size[1] + held(1, row % grid.size[1])) * own.size[0];
      for (std::int64_t x = 0; x < grid.size[0]; ++x) {
        portable::float4 vector{};
        for (std::size_t axis = 0; axis < displacement.size(); ++axis)
          vector += to_mm.column[axis] * displacement[axis].voxels[source + held(0, x)];
        field->vectors[row * grid.size[0] + x] = {vector[0], vector[1], vector[2], 0};
      }
    }
  });
  return field;
}

}  // namespace voxwarp
