// A device's context and its queue. Every command passes through here, to be counted and checked.
#pragma once

#include <deque>

#include "driver.h"
#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {

class Queue {
 public:
  /// All three must outlive it.
  Queue(const DeviceInfo& info, const DeviceOptions& options, DeviceCounts& counts);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  const cl::Device& device() const { return device_; }
  const cl::Context& context() const { return context_; }

  using Action = std::function<cl_int(const cl::CommandQueue&, cl::Event*)>;
  /// Runs one command, and turns a failure into an exception. Some drivers tell of a failure only in the
  /// command's event, so nothing that was queued can be trusted until a read or finish() has returned.
  void issue(Command command, const char* what, const Action& action);
  void check(cl_int error, Command command, const char* what);
  void finish();
  /// Has the device start on what is queued. Some drivers would hold it back until the host waits.
  void flush();
  /// Like finish(), but a failure is left for the next read to find.
  void drain() noexcept;

  /// Keeps host memory alive until all commands so far have ended.
  void keep(std::shared_ptr<const void> memory);
  bool is_empty() const { return unchecked_.empty(); }
  /// How long the queued work is expected to take. Whoever queues it adds to this.
  double seconds = 0;

 private:
  struct Unchecked {
    Command command;
    const char* what;
    cl::Event event;
  };

  /// Waits for the events of all commands so far. Returns what went wrong first, or nothing.
  std::string settle();
  void throw_if_failed(const std::string& failure);

  const DeviceOptions& options_;
  DeviceCounts& counts_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  std::deque<Unchecked> unchecked_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::string lost_;  ///< How the device failed. Nothing that it holds can be trusted after that.
};

}  // namespace voxwarp::opencl
