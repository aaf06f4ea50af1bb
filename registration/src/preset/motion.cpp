// The preset for a series: a rigid transform for each frame, then a smooth deformation if the series calls
// for one.
#include <cmath>

#include "registration/series.h"

namespace voxwarp {
namespace {

/// PCAMetric2 bears any change of contrast, but its time and memory grow with the square of the frames.
constexpr std::int64_t kMostFramesByComponents = 48;
/// The share of the mismatch that the deformation must remove, to be kept.
constexpr double kLeastDeformationGain = 0.15;

/// Each level is blurred over about the given length, and no less than half a voxel.
SeriesStage motion_stage(const Grid& frame, const TimeAxis& time, const std::vector<double>& blurs_mm) {
  const TermOptions term{.similarity = SimilarityOptions{SimilarityKind::mean_squares},
                         .sampler = {.count = frame.size[2] > 1 ? 2048 : 1024},
                         .erode_fixed_mask = false,
                         .erode_moving_mask = false};
  const GroupOptions group{time.count <= kMostFramesByComponents ? GroupMeasure::components
                                                                 : GroupMeasure::variance};
  SeriesStage stage{.measures_every_frame = true, .standardize = true};
  PyramidOptions pyramid;
  for (const double blur : blurs_mm) {
    Index3& factor = pyramid.factors.emplace_back(Index3{1, 1, 1});
    for (int axis = 0; axis < frame.dimension; ++axis)
      factor[axis] = std::clamp<std::int64_t>(std::llround(2 * blur / frame.spacing[axis]), 1, 1024);
    stage.frame.levels.push_back(
        {.terms = {term},
         .descent = {.iterations = 150,
                     .new_samples = true,
                     .max_step_mm = blur / 2,
                     .exact_gradient_samples = std::min<std::int64_t>(time.count * 4096, 1 << 30)}});
    stage.levels.push_back({group});
  }
  stage.frame.fixed_pyramids = stage.frame.moving_pyramids = {pyramid};
  return stage;
}

}  // namespace

std::vector<SeriesStage> motion_preset(const Grid& frame, const TimeAxis& time) {
  Vec3 sides = to_vector(frame.size).cwiseProduct(frame.spacing);
  if (frame.size[2] == 1) sides[2] = 0;
  const double longest = sides.maxCoeff();
  const double sharpest = std::max(frame.spacing.head(2).minCoeff(), longest / 256);
  const double bluntest = std::max(sharpest, longest / 24);
  const double between = std::sqrt(bluntest * sharpest);

  SeriesStage rigid = motion_stage(frame, time, {bluntest, between, sharpest});
  const LinearLink euler = LinearLink::identity(LinearKind::euler, frame.dimension);
  LinearOptions linear{.kind = LinearKind::euler, .scales = std::vector<double>(euler.parameters.size(), 1)};
  // One scale for all angles keeps a single slice in its own plane.
  std::fill_n(linear.scales.begin(), euler.translation_index(), std::max(sides.squaredNorm() / 18, 1e-12));
  rigid.frame.transform = linear;

  SeriesStage deformable = motion_stage(frame, time, {between, sharpest});
  SplineOptions spline{.final_spacing = Vec3::Ones()};
  spline.final_spacing.head(frame.dimension).setConstant(std::max(longest / 8, 6 * sharpest));
  deformable.frame.transform = spline;
  deformable.frame.levels.front().grid_spacing_factor.head(frame.dimension).setConstant(2);
  deformable.least_gain = kLeastDeformationGain;
  return {rigid, deformable};
}

}  // namespace voxwarp
