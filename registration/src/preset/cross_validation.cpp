#include "preset/cross_validation.h"

#include "constants.h"
#include "dense/level.h"
#include "preset/stages.h"

namespace voxwarp::preset {
namespace {

FieldPtr fitted_where(const DenseImages& images, const std::vector<Grid>& grids, RunContext& context) {
  const std::vector<DenseImages> levels = dense_pyramid(images, grids, context);
  DenseFields fields;
  for (int halvings = static_cast<int>(grids.size()) - 1; halvings >= 0; --halvings) {
    const DenseLevel level = coarse_dense_level(
        halvings > 0 ? 2 * kCrossValidationIterations : kCrossValidationIterations, kStiff, grids[halvings]);
    LevelSummary unrecorded;
    fields = run_dense_level({&levels[halvings], 1}, fields, level, "cross-validation", context, unrecorded);
  }
  return std::move(fields.to_moving);
}

/// An image, read where a field on the same grid sends each voxel.
Image displaced(const Image& image, const Field& field) {
  const Eigen::Matrix3f to_voxels = image.grid.point_to_index().matrix.cast<float>();
  Image result(image.grid);
  for_each_offset(image.grid, [&](std::int64_t at) {
    const Eigen::Vector3f place = to_vector(voxel_at_offset(image.grid.size, at)).cast<float>() +
                                  to_voxels * Eigen::Vector3f(field.vectors[at].data());
    result.voxels[at] = read_linear(image, place[0], place[1], place[2]);
  });
  return result;
}

}  // namespace

std::vector<Grid> cross_validation_grids(const Grid& fixed, const Box& object) {
  const double voxels =
      thick_axes(fixed) == 3 ? std::pow(kCrossValidationVoxels3D, 3) : std::pow(kCrossValidationVoxels2D, 2);
  std::vector<Grid> grids = dense_grids(fixed, object, std::llround(voxels));
  // Coarser levels would have only a voxel or two in a block.
  if (grids.size() > 2) grids.resize(2);
  return grids;
}

CrossValidation cross_validate(const PreparedPair& images, const Chain& chain, const std::vector<Grid>& grids,
                               RunContext& context) {
  constexpr int kPooling = 2;
  const Grid& grid = grids.front();
  const DenseImages seen = dense_images(images.fixed, images.moving, chain, grid, context);
  const auto edges_of = [&](const Image& image) {
    const Timers::Scope timer(context.log.timers(), "validation");
    return edge_map_of(image, seen.weight.get(), kPooling);
  };
  const EdgeMap fixed = edges_of(*seen.fixed), before = edges_of(*seen.moving);
  EdgeMap fitted = before, held_out = before;
  const double blocks = thick_axes(grid) == 3 ? kBlocksAcross3D : kBlocksAcross2D;
  const std::int64_t block_cells =
      std::max<std::int64_t>(2, std::llround(typical(to_vector(grid.size), grid) / blocks / kPooling));
  const auto colour_of = [](const Index3& voxel, std::int64_t block) {
    return (voxel[0] / block + voxel[1] / block + voxel[2] / block) % 2;
  };

  for (const int colour : {0, 1}) {
    const auto weight = std::make_shared<Image>(grid);
    for_each_offset(grid, [&](std::int64_t at) {
      weight->voxels[at] = colour_of(voxel_at_offset(grid.size, at), kPooling * block_cells) == colour
                               ? seen.weight->voxels[at]
                               : 0;
    });
    const FieldPtr field = fitted_where({seen.fixed, seen.moving, weight}, grids, context);
    const EdgeMap after = edges_of(displaced(*seen.moving, *field));
    for (std::int64_t at = 0; at < after.grid.count(); ++at)
      (colour_of(voxel_at_offset(after.grid.size, at), block_cells) == colour ? fitted : held_out).cells[at] =
          after.cells[at];
  }
  const Timers::Scope timer(context.log.timers(), "validation");
  return {match_edges(fixed, before), match_edges(fixed, fitted), match_edges(fixed, held_out)};
}

}  // namespace voxwarp::preset
