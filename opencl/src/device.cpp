#include "device.h"

#include <fmt/format.h>

#include "core/error.h"
#include "core/footprint.h"
#include "core/stopwatch.h"
#include "program_cache.h"

namespace voxwarp::opencl {
namespace {

constexpr std::int64_t kTransferChunk = std::int64_t{32} << 20;
constexpr double kMostQueuedSeconds = 1;
constexpr int kLaunchesPerFlush = 32;
constexpr const char* kBuildOptions = "-cl-std=CL1.2 -cl-denorms-are-zero -w";

const char* doing(Command command) {
  constexpr std::array kVerbs{"opening",   "building", "allocating", "writing",
                              "launching", "reading",  "waiting for"};
  return kVerbs[static_cast<std::size_t>(command)];
}

/// The line of a compiler's log that names its first error.
std::string first_error(const std::string& log) {
  const std::size_t at = std::min(log.find("error"), log.size());
  const std::size_t start = log.rfind('\n', at) + 1;
  return log.substr(start, log.find('\n', at) - start);
}

}  // namespace

Buffer::Buffer(Device& device, std::int64_t bytes) : bytes_(std::max(bytes, kSmallestBuffer)) {
  DeviceCounts& counts = device.counts_;
  counts.live_bytes += bytes_;
  handle_.reset(new cl::Buffer, [&counts, held = bytes_](cl::Buffer* buffer) {
    counts.live_bytes -= held;
    delete buffer;
  });
  device.issue(Command::allocate, "a buffer", [&](cl::Event*) {
    cl_int error = CL_SUCCESS;
    *handle_ = cl::Buffer(device.context_, CL_MEM_READ_WRITE, bytes_, nullptr, &error);
    return error;
  });
  counts.peak_bytes = std::max(counts.peak_bytes, counts.live_bytes);
}

void Kernel::bind_bytes(cl_uint index, std::size_t size, const void* value) {
  device_->check(handle_.setArg(index, size, value), Command::launch, name_);
}

void Kernel::launch(std::int64_t items, std::int64_t group) {
  Device& device = *device_;
  device.issue(Command::launch, name_, [&](cl::Event* event) {
    const cl_int error = device.queue_.enqueueNDRangeKernel(
        handle_, cl::NullRange, divide_up(items, group) * group, group, nullptr, event);
    return error == CL_SUCCESS && ++device.unflushed_ % kLaunchesPerFlush == 0 ? device.queue_.flush()
                                                                               : error;
  });
}

void Kernel::run_once() { launch(1, device_->target().group); }

void Kernel::run(std::int64_t count, double work_each) {
  Device& device = *device_;
  const std::int64_t group = device.target().group;
  // Ranges start on whole work-groups, so that a group's samples do not depend on where launches are cut.
  const std::int64_t unit = items_each >= group ? 1 : group;
  for (std::int64_t first = 0; first < count;) {
    const double allowed = std::min(pace_->work() / work_each, static_cast<double>(count + unit));
    const std::int64_t most = std::max(unit, static_cast<std::int64_t>(allowed) / unit * unit);
    const std::int64_t units = std::min(most, count - first);
    const double work = static_cast<double>(units) * work_each;
    const bool timed = units < count - first;
    if ((timed && device.unflushed_ > 0) || device.queued_seconds_ > kMostQueuedSeconds) device.finish();

    const Stopwatch clock;
    bind(0, first, first + units);
    launch(lone_items > 0 ? lone_items : units * items_each, lone_items > 0 ? 1 : group);
    device.queued_seconds_ += pace_->seconds_for(work);
    if (timed) {
      device.finish();
      pace_->record(work, clock.seconds());
    }
    first += units;
  }
}

Device::Device(DeviceInfo info, DeviceOptions options)
    : info_(std::move(info)), options_(std::move(options)) {
  info_.limits = options_.limits.value_or(info_.limits);
  info_.kind = options_.kind.value_or(info_.kind);
  issue(Command::open, "the device", [&](cl::Event*) {
    const std::vector<cl::Device> devices = all_devices();
    if (info_.index >= std::ssize(devices)) return CL_DEVICE_NOT_FOUND;
    cl_int error = CL_SUCCESS;
    device_ = devices[info_.index];
    context_ = cl::Context(device_, nullptr, nullptr, nullptr, &error);
    if (error != CL_SUCCESS) return error;
    queue_ = cl::CommandQueue(context_, device_, options_.profile ? CL_QUEUE_PROFILING_ENABLE : 0, &error);
    return error;
  });
}

void Device::check(cl_int error, Command command, const char* what) const {
  if (error == CL_SUCCESS) return;
  // Work that is still queued must end before its buffers are released and the program perhaps exits.
  const bool responds =
      queue_() != nullptr && queue_.finish() == CL_SUCCESS &&
      (!options_.inject || options_.inject(Command::finish, counts_.live_bytes) == CL_SUCCESS);
  const std::string text =
      fmt::format("OpenCL failed with {} while {} {}", error_name(error), doing(command), what);
  // A device that was lost refuses a buffer with the same errors as one that is full, but cannot finish.
  const bool lacks_memory =
      (error == CL_MEM_OBJECT_ALLOCATION_FAILURE && command != Command::open && command != Command::build) ||
      (command == Command::allocate && responds &&
       (error == CL_OUT_OF_HOST_MEMORY || error == CL_OUT_OF_RESOURCES || error == CL_INVALID_BUFFER_SIZE));
  if (lacks_memory) throw DeviceMemoryError(text, counts_.live_bytes);
  throw DeviceError(text);
}

void Device::issue(Command command, const char* what, const std::function<cl_int(cl::Event*)>& action) {
  ++counts_.commands[command];
  if (options_.inject) check(options_.inject(command, counts_.live_bytes), command, what);
  cl::Event event;
  check(action(options_.profile ? &event : nullptr), command, what);
  if (event() == nullptr) return;
  events_.emplace_back(command == Command::launch  ? what
                       : command == Command::write ? "write"
                                                   : "read",
                       event);
}

void Device::drained() {
  queued_seconds_ = 0;
  unflushed_ = 0;
  for (; !events_.empty(); events_.pop_front()) {
    const cl::Event& event = events_.front().second;
    const cl_ulong nanoseconds = event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                 event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    counts_.seconds[events_.front().first] += 1e-9 * static_cast<double>(nanoseconds);
  }
}

void Device::finish() {
  issue(Command::finish, "the device", [&](cl::Event*) { return queue_.finish(); });
  drained();
}

cl::Program Device::build(const std::string& text) {
  const CachedProgram cached(
      options_.cache_folder,
      fmt::format("{}\n{}\n{}\n{}\n{}", info_.platform, info_.name, info_.driver, kBuildOptions, text));
  cl_int error = CL_SUCCESS;
  if (const cl::Program::Binaries binaries{cached.load()}; !binaries.front().empty()) {
    cl::Program program(context_, {device_}, binaries, nullptr, &error);
    if (error == CL_SUCCESS && program.build(device_, kBuildOptions) == CL_SUCCESS) return program;
  }
  cl::Program program(context_, text, false, &error);
  check(error, Command::build, "a program");
  error = program.build(device_, kBuildOptions);
  if (error != CL_SUCCESS) {
    check(error, Command::build,
          ("a program: " + first_error(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_))).c_str());
  }
  ++counts_.programs_compiled;
  if (!options_.cache_folder.empty()) {
    const cl::Program::Binaries binaries = program.getInfo<CL_PROGRAM_BINARIES>();
    if (!binaries.empty()) cached.store(binaries.front());
  }
  return program;
}

