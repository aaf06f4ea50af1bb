#include <nlohmann/json.hpp>

#include "row.h"
#include "voxwarp/context.h"

namespace voxwarp::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Row, job, device, seconds, peak_host_bytes, peak_device_bytes,
                                   build_seconds, transfer_seconds, compute_seconds, counts, kernel_seconds,
                                   error, error_unit, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contestant, name, description)

std::string row_json(const Row& row) { return nlohmann::json(row).dump(); }

Row parse_row(const std::string& json) { return nlohmann::json::parse(json).get<Row>(); }

void take_device_figures(const std::string& summary, Row& row) {
  const nlohmann::json device = nlohmann::json::parse(summary).at("opencl");
  if (device.is_null()) return;
  row.peak_device_bytes = device.at("peak_bytes");
  row.build_seconds = device.at("build_seconds");
  row.counts = device.at("commands");
  for (const char* bytes : {"bytes_up", "bytes_down"}) row.counts[bytes] = device.at(bytes);
  row.kernel_seconds = device.at("event_seconds");
  for (const auto& command : device.at("event_seconds").items()) {
    const bool transfer = command.key() == "read" || command.key() == "write";
    (transfer ? row.transfer_seconds : row.compute_seconds) += command.value().get<double>();
  }
}

std::string results_json(const Results& results) {
  nlohmann::json rows = nlohmann::json::array();
  for (const Row& row : results.rows) {
    nlohmann::json& entry = rows.emplace_back(row);
    if (row.error_unit.empty()) entry["error"] = nullptr;
    if (!row.failure.empty()) continue;
    entry["median_seconds"] = row.median();
    entry["spread"] = row.spread();
    for (const std::string baseline : {"cpu", "elastix", "itk", "ants"}) {
      const std::optional<double> times = results.speed_up(row, baseline);
      entry["times_faster_than_" + baseline] = times ? nlohmann::json(*times) : nlohmann::json();
    }
  }
  const nlohmann::json whole{{"format_version", 1},
                             {"voxwarp_version", version()},
                             {"machine", results.machine},
                             {"devices", results.contestants},
                             {"rows", rows}};
  return whole.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace voxwarp::cli
