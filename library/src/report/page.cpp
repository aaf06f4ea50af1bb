// report.html: summary.json and the pictures, as data inside a page whose script lays them out.
#include "report/page.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace voxwarp::library {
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

}  // namespace

std::string page_text(const std::string& summary_text, const Pictures& pictures) {
  const PageJson summary = PageJson::parse(summary_text);
  const std::map<std::string_view, std::string_view> embedded{
#include "page_files.inc"
  };
  const std::string stated = summary.at("verdict");
  const char* verdict = stated == "ok" ? "ok" : stated == "doubtful" ? "doubtful" : "failed";
  return fmt::format(fmt::runtime(embedded.at("page.html")), fmt::arg("verdict", verdict),
                     fmt::arg("style", embedded.at("page.css")), fmt::arg("script", embedded.at("page.js")),
                     fmt::arg("summary", inert(summary)),
                     fmt::arg("pictures", inert(pictures_json(pictures))));
}

}  // namespace voxwarp::library
