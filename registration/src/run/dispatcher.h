// Gives each operation to a back end. This is the one place that plans, plans again, and falls back.
#pragma once

#include <map>

#include "registration/engine.h"
#include "run/kept_images.h"

namespace voxwarp {

/// Volumes that are worth keeping from one operation to the next, by what they were made from and a number.
using VolumeCache = std::map<std::pair<const void*, int>, VolumePtr>;

/// Where an operation runs.
struct Site {
  Backend& backend;
  const Plan& plan;
  /// Emptied whenever the back end or the kind of plan changes. What it holds counts in a footprint.
  VolumeCache& cache;
  KeptImages& kept;
};

class Dispatcher {
 public:
  Dispatcher(const EngineOptions& options, std::span<const Operation> ahead, EngineObserver& observer,
             Timers& timers);

  void restart(const DeviceRequest& request, std::span<const Operation> ahead, EngineObserver& observer,
               Timers& timers);

  /// Runs `work`, again and elsewhere if a device fails. It must keep its progress on the host, and resume
  /// from there.
  Placed run(const std::string& operation, const std::function<Footprint(int)>& footprint,
             const std::function<void(const Site&)>& work);

  void forget_volumes() { cache_.clear(); }
  /// Drops the volumes that were made from `source`.
  void forget(const void* source) {
    std::erase_if(cache_, [&](const auto& entry) { return entry.first.first == source; });
  }

  Backend& cpu() { return *cpu_; }
  KeptImages& kept() { return kept_; }
  Timers& timers() { return *timers_; }
  EngineObserver& observer() { return *observer_; }
  Summary& summary();
  /// Passes each different text on once.
  void warn(const std::string& text);

 private:
  void work_on(Backend& backend, const Plan& plan, const std::function<void(const Site&)>& work);
  void fall_back(const std::string& operation, const std::string& reason);

  EngineOptions options_;
  EngineObserver* observer_ = nullptr;
  Timers* timers_ = nullptr;
  Summary summary_;
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<opencl::DeviceBackend> device_;
  Limits limits_;
  KeptImages kept_;
  VolumeCache cache_;
  std::pair<const Backend*, Placement> cached_for_{};
};

}  // namespace voxwarp
