#include <fmt/format.h>

#include <cmath>

#include "options/components.h"
#include "options/series_keys.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

GroupMeasure read_group_measure(const Document& document) {
  const Entry& entry = document.require("Metric", "\"VarianceOverLastDimensionMetric\"");
  if (entry.values.size() > 1) document.fail(entry, "names several metrics, and a series takes one");
  const std::string& name = entry.values.front();
  if (name == "VarianceOverLastDimensionMetric") return GroupMeasure::variance;
  if (name == "PCAMetric2") return GroupMeasure::components;
  if (name == "DisplacementMagnitudePenalty") return GroupMeasure::displacement;
  document.fail(
      entry, excerpt(name) +
                 R"( is not supported for a series; use "VarianceOverLastDimensionMetric" or "PCAMetric2")");
}

GroupOptions read_group(const Lookup& lookup) {
  GroupOptions group{read_group_measure(lookup.document())};
  lookup.read("SubtractMean", group.subtract_mean);
  lookup.read("UseZeroAverageDisplacementConstraint", group.subtract_mean);
  if (group.measure != GroupMeasure::variance || !lookup.flag("SampleLastDimensionRandomly", false))
    return group;
  group.random_frames = 10;
  lookup.read("NumSamplesLastDimension", group.random_frames);
  lookup.read("NumAdditionalSamplesFixed", group.anchor_copies);
  lookup.read("ReducedDimensionIndex", group.anchor);
  if (group.random_frames == 1 && group.anchor_copies == 0)
    lookup.find("NumSamplesLastDimension")->fail("1 leaves a sample no variance; give at least 2");
  return group;
}

/// Lists that have a value for each level and axis may leave time out, unlike in elastix.
void drop_time_from_lists(const Lookup& lookup, int levels, KeyValues& keys) {
  const int axes = lookup.dimension() + 1;
  for (auto& [name, values] : keys.values) {
    const auto use = identify_key(name);
    const std::string_view key = use ? use->key->name : "";
    const bool schedule = key.ends_with("Schedule");
    if (key == "SampleGridSpacing" || key == "SampleRegionSize" || key.starts_with("CenterOfRotation") ||
        (schedule && std::ssize(values) >= levels * axes)) {
      if (std::ssize(values) % axes == 0 || schedule) drop_time(values, axes);
    } else if (schedule && std::ssize(values) > levels * (axes - 1)) {
      lookup.document().fail(
          *lookup.document().find(name),
          fmt::format("has {} values; give {}, one for each resolution and axis, time last", values.size(),
                      levels * axes));
    }
  }
}

/// The time entry of a list with a value for each level and axis.
std::optional<Value> time_entry(const Lookup& lookup, std::string_view key, int levels) {
  const int axes = lookup.dimension() + 1;
  if (std::ssize(lookup.list(key)) < levels * axes) return std::nullopt;
  return lookup.exactly(key, lookup.level() * axes + axes - 1);
}

double read_time_sigma(const Lookup& lookup, PyramidKind kind, int levels) {
  const bool smooths = kind == PyramidKind::smoothing;
  for (const char* key :
       {"MovingImagePyramid<i>Schedule", "MovingImagePyramidSchedule", "ImagePyramidSchedule"}) {
    if (lookup.entry(key) == nullptr) continue;
    const auto value = time_entry(lookup, key, levels);
    const double factor = value ? std::floor(value->real()) : 0;
    if (!smooths && factor > 1)
      value->fail("would drop frames; give 0 or 1 as the last value of each resolution");
    return smooths ? factor / 2 : 0;
  }
  return smooths ? std::ldexp(0.5, levels - 1 - lookup.level()) : 0;
}

double read_knot_spacing(const Lookup& lookup, const SplineOptions& spline, const TimeAxis& time,
                         int levels) {
  const auto value = lookup.or_first(
      spline.in_voxels ? "FinalGridSpacingInVoxels" : "FinalGridSpacingInPhysicalUnits", lookup.dimension());
  const double last =
      (value ? value->real() : SplineOptions{}.final_spacing[0]) * (spline.in_voxels ? time.spacing : 1);
  const std::vector<Value> schedule = lookup.list("GridSpacingSchedule");
  if (schedule.empty()) return std::ldexp(last, levels - 1 - lookup.level());
  if (std::ssize(schedule) == levels) return last * schedule[lookup.level()].real();
  const auto factor = time_entry(lookup, "GridSpacingSchedule", levels);
  return last * (factor ? factor->real() : 1);
}

