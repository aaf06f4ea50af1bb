// One open device: its kernels, which are paced, and transfers to and from its buffers.
#pragma once

#include <span>

#include "memory.h"
#include "program_store.h"

namespace voxwarp::opencl {

class Device;

/// Local memory, as a kernel's argument.
struct LocalBytes {
  std::size_t bytes;
};

/// A struct of core/portable, as a kernel's argument.
struct ByValue {
  const void* value;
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
  void bind_one(cl_uint index, ByValue given) { bind_bytes(index, given.bytes, given.value); }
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
  Device(const DeviceInfo& info, DeviceOptions options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const DeviceInfo& info() const { return info_; }
  const DeviceCounts& counts() const { return counts_; }
  Target target() const { return target_of(info_); }
  Memory& memory() { return memory_; }
  ProgramStore& programs() { return programs_; }

  Kernel kernel(const Program& program, const char* name);

  /// With any contents.
  Buffer buffer(std::int64_t bytes) { return memory_.take(bytes); }
  Buffer zeros(std::int64_t bytes);
  template <class T>
  Buffer upload(std::span<const T> values) {
    Buffer made = buffer(static_cast<std::int64_t>(values.size_bytes()));
    write(made, values.data(), static_cast<std::int64_t>(values.size_bytes()));
    return made;
  }
  template <class T>
  Buffer upload_one(const T& value) {
    return upload(std::span<const T>(&value, 1));
  }

  // Transfers go in chunks, and are done with the host's memory when they return.
  void write(const Buffer& buffer, const void* from, std::int64_t bytes, std::int64_t offset = 0);
  void read(const Buffer& buffer, void* to, std::int64_t bytes, std::int64_t offset = 0);
  /// Between the start of a buffer and a box of a host array that has `size` floats on each axis.
  void write_box(const Buffer& buffer, const float* array, const Index3& size, const Box& box);
  void read_box(const Buffer& buffer, float* array, const Index3& size, const Box& box);
  /// All of `from`, to `offset` bytes into `to`.
  void copy(const Buffer& from, const Buffer& to, std::int64_t offset);
  void finish() { queue_.finish(); }
  void flush() { queue_.flush(); }
  void drain() noexcept { queue_.drain(); }

 private:
  friend class Kernel;

  void transfer(Command direction, const Buffer& buffer, std::byte* host, std::int64_t bytes,
                std::int64_t offset = 0);
  void transfer_box(Command direction, const Buffer& buffer, float* array, const Index3& size,
                    const Box& box);

  DeviceInfo info_;
  DeviceOptions options_;
  DeviceCounts counts_;
  Queue queue_;
  Memory memory_;
  ProgramStore programs_;
};

}  // namespace voxwarp::opencl
