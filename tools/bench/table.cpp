#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/planner.h"
#include "row.h"

namespace voxwarp::cli {
namespace {

constexpr std::string_view kTableColumns =
    "{:37}{:11}{:>9}{:>7}{:>5}{:>8}{:>11}{:>8}{:>9}{:>11}{:>11}{:>9}{:>9}{:>9}  {}";

}  // namespace

double Row::median() const {
  std::vector<double> sorted = seconds;
  std::sort(sorted.begin(), sorted.end());
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double Row::spread() const {
  const auto extremes = std::minmax_element(seconds.begin(), seconds.end());
  return (*extremes.second - *extremes.first) / median();
}

std::optional<double> Results::speed_up(const Row& row, const std::string& baseline) const {
  for (const Row& other : rows) {
    if (other.job == row.job && other.device == baseline && other.failure.empty() && row.failure.empty()) {
      return other.median() / row.median();
    }
  }
  return std::nullopt;
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", 1e6 * seconds);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", 1e3 * seconds);
  return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
}

std::string table_heading() {
  return fmt::format(kTableColumns, "Job", "Device", "Median", "Spread", "Runs", "vs cpu", "vs elastix",
                     "vs ITK", "vs ANTs", "Host peak", "Device", "Build", "Transfer", "Compute", "Error");
}

std::string counts_line(const Row& row) {
  if (row.counts.empty()) return "";
  const auto& counts = row.counts;
  return fmt::format("{:48}{} launches, {} waits, {} allocations, {} programs; {} up and {} down", "",
                     counts.at("launches"), counts.at("waits"), counts.at("allocations"),
                     counts.at("programs"), format_bytes(std::llround(counts.at("bytes_up"))),
                     format_bytes(std::llround(counts.at("bytes_down"))));
}

std::string table_line(const Results& results, const Row& row) {
  if (!row.failure.empty()) return fmt::format("{:37}{:11} failed: {}", row.job, row.device, row.failure);
  const auto ratio = [&](const char* baseline) {
    const std::optional<double> times = results.speed_up(row, baseline);
    return times ? fmt::format("{:.{}f}x", *times, *times < 1 ? 2 : 1) : "-";
  };
  const auto bytes = [](double count) {
    return count > 0 ? format_bytes(static_cast<std::int64_t>(count)) : "-";
  };
  const auto part = [&](double seconds) { return row.peak_device_bytes > 0 ? format_seconds(seconds) : "-"; };
  return fmt::format(kTableColumns, row.job, row.device, format_seconds(row.median()),
                     row.seconds.size() > 1 ? fmt::format("{:.0f}%", 100 * row.spread()) : "-",
                     row.seconds.size(), ratio("cpu"), ratio("elastix"), ratio("itk"), ratio("ants"),
                     bytes(row.peak_host_bytes), bytes(row.peak_device_bytes), part(row.build_seconds),
                     part(row.transfer_seconds), part(row.compute_seconds),
                     row.error_unit.empty() ? "-" : fmt::format("{:.3g} {}", row.error, row.error_unit));
}

}  // namespace voxwarp::cli
