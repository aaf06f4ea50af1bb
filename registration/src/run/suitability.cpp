#include "run/suitability.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/limits.h"
#include "core/sampler.h"
#include "optimisers/direct_search.h"
#include "xray/ray_level.h"

namespace voxwarp {
namespace {

/// The step-size estimate of a spline kernel grows with the cube of its landmarks.
constexpr std::int64_t kMaxOptimisedLandmarks = 500;

/// A small part of a large image differs in extent, and a coarse one in spacing. Another unit differs in
/// both.
void check_units(const Grid& fixed, const Grid& moving) {
  constexpr double kExtentRatio = 100;
  constexpr double kSpacingRatio = 30;
  const auto extent = [](const Grid& grid) {
    const Vec3 sides = to_vector(grid.size).cwiseProduct(grid.spacing);
    return std::max({sides[0], sides[1], sides[grid.dimension - 1]});
  };
  const auto spacing = [](const Grid& grid) { return grid.spacing.head(grid.dimension).minCoeff(); };
  const auto dwarfs = [&](const Grid& a, const Grid& b) {
    return extent(a) > kExtentRatio * extent(b) && spacing(a) > kSpacingRatio * spacing(b);
  };
  if (!dwarfs(fixed, moving) && !dwarfs(moving, fixed)) return;
  throw InputError(fmt::format(
      "the fixed image is {:.4g} across and the moving image {:.4g}, which suggests different units; "
      "correct the spacing and origin of one, or give the scaling with -t0",
      extent(fixed), extent(moving)));
}

}  // namespace

void check_pairs(std::span<const PairGrids> pairs, const Chain& initial) {
  const int dimension = pairs.front().fixed.dimension;
  const auto check_dimension = [&](const std::optional<Grid>& grid, const char* name) {
    if (!grid || grid->dimension == dimension) return;
    throw InputError(fmt::format("the fixed image is {}D, and {} is {}D", dimension, name, grid->dimension));
  };
  for (const PairGrids& grids : pairs) {
    check_dimension(grids.fixed, "another fixed image");
    check_dimension(grids.moving, "the moving image");
    check_dimension(grids.fixed_mask, "the fixed mask");
    check_dimension(grids.moving_mask, "the moving mask");
    if (initial.empty()) check_units(grids.fixed, grids.moving);
  }
}

void check_side(const Image& image, const Mask* mask, bool read, const std::string& side) {
  const std::span<const float> voxels = image.voxels.span();
  if (read && std::adjacent_find(voxels.begin(), voxels.end(), std::not_equal_to()) == voxels.end()) {
    throw InputError(fmt::format("the {} image is constant, so there is nothing to align: every voxel is {}",
                                 side, voxels.front()));
  }
  if (mask == nullptr) return;
  if (mask->count() == 0) throw InputError(fmt::format("the {} mask is empty: every voxel is 0", side));
  if (sampled_region(image.grid, mask).empty()) {
    throw InputError(
        fmt::format("the {0} mask lies outside the {0} image; compare their origins and spacings", side));
  }
}

void check_landmarks(const StageOptions& stage) {
  const std::int64_t fixed = std::ssize(stage.landmarks.fixed);
  const std::int64_t moving = std::ssize(stage.landmarks.moving);
  const auto check = [&](const char* key, const char* component, bool needs_moving) {
    if (fixed == 0 || (needs_moving && moving == 0)) {
      throw SettingError(
          key, fmt::format("\"{}\" needs points; give {}", component, needs_moving ? "-fp and -mp" : "-fp"));
    }
    if (moving > 0 && moving != fixed) {
      throw SettingError(key, fmt::format("\"{}\" pairs the points in order, but -fp has {} and -mp has {}",
                                          component, fixed, moving));
    }
  };
  if (std::holds_alternative<KernelOptions>(stage.transform)) {
    check("Transform", "SplineKernelTransform", false);
    const bool optimises =
        std::any_of(stage.levels.begin(), stage.levels.end(),
                    [](const LevelOptions& level) { return level.descent.iterations > 0; });
    if (const std::int64_t most = optimises ? kMaxOptimisedLandmarks : kMaxKernelLandmarks; fixed > most) {
      throw SettingError(
          "Transform",
          fmt::format("\"SplineKernelTransform\" takes at most {} points, and -fp has {}", most, fixed));
    }
  }
  for (const TermOptions& term : stage.levels.front().terms) {
    if (term.similarity && term.similarity->kind == SimilarityKind::landmark_distance)
      check("Metric", "CorrespondingPointsEuclideanDistanceMetric", true);
  }
}

void check_terms(const LevelShape& shape, std::span<const PairGrids> pairs, const Chain& initial,
                 const Link& active) {
  const auto& terms = shape.options.terms;
  if (std::none_of(terms.begin(), terms.end(), [](const TermOptions& term) { return term.use; })) {
    throw SettingError("Metric0Use", fmt::format("leaves no metric in use at level {}", shape.number));
  }
  if (casts_rays(shape)) check_ray_level(shape, pairs, initial, active);
  if (shape.options.descent.is_direct() && parameter_count(active) > kMaxDirectParameters) {
    throw SettingError("Optimizer",
                       fmt::format("takes no gradient, and so at most {} parameters; this transform has {}",
                                   kMaxDirectParameters, parameter_count(active)));
  }
  for (const TermGroup& group : shape.groups) {
    const auto& similarity = group.term->similarity;
    if (group.sampler.kind == SamplerKind::random_sparse_mask &&
        !pairs[shape.views.all[group.view].pair].fixed_mask) {
      throw SettingError("ImageSampler",
                         "\"RandomSparseMask\" needs a fixed mask; give -fMask, or use \"Random\"");
    }
    if (sample_count(group.sampler, shape.fixed_grid(group.view).box()) > kMaxSamples) {
      throw SettingError(
          "ImageSampler",
          fmt::format("takes more than the limit of {} samples; use a random sampler", kMaxSamples));
    }
    if (similarity && similarity->has_histogram() && similarity->moving_axis.kernel_order == 0) {
      throw SettingError("MovingKernelBSplineOrder", "0 has no derivative; use 1, 2 or 3");
    }
    if (group.term->rigidity && !is_a<SplineLink>(active)) {
      throw SettingError("Metric", "\"TransformRigidityPenalty\" needs a B-spline transform; remove it");
    }
    if (group.bending != nullptr && is_a<KernelLink>(active)) {
      throw SettingError("Metric",
                         "\"TransformBendingEnergyPenalty\" cannot steer a SplineKernelTransform; use "
                         "SplineRelaxationFactor");
    }
    if (group.bending != nullptr && is_a<LinearLink>(active) && !is_linear(initial)) {
      throw SettingError(
          "Metric",
          "\"TransformBendingEnergyPenalty\" cannot steer a linear stage that follows a B-spline; remove it");
    }
  }
}

}  // namespace voxwarp
