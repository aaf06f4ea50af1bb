#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "opencl/programs.h"

namespace voxwarp::opencl {

enum class DeviceKind { gpu, cpu, accelerator };

struct DeviceInfo {
  int index = 0;  ///< Among the usable devices of all platforms.
  std::string name;
  std::string platform;
  std::string driver;
  DeviceKind kind = DeviceKind::gpu;
  int compute_units = 0;
  Limits limits;
  bool wide_atomics = false;  ///< It can add 64-bit integers atomically.
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::string why_empty;
};

/// Never throws: a machine without OpenCL gives an empty list and the reason. Devices that are unavailable,
/// have no compiler, or are below OpenCL C 1.2 are left out.
DeviceList list_devices();
/// A sentence on each device that is left out, and on each driver that is installed but does not load.
std::vector<std::string> driver_advice();
/// Whether the system shows any GPU at all. It loads no driver, and so is quick.
bool may_have_gpu();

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
  /// Asked before each launch. A negative result drops the launch, and becomes the status of its event.
  std::function<int()> fail_quietly;
};

/// $VOXWARP_CACHE, or voxwarp's folder in the user's cache.
std::filesystem::path default_cache_folder();

struct DeviceCounts {
  std::map<Command, std::int64_t> commands;
  /// These two count what operations use, and not what is merely kept for later ones.
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t bytes_up = 0, bytes_down = 0;
  std::int64_t programs_compiled = 0;  ///< From source, as opposed to loaded from the cache.
  double compile_seconds = 0;          ///< What those took, on whichever thread.
  double build_seconds = 0;            ///< How long the work had to wait for programs.
  /// With `profile`: device time by kernel name, and under "write" and "read".
  std::map<std::string, double> seconds;
};

/// Failures are DeviceMemoryError, after which the back end is still usable, or DeviceError.
///
/// Memory that operations do not need holds spares: released buffers, for reuse, and mirrors of the host's
/// images and fields, which then need not be sent again.
class DeviceBackend : public Backend {
 public:
  virtual const DeviceInfo& info() const = 0;
  virtual const DeviceCounts& counts() const = 0;
  /// False in a process that was forked after the device was opened.
  virtual bool is_usable() const = 0;

  /// Starts to build these programs in the background, in this order.
  virtual void prepare(std::span<const ProgramVariant> programs) = 0;

  /// The next operation needs `planned` bytes, and all memory must stay within `budget`.
  virtual void allow(std::int64_t planned, std::int64_t budget) = 0;
  /// Frees all spares, and keeps none until they are next trimmed. Returns whether there were any.
  virtual bool give_up_spares() = 0;
  /// Frees all spares but mirrors of up to this many bytes.
  virtual void trim_spares(std::int64_t bytes) = 0;
  /// Waits for all queued work, whatever becomes of it. The device then reads none of the caller's memory.
  virtual void drain() noexcept = 0;
  /// Tells of a field that has changed after all: at these offsets or, without any list, anywhere.
  virtual void field_changed(const FieldPtr& field, std::optional<std::span<const std::int64_t>> offsets) = 0;
};

/// How many of these programs the cache lacks for a device.
int programs_to_compile(const DeviceInfo& device, const DeviceOptions& options,
                        std::span<const ProgramVariant> programs);

std::unique_ptr<DeviceBackend> make_backend(const DeviceInfo& device, const DeviceOptions& options = {});

}  // namespace voxwarp::opencl
