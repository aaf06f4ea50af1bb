#pragma once

#include <stdexcept>

#include "voxwarp/base.h"

namespace voxwarp {

/// Every failure that a user can cause or cure. The text is one line that says what to change.
class VOXWARP_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An image, file or setting is unreadable, malformed, unsuitable or past a limit.
class VOXWARP_EXPORT InputError : public Error {
 public:
  using Error::Error;
};

/// The parts of a job do not go together, whatever its files hold.
class VOXWARP_EXPORT UsageError : public InputError {
 public:
  using InputError::InputError;
};

/// A file could not be written.
class VOXWARP_EXPORT OutputError : public Error {
 public:
  using Error::Error;
};

/// The optimisation could not go on: the images do not overlap, or it diverged.
class VOXWARP_EXPORT RegistrationError : public Error {
 public:
  using Error::Error;
};

/// An OpenCL device is missing or has failed, and the CPU was not allowed to take over.
class VOXWARP_EXPORT DeviceError : public Error {
 public:
  using Error::Error;
};

/// The caller asked the run to stop.
class VOXWARP_EXPORT Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace voxwarp
