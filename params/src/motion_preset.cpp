// --preset motion: a rigid transform for each frame, then a smooth deformation if the series calls for one.
#include <fmt/format.h>

#include <cmath>

#include "params/series_files.h"

namespace voxwarp::params {
namespace {

/// PCAMetric2 bears any change of contrast, but its time and memory grow with the square of the frames.
constexpr std::int64_t kMostFramesByComponents = 48;

Vec3 sides_mm(const Grid& frame) {
  Vec3 sides = to_vector(frame.size).cwiseProduct(frame.spacing);
  if (frame.size[2] == 1) sides[2] = 0;
  return sides;
}

/// Each level is blurred over about the given length, and no less than half a voxel.
KeyValues motion_stage(const Grid& frame, const TimeAxis& time, const std::vector<double>& blurs_mm,
                       int iterations) {
  KeyValues keys{
      "--preset motion",
      {{"Metric", {time.count <= kMostFramesByComponents ? "PCAMetric2" : "VarianceOverLastDimensionMetric"}},
       {"Optimizer", {"AdaptiveStochasticGradientDescent"}},
       {"ImageSampler", {"RandomCoordinate"}},
       {"NumberOfResolutions", {fmt::to_string(blurs_mm.size())}},
       {"MaximumNumberOfIterations", {fmt::to_string(iterations)}},
       {"NumberOfSpatialSamples", {frame.size[2] > 1 ? "2048" : "1024"}},
       {"NumberOfSamplesForExactGradient",
        {fmt::to_string(std::min<std::int64_t>(time.count * 4096, 1 << 30))}},
       {"NewSamplesEveryIteration", {"true"}},
       {"ErodeMask", {"false"}},
       {"ResultImagePixelType", {"float"}}}};
  for (const double blur : blurs_mm) {
    for (int axis = 0; axis < frame.dimension; ++axis) {
      keys.values["ImagePyramidSchedule"].push_back(
          fmt::to_string(std::clamp<std::int64_t>(std::llround(2 * blur / frame.spacing[axis]), 1, 1024)));
    }
    keys.values["ImagePyramidSchedule"].emplace_back("0");
    keys.values["MaximumStepLength"].push_back(fmt::to_string(blur / 2));
  }
  return keys;
}

}  // namespace

std::vector<SeriesParameters> motion_preset(const Grid& frame, const TimeAxis& time) {
  constexpr double kLeastGain = 0.15;
  const Vec3 sides = sides_mm(frame);
  const double longest = sides.maxCoeff();
  const double sharpest = std::max(frame.spacing.head(2).minCoeff(), longest / 256);
  const double bluntest = std::max(sharpest, longest / 24);

  KeyValues rigid = motion_stage(frame, time, {bluntest, std::sqrt(bluntest * sharpest), sharpest}, 150);
  rigid.values["Transform"] = {"EulerStackTransform"};
  // One scale for all angles keeps a single slice in its own plane.
  rigid.values["Scales"] = {fmt::to_string(std::max(sides.squaredNorm() / 18, 1e-12))};

  KeyValues bent = motion_stage(frame, time, {std::sqrt(bluntest * sharpest), sharpest}, 150);
  bent.values["Transform"] = {"BSplineStackTransform"};
  bent.values["FinalGridSpacingInPhysicalUnits"] = {fmt::to_string(std::max(longest / 8, 6 * sharpest))};

  std::vector<SeriesParameters> stages{parse_series_parameters(rigid, frame.dimension, time),
                                       parse_series_parameters(bent, frame.dimension, time)};
  for (SeriesParameters& each : stages) each.stage.standardize = each.stage.measures_every_frame = true;
  stages.back().stage.least_gain = kLeastGain;
  return stages;
}

}  // namespace voxwarp::params
