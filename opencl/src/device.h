// One device with its context and queue. Every command passes through here, to be counted, paced and checked.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <span>

#include "driver.h"
#include "opencl/opencl_backend.h"
#include "opencl/pace.h"
#include "opencl/programs.h"

namespace voxwarp::opencl {

class Device;

/// Device memory, counted for as long as it lives.
class Buffer {
 public:
  Buffer(Device& device, std::int64_t bytes);
  const cl::Buffer& handle() const { return *handle_; }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<cl::Buffer> handle_;
  std::int64_t bytes_;
};

/// Local memory, as a kernel's argument.
struct LocalBytes {
  std::size_t bytes;
};

inline cl_int4 to_int4(const Index3& values, std::int64_t last = 0) {
  return {{static_cast<cl_int>(values[0]), static_cast<cl_int>(values[1]), static_cast<cl_int>(values[2]),
           static_cast<cl_int>(last)}};
}

/// A kernel with its arguments bound.
class Kernel {
 public:
  /// Binds arguments from position `index` on, and returns the position after them.
  template <class... Values>
  cl_uint bind(cl_uint index, const Values&... values) {
    (bind_one(index++, values), ...);
    return index;
  }

  /// Queues one work-group.
  void run_once();
  /// Queues the units from 0 to `count`, in as many launches as the pace asks for. The kernel's first two
  /// arguments get the range of each.
  void run(std::int64_t count, double work_each);

  /// The work-items that a unit of the range takes.
  std::int64_t items_each = 1;
  /// If not 0, every launch has this many work-groups of one item instead, whatever its range.
  std::int64_t lone_items = 0;

 private:
  friend class Device;
  Kernel(Device& device, cl::Kernel handle, const char* name, Pace& pace)
      : device_(&device), handle_(std::move(handle)), name_(name), pace_(&pace) {}

  void bind_bytes(cl_uint index, std::size_t size, const void* value);
  void bind_one(cl_uint index, const Buffer& buffer) {
    bind_bytes(index, sizeof(cl_mem), &buffer.handle()());
  }
  void bind_one(cl_uint index, LocalBytes local) { bind_bytes(index, local.bytes, nullptr); }
  void bind_one(cl_uint index, cl_int4 value) { bind_bytes(index, sizeof value, &value); }
  void bind_one(cl_uint index, portable::float4 value) { bind_bytes(index, sizeof value, &value); }
  void bind_one(cl_uint index, float value) { bind_bytes(index, sizeof value, &value); }
  /// Kernels take every whole number as 32 bits.
  void bind_one(cl_uint index, std::integral auto value) {
    const auto word = static_cast<cl_uint>(value);
    bind_bytes(index, sizeof word, &word);
  }
  void launch(std::int64_t items, std::int64_t group);

  Device* device_;
  cl::Kernel handle_;
  const char* name_;
  Pace* pace_;
};

class Device {
 public:
  Device(DeviceInfo info, DeviceOptions options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const DeviceInfo& info() const { return info_; }
  const DeviceCounts& counts() const { return counts_; }
  Target target() const { return {info_.limits.group_size(), info_.kind == DeviceKind::cpu}; }

  Kernel kernel(const Program& program, const char* name);

  Buffer zeros(std::int64_t bytes);
  template <class T>
  Buffer upload(std::span<const T> values) {
    Buffer buffer(*this, static_cast<std::int64_t>(values.size_bytes()));
    write(buffer, values.data(), static_cast<std::int64_t>(values.size_bytes()));
    return buffer;
  }
  template <class T>
  Buffer upload_one(const T& value) {
    return upload(std::span<const T>(&value, 1));
  }

  // Transfers wait until they are done, and go in chunks.
  void write(const Buffer& buffer, const void* from, std::int64_t bytes, std::int64_t offset = 0);
  void read(const Buffer& buffer, void* to, std::int64_t bytes, std::int64_t offset = 0);
  /// Between the start of a buffer and a box of a host array that has `size` floats on each axis.
  void write_box(const Buffer& buffer, const float* array, const Index3& size, const Box& box);
  void read_box(const Buffer& buffer, float* array, const Index3& size, const Box& box);
  void finish();

 private:
  friend class Buffer;
  friend class Kernel;

  struct Built {
    cl::Program program;
    std::map<std::string, Pace> paces;
  };

  /// Runs one command, which is given a place for its event, and turns a failure into an exception.
  void issue(Command command, const char* what, const std::function<cl_int(cl::Event*)>& action);
  void check(cl_int error, Command command, const char* what) const;
  void transfer(Command direction, const Buffer& buffer, std::byte* host, std::int64_t bytes,
                std::int64_t offset = 0);
  void transfer_box(Command direction, const Buffer& buffer, float* array, const Index3& size,
                    const Box& box);
  cl::Program build(const std::string& text);
  void drained();

  DeviceInfo info_;
  DeviceOptions options_;
  DeviceCounts counts_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  std::map<std::string, Built> programs_;
  double queued_seconds_ = 0;
  int unflushed_ = 0;
  std::deque<std::pair<const char*, cl::Event>> events_;
};

}  // namespace voxwarp::opencl
