#include "queue.h"

#include <fmt/format.h>

#include <mutex>

#include "core/error.h"

namespace voxwarp::opencl {
namespace {

/// Holds what a driver last said through a context's callback. A driver may call from any thread, and after
/// the context was released, so there is one for the process, which is never destroyed.
class DriverMessage {
 public:
  static void CL_CALLBACK receive(const char* text, const void* /*details*/, std::size_t /*size*/,
                                  void* /*user*/) {
    const std::scoped_lock lock(one().turn_);
    one().text_ = text != nullptr ? text : "";
  }

  /// As the end of a sentence.
  static std::string take() {
    const std::scoped_lock lock(one().turn_);
    const std::string text = std::exchange(one().text_, {});
    return text.empty() ? text : fmt::format(" (the driver says: {})", text.substr(0, text.find('\n')));
  }

 private:
  static DriverMessage& one() {
    static auto* const kMessage = new DriverMessage;  // NOLINT(*-non-const-global-variables)
    return *kMessage;
  }

  std::mutex turn_;
  std::string text_;
};

std::string failure_text(cl_int error, Command command, const char* what) {
  constexpr std::array kVerbs{"opening",   "building", "allocating", "writing",
                              "launching", "reading",  "waiting for"};
  return fmt::format("OpenCL failed with {} while {} {}{}", error_name(error),
                     kVerbs[static_cast<std::size_t>(command)], what, DriverMessage::take());
}

}  // namespace

Queue::Queue(const DeviceInfo& info, const DeviceOptions& options, DeviceCounts& counts)
    : options_(options), counts_(counts) {
  issue(Command::open, "the device", [&](const cl::CommandQueue&, cl::Event*) {
    const std::vector<cl::Device> devices = all_devices();
    if (info.index >= std::ssize(devices)) return CL_DEVICE_NOT_FOUND;
    cl_int error = CL_SUCCESS;
    device_ = devices[info.index];
    context_ = cl::Context(device_, nullptr, DriverMessage::receive, nullptr, &error);
    if (error != CL_SUCCESS) return error;
    queue_ = cl::CommandQueue(context_, device_, options.profile ? CL_QUEUE_PROFILING_ENABLE : 0, &error);
    return error;
  });
}

Queue::~Queue() { drain(); }

void Queue::drain() noexcept {
  if (!is_empty()) queue_.finish();
}

void Queue::flush() { check(queue_.flush(), Command::launch, "the queued kernels"); }

void Queue::check(cl_int error, Command command, const char* what) {
  if (error == CL_SUCCESS) return;
  const std::string text = failure_text(error, command, what);
  if (command == Command::open) throw DeviceUnusableError(text);
  // Work that is still queued must end before its buffers are released and the program perhaps exits.
  const bool responds =
      queue_.finish() == CL_SUCCESS &&
      (!options_.inject || options_.inject(Command::finish, counts_.live_bytes) == CL_SUCCESS);
  const bool sound = responds && settle().empty();
  if (!sound && error != CL_MEM_OBJECT_ALLOCATION_FAILURE) lost_ = text;
  if (command == Command::build && sound) throw DeviceUnusableError(text);
  // A device that is full refuses commands with the same errors as one that was lost, but can still finish.
  const bool lacks_memory =
      (error == CL_MEM_OBJECT_ALLOCATION_FAILURE && command != Command::build) ||
      (sound && command != Command::finish &&
       (error == CL_OUT_OF_HOST_MEMORY || error == CL_OUT_OF_RESOURCES || error == CL_INVALID_BUFFER_SIZE));
  if (lacks_memory) throw DeviceMemoryError(text, counts_.live_bytes);
  throw DeviceError(text);
}

void Queue::issue(Command command, const char* what, const Action& action) {
  constexpr std::size_t kCommandsPerFlush = 32, kMostUnchecked = 8192;
  if (!lost_.empty()) throw DeviceError(lost_);
  ++counts_.commands[command];
  if (options_.inject) check(options_.inject(command, counts_.live_bytes), command, what);
  cl::Event event;
  if (const int status = command == Command::launch && options_.fail_quietly ? options_.fail_quietly() : 0) {
    cl::UserEvent dropped(context_);
    dropped.setStatus(status);
    event = dropped;
  } else {
    check(action(queue_, &event), command, what);
  }
  if (event() != nullptr) unchecked_.push_back({command, what, std::move(event)});
  // Reads block. A write that does so promises only that its host memory is free again.
  if (command == Command::read || command == Command::finish) return throw_if_failed(settle());
  if (unchecked_.size() >= kMostUnchecked) return finish();
  if (!is_empty() && unchecked_.size() % kCommandsPerFlush == 0) check(queue_.flush(), command, what);
}

void Queue::finish() {
  issue(Command::finish, "the device",
        [](const cl::CommandQueue& queue, cl::Event*) { return queue.finish(); });
}

void Queue::keep(std::shared_ptr<const void> memory) {
  if (!is_empty()) kept_.push_back(std::move(memory));
}

void Queue::throw_if_failed(const std::string& failure) {
  if (failure.empty()) return;
  queue_.finish();
  throw DeviceError(failure);
}

std::string Queue::settle() {
  std::string failure;
  for (const auto& [command, what, event] : std::exchange(unchecked_, {})) {
    cl_int status = CL_COMPLETE;
    cl_int error = event.getInfo(CL_EVENT_COMMAND_EXECUTION_STATUS, &status);
    // A status may lag behind those of later commands. After a failure, some never arrive.
    if (error == CL_SUCCESS && status > CL_COMPLETE && failure.empty()) error = event.wait();
    if (error == CL_SUCCESS && status < CL_COMPLETE) error = status;
    if (error != CL_SUCCESS && failure.empty()) failure = failure_text(error, command, what);
    if (!options_.profile || !failure.empty()) continue;
    const cl_ulong nanoseconds = event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                 event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    counts_.seconds[command == Command::launch  ? what
                    : command == Command::write ? "write"
                                                : "read"] += 1e-9 * static_cast<double>(nanoseconds);
  }
  if (failure.empty()) kept_.clear();
  if (lost_.empty()) lost_ = failure;
  seconds = 0;
  return failure;
}

}  // namespace voxwarp::opencl
