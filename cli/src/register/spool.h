#pragma once

#include <filesystem>
#include <fstream>
#include <span>

namespace voxwarp::cli {

/// A queue of numbers on disk, in a file that has no name. All are pushed before any is popped.
class Spool {
 public:
  explicit Spool(const std::filesystem::path& folder);

  void push(std::span<const double> numbers);
  void pop(std::span<double> numbers);

 private:
  void check() const;

  std::filesystem::path folder_;
  std::fstream stream_;
  bool popping_ = false;
};

}  // namespace voxwarp::cli
