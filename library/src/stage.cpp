#include <fmt/format.h>

#include <cmath>

#include "contents.h"
#include "core/limits.h"

namespace voxwarp {
namespace {

ParameterMap default_map(const std::string& name, int levels, double grid_spacing) {
  ParameterMap keys{{"AutomaticParameterEstimation", {"true"}},
                    {"CheckNumberOfSamples", {"true"}},
                    {"DefaultPixelValue", {"0"}},
                    {"FinalBSplineInterpolationOrder", {"3"}},
                    {"FixedImagePyramid", {"FixedSmoothingImagePyramid"}},
                    {"ImageSampler", {"RandomCoordinate"}},
                    {"Interpolator", {"LinearInterpolator"}},
                    {"MaximumNumberOfIterations", {"256"}},
                    {"MaximumNumberOfSamplingAttempts", {"8"}},
                    {"Metric", {"AdvancedMattesMutualInformation"}},
                    {"MovingImagePyramid", {"MovingSmoothingImagePyramid"}},
                    {"NewSamplesEveryIteration", {"true"}},
                    {"NumberOfResolutions", {fmt::to_string(levels)}},
                    {"NumberOfSamplesForExactGradient", {"4096"}},
                    {"NumberOfSpatialSamples", {"2048"}},
                    {"Optimizer", {"AdaptiveStochasticGradientDescent"}},
                    {"Registration", {"MultiResolutionRegistration"}},
                    {"ResampleInterpolator", {"FinalBSplineInterpolator"}},
                    {"Resampler", {"DefaultResampler"}},
                    {"ResultImageFormat", {"nii"}},
                    {"WriteIterationInfo", {"false"}},
                    {"WriteResultImage", {"true"}}};
  if (name == "translation") {
    keys["Transform"] = {"TranslationTransform"};
    keys["AutomaticTransformInitialization"] = {"true"};
  } else if (name == "rigid" || name == "affine") {
    keys["Transform"] = {name == "rigid" ? "EulerTransform" : "AffineTransform"};
    keys["AutomaticScalesEstimation"] = {"true"};
  } else if (name == "bspline") {
    keys["Transform"] = {"BSplineTransform"};
    keys["Registration"] = {"MultiMetricMultiResolutionRegistration"};
    keys["Metric"].emplace_back("TransformBendingEnergyPenalty");
    keys["Metric0Weight"] = keys["Metric1Weight"] = {"1.0"};
  } else if (name == "spline") {
    keys["Transform"] = {"SplineKernelTransform"};
  } else if (name == "groupwise") {
    keys["Transform"] = {"BSplineStackTransform"};
    keys["Metric"] = {"VarianceOverLastDimensionMetric"};
    keys["Interpolator"] = {"ReducedDimensionBSplineInterpolator"};
    keys["ResampleInterpolator"] = {"FinalReducedDimensionBSplineInterpolator"};
  } else {
    throw InputError(fmt::format(
        "no default map is called \"{}\"; choose translation, rigid, affine, bspline, spline or groupwise",
        name));
  }
  if (name != "bspline" && name != "groupwise") return keys;
  keys["FinalGridSpacingInPhysicalUnits"] = {fmt::to_string(grid_spacing)};
  for (int coarser = std::min(levels, kMaxLevels); coarser-- > 0;)
    keys["GridSpacingSchedule"].push_back(fmt::to_string(std::exp2(coarser / 2.0)));
  return keys;
}

ParameterMap keys_of(const StageSettings& settings) {
  constexpr std::array kModels{"translation", "rigid", "affine", "bspline"};
  constexpr std::array kMeasures{"AdvancedMattesMutualInformation", "AdvancedNormalizedCorrelation",
                                 "AdvancedMeanSquares"};
  ParameterMap keys = default_map(kModels.at(static_cast<std::size_t>(settings.model)), settings.levels,
                                  settings.grid_spacing);
  keys["Metric"].front() = kMeasures.at(static_cast<std::size_t>(settings.measure));
  keys["MaximumNumberOfIterations"] = {fmt::to_string(settings.iterations)};
  keys["NumberOfSpatialSamples"] = {fmt::to_string(settings.samples)};
  if (settings.model == Model::bspline) {
    keys["Metric1Weight"] = {fmt::to_string(settings.bending_weight)};
  } else if (settings.align_centres) {
    keys["AutomaticTransformInitialization"] = {"true"};
  }
  return keys;
}

}  // namespace

Stage::Stage(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
Stage::Stage(Model model) : Stage(StageSettings{.model = model}) {}
Stage::Stage(const StageSettings& settings) : Stage(keys_of(settings)) {}
Stage::Stage(ParameterMap keys)
    : Stage(std::make_shared<const Contents>(Contents{{.values = std::move(keys)}})) {}

Stage Stage::read(const std::filesystem::path& file) {
  return Stage(std::make_shared<const Contents>(Contents{params::read_key_values(file)}));
}

Stage Stage::read_parameters(const std::filesystem::path& file) {
  return Stage(std::make_shared<const Contents>(Contents{params::read_parameter_keys(file)}));
}

Stage Stage::elastix_default(const std::string& name, int levels, double grid_spacing) {
  return Stage(default_map(name, levels, grid_spacing));
}

const ParameterMap& Stage::keys() const { return contents_->keys.values; }

Stage Stage::with(const std::string& key, std::vector<std::string> values) const {
  params::KeyValues keys = contents_->keys;
  keys.lines.erase(key);
  keys.values.erase(key);
  if (!values.empty()) keys.values.emplace(key, std::move(values));
  return Stage(std::make_shared<const Contents>(Contents{std::move(keys)}));
}

}  // namespace voxwarp