Kernel Device::kernel(const Program& program, const char* name) {
  Built& built = programs_[fmt::format("{}{}", program.defines, program.files.back())];
  if (built.program() == nullptr) {
    const Stopwatch clock;
    issue(Command::build, "a program", [&](cl::Event*) {
      built.program = build(program.text());
      return CL_SUCCESS;
    });
    counts_.build_seconds += clock.seconds();
  }
  cl_int error = CL_SUCCESS;
  cl::Kernel handle(built.program, name, &error);
  check(error, Command::build, name);
  return {*this, std::move(handle), name, built.paces[name]};
}

Buffer Device::zeros(std::int64_t bytes) {
  Buffer buffer(*this, bytes);
  for (std::int64_t done = 0; done < buffer.bytes(); done += kTransferChunk) {
    issue(Command::write, "a buffer", [&](cl::Event* event) {
      return queue_.enqueueFillBuffer(buffer.handle(), cl_uint{0}, done,
                                      std::min(kTransferChunk, buffer.bytes() - done), nullptr, event);
    });
  }
  return buffer;
}

void Device::transfer(Command direction, const Buffer& buffer, std::byte* host, std::int64_t bytes,
                      std::int64_t offset) {
  for (std::int64_t done = 0; done < bytes; done += kTransferChunk) {
    const std::int64_t chunk = std::min(kTransferChunk, bytes - done);
    issue(direction, "a buffer", [&](cl::Event* event) {
      return direction == Command::write ? queue_.enqueueWriteBuffer(buffer.handle(), CL_TRUE, offset + done,
                                                                     chunk, host + done, nullptr, event)
                                         : queue_.enqueueReadBuffer(buffer.handle(), CL_TRUE, offset + done,
                                                                    chunk, host + done, nullptr, event);
    });
    drained();
  }
}

