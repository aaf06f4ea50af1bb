// A device's built programs. Those that a job is known to need are built on a thread of their own, while the
// images are read and the first ones already run.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "opencl/pace.h"
#include "queue.h"

namespace voxwarp::opencl {

Target target_of(const DeviceInfo& info);
/// The device as the options make it out to be.
DeviceInfo as_presented(DeviceInfo info, const DeviceOptions& options);

class ProgramStore {
 public:
  struct Built {
    cl::Program program;
    std::map<std::string, Pace> paces;  ///< By kernel.
  };

  ProgramStore(Queue& queue, const DeviceInfo& info, const DeviceOptions& options, DeviceCounts& counts)
      : queue_(queue), info_(info), options_(options), counts_(counts) {}
  ~ProgramStore() { stop(); }
  ProgramStore(const ProgramStore&) = delete;
  ProgramStore& operator=(const ProgramStore&) = delete;

  void prepare(std::span<const ProgramVariant> variants);
  /// Waits for it, or builds it.
  Built& get(const Program& program);

 private:
  struct Attempt {
    cl::Program program;
    cl_int error = CL_SUCCESS;
    std::string complaint;
    bool compiled = false;  ///< From source, as opposed to loaded from the cache.
    double seconds = 0;
  };
  struct Entry {
    std::once_flag once;
    Attempt attempt;
    Built built;
  };

  /// May be called from either thread.
  void build_once(const Program& program, Entry& entry);
  Attempt build(const Program& program) const;
  void stop();

  Queue& queue_;
  const DeviceInfo& info_;
  const DeviceOptions& options_;
  DeviceCounts& counts_;
  std::map<std::string, Entry> entries_;  ///< Only the calling thread adds to it.
  std::mutex building_;                   ///< Not every driver's compiler is safe to enter twice.
  std::atomic<bool> stopping_ = false;
  std::unique_ptr<std::thread> builder_;
};

}  // namespace voxwarp::opencl
