#include "device.h"

#include "core/stopwatch.h"

namespace voxwarp::opencl {
namespace {

constexpr std::int64_t kTransferChunk = std::int64_t{32} << 20;
constexpr double kMostQueuedSeconds = 1;

}  // namespace

void Kernel::bind_bytes(cl_uint index, std::size_t size, const void* value) {
  device_->queue_.check(handle_.setArg(index, size, value), Command::launch, name_);
}

void Kernel::launch(std::int64_t items, std::int64_t group) {
  device_->queue_.issue(Command::launch, name_, [&](const cl::CommandQueue& queue, cl::Event* event) {
    return queue.enqueueNDRangeKernel(handle_, cl::NullRange, divide_up(items, group) * group, group, nullptr,
                                      event);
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
    if ((timed && !device.queue_.is_empty()) || device.queue_.seconds > kMostQueuedSeconds) device.finish();

    const Stopwatch clock;
    bind(0, first, first + units);
    launch(lone_items > 0 ? lone_items : units * items_each, lone_items > 0 ? 1 : group);
    device.queue_.seconds += pace_->seconds_for(work);
    if (timed) {
      device.finish();
      pace_->record(work, clock.seconds());
    }
    first += units;
  }
}

Device::Device(const DeviceInfo& info, DeviceOptions options)
    : info_(as_presented(info, options)),
      options_(std::move(options)),
      queue_(info_, options_, counts_),
      memory_(queue_, info_, counts_),
      programs_(queue_, info_, options_, counts_) {}

Kernel Device::kernel(const Program& program, const char* name) {
  ProgramStore::Built& built = programs_.get(program);
  cl_int error = CL_SUCCESS;
  cl::Kernel handle(built.program, name, &error);
  queue_.check(error, Command::build, name);
  return {*this, std::move(handle), name, built.paces[name]};
}

Buffer Device::zeros(std::int64_t bytes) {
  Buffer made = buffer(bytes);
  for (std::int64_t done = 0; done < made.bytes(); done += kTransferChunk) {
    queue_.issue(Command::write, "a buffer", [&](const cl::CommandQueue& queue, cl::Event* event) {
      return queue.enqueueFillBuffer(made.handle(), cl_uint{0}, done,
                                     std::min(kTransferChunk, made.bytes() - done), nullptr, event);
    });
  }
  return made;
}

void Device::copy(const Buffer& from, const Buffer& to, std::int64_t offset) {
  queue_.issue(Command::write, "a buffer", [&](const cl::CommandQueue& queue, cl::Event* event) {
    return queue.enqueueCopyBuffer(from.handle(), to.handle(), 0, offset, from.bytes(), nullptr, event);
  });
}

void Device::transfer(Command direction, const Buffer& buffer, std::byte* host, std::int64_t bytes,
                      std::int64_t offset) {
  // A small write goes from a copy, so that it need not wait for the work that is queued before it.
  constexpr std::int64_t kCopiedBytes = 256 << 10;
  const bool writes = direction == Command::write;
  const auto copied = writes && bytes <= kCopiedBytes
                          ? std::make_shared<std::vector<std::byte>>(host, host + bytes)
                          : nullptr;
  for (std::int64_t done = 0; done < bytes; done += kTransferChunk) {
    const std::int64_t chunk = std::min(kTransferChunk, bytes - done);
    queue_.issue(direction, "a buffer", [&](const cl::CommandQueue& queue, cl::Event* event) {
      return writes ? queue.enqueueWriteBuffer(buffer.handle(), copied ? CL_FALSE : CL_TRUE, offset + done,
                                               chunk, copied ? copied->data() : host + done, nullptr, event)
                    : queue.enqueueReadBuffer(buffer.handle(), CL_TRUE, offset + done, chunk, host + done,
                                              nullptr, event);
    });
  }
  if (copied) queue_.keep(copied);
  (writes ? counts_.bytes_up : counts_.bytes_down) += bytes;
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
    queue_.issue(direction, "a tile", [&](const cl::CommandQueue& queue, cl::Event* event) {
      return direction == Command::write
                 ? queue.enqueueWriteBufferRect(buffer.handle(), CL_TRUE, origin, origin, region, row,
                                                row * box.size[1], host_row, host_row * size[1], corner,
                                                nullptr, event)
                 : queue.enqueueReadBufferRect(buffer.handle(), CL_TRUE, origin, origin, region, row,
                                               row * box.size[1], host_row, host_row * size[1], corner,
                                               nullptr, event);
    });
  }
  (direction == Command::write ? counts_.bytes_up : counts_.bytes_down) += box.count() * kFloatBytes;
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
