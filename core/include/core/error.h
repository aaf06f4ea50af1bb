#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace voxwarp {

/// Every failure that a user can cause or cure. The text is one line that says what to change.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file or argument is unreadable, malformed or past a limit.
class InputError : public Error {
 public:
  using Error::Error;
};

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

/// A result could not be written.
class OutputError : public Error {
 public:
  using Error::Error;
};

/// The optimisation could not go on: the images do not overlap, or it diverged.
class RegistrationError : public Error {
 public:
  using Error::Error;
};

/// An OpenCL device is missing or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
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

/// The caller asked the run to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace voxwarp
