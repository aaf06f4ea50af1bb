// The report of an earlier run, from its summary, its transform and its images.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "job/run.h"
#include "report/page.h"
#include "report/series_pictures.h"

namespace voxwarp::library {
namespace {

using SavedJson = nlohmann::ordered_json;

SavedJson read_run_summary(const fs::path& file) {
  constexpr std::uintmax_t kMostBytes = 256 << 20;
  constexpr int kDeepest = 16;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) {
    throw InputError(fmt::format("{}: {}; give the folder that -out named in voxwarp register", file.string(),
                                 error.message()));
  }
  const auto refuse = [&] {
    throw InputError(fmt::format("{}: is not the summary of voxwarp register", file.string()));
  };
  if (size > kMostBytes) refuse();
  SavedJson summary =
      SavedJson::parse(std::ifstream(file), [&](int depth, SavedJson::parse_event_t, SavedJson&) {
        if (depth > kDeepest) refuse();
        return true;
      });
  if (!summary.contains("inputs") || !summary.contains("verdict")) refuse();
  return summary;
}

/// A summary that does not say how an image was read is of a run that read it as ITK does.
ReadSettings saved_reading(const SavedJson& input) {
  if (!input.contains("calibration")) return {.colour = true, .calibration = Calibration::itk_in_plane};
  const auto named = std::ranges::find(kCalibrationNames, input.at("calibration").get<std::string>());
  ReadSettings reading{input.at("spacing").get<std::vector<double>>(), input.at("level").get<int>()};
  if (!input.at("channel").is_null()) reading.channel = input.at("channel").get<int>();
  if (named != kCalibrationNames.end())
    reading.calibration = static_cast<Calibration>(named - kCalibrationNames.begin());
  return reading;
}

/// The rows of motion.csv, as far as a page shows them.
std::vector<MotionRow> saved_motion(const fs::path& file, std::int64_t frames) {
  std::ifstream lines(file);
  std::vector<MotionRow> rows;
  std::string line;
  for (std::getline(lines, line); std::ssize(rows) <= frames && std::getline(lines, line);) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line);
    cells.imbue(std::locale::classic());
    MotionRow row;
    double frame = 0;
    cells >> frame >> row.time >> row.shift[0] >> row.shift[1] >> row.shift[2] >> row.degrees[0] >>
        row.degrees[1] >> row.degrees[2] >> row.mean_displacement >> row.largest_displacement >>
        row.displacement_from_previous >> row.correlation_before >> row.correlation_after;
    if (cells) rows.push_back(row);
  }
  if (std::ssize(rows) == frames) return rows;
  throw InputError(fmt::format("{}: needs a row for each of the series' {} frames", file.string(), frames));
}

Pictures saved_series(const ImageInput& series, const fs::path& folder, const SavedJson& summary) {
  if (summary.at("transform").is_null()) throw InputError(folder.string() + ": the run saved no transform");
  const FrameLayout layout =
      FrameLayout::of_series(header_of(series, io::Frames4D::piled),
                             summary.at("inputs").at("use_direction_cosines"), input_name(series));
  const LoadedTransform found =
      load_transform(folder / summary.at("transform").get<std::string>(), layout.frame.dimension);
  Warnings ignored;
  return draw_series(load_frames(series, layout, PixelType::float32, ignored).frames, layout.frame,
                     found.stacks, saved_motion(folder / "motion.csv", layout.time.count));
}

std::string saved_page(const ReportJob& job, const SavedJson& summary, Run& run) {
  const SavedJson& inputs = summary.at("inputs");
  const auto locate = [&](const ImageInput& given, const char* role, const char* flag) -> ImageInput {
    if (!given.empty()) return given;
    const auto field = [&](const std::string& key) {
      const SavedJson& input = inputs.at(role);
      if (!input.contains(key + "_bytes")) return input.at(key).get<std::string>();
      const auto bytes = input.at(key + "_bytes").get<std::vector<unsigned char>>();
      return std::string(bytes.begin(), bytes.end());
    };
    return InputRecord{field("path"), field("fingerprint")}.find(job.folder / field("relative"), flag);
  };
  ImageInput fixed = locate(job.fixed, "fixed", "-f"), moving = fixed;
  // A series is its own moving image, unless the run had another.
  if (!job.moving.empty() || inputs.at("moving") != inputs.at("fixed"))
    moving = locate(job.moving, "moving", "-m");
  fixed.reading = saved_reading(inputs.at("fixed"));
  moving.reading = saved_reading(inputs.at("moving"));
  const std::string text = summary.dump(-1, ' ', false, SavedJson::error_handler_t::replace);
  if (inputs.contains("is_series")) return page_text(text, saved_series(moving, job.folder, summary));
  std::array images{ImageUse{&fixed}, ImageUse{&moving}};
  load_images(images, inputs.at("use_direction_cosines"));
  run.check_interrupt();
  const int dimension = images[0].image->grid.dimension;
  if (images[1].image->grid.dimension != dimension)
    throw InputError("one image is 2D and the other 3D, so they are not those that were registered");

  std::optional<TransformData> found;
  if (!summary.at("evidence").is_null()) {
    if (summary.at("transform").is_null()) {
      throw InputError(fmt::format("{}: the run did not save its last transform; run it again with --report",
                                   job.folder.string()));
    }
    found = load_transform(job.folder / summary.at("transform").get<std::string>(), dimension).of_pair();
    run.warn(found->warnings);
  }
  return page_text(text, draw_pictures(images[0].image, images[1].image, found ? &*found : nullptr));
}

void write_report(const ReportJob& job, Run& run) {
  // The lock keeps a rerun from changing the folder between the reading and the writing.
  ResultsFolder& folder = run.use_folder(job.folder, ResultsFolder::Role::addition);
  const fs::path summary = job.folder / kSummaryName;
  std::string page;
  try {
    page = saved_page(job, read_run_summary(summary), run);
  } catch (const SavedJson::exception& error) {
    throw InputError(fmt::format("{}: is damaged: {}", summary.string(), error.what()));
  }
  run.start_writing();
  folder.write_text(kPageName, page);
  folder.commit();
  Record& record = run.record();
  record.is_brief = true;
  record.files = folder.names();
  record.remarks = {fmt::format("{:10}{}", "Report", (job.folder / kPageName).string())};
}

}  // namespace
}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run(const ReportJob& job, Observer* observer) {
  return library::Run::perform(*this, "report", observer, nullptr,
                               [&](library::Run& run) { library::write_report(job, run); });
}

}  // namespace voxwarp
