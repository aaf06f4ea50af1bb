#include "verdict/volume_change.h"

#include <cmath>

#include "constants.h"
#include "core/mapping.h"
#include "core/parallel.h"
#include "core/sampler.h"
#include "cpu/cpu_backend.h"

namespace voxwarp {
namespace {

struct JacobianCensus {
  void add(const JacobianCensus& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
    on_object += other.on_object;
    folded += other.folded;
    crushed += other.crushed;
  }

  float least = HUGE_VALF, greatest = -HUGE_VALF;
  std::int64_t on_object = 0, folded = 0, crushed = 0;
};

/// Of one voxel in `step` along each axis.
JacobianCensus jacobian_census(const ImagePair& images, const Chain& result, const Survey& survey,
                               const Index3& step, EngineObserver& observer) {
  constexpr std::int64_t kSlabVoxels = 1 << 20;
  Grid grid = images.fixed->grid;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] = divide_up(grid.size[axis], step[axis]);
    grid.spacing[axis] *= static_cast<double>(step[axis]);
  }
  const Mask* mask = images.fixed_mask.get();
  const portable::MaskShape shape = mask_shape(grid, mask);
  const double usual = determinant(linear_part(result).matrix);
  const float sign = usual < 0 ? -1 : 1;
  const std::unique_ptr<Backend> cpu = cpu::make_backend();
  const std::unique_ptr<Resampler> resampler =
      cpu->resampler({grid, result, ResampleOutput::determinant}, {});
  JacobianCensus whole;
  const std::vector<Box> slabs = slabs_of(grid.size, kSlabVoxels);
  HostArray<float> values(slabs.front().count());
  for (std::size_t number = 0; number < slabs.size(); ++number) {
    const Box& slab = slabs[number];
    observer.progress("verdict", static_cast<double>(number) / static_cast<double>(slabs.size()));
    resampler->read(slab, values.data());
    std::vector<JacobianCensus> rows(slab.size[1] * slab.size[2]);
    parallel_for(std::ssize(rows), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t y = slab.start[1] + row % slab.size[1], z = slab.start[2] + row / slab.size[1];
        JacobianCensus census;
        for (std::int64_t i = 0, x = slab.start[0]; i < slab.size[0]; ++i, ++x) {
          if (mask != nullptr &&
              !portable::in_mask(&shape, mask->words().data(), to_float4(to_vector({x, y, z}))))
            continue;
          const float volume = sign * values[row * slab.size[0] + i];
          const bool on_object = std::abs(images.fixed->at(x * step[0], y * step[1], z * step[2]) -
                                          survey.background) > survey.contrast;
          const bool is_crushed =
              volume * kCrushingFactor < sign * usual || volume > kCrushingFactor * sign * usual;
          census.add({volume, volume, on_object ? 1 : 0, on_object && !(volume > 0) ? 1 : 0,
                      on_object && is_crushed ? 1 : 0});
        }
        rows[row] = census;
      }
    });
    for (const JacobianCensus& row : rows) whole.add(row);
  }
  return whole;
}

}  // namespace

void measure_jacobians(const ImagePair& images, const Chain& result, const Survey& survey, Evidence& evidence,
                       EngineObserver& observer) {
  constexpr std::int64_t kSampled = 30000;
  constexpr float kFarFromFolding = 0.3F;
  if (is_linear(result)) {
    evidence.least_jacobian = evidence.greatest_jacobian = std::abs(determinant(linear_part(result).matrix));
    return;
  }
  const Grid& grid = images.fixed->grid;
  Index3 step = grid_of_about(kSampled, grid.box(), grid.dimension).grid_spacing;
  if (grid.dimension == 2) step[2] = 1;
  JacobianCensus census;
  if (std::ranges::none_of(result, is_a<FieldLink>))
    census = jacobian_census(images, result, survey, step, observer);
  if (census.on_object == 0 || census.least < kFarFromFolding)
    census = jacobian_census(images, result, survey, {1, 1, 1}, observer);
  if (census.on_object == 0) return;
  evidence.least_jacobian = census.least;
  evidence.greatest_jacobian = census.greatest;
  evidence.crushed = static_cast<double>(census.crushed) / static_cast<double>(census.on_object);
  evidence.folded = static_cast<double>(census.folded) / static_cast<double>(census.on_object);
}

}  // namespace voxwarp
