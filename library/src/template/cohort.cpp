#include "template/cohort.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/text_file.h"
#include "results/image_output.h"
#include "results/input_record.h"
#include "results/saved_run.h"

namespace voxwarp::library {
namespace {

using WorkJson = nlohmann::json;

/// Work in progress of another version is done again.
constexpr int kWorkVersion = 1;
constexpr const char* kStateName = "state.json";

std::vector<double> numbers_in(const Affine& map) {
  std::vector<double> numbers(map.matrix.data(), map.matrix.data() + 9);
  numbers.insert(numbers.end(), map.offset.data(), map.offset.data() + 3);
  return numbers;
}

Affine affine_in(const WorkJson& json) {
  const auto numbers = json.get<std::array<double, 12>>();
  return {Mat3::Map(numbers.data()), Vec3::Map(&numbers[9])};
}

std::string bytes_in(const fs::path& file) {
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(file, absent);
  std::string bytes(absent ? 0 : size, '\0');
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void write_work(const fs::path& file, const WorkJson& json) {
  io::write_text(file, json.dump(-1, ' ', false, WorkJson::error_handler_t::replace));
}

/// Nothing if the file is absent or damaged, so that its work is done again.
template <class Read>
auto read_work(const fs::path& file, Read read) -> decltype(read(WorkJson())) {
  try {
    return read(WorkJson::parse(bytes_in(file)));
  } catch (const WorkJson::exception&) {
    return std::nullopt;
  }
}

void check_template_settings(const TemplateJob& job) {
  constexpr int kMostRounds = 20;
  constexpr std::size_t kMostImages = 100'000;
  const PresetSettings& preset = job.preset;
  if (job.images.size() < 2 || job.images.size() > kMostImages)
    throw UsageError(fmt::format("a template needs 2 to {} images, not {}", kMostImages, job.images.size()));
  if (job.rounds < 2 || job.rounds > kMostRounds)
    throw UsageError(fmt::format("a template takes 2 to {} rounds, not {}", kMostRounds, job.rounds));
  if (preset.preset == Preset::motion || preset.preset == Preset::sections)
    throw UsageError("a template needs a preset for pairs of images, and not one for a series");
  if (preset.symmetric || !preset.restrict_to.empty() || !preset.weights.empty() || preset.all_channels)
    throw UsageError("a template's preset takes a quality, a smoothness and a mirror, and no other setting");
  if (job.subject >= job.images.size()) throw UsageError(fmt::format("there is no subject {}", *job.subject));
  if (std::ranges::any_of(job.images, [](const ImageInput& image) { return image.file.empty(); }))
    throw UsageError("a template's images must be files, so that only one is in memory at a time");
}

std::string key_of(const TemplateJob& job, const std::string& template_name) {
  const PresetSettings& preset = job.preset;
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {}", kWorkVersion, version(), template_name, job.rounds,
                  static_cast<int>(preset.preset), static_cast<int>(preset.quality),
                  preset.smoothness.value_or(0), preset.allow_mirror);
  for (const ImageInput& image : job.images) {
    const ReadSettings& reading = image.reading;
    text += fmt::format("\n{} {} {} {} {}", fmt::join(reading.spacing, ","), reading.level.value_or(-1),
                        reading.channel.value_or(-1), reading.colour ? static_cast<int>(*reading.colour) : -1,
                        static_cast<int>(reading.calibration.value_or(Calibration::declared)));
    if (reading.geometry)
      text += fmt::format(" {}", fmt::join(numbers_in(grid_of(*reading.geometry).index_to_point()), ","));
    for (const fs::path& part : io::files_of(image.file)) {
      std::error_code unknown;
      text += fmt::format(" {} {}", fingerprint_of(part),
                          fs::last_write_time(part, unknown).time_since_epoch().count());
    }
  }
  return text;
}

}  // namespace

Cohort::Cohort(const TemplateJob& given) : job(given) {
  check_template_settings(job);
  for (const ImageInput& image : job.images) {
    const io::ImageHeader& header = headers.emplace_back(header_of(image));
    const std::string name = input_name(image);
    if (header.grid.dimension != headers.front().grid.dimension) {
      throw InputError(fmt::format("{}: is {}D, and {} is {}D", name, header.grid.dimension,
                                   input_name(job.images.front()), headers.front().grid.dimension));
    }
    if (header.channels > 1 && !header.colour && !image.reading.channel) {
      throw InputError(
          fmt::format("{}: has {} channels; give the one to average with --channel", name, header.channels));
    }
  }
  choose_format();
  if (!job.folder.empty()) check_places();
  key_ = key_of(job, template_name);
}

void Cohort::choose_format() {
  const fs::path& first = job.images.front().file;
  const std::string usual = headers.front().format == "DICOM"
                                ? "nii.gz"
                                : format_among(first, {"nii.gz", "nii", "nrrd"}).value_or("mha");
  template_name =
      "template." + (job.format.empty() ? usual : job.format.substr(job.format.starts_with('.') ? 1 : 0));
  if (job.format.find('/') != std::string::npos) throw UsageError("--format is an extension, such as nii.gz");
  // The subjects' transforms start from the file, so it must hold any grid.
  if (format_among(template_name, {"nii.gz", "nii", "nrrd", "nhdr", "mha", "mhd"})) return;
  throw UsageError(fmt::format(
      "--format {} cannot hold a template's values and geometry; give nii, nii.gz, nrrd or mha", job.format));
}

void Cohort::check_places() const {
  std::error_code ignored;
  const fs::path top = fs::weakly_canonical(fs::absolute(job.folder, ignored), ignored);
  for (const ImageInput& image : job.images) {
    for (const fs::path& part : io::files_of(image.file)) {
      const fs::path below =
          fs::weakly_canonical(fs::absolute(part, ignored), ignored).lexically_relative(top);
      const std::string first = below.empty() ? "" : below.begin()->string();
      const bool is_numbered = !first.empty() && first.find_first_not_of("0123456789") == std::string::npos;
      if (!is_numbered && !first.starts_with("template.") && first != work_folder().filename()) continue;
      throw InputError(part.string() +
                       ": the run could overwrite this input; choose another folder for the results");
    }
  }
}

std::shared_ptr<const Image> Cohort::load(std::size_t subject) const {
  ImageUse use{&job.images[subject]};
  load_images({&use, 1}, true);
  return use.image;
}

void Cohort::lock() {
  try {
    fs::create_directories(work_folder());
    lock_ = platform::LockedFile::take(work_folder() / "lock");
  } catch (const std::system_error& error) {
    throw OutputError(fmt::format("{}: cannot be the folder for the results: {}", job.folder.string(),
                                  error.code().message()));
  }
  if (lock_) return;
  throw OutputError(job.folder.string() +
                    ": another run is writing into this folder; wait for it, or choose another folder");
}

std::optional<TemplateState> Cohort::saved_state() const {
  return read_work(work_folder() / kStateName, [&](const WorkJson& json) -> std::optional<TemplateState> {
    TemplateState state{.round = json.at("round"), .order = json.at("order").get<std::vector<std::size_t>>()};
    for (const WorkJson& subject : json.at("subjects")) {
      state.subjects.push_back({subject.at("background"), subject.at("level")});
      if (subject.contains("start")) state.subjects.back().start = affine_in(subject.at("start"));
    }
    if (json.contains("smoothness")) state.smoothness = json.at("smoothness").get<double>();
    if (json.contains("size")) {
      const Affine place = affine_in(json.at("place"));
      state.grid = {headers.front().grid.dimension,
                    json.at("size").get<Index3>(),
                    Vec3::Map(json.at("spacing").get<Coordinates>().data()),
                    {place.offset},
                    place.matrix};
    }
    const bool is_whole = state.subjects.size() == size() && state.order.size() == size() &&
                          std::ranges::max(state.order) < size() && state.round >= 0 &&
                          state.round <= job.rounds && state.grid.has_value() == (state.round > 0);
    return json.at("key") == key_ && is_whole ? std::optional(state) : std::nullopt;
  });
}

void Cohort::save(const TemplateState& state) const {
  WorkJson json{{"key", key_}, {"round", state.round}, {"order", state.order}};
  for (const SubjectState& subject : state.subjects) {
    json["subjects"].push_back({{"background", subject.background}, {"level", subject.level}});
    if (subject.start) json["subjects"].back()["start"] = numbers_in(*subject.start);
  }
  if (state.smoothness) json["smoothness"] = *state.smoothness;
  if (const std::optional<Grid>& grid = state.grid) {
    json.update({{"size", grid->size},
                 {"spacing", coordinates_of({grid->spacing})},
                 {"place", numbers_in({grid->direction, grid->origin.mm})}});
  }
  write_work(work_folder() / kStateName, json);
}

void Cohort::start_anew() const {
  std::error_code ignored;
  if (fs::remove(work_folder() / kStateName, ignored) &&
      !SavedSummary::read(job.folder / kSummaryName).is_of_registration) {
    for (const char* name : {kSummaryName, kPageName}) fs::remove(job.folder / name, ignored);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(work_folder(), ignored)) {
    if (entry.path().filename() != "lock") fs::remove(entry.path(), ignored);
  }
}

fs::path Cohort::reference_file(int round) const {
  return round == job.rounds ? template_file() : work_folder() / fmt::format("{}.reference.mha", round);
}

std::optional<SubjectRound> Cohort::saved_round(int round, std::size_t subject) const {
  return read_work(work_folder() / fmt::format("{}.{}.json", round, subject), [&](const WorkJson& json) {
    SubjectRound done{
        .outcome = {subject, job.images[subject].file.string(), json.at("verdict"), json.at("correlation"),
                    json.at("displacement"), json.at("volume"), json.at("reasons").get<Warnings>()},
        .linear = affine_in(json.at("linear")),
        .device = json.at("device"),
        .warnings = json.at("warnings").get<Warnings>(),
        .fallbacks = json.at("fallbacks").get<Warnings>(),
        .picture = json.at("picture")};
    if (json.contains("smoothness")) done.smoothness = json.at("smoothness").get<double>();
    return std::optional(done);
  });
}

void Cohort::save(int round, std::size_t subject, const SubjectRound& done) const {
  const SubjectOutcome& outcome = done.outcome;
  WorkJson json{{"verdict", outcome.verdict},
                {"correlation", outcome.correlation},
                {"displacement", outcome.displacement},
                {"volume", outcome.volume},
                {"reasons", outcome.reasons},
                {"linear", numbers_in(done.linear)},
                {"device", done.device},
                {"warnings", done.warnings},
                {"fallbacks", done.fallbacks},
                {"picture", done.picture}};
  if (done.smoothness) json["smoothness"] = *done.smoothness;
  write_work(work_folder() / fmt::format("{}.{}.json", round, subject), json);
}

fs::path Cohort::map_file(int round, std::optional<std::size_t> subject) const {
  return work_folder() / fmt::format("{}.{}.map", round, subject ? std::to_string(*subject) : "back");
}

Chain Cohort::saved_map(int round, std::optional<std::size_t> subject) const {
  const std::string bytes = bytes_in(map_file(round, subject));
  if (bytes.empty())
    throw InputError(fmt::format("{}: has gone; remove {} to start again", map_file(round, subject).string(),
                                 work_folder().string()));
  const Transform saved = Transform::from_bytes(bytes);
  Chain chain = Internals::of(saved).chain;
  for (Link& link : chain) {
    if (auto* field = std::get_if<FieldLink>(&link.shape)) field->holds_edge = true;
  }
  return chain;
}

void Cohort::save_map(int round, std::optional<std::size_t> subject, Chain chain) const {
  io::write_text(map_file(round, subject),
                 Internals::transform({std::move(chain), headers.front().grid.dimension}).to_bytes());
}

void Cohort::drop_maps(int round) const {
  std::error_code ignored;
  fs::remove(reference_file(round), ignored);
  fs::remove(map_file(round, std::nullopt), ignored);
  for (std::size_t subject = 0; subject < size(); ++subject) fs::remove(map_file(round, subject), ignored);
}

}  // namespace voxwarp::library
