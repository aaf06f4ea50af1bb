// One line of the benchmark: a job on a device.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace voxwarp::cli {

struct Row {
  std::string job;
  std::string device;  ///< "cpu", "opencl:N", "elastix", "ants", "itk" or "plastimatch".
  std::vector<double> seconds;
  double peak_host_bytes = 0;
  // On an OpenCL device, from one more run with events on.
  double peak_device_bytes = 0;
  double build_seconds = 0;
  double transfer_seconds = 0;
  double compute_seconds = 0;
  /// For a whole command: programs, allocations, launches, writes, waits, bytes_up and bytes_down.
  std::map<std::string, double> counts;
  std::map<std::string, double> kernel_seconds;  ///< Likewise, by kernel.
  double error = 0;
  std::string error_unit;  ///< Empty if there is nothing to compare with.
  std::string failure;     ///< Why there are no times.

  double median() const;
  /// From the fastest run to the slowest, as a share of the median.
  double spread() const;
};

struct Contestant {
  std::string name;  ///< As in Row::device.
  std::string description;
};

struct Results {
  std::string machine;  ///< As `voxwarp devices` describes it.
  std::vector<Contestant> contestants;
  std::vector<Row> rows;

  /// How many times faster a row is than the same job on another device.
  std::optional<double> speed_up(const Row& row, const std::string& baseline) const;
};

std::string format_seconds(double seconds);
std::string table_heading();
std::string table_line(const Results& results, const Row& row);
/// What a row asked of its device; empty if that was not counted.
std::string counts_line(const Row& row);
std::string results_json(const Results& results);
std::string results_svg(const Results& results);

/// How a child process hands its row to the benchmark.
std::string row_json(const Row& row);
Row parse_row(const std::string& json);
/// Takes the device's figures from a summary.json.
void take_device_figures(const std::string& summary, Row& row);

}  // namespace voxwarp::cli
