// Bars for each job, scaled to its slowest device, since the jobs themselves span six orders of magnitude.
#include <fmt/core.h>

#include <algorithm>

#include "row.h"

namespace voxwarp::cli {
namespace {

constexpr int kChartWidth = 860;
constexpr int kBarsLeft = 330;
constexpr int kLongestBar = 340;
constexpr int kLineHeight = 18;

/// Drivers name their devices in no stated encoding, so all but printable ASCII is dropped.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else if (letter >= ' ' && letter <= '~') {
      escaped += letter;
    }
  }
  return escaped;
}

std::string label(double x, int y, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<text x=\"{:.0f}\" y=\"{}\"{}>{}</text>\n", x, y, attributes, xml_text(text));
}

std::string bar(int x, int y, double width, const std::string& device) {
  const char* colour = device == "elastix" || device == "ants"      ? "#9aa0a6"
                       : device == "itk" || device == "plastimatch" ? "#5f6368"
                       : device == "cpu"                            ? "#1a73e8"
                                                                    : "#e8710a";
  return fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{:.1f}\" height=\"13\" fill=\"{}\"/>\n", x, y - 11,
                     width, colour);
}

}  // namespace

std::string results_svg(const Results& results) {
  int y = 26;
  std::string body =
      label(12, y, "voxwarp bench: median time, shorter is better", R"( font-size="15" font-weight="bold")");
  y += 4;
  for (const Contestant& contestant : results.contestants) {
    y += kLineHeight;
    body += bar(12, y, 13, contestant.name) + label(32, y, contestant.description);
  }
  std::string job;
  for (const Row& row : results.rows) {
    if (!row.failure.empty()) continue;
    y += kLineHeight;
    if (std::exchange(job, row.job) != row.job) body += label(12, y += 10, job);
    double slowest = 0;
    for (const Row& other : results.rows) {
      if (other.job == job && other.failure.empty()) slowest = std::max(slowest, other.median());
    }
    const double width = std::max(1.0, kLongestBar * row.median() / slowest);
    const std::string rival = results.speed_up(row, "itk")    ? "itk"
                              : results.speed_up(row, "ants") ? "ants"
                                                              : "elastix";
    const std::optional<double> times = row.device == rival ? std::nullopt : results.speed_up(row, rival);
    body += label(kBarsLeft - 8, y, row.device, R"( text-anchor="end" fill="#5f6368")") +
            bar(kBarsLeft, y, width, row.device) +
            label(kBarsLeft + width + 6, y,
                  format_seconds(row.median()) + (times ? fmt::format(", {:.1f}x {}", *times, rival) : ""));
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" font-family=\"sans-serif\" "
      "font-size=\"12\">\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
      kChartWidth, y + kLineHeight, body);
}

}  // namespace voxwarp::cli
