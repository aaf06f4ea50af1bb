#include "registration/measured_costs.h"

#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <random>

namespace voxwarp {

MeasuredCosts::MeasuredCosts(const std::filesystem::path& folder)
    : file_(folder.empty() ? folder : folder / "costs.txt") {
  std::ifstream stream(file_);
  stream.imbue(std::locale::classic());
  double figure = 0;
  for (std::string name; stream >> figure && std::getline(stream >> std::ws, name);) {
    if (figure > 0) figures_[name] = figure;
  }
}

std::optional<double> MeasuredCosts::find(const std::string& name) const {
  const auto found = figures_.find(name);
  return found != figures_.end() ? std::optional(found->second) : std::nullopt;
}

void MeasuredCosts::record(const std::string& name, double measured) {
  // One run on a busy machine should not undo many on a quiet one.
  constexpr double kNewShare = 0.25;
  const double known = find(name).value_or(measured);
  figures_[name] = known * std::pow(measured / known, kNewShare);
  if (file_.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(file_.parent_path(), ignored);
  const std::filesystem::path partial = fmt::format("{}.{:x}.part", file_.string(), std::random_device{}());
  std::ofstream stream(partial);
  for (const auto& [key, figure] : figures_) stream << fmt::format("{:.4g} {}\n", figure, key);
  stream.close();
  if (stream) std::filesystem::rename(partial, file_, ignored);
  std::filesystem::remove(partial, ignored);
}

}  // namespace voxwarp
