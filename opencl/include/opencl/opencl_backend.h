#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/backend.h"

namespace voxwarp::opencl {

enum class DeviceKind { gpu, cpu, accelerator };

struct DeviceInfo {
  int index = 0;  ///< Among the devices of all platforms.
  std::string name;
  std::string platform;
  std::string driver;
  DeviceKind kind = DeviceKind::gpu;
  int compute_units = 0;
  Limits limits;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::string why_empty;
};

/// Never throws: a machine without OpenCL gives an empty list and the reason.
DeviceList list_devices();

enum class Command { open, build, allocate, write, launch, read, finish };

struct DeviceOptions {
  /// Where built programs are kept. Empty for nowhere.
  std::filesystem::path cache_folder;
  /// Times every command by its OpenCL event.
  bool profile = false;

  // For tests, which make one device stand for many.
  std::optional<Limits> limits;    ///< In place of the device's own.
  std::optional<DeviceKind> kind;  ///< Likewise: GPUs and CPUs get different scatter kernels.
  /// Asked before each command, with the bytes that would then be allocated. A result other than 0 is taken
  /// as that command's OpenCL error.
  std::function<int(Command, std::int64_t)> inject;
};

/// $VOXWARP_CACHE, or voxwarp's folder in the user's cache.
std::filesystem::path default_cache_folder();

struct DeviceCounts {
  std::map<Command, std::int64_t> commands;
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t programs_compiled = 0;  ///< From source, as opposed to loaded from the cache.
  double build_seconds = 0;
  /// With `profile`: device time by kernel name, and under "write" and "read".
  std::map<std::string, double> seconds;
};

/// Failures are DeviceMemoryError, after which the back end is still usable, or DeviceError.
class DeviceBackend : public Backend {
 public:
  virtual const DeviceInfo& info() const = 0;
  virtual const DeviceCounts& counts() const = 0;
};

std::unique_ptr<DeviceBackend> make_backend(const DeviceInfo& device, const DeviceOptions& options = {});

}  // namespace voxwarp::opencl
