// The public errors, and the kinds of them that only the project tells apart.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "voxwarp/errors.h"

namespace voxwarp {

/// A setting that is well formed, but does not suit the images. Whoever read the parameter file of
/// `stage` can add the file and line of `key`.
class SettingError : public InputError {
 public:
  SettingError(std::string key, const std::string& problem, int stage = 0)
      : InputError(key + " " + problem), key_(std::move(key)), problem_(problem), stage_(stage) {}

  const std::string& key() const { return key_; }
  const std::string& problem() const { return problem_; }
  int stage() const { return stage_; }

 private:
  std::string key_;
  std::string problem_;
  int stage_;
};

/// A device could not be opened, or could not build a program. Another device may.
class DeviceUnusableError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A sound device lacks the memory for an operation. A smaller plan may still succeed.
class DeviceMemoryError : public DeviceError {
 public:
  DeviceMemoryError(const std::string& text, std::int64_t bytes) : DeviceError(text), bytes_(bytes) {}

  /// What was allocated when it failed, or 0 if less would not help.
  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_;
};

}  // namespace voxwarp
