#include "level/views.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/mapping.h"
#include "core/parallel.h"
#include "core/sampler.h"

namespace voxwarp {
namespace {

/// The voxels of `grid` that lie on every fixed image and in every fixed mask.
std::shared_ptr<const Mask> common_mask(const Grid& grid, const std::vector<ImagePair>& pairs) {
  Image inside(grid);
  std::fill_n(inside.voxels.data(), grid.count(), 1.0F);
  for (const ImagePair& pair : pairs) {
    const Affine to_image = index_to_index(grid, pair.fixed->grid);
    const Eigen::Array3d end = to_vector(pair.fixed->grid.size).array() - 0.5;
    const Mask* mask = pair.fixed_mask.get();
    const portable::MaskShape shape = mask_shape(grid, mask);
    parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t last) {
      for (std::int64_t row = begin; row < last; ++row) {
        for (std::int64_t x = 0; x < grid.size[0]; ++x) {
          const Vec3 voxel = to_vector({x, row % grid.size[1], row / grid.size[1]});
          const Eigen::Array3d at = to_image(voxel);
          if ((at < -0.5).any() || (at >= end).any() ||
              (mask != nullptr && !portable::in_mask(&shape, mask->words().data(), to_float4(voxel)))) {
            inside.voxels[row * grid.size[0] + x] = 0;
          }
        }
      }
    });
  }
  auto mask = std::make_shared<Mask>(inside);
  if (mask->count() > 0) return mask;
  throw SettingError("ImageSampler",
                     "\"MultiInputRandomCoordinate\" finds no place inside every fixed image and mask");
}

}  // namespace

std::shared_ptr<const Mask> level_mask(const std::shared_ptr<const Mask>& mask, bool erode,
                                       const Index3& factor, std::int64_t reach, const std::string& name,
                                       RunContext& context) {
  if (!mask || !erode) return mask;
  auto eroded = std::make_shared<Mask>(
      mask->eroded({reach * factor[0] + 1, reach * factor[1] + 1, reach * factor[2] + 1}));
  if (eroded->count() > 0) return eroded;
  context.log.warn(fmt::format(
      "{} would be empty after erosion, so it is used whole; (ErodeMask \"false\") asks for that", name));
  return mask;
}

Views::Views(const StageOptions& stage, std::span<const PairGrids> pairs) {
  const auto own = [](const auto& list, std::size_t term) { return term < list.size() ? term : 0; };
  const auto choice = [&](std::size_t term) {
    return std::tuple(own(pairs, term), stage.fixed_pyramids[own(stage.fixed_pyramids, term)],
                      stage.moving_pyramids[own(stage.moving_pyramids, term)]);
  };
  std::size_t terms = 0;
  for (const LevelOptions& level : stage.levels) terms = std::max(terms, level.terms.size());
  for (std::size_t term = 0; term < terms; ++term) {
    std::size_t first = 0;
    while (choice(first) != choice(term)) ++first;
    of_term.push_back(first < term ? of_term[first] : static_cast<int>(all.size()));
    if (first < term) continue;
    const auto [pair, fixed, moving] = choice(term);
    all.push_back({static_cast<int>(pair), {fixed, pairs[pair].fixed}, {moving, pairs[pair].moving}});
  }
}

ImagePair level_images(const Views& views, int view, const LevelOptions& options, int level,
                       std::span<const ImagePair> pairs, const std::string& name, RunContext& context) {
  const auto eroded = [&](const View& of) {
    ImagePair images = pairs[of.pair];
    const TermOptions& term = options.terms[of.pair];
    images.fixed_mask = level_mask(images.fixed_mask, term.erode_fixed_mask, of.fixed[level].factor, 1,
                                   name + ": the fixed mask", context);
    images.moving_mask = level_mask(images.moving_mask, term.erode_moving_mask, of.moving[level].factor, 2,
                                    name + ": the moving mask", context);
    return images;
  };
  ImagePair images = eroded(views.all[view]);
  const auto first_term = std::find(views.of_term.begin(), views.of_term.end(), view) - views.of_term.begin();
  const bool alike = std::all_of(pairs.begin(), pairs.end(), [&](const ImagePair& pair) {
    return pair.fixed_mask == pairs.front().fixed_mask && same_voxels(pair.fixed->grid, images.fixed->grid);
  });
  if (alike || !options.terms[first_term].within_all_inputs) return images;
  std::vector<ImagePair> every;
  every.reserve(views.all.size());
  for (const View& other : views.all) every.push_back(eroded(other));
  images.fixed_mask = common_mask(images.fixed->grid, every);
  return images;
}

}  // namespace voxwarp
