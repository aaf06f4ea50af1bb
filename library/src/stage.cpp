#include <fmt/format.h>

#include <cmath>

#include "core/limits.h"
#include "library/internals.h"

namespace voxwarp {
namespace {

ParameterMap keys_of(const StageSettings& settings) {
  constexpr std::array kModels{"TranslationTransform", "EulerTransform", "AffineTransform",
                               "BSplineTransform"};
  constexpr std::array kMeasures{"AdvancedMattesMutualInformation", "AdvancedNormalizedCorrelation",
                                 "AdvancedMeanSquares"};
  ParameterMap keys{{"Registration", {"MultiResolutionRegistration"}},
                    {"Transform", {kModels.at(static_cast<std::size_t>(settings.model))}},
                    {"Metric", {kMeasures.at(static_cast<std::size_t>(settings.measure))}},
                    {"Optimizer", {"AdaptiveStochasticGradientDescent"}},
                    {"Interpolator", {"LinearInterpolator"}},
                    {"ImageSampler", {"RandomCoordinate"}},
                    {"NumberOfResolutions", {fmt::to_string(settings.levels)}},
                    {"MaximumNumberOfIterations", {fmt::to_string(settings.iterations)}},
                    {"NumberOfSpatialSamples", {fmt::to_string(settings.samples)}},
                    {"NumberOfSamplesForExactGradient", {"4096"}},
                    {"MaximumNumberOfSamplingAttempts", {"8"}},
                    {"NewSamplesEveryIteration", {"true"}},
                    {"ResultImageFormat", {"nii"}}};
  if (settings.model != Model::bspline) {
    if (settings.model != Model::translation) keys["AutomaticScalesEstimation"] = {"true"};
    if (settings.model == Model::translation || settings.align_centres)
      keys["AutomaticTransformInitialization"] = {"true"};
    return keys;
  }
  keys["Registration"] = {"MultiMetricMultiResolutionRegistration"};
  keys["Metric"].emplace_back("TransformBendingEnergyPenalty");
  keys["Metric0Weight"] = {"1"};
  keys["Metric1Weight"] = {fmt::to_string(settings.bending_weight)};
  keys["FinalGridSpacingInPhysicalUnits"] = {fmt::to_string(settings.grid_spacing)};
  for (int coarser = std::min(settings.levels, kMaxLevels); coarser-- > 0;) {
    keys["GridSpacingSchedule"].push_back(fmt::to_string(std::exp2(coarser / 2.0)));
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

const ParameterMap& Stage::keys() const { return contents_->keys.values; }

Stage Stage::with(const std::string& key, std::vector<std::string> values) const {
  params::KeyValues keys = contents_->keys;
  keys.lines.erase(key);
  keys.values.erase(key);
  if (!values.empty()) keys.values.emplace(key, std::move(values));
  return Stage(std::make_shared<const Contents>(Contents{std::move(keys)}));
}

}  // namespace voxwarp
