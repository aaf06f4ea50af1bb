// report.html: summary.json and the pictures, as data inside a page whose script lays them out.
#include "report/page.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace voxwarp::library {
namespace {

using PageJson = nlohmann::ordered_json;

std::string_view page_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> embedded{
#include "page_files.inc"
  };
  return embedded.at(name);
}

PageJson planes_json(const std::vector<PlanePictures>& planes) {
  PageJson json = PageJson::array();
  for (const PlanePictures& plane : planes) {
    json.push_back({{"name", plane.name},
                    {"width", plane.width},
                    {"height", plane.height},
                    {"fixed", plane.fixed},
                    {"before", plane.before},
                    {"after", plane.after},
                    {"jacobian", plane.jacobian},
                    {"grid", plane.grid}});
  }
  return json;
}

PageJson pictures_json(const Pictures& pictures) {
  PageJson json{{"jacobian_centre", pictures.jacobian_centre},
                {"jacobian_span", pictures.jacobian_span},
                {"planes", planes_json(pictures.planes)}};
  if (const std::optional<SeriesPictures>& series = pictures.series) {
    json["series"] = {{"frame", series->frame},
                      {"neighbour", series->neighbour},
                      {"motion", motion_table(series->motion)},
                      {"cuts", planes_json(series->cuts)}};
  }
  return json;
}

std::string as_html(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string subject_row(const SubjectOutcome& subject, const std::string& picture) {
  std::string reasons;
  for (const std::string& reason : subject.reasons) reasons += fmt::format("<li>{}</li>", as_html(reason));
  return fmt::format(
      R"(<tr class="{}"><td>{}</td><td><img src="{}" alt="subject {}"></td><td>{}<ul>{}</ul></td>)"
      "<td>{}</td><td>{:.3f}</td><td>{:.3g}</td><td>{:.3f}</td></tr>\n",
      subject.verdict == Verdict::failed ? "failed"
      : subject.reasons.empty()          ? "ok"
                                         : "doubtful",
      subject.number, as_html(picture), subject.number, as_html(subject.file), reasons,
      verdict_name(subject.verdict), subject.correlation, subject.displacement, subject.volume);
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
  const std::string stated = summary.at("verdict");
  const char* verdict = stated == "ok" ? "ok" : stated == "doubtful" ? "doubtful" : "failed";
  return fmt::format(fmt::runtime(page_file("page.html")), fmt::arg("verdict", verdict),
                     fmt::arg("style", page_file("page.css")), fmt::arg("script", page_file("page.js")),
                     fmt::arg("summary", inert(summary)),
                     fmt::arg("pictures", inert(pictures_json(pictures))));
}

std::string template_page(const Record& record, const Pictures& mean,
                          const std::vector<std::string>& subjects) {
  std::string planes, rows;
  for (const PlanePictures& plane : mean.planes) {
    planes +=
        fmt::format(R"(<figure style="flex: {0} 1 0; max-width: {0}px"><img src="{1}" alt="the template">)"
                    "<figcaption>{2}</figcaption></figure>\n",
                    plane.width, plane.fixed, plane.name);
  }
  for (std::size_t i = 0; i < subjects.size(); ++i) rows += subject_row(record.subjects[i], subjects[i]);
  const auto outliers = std::ranges::count_if(
      record.subjects, [](const SubjectOutcome& subject) { return !subject.reasons.empty(); });
  const std::optional<double>& smoothness = record.summary.smoothness;
  return fmt::format(fmt::runtime(page_file("template.html")), fmt::arg("style", page_file("page.css")),
                     fmt::arg("tone", outliers > 0 ? "doubtful" : "ok"), fmt::arg("count", subjects.size()),
                     fmt::arg("outliers", outliers), fmt::arg("rounds", record.cohort->rounds),
                     fmt::arg("smoothness", smoothness ? fmt::format("{}", *smoothness) : "none"),
                     fmt::arg("planes", planes), fmt::arg("rows", rows));
}

}  // namespace voxwarp::library