/// A linear stack's scales are the same for every frame, and by default 10000 for all but the translation.
void read_stack_scales(const Lookup& lookup, std::int64_t frames, LinearOptions& options) {
  options.automatic_scales =
      options.automatic_scales || lookup.flag("AutomaticScalesEstimationStackTransform", false);
  if (options.automatic_scales || options.kind == LinearKind::translation) return;
  const LinearLink link = LinearLink::identity(options.kind, lookup.dimension());
  const std::vector<Value> values = lookup.list("Scales");
  const std::size_t count = link.parameters.size();
  if (values.size() > 1 && values.size() != count && values.size() != count * frames) {
    values[0].fail(
        fmt::format("has {} values; give 1, or {} for the parameters of one frame", values.size(), count));
  }
  options.scales.assign(count, 1);
  std::fill_n(options.scales.begin(), link.translation_index(), values.empty() ? 10000 : values[0].real());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].real() < 1e-30) values[i].fail("is out of range; give at least 1e-30");
    if (i >= count && values[i].real() != options.scales[i % count])
      values[i].fail("must be the same for every frame");
    if (values.size() > 1) options.scales[i % count] = values[i].real();
  }
}

void check_series_stage(const Lookup& lookup, const SeriesParameters& read) {
  using enum OptimizerKind;
  Document& document = lookup.document();
  const LevelOptions& first = read.stage.frame.levels.front();
  constexpr std::array kOptimizers{adaptive, standard, regular_step, lbfgs, conjugate_gradient};
  if (std::find(kOptimizers.begin(), kOptimizers.end(), first.descent.kind) == kOptimizers.end())
    lookup.find("Optimizer")
        ->fail(R"(is not supported for a series; use "AdaptiveStochasticGradientDescent")");
  for (const char* key : {"Interpolator", "ResampleInterpolator"}) {
    if (const auto value = lookup.find(key); value && value->text().ends_with("RayCastInterpolator"))
      value->fail("casts rays, which is not supported for a series");
  }
  const auto warn_if_on = [&](std::string_view key) {
    const std::vector<Value> values = lookup.list(key);
    if (std::any_of(values.begin(), values.end(),
                    [](const Value& value) { return lower_case(value.text()) != "false"; }))
      document.warn(values[0].entry(), "has no effect on a series");
  };
  for (const char* key : {"AutomaticTransformInitialization", "WriteTransformParametersEachIteration",
                          "WriteResultImageAfterEachIteration", "WritePyramidImagesAfterEachResolution",
                          "ITKTransformOutputFileNameExtension"}) {
    warn_if_on(key);
  }
  if (first.terms.front().weight != 1) warn_if_on("Metric<i>Weight");
  if (read.stage.levels.front().time_sigma > 0 && lookup.entry("ImagePyramidSchedule") == nullptr &&
      lookup.entry("MovingImagePyramidSchedule") == nullptr) {
    document.warn(*document.find("Metric"),
                  "compares frames that the default pyramid blurs into each other, as in elastix; give an "
                  "ImagePyramidSchedule with 0 as the last value of each resolution");
  }
  const Entry* interpolator = document.find("Interpolator");
  const auto time_scale = lookup.exactly("MovingImageDerivativeScales", lookup.dimension());
  if (read.stage.smooth_in_time && !read.stage.cyclic &&
      read.stage.levels.front().group.measure != GroupMeasure::displacement &&
      !(interpolator != nullptr && interpolator->values.front().starts_with("Reduced")) &&
      !(time_scale && time_scale->real() == 0)) {
    document.warn(*document.find("Transform"),
                  "moves no point in time, though elastix would with these settings; end "
                  "MovingImageDerivativeScales with 0 to get the same there");
  }
}

}  // namespace

SeriesParameters parse_series_parameters(const KeyValues& keys, int dimension, const TimeAxis& time) {
  Document document(keys);
  const Lookup lookup(document, dimension);
  read_group_measure(document);
  const bool stack = names_stack(document);
  int levels = 3;
  lookup.read("NumberOfResolutions", levels);
  KeyValues own = frame_keys(lookup);
  drop_time_from_lists(lookup, levels, own);
  own.values.erase("Scales");
  own.values.erase("Transform0Scales");

  SeriesParameters read{.file = parse_parameters(own, dimension)};
  SeriesStage& stage = read.stage;
  stage.frame = read.file.stage;
  stage.smooth_in_time = !stack;
  stage.cyclic = !stack && lookup.flag("UseCyclicTransform", false);
  if (auto* linear = std::get_if<LinearOptions>(&stage.frame.transform))
    read_stack_scales(lookup, time.count, *linear);
  for (int level = 0; level < levels; ++level) {
    const Lookup at = lookup.at_level(level);
    stage.levels.push_back(
        {read_group(at), read_time_sigma(at, stage.frame.moving_pyramids.front().kind, levels),
         stack ? 0 : read_knot_spacing(at, std::get<SplineOptions>(stage.frame.transform), time, levels)});
  }
  check_series_stage(lookup, read);
  for (const std::string& warning : document.warnings()) read.file.warnings.push_back(warning);
  return read;
}

}  // namespace voxwarp::params
