#include "run/dispatcher.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/parallel.h"
#include "cpu/cpu_backend.h"
#include "registration/device_choice.h"

namespace voxwarp {

Dispatcher::Dispatcher(const EngineOptions& options, std::span<const Operation> ahead,
                       EngineObserver& observer, Timers& timers)
    : options_(options), cpu_(cpu::make_backend()), kept_(options.kept_bytes) {
  restart(options.device, ahead, observer, timers);
}

void Dispatcher::restart(const DeviceRequest& request, std::span<const Operation> ahead,
                         EngineObserver& observer, Timers& timers) {
  observer_ = &observer;
  timers_ = &timers;
  options_.device = request;
  cache_.clear();
  const Timers::Scope timer(timers, "start-up");
  summary_ = {.device_reason = summary_.device_reason,
              .instruction_set = cpu_instruction_set(),
              .threads = thread_count()};
  if (!device_) {
    const DeviceChoice choice = choose_device(options_, ahead);
    summary_.device = choice.device;
    summary_.device_reason = choice.reason;
    if (!choice.device) {
      if (choice.device_wanted) fall_back("the whole job", choice.reason);
      return;
    }
    try {
      device_ = opencl::make_backend(*choice.device, options_.opencl);
    } catch (const DeviceError& error) {
      fall_back("the whole job", error.what());
      return;
    }
  }
  summary_.device = device_->info();
  limits_ = planning_limits(device_->info().limits, options_, ahead);
}

Summary& Dispatcher::summary() {
  if (device_) summary_.device_counts = device_->counts();
  return summary_;
}

void Dispatcher::warn(const std::string& text) {
  auto& warnings = summary_.warnings;
  if (std::find(warnings.begin(), warnings.end(), text) != warnings.end()) return;
  warnings.push_back(text);
  observer_->warning(text);
}

void Dispatcher::fall_back(const std::string& operation, const std::string& reason) {
  if (!options_.allow_fallback) {
    throw DeviceError(
        fmt::format("{} cannot run on OpenCL, and --no-fallback forbids the CPU: {}", operation, reason));
  }
  std::vector<Setback>& earlier = summary_.fallbacks;  // Each frame of a series has the same to say.
  if (!earlier.empty() && earlier.back().operation == operation && earlier.back().reason == reason) return;
  earlier.push_back({operation, reason});
  observer_->warning(fmt::format("{} runs on the CPU: {}", operation, reason));
}

void Dispatcher::work_on(Backend& backend, const Plan& plan, const std::function<void(const Site&)>& work) {
  const std::pair<const Backend*, Placement> site{&backend, plan.placement};
  if (std::exchange(cached_for_, site) != site) cache_.clear();
  work({backend, plan, cache_, kept_});
}

Placed Dispatcher::run(const std::string& operation, const std::function<Footprint(int)>& footprint,
                       const std::function<void(const Site&)>& work) {
  Placed placed{operation};
  std::string shortage;
  while (device_) {
    const Plan& plan = placed.plan.emplace(make_plan(footprint(limits_.group_size()), limits_));
    if (plan.placement == Placement::cpu) {
      fall_back(operation, plan.reason + shortage);
      break;
    }
    try {
      work_on(*device_, plan, work);
      placed.on_device = true;
      return placed;
    } catch (const DeviceMemoryError& error) {
      cache_.clear();
      if (error.bytes() == 0) {
        fall_back(operation, error.what());
        break;
      }
      // Other programs hold memory too. Each failure shows that there is less than this plan had got to.
      limits_.cap = std::max<std::int64_t>(1, std::min(error.bytes(), plan.bytes) / 5 * 4);
      shortage = fmt::format(", since {}", error.what());
      summary_.budget_cuts.push_back(
          {operation, fmt::format("{} with {} in use; the budget is now {}", error.what(),
                                  format_bytes(error.bytes()), format_bytes(limits_.budget()))});
    } catch (const DeviceError& error) {
      cache_.clear();
      summary();
      device_.reset();
      fall_back(fmt::format("the job, from {} on,", operation), error.what());
    }
  }
  work_on(*cpu_, Plan{}, work);
  return placed;
}

}  // namespace voxwarp
