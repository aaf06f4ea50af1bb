// docs/command-line.md describes this format. Keys may be added; changing or removing one needs a new
// version.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "registration/device_choice.h"
#include "results/record.h"

namespace voxwarp::library {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

Json placed_json(const Placed& placed) {
  Json json{{"name", placed.operation}, {"device", placed.on_device ? "opencl" : "cpu"}, {"plan", nullptr}};
  if (placed.plan) {
    json["plan"] = {{"placement", name_of(placed.plan->placement)},
                    {"device_bytes", placed.plan->bytes},
                    {"reason", placed.plan->reason}};
  }
  return json;
}

Json number_or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

/// Means of equal runs of iterations, to five digits.
Json curve_json(const std::vector<float>& curve) {
  constexpr std::size_t kMostPoints = 50;
  const std::size_t points = std::min(kMostPoints, curve.size());
  Json json = Json::array();
  for (std::size_t point = 0; point < points; ++point) {
    const float* first = curve.data() + point * curve.size() / points;
    const float* end = curve.data() + (point + 1) * curve.size() / points;
    const double mean = std::accumulate(first, end, 0.0) / static_cast<double>(end - first);
    json.push_back(std::strtod(fmt::format("{:.5g}", mean).c_str(), nullptr));
  }
  return json;
}

Json evidence_json(const Evidence& evidence) {
  return {{"agreement", number_or_null(evidence.agreement)},
          {"outline_agreement", number_or_null(evidence.outline_agreement)},
          {"affine_agreement", number_or_null(evidence.affine_agreement)},
          {"significance", number_or_null(evidence.significance)},
          {"lead", number_or_null(evidence.lead)},
          {"patches", evidence.patches},
          {"width", evidence.width},
          {"overlap", evidence.overlap},
          {"folded", evidence.folded},
          {"crushed", evidence.crushed},
          {"least_scale", evidence.least_scale},
          {"greatest_scale", evidence.greatest_scale},
          {"least_jacobian", evidence.least_jacobian},
          {"greatest_jacobian", evidence.greatest_jacobian},
          {"mirrored", evidence.mirrored},
          {"mirror_fits_better", evidence.mirror_fits_better},
          {"late_motion", number_or_null(evidence.late_motion)}};
}

Json distances_json(const Distances& distances) {
  return {{"mean", distances.mean}, {"median", distances.median}, {"largest", distances.largest}};
}

Json label_json(long double value) {
  const bool whole = value == std::floor(value) && value >= -0x1p63L && value < 0x1p64L;
  return !whole      ? Json(static_cast<double>(value))
         : value < 0 ? Json(static_cast<std::int64_t>(value))
                     : Json(static_cast<std::uint64_t>(value));
}

Json surface_json(const std::optional<SurfaceDistances>& surface) {
  return surface ? Json{{"mean", surface->mean}, {"percentile_95", surface->percentile_95}} : Json();
}

Json labels_json(const LabelScores& scores) {
  Json each = Json::array();
  for (const auto& [value, before, after, surface] : scores.each) {
    each.push_back({{"label", label_json(value)},
                    {"before", before},
                    {"after", after},
                    {"surface", surface_json(surface)}});
  }
  return {{"before", scores.before},
          {"after", scores.after},
          {"surface", surface_json(scores.surface)},
          {"each", each}};
}

Json input_json(const InputRecord& input, const fs::path& folder) {
  Json json = {{"fingerprint", input.fingerprint},
               {"calibration", kCalibrationNames[static_cast<std::size_t>(
                                   input.reading.calibration.value_or(Calibration::declared))]},
               {"spacing", input.reading.spacing},
               {"level", input.reading.level.value_or(0)},
               {"channel", input.reading.channel ? Json(*input.reading.channel) : Json()}};
  for (const auto& [key, path] : {std::pair("path", input.path), {"relative", input.relative_to(folder)}}) {
    const std::string& name = path.native();
    json[key] = name;
    // JSON holds UTF-8 alone, and a file's name may be any bytes.
    if (std::ranges::any_of(name, [](unsigned char byte) { return byte > 127; }))
      json[std::string(key) + "_bytes"] = std::vector<unsigned char>(name.begin(), name.end());
  }
  return json;
}

void add_pair_keys(const Record& record, Json& json) {
  if (const std::optional<LandmarkScores>& scores = record.landmarks) {
    json["landmarks"] = {{"count", scores->count},
                         {"before", distances_json(scores->before)},
                         {"after", distances_json(scores->after)}};
  }
  if (record.labels) json["labels"] = labels_json(*record.labels);
  for (const auto& [value, volume, mean, least, greatest] : record.label_jacobians) {
    json["label_jacobians"].push_back({{"label", label_json(value)},
                                       {"volume", volume},
                                       {"mean", mean},
                                       {"least", least},
                                       {"greatest", greatest}});
  }
  if (const std::optional<Provenance>& known = record.provenance) {
    json["inputs"] = {{"fixed", input_json(known->fixed, record.folder)},
                      {"moving", input_json(known->moving, record.folder)},
                      {"use_direction_cosines", known->use_direction_cosines}};
    if (known->is_series) json["inputs"]["is_series"] = true;
    json["transform"] = known->transform.empty() ? Json() : Json(known->transform);
  }
}

Json stage_json(const StageSummary& stage, const Json& file) {
  Json levels = Json::array();
  for (const LevelSummary& level : stage.levels) {
    levels.push_back(placed_json(level.placed));
    levels.back().update({{"iterations", level.iterations},
                          {"final_metric", number_or_null(level.metric)},
                          {"gain_a", level.gain_a},
                          {"stop_reason", level.stop_reason},
                          {"curve", curve_json(level.curve)}});
  }
  return {{"parameter_file", file},
          {"name", stage.name.empty() ? Json() : Json(stage.name)},
          {"device", device_of(stage)},
          {"seconds", stage.seconds},
          {"left_out", stage.left_out},
          {"final_metric", number_or_null(stage.levels.back().metric)},
          {"levels", levels}};
}

Json setbacks_json(const std::vector<Setback>& setbacks) {
  Json json = Json::array();
  for (const Setback& setback : setbacks)
    json.push_back({{"operation", setback.operation}, {"reason", setback.reason}});
  return json;
}

Json residuals_json(const std::vector<InverseResidual>& residuals) {
  Json json = Json::array();
  for (const InverseResidual& residual : residuals) {
    json.push_back({{"name", residual.output},
                    {"points", residual.points},
                    {"mean", residual.mean_mm},
                    {"largest", residual.largest_mm},
                    {"unreached", residual.unreached}});
  }
  return json;
}

Json commands_json(const opencl::DeviceCounts& counts) {
  const auto count = [&](opencl::Command command) {
    return counts.commands.contains(command) ? counts.commands.at(command) : 0;
  };
  return {{"programs", count(opencl::Command::build)},
          {"allocations", count(opencl::Command::allocate)},
          {"launches", count(opencl::Command::launch)},
          {"writes", count(opencl::Command::write)},
          {"waits", count(opencl::Command::read) + count(opencl::Command::finish)}};
}

Json cohort_json(const Record& record) {
  Json subjects = Json::array();
  for (const SubjectOutcome& subject : record.subjects) {
    subjects.push_back({{"number", subject.number},
                        {"file", subject.file},
                        {"verdict", name_of(subject.verdict)},
                        {"correlation", subject.correlation},
                        {"displacement", subject.displacement},
                        {"volume", subject.volume},
                        {"reasons", subject.reasons}});
  }
  return {{"template", record.cohort->template_name},
          {"rounds", record.cohort->rounds},
          {"smoothness", number_or_null(record.summary.smoothness)},
          {"subjects", subjects},
          {"devices", record.cohort->devices},
          {"seconds", record.seconds},
          {"warnings", record.warnings},
          {"fallbacks", setbacks_json(record.summary.fallbacks)},
          {"files", record.files}};
}

Json opencl_json(const Summary& summary) {
  if (!summary.device) return nullptr;
  const opencl::DeviceInfo& device = *summary.device;
  const opencl::DeviceCounts& counts = summary.device_counts;
  return {
      {"index", device.index},
      {"name", device.name},
      {"type", name_of(device.kind)},
      {"platform", device.platform},
      {"driver", device.driver},
      {"peak_bytes", counts.peak_bytes},
      {"build_seconds", counts.build_seconds},
      {"programs_compiled", counts.programs_compiled},
      {"commands", commands_json(counts)},
      {"bytes_up", counts.bytes_up},
      {"bytes_down", counts.bytes_down},
      {"event_seconds", counts.seconds},
      {"on_host",
       "files, masks, points, initialisation, the Jacobian statistics of the step-size estimate, the "
       "preconditioner's estimate, the decisions of searches, the comparison of X-ray images, the "
       "dilation of rigidity images, a preset's search and its choice of trials, the joining of its two "
       "halves, its fit to landmarks and "
       "its codes for labels, the sums of a template, a series' eigenvectors, "
       "intensity scales and blur along time, the check of an inverse, the verdict, scores, and the report"}};
}

}  // namespace

