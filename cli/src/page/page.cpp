// report.html: summary.json and the pictures, as data inside a page whose script lays them out.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "image_input.h"
#include "io/text_file.h"
#include "page/planes.h"
#include "report.h"
#include "transform_input.h"

namespace voxwarp::cli {
namespace {

using PageJson = nlohmann::ordered_json;

PageJson pictures_json(const Pictures& pictures) {
  PageJson json;
  json["jacobian_centre"] = pictures.jacobian_centre;
  json["jacobian_span"] = pictures.jacobian_span;
  for (const PlanePictures& plane : pictures.planes) {
    PageJson& entry = json["planes"].emplace_back();
    entry["name"] = plane.name;
    entry["width"] = plane.width;
    entry["height"] = plane.height;
    entry["fixed"] = plane.fixed;
    entry["before"] = plane.before;
    entry["after"] = plane.after;
    entry["jacobian"] = plane.jacobian;
    entry["grid"] = plane.grid;
  }
  return json;
}

/// JSON with nothing in it that an HTML parser reacts to. Those characters can only stand in its strings.
std::string inert(const PageJson& json) {
  std::string text;
  for (const char letter : json.dump(-1, ' ', false, PageJson::error_handler_t::replace)) {
    if (letter == '<' || letter == '>' || letter == '&') {
      text += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      text += letter;
    }
  }
  return text;
}

std::string page_text(const PageJson& summary, const Pictures& pictures) {
  const std::map<std::string_view, std::string_view> embedded{
#include "page_files.inc"
  };
  const std::string said = summary.at("verdict");
  const char* verdict = said == "ok" ? "ok" : said == "doubtful" ? "doubtful" : "failed";
  return fmt::format(fmt::runtime(embedded.at("page.html")), fmt::arg("verdict", verdict),
                     fmt::arg("style", embedded.at("page.css")), fmt::arg("script", embedded.at("page.js")),
                     fmt::arg("summary", inert(summary)),
                     fmt::arg("pictures", inert(pictures_json(pictures))));
}

PageJson read_summary(const fs::path& file) {
  constexpr std::uintmax_t kMostBytes = 256 << 20;
  constexpr int kDeepest = 16;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) {
    throw InputError(fmt::format("{}: {}; give the folder that -out named in voxwarp register", file.string(),
                                 error.message()));
  }
  const auto refuse = [&] {
    throw InputError(
        fmt::format("{}: is not the summary of voxwarp register on a pair of images", file.string()));
  };
  if (size > kMostBytes) refuse();
  PageJson summary = PageJson::parse(std::ifstream(file), [&](int depth, PageJson::parse_event_t, PageJson&) {
    if (depth > kDeepest) refuse();
    return true;
  });
  if (!summary.contains("inputs") || !summary.contains("verdict")) refuse();
  return summary;
}

std::string page_of(const ReportArguments& arguments, const PageJson& summary, const TransformData* found,
                    Console& console) {
  const PageJson& inputs = summary.at("inputs");
  const auto locate = [&](const fs::path& given, const char* role, const char* flag) {
    if (!given.empty()) return given;
    const auto text = [&](const char* key) { return inputs.at(role).at(key).get<std::string>(); };
    return InputRecord{text("path"), text("relative"), text("fingerprint")}.find(arguments.folder, flag);
  };
  std::array images{ImageInput{locate(arguments.fixed, "fixed", "-f")},
                    ImageInput{locate(arguments.moving, "moving", "-m")}};
  load_images(images, inputs.at("use_direction_cosines"));
  console.stop_if_interrupted();
  const int dimension = images[0].image->grid.dimension;
  if (images[1].image->grid.dimension != dimension)
    throw InputError("one image is 2D and the other 3D, so they are not those that were registered");

  TransformData saved;
  if (found == nullptr && !summary.at("evidence").is_null()) {
    if (summary.at("transform").is_null()) {
      throw InputError(fmt::format("{}: the run did not save its last transform; run it again with --report",
                                   arguments.folder.string()));
    }
    const TransformInput file =
        read_transform_input(arguments.folder / summary.at("transform").get<std::string>(), dimension);
    for (const std::string& warning : file.warnings) console.warning(warning);
    saved = {.chain = file.chain, .dimension = dimension, .result = file.result};
    found = &saved;
  }
  if (found != nullptr && found->result.warp.rays)
    return page_text(summary, draw_xrays(*images[0].image, images[1].image, *found));
  return page_text(summary, draw_planes(images[0].image, images[1].image, found ? &found->chain : nullptr));
}

}  // namespace

void run(const ReportArguments& arguments, Console& console, const TransformData* found) {
  const fs::path summary = arguments.folder / "summary.json";
  const fs::path page = arguments.folder / kPageName;
  try {
    io::write_text(page, page_of(arguments, read_summary(summary), found, console));
  } catch (const PageJson::exception& error) {
    throw InputError(fmt::format("{}: is damaged: {}", summary.string(), error.what()));
  }
  console.line(fmt::format("{:10}{}", "Report", page.string()));
}

}  // namespace voxwarp::cli
