// Gives each operation to a back end. This is the one place that plans, plans again, and falls back.
#pragma once

#include <map>

#include "core/error.h"
#include "registration/device_choice.h"
#include "run/kept_images.h"
#include "run/run_log.h"

namespace voxwarp {

/// Volumes that are worth keeping from one operation to the next, by what they were made from and a number.
using VolumeCache = std::map<std::pair<const void*, int>, VolumePtr>;

/// Where an operation runs.
struct Executor {
  Backend& backend;
  const Plan& plan;
  /// Emptied whenever the back end or the kind of plan changes. What it holds counts in a footprint.
  VolumeCache& cache;
  KeptImages& kept;
};

class Dispatcher {
 public:
  /// Setbacks go to `log`.
  Dispatcher(const EngineOptions& options, RunLog& log);

  /// Begins a run. A device that is open stays; otherwise one is chosen for the work ahead.
  void start(const DeviceRequest& request, std::span<const Operation> ahead);

  /// Ends a run: notes what it has shown of the machine's speed, and frees what later runs will not want.
  void end_run();

  /// Runs `work`, again and elsewhere if a device fails. It must keep its progress on the host, and resume
  /// from there.
  Placed run(const std::string& operation, const std::function<Footprint(int)>& footprint,
             const std::function<void(const Executor&)>& work);

  void forget_volumes() { cache_.clear(); }
  /// Drops the volumes that were made from `source`.
  void forget(const void* source) {
    std::erase_if(cache_, [&](const auto& entry) { return entry.first.first == source; });
  }

  /// Tells a device that a field which it may have mirrored has changed: at these offsets, or anywhere.
  void amend_mirror(const FieldPtr& field, std::span<const std::int64_t> offsets);
  void drop_mirror(const FieldPtr& field);

  Backend& cpu() { return *cpu_; }
  KeptImages& kept() { return kept_; }
  /// Fills in which processors there are, and what the device has done.
  void describe(Summary& summary) const;

 private:
  void work_on(Backend& backend, const Plan& plan, const std::function<void(const Executor&)>& work);
  void fall_back(const std::string& operation, const std::string& reason);
  /// Opens the best device that will open, if one is to be used. Returns the last choice.
  DeviceChoice open_device();
  void retire_device(const DeviceError& error);

  EngineOptions options_;
  RunLog& log_;
  std::optional<opencl::DeviceInfo> chosen_;  ///< It stays after the device has failed.
  std::string device_reason_;
  opencl::DeviceCounts counts_at_failure_;
  DeviceHistory history_;
  std::vector<Operation> ahead_;
  double busy_seconds_ = 0;  ///< In this run's operations.
  opencl::DeviceCounts counts_at_start_;
  int threads_ = 1;
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<opencl::DeviceBackend> device_;
  Limits limits_;
  KeptImages kept_;
  VolumeCache cache_;
  std::pair<const Backend*, Placement> cached_for_{};
};

}  // namespace voxwarp