std::map<std::string, double> evidence_numbers(const Evidence& evidence) {
  std::map<std::string, double> numbers;
  const Json json = evidence_json(evidence);
  for (const auto& [name, value] : json.items()) {
    if (value.is_boolean()) numbers[name] = value.get<bool>() ? 1 : 0;
    if (value.is_number()) numbers[name] = value.get<double>();
  }
  return numbers;
}

std::string summary_json(const Record& record) {
  const Summary& summary = record.summary;
  Json stages = Json::array();
  for (std::size_t number = 0; number < summary.stages.size(); ++number) {
    const StageSummary& stage = summary.stages[number];
    const bool has_file = stage.name.empty() && number < record.parameter_files.size();
    stages.push_back(stage_json(stage, has_file ? Json(record.parameter_files[number]) : Json()));
  }
  Json outputs = Json::array();
  for (const Placed& output : summary.outputs) outputs.push_back(placed_json(output));
  Json phases = Json::object();
  for (const Timers::Entry& phase : record.timers.phases()) phases[phase.name] = phase.seconds;

  Json json{{"format_version", kFormatVersion}, {"voxwarp_version", version()}, {"command", record.command}};
  const auto text = [&] { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; };
  if (record.cohort) {
    json.update(cohort_json(record));
    return text();
  }
  if (const std::optional<Judgement>& judgement = summary.judgement) {
    json["verdict"] = name_of(judgement->verdict);
    json["reasons"] = judgement->reasons;
    json["evidence"] = judgement->evidence ? evidence_json(*judgement->evidence) : Json();
    json["smoothness"] = number_or_null(summary.smoothness);
    json["notes"] = summary.notes;
  }
  add_pair_keys(record, json);
  json.update({{"device_reason", summary.device_reason},
               {"cpu", {{"instruction_set", summary.instruction_set}, {"threads", summary.threads}}},
               {"opencl", opencl_json(summary)},
               {"stages", stages},
               {"outputs", outputs},
               {"inverse_residuals", residuals_json(summary.residuals)},
               {"seconds", record.seconds},
               {"phase_seconds", phases},
               {"warnings", record.warnings},
               {"fallbacks", setbacks_json(summary.fallbacks)},
               {"budget_cuts", setbacks_json(summary.budget_cuts)},
               {"files", record.files}});
  return text();
}

}  // namespace voxwarp::library
