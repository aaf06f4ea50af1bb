#pragma once

#include <filesystem>
#include <fstream>
#include <span>

namespace voxwarp::library {

/// A queue of numbers on disk, for the job that writes into `folder`. All are pushed before any is popped.
class Spool {
 public:
  Spool(const std::filesystem::path& file, std::filesystem::path folder);

  void push(std::span<const double> numbers);
  void pop(std::span<double> numbers);

 private:
  void check() const;

  std::filesystem::path folder_;
  std::fstream stream_;
  bool popping_ = false;
};

}  // namespace voxwarp::library
