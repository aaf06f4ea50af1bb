#pragma once

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "process.h"
#include "row.h"

namespace voxwarp::cli {

/// Reads what bench-itk prints for one job. The first run is ITK's, and the others are compared with it.
class ItkRows {
 public:
  Row read(const Finished& finished) {
    if (!finished.succeeded) {
      first_ = false;
      return {.failure = finished.complaint()};
    }
    Row row{.seconds = numbers_after("seconds", finished.output), .peak_host_bytes = finished.peak_bytes};
    if (row.seconds.empty()) row.failure = finished.complaint();
    const std::vector<double> voxels = numbers_after("voxels", finished.output);
    if (std::exchange(first_, false)) {
      reference_ = voxels;
    } else if (!voxels.empty() && voxels.size() == reference_.size()) {
      for (std::size_t i = 0; i < voxels.size(); ++i)
        row.error = std::max(row.error, std::abs(voxels[i] - reference_[i]));
      row.error_unit = "% of range from itk";
    }
    return row;
  }

 private:
  static std::vector<double> numbers_after(const std::string& word, const std::string& output) {
    std::vector<double> numbers;
    const std::size_t at = output.find(word + ':');
    if (at == std::string::npos) return numbers;
    std::istringstream text(output.substr(at + word.size() + 1));
    for (double number = 0; text >> number;) numbers.push_back(number);
    return numbers;
  }

  bool first_ = true;
  std::vector<double> reference_;
};

}  // namespace voxwarp::cli
