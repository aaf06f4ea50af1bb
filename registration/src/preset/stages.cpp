#include "preset/stages.h"

#include <cmath>

#include "constants.h"
#include "core/limits.h"
#include "level/image_statistics.h"

namespace voxwarp::preset {
namespace {

/// Each level halves the spacing of the one before, as far as the image allows. Factors are powers of two, so
/// that a level can be made from the next.
PyramidOptions pyramid_from(const Grid& grid, double coarsest, int levels) {
  PyramidOptions pyramid{PyramidKind::recursive};
  for (int level = 0; level < levels; ++level) {
    Index3& factor = pyramid.factors.emplace_back(Index3{1, 1, 1});
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const double wanted = std::ldexp(coarsest, -level) / grid.spacing[axis];
      while (1.4 * static_cast<double>(factor[axis]) < wanted && 8 * factor[axis] <= grid.size[axis] &&
             factor[axis] < kMaxPyramidFactor) {
        factor[axis] *= 2;
      }
    }
  }
  return pyramid;
}

/// Mutual information under adaptive descent.
StageOptions stage_from(const PairGrids& grids, double coarsest, double scale, int levels, int iterations,
                        int samples) {
  const TermOptions term{.similarity = SimilarityOptions{SimilarityKind::mutual_information},
                         .sampler = {.count = samples},
                         .interpolation = {InterpolatorKind::linear},
                         .erode_fixed_mask = false,
                         .erode_moving_mask = false};
  const DescentOptions descent{
      .iterations = iterations, .new_samples = true, .sampling_attempts = 8, .exact_gradient_samples = 4096};
  LevelOptions level{.terms = {term}, .descent = descent};
  // The verdict judges the overlap.
  level.descent.required_valid_share = 0;
  return {.fixed_pyramids = {pyramid_from(grids.fixed, coarsest, levels)},
          .moving_pyramids = {pyramid_from(grids.moving, scale * coarsest, levels)},
          .levels = std::vector(levels, level)};
}

/// Enough to come from `coarsest` to the fixed image's own spacing, but no more than `most`.
int levels_from(double coarsest, const Grid& fixed, int most) {
  return std::clamp(1 + static_cast<int>(std::lround(std::log2(coarsest / typical(fixed.spacing, fixed)))), 1,
                    most);
}

/// The pyramid that gives `grid` about the spacings that `pyramid` gives `model`.
PyramidOptions pyramid_like(PyramidOptions pyramid, const Grid& model, const Grid& grid) {
  if (same_voxels(model, grid)) return pyramid;
  for (Index3& factor : pyramid.factors)
    factor = pyramid_from(grid, typical(to_vector(factor).cwiseProduct(model.spacing), model), 1).factors[0];
  return pyramid;
}

}  // namespace

Freedom freedom_of(const PresetOptions& preset) {
  constexpr std::array kByKind{Freedom::rigid, Freedom::affine, Freedom::affine, Freedom::translation,
                               Freedom::similarity};
  return kByKind.at(static_cast<std::size_t>(preset.kind));
}

int free_axis_count(const PresetOptions& preset) {
  return preset.free_axes.empty() ? 3 : static_cast<int>(preset.free_axes.size());
}

StageOptions linear_stage(const PresetOptions& preset, const PairGrids& grids, double extent, double scale) {
  // In a plane, precision is cheap enough to have in case no deformation is kept.
  const bool is_last = preset.kind != PresetOptions::Kind::deformable || thick_axes(grids.fixed) < 3;
  constexpr std::array kByFreedom{LinearKind::translation, LinearKind::euler, LinearKind::similarity,
                                  LinearKind::affine};
  const LinearKind kind = kByFreedom.at(static_cast<std::size_t>(freedom_of(preset)));
  const double coarsest = extent / (thick_axes(grids.fixed) == 3 ? 40 : 80);
  const int most_levels = !is_last ? 2 : preset.best ? 6 : 4;
  StageOptions stage = stage_from(grids, coarsest, scale, levels_from(coarsest, grids.fixed, most_levels),
                                  preset.best ? 500 : 200, 2048);
  if (is_last) stage.levels.back().terms.front().sampler.count *= 4;
  stage.transform = LinearOptions{.kind = kind, .automatic_scales = true};
  stage.free_axes = free_axis_count(preset);
  return stage;
}

StageOptions spline_stage(const PresetOptions& preset, const PairGrids& grids, double extent, double scale) {
  const bool stiff = preset.smoothness >= kVeryStiff;
  // elastix's default B-spline map suits a head, which is this many millimetres across.
  constexpr double kHead = 190;
  const double coarsest = extent / (thick_axes(grids.fixed) == 3 ? 45 : 90);
  StageOptions stage = stage_from(grids, coarsest, scale, 3, preset.best ? 750 : 250, 4096);
  const double finest = std::max(extent / (stiff ? 6 : 12), 4 * typical(grids.fixed.spacing, grids.fixed));
  stage.transform = SplineOptions{.final_spacing = Vec3::Constant(scale * finest)};
  stage.free_axes = free_axis_count(preset);
  for (std::size_t level = 0; level < stage.levels.size(); ++level) {
    stage.levels[level].grid_spacing_factor.setConstant(
        std::exp2(static_cast<double>(stage.levels.size() - 1 - level)));
    TermOptions bending = stage.levels[level].terms.front();
    bending.similarity.reset();
    bending.weight = (stiff ? 100 : 10) * std::pow(scale * extent / kHead, 2);
    stage.levels[level].terms.push_back(bending);
  }
  return stage;
}

