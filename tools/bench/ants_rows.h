// The rows of ANTs: what its two SyN scripts run, by the real antsRegistration and by voxwarp under that
// name.
#pragma once

#include "core/geometry.h"
#include "process.h"

namespace voxwarp::cli {

class AntsRows {
 public:
  /// `folder` holds a test case, and gets the results. `program` is voxwarp.
  AntsRows(std::filesystem::path folder, const std::filesystem::path& program);

  /// The first line of --version, unless that is voxwarp's own or there is no such program.
  static std::string real_version(const Finished& answer);

  /// `device` is "ants", or else one of ours. The `quick` script leaves out the finest level, and uses mutual
  /// information in place of local correlation.
  std::vector<std::string> command(const std::string& device, bool quick, int threads) const;
  /// Of the test case's landmarks, under the last command's transforms.
  double error_mm() const;

 private:
  std::filesystem::path folder_, stand_in_;
};

}  // namespace voxwarp::cli
