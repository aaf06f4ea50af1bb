// What runs on this machine have shown of its speed. It is kept beside the built programs and, like them,
// only saves time: a file that cannot be read or written is no error.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace voxwarp {

class MeasuredCosts {
 public:
  /// With an empty folder, nothing is kept beyond this object.
  explicit MeasuredCosts(const std::filesystem::path& folder = {});

  std::optional<double> find(const std::string& name) const;
  /// Moves the figure part of the way toward a new measurement, which must be above 0.
  void record(const std::string& name, double measured);

 private:
  std::filesystem::path file_;
  std::map<std::string, double> figures_;
};

}  // namespace voxwarp