std::optional<StageOptions> finer_spline_stage(StageOptions stage, const Grid& fixed) {
  constexpr double kFiner = 0.6;
  Vec3& spacing = std::get<SplineOptions>(stage.transform).final_spacing;
  spacing *= kFiner;
  if (spacing.minCoeff() < 4 * typical(fixed.spacing, fixed)) return std::nullopt;
  stage.levels = {stage.levels.back()};
  for (auto* pyramids : {&stage.fixed_pyramids, &stage.moving_pyramids})
    pyramids->front().factors = {pyramids->front().factors.back()};
  // Each cell would otherwise get a fifth of the samples.
  for (TermOptions& term : stage.levels.front().terms) term.sampler.count *= 3;
  return stage;
}

StageOptions with_terms(StageOptions stage, std::span<const StageTerm> terms, const Landmarks& landmarks,
                        double extent) {
  constexpr std::int64_t kFewestSamples = 1024;
  for (const StageTerm& term : terms.subspan(1)) {
    stage.fixed_pyramids.push_back(
        pyramid_like(stage.fixed_pyramids.front(), terms.front().grids.fixed, term.grids.fixed));
    stage.moving_pyramids.push_back(
        pyramid_like(stage.moving_pyramids.front(), terms.front().grids.moving, term.grids.moving));
  }
  const auto images = std::ranges::count(terms, false, &StageTerm::of_labels);
  for (LevelOptions& level : stage.levels) {
    const TermOptions model = level.terms.front();
    std::vector<TermOptions> own(terms.size(), model);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      own[i].weight = terms[i].weight;
      own[i].sampler_number = static_cast<int>(i);
      // The terms' noise averages out, so they share the samples.
      own[i].sampler.count = std::max(kFewestSamples, terms[i].of_labels ? 0 : model.sampler.count / images);
      if (terms[i].of_labels) own[i].similarity = SimilarityOptions{SimilarityKind::mean_squares};
    }
    own.insert(own.end(), level.terms.begin() + 1, level.terms.end());
    if (!landmarks.fixed.empty()) {
      own.push_back(model);
      own.back().similarity = SimilarityOptions{SimilarityKind::landmark_distance};
      own.back().weight = kLandmarkWeight / extent;
    }
    level.terms = std::move(own);
  }
  stage.landmarks = landmarks;
  return stage;
}

StageOptions by_correlation(StageOptions stage) {
  const auto* spline = std::get_if<SplineOptions>(&stage.transform);
  for (LevelOptions& level : stage.levels) {
    for (TermOptions& term : level.terms) {
      if (term.similarity && term.similarity->has_histogram())
        term.similarity = SimilarityOptions{SimilarityKind::correlation};
    }
    // A B-spline starts near a match, where the usual steps of a voxel would overshoot.
    if (spline != nullptr) level.descent.max_step_mm = spline->final_spacing.minCoeff() / 25;
  }
  return stage;
}

DenseLevel fine_dense_level(int iterations, double smoothness, const Grid& grid) {
  const auto between = [&](double supple, double stiff) {
    return std::lerp(supple, stiff, std::clamp((smoothness - kSupple) / (kStiff - kSupple), 0.0, 1.0));
  };
  return {.iterations = iterations,

          .regulariser = {smoothness * grid.spacing[0],
                          between(kSuppleFieldSigma, kStiffFieldSigma) * grid.spacing[0]},
          .step_voxels = between(1, 0.5),
          .force_floor = between(kSuppleForceFloor, kStiffForceFloor),
          .settling_share = 1 / between(10, 3)};
}

DenseLevel coarse_dense_level(int iterations, double smoothness, const Grid& grid) {
  DenseLevel level = fine_dense_level(iterations, smoothness, grid);
  level.channels.front().similarity = DenseSimilarity::self_similarity;
  level.regulariser.field_mm = kCoarseFieldSigma * grid.spacing[0];
  return level;
}

LinearLink link_for(const Affine& map, Freedom freedom, int dimension, const Point& centre) {
  constexpr double kRounding = 1e-4;
  const Mat3& m = map.matrix;
  const bool is_turn = determinant(m) > 0 && (m * m.transpose()).isIdentity(kRounding);
  // Some builds of transformix have no SimilarityTransform.
  if (freedom > Freedom::rigid || !is_turn) return affine_link(map, dimension, centre);
  LinearLink link{.kind = LinearKind::euler, .dimension = dimension, .centre = centre};
  if (freedom == Freedom::translation && m.isIdentity(kRounding)) {
    link = {.kind = LinearKind::translation, .dimension = dimension};
  } else if (dimension == 2) {
    link.parameters = {std::atan2(m(1, 0), m(0, 0))};
  } else {
    // Rz Rx Ry. With a quarter turn about x, the other two axes coincide, and z takes their turn.
    const double level = std::hypot(m(2, 0), m(2, 2));
    const bool locked = level < 1e-8;
    link.parameters = {std::atan2(m(2, 1), level), locked ? 0 : std::atan2(-m(2, 0), m(2, 2)),
                       locked ? std::atan2(m(1, 0), m(0, 0)) : std::atan2(-m(0, 1), m(1, 1))};
  }
  const Vec3 shift = map(centre.mm) - centre.mm;
  link.parameters.insert(link.parameters.end(), shift.data(), shift.data() + dimension);
  return link;
}

}  // namespace voxwarp::preset