void Device::transfer_box(Command direction, const Buffer& buffer, float* array, const Index3& size,
                          const Box& box) {
  float* corner = array + (box.start[2] * size[1] + box.start[1]) * size[0] + box.start[0];
  if (box.size[0] == size[0] && (box.size[1] == size[1] || box.size[2] == 1)) {
    transfer(direction, buffer, reinterpret_cast<std::byte*>(corner), box.count() * kFloatBytes);
    return;
  }
  for (const Box& slab : slabs_of(box.size, kTransferChunk / kFloatBytes)) {
    const auto at = [](std::int64_t value) { return static_cast<std::size_t>(value); };
    const cl::array<std::size_t, 3> origin{0, at(slab.start[1]), at(slab.start[2])};
    const cl::array<std::size_t, 3> region{at(slab.size[0]) * kFloatBytes, at(slab.size[1]),
                                           at(slab.size[2])};
    const std::size_t row = region[0];
    const std::size_t host_row = at(size[0]) * kFloatBytes;
    issue(direction, "a tile", [&](cl::Event* event) {
      return direction == Command::write
                 ? queue_.enqueueWriteBufferRect(buffer.handle(), CL_TRUE, origin, origin, region, row,
                                                 row * box.size[1], host_row, host_row * size[1], corner,
                                                 nullptr, event)
                 : queue_.enqueueReadBufferRect(buffer.handle(), CL_TRUE, origin, origin, region, row,
                                                row * box.size[1], host_row, host_row * size[1], corner,
                                                nullptr, event);
    });
    drained();
  }
}

void Device::write(const Buffer& buffer, const void* from, std::int64_t bytes, std::int64_t offset) {
  transfer(Command::write, buffer, static_cast<std::byte*>(const_cast<void*>(from)), bytes, offset);
}

void Device::read(const Buffer& buffer, void* to, std::int64_t bytes, std::int64_t offset) {
  transfer(Command::read, buffer, static_cast<std::byte*>(to), bytes, offset);
}

void Device::write_box(const Buffer& buffer, const float* array, const Index3& size, const Box& box) {
  transfer_box(Command::write, buffer, const_cast<float*>(array), size, box);
}

void Device::read_box(const Buffer& buffer, float* array, const Index3& size, const Box& box) {
  transfer_box(Command::read, buffer, array, size, box);
}

}  // namespace voxwarp::opencl
