#include "run/dispatcher.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/parallel.h"
#include "cpu/cpu_backend.h"
#include "registration/device_choice.h"

namespace voxwarp {

Dispatcher::Dispatcher(const EngineOptions& options, RunLog& log)
    : options_(options), log_(log), cpu_(cpu::make_backend()), kept_(options.kept_bytes) {}

void Dispatcher::start(const DeviceRequest& request, std::span<const Operation> ahead) {
  options_.device = request;
  cache_.clear();
  const Timers::Scope timer(log_.timers(), "start-up");
  counts_at_failure_ = {};
  threads_ = thread_count();
  if (!device_) {
    const DeviceChoice choice = choose_device(options_, ahead);
    chosen_ = choice.device;
    device_reason_ = choice.reason;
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
  chosen_ = device_->info();
  limits_ = planning_limits(device_->info().limits, options_, ahead);
}

void Dispatcher::describe(Summary& summary) const {
  summary.device = chosen_;
  summary.device_reason = device_reason_;
  summary.device_counts = device_ ? device_->counts() : counts_at_failure_;
  summary.instruction_set = cpu_instruction_set();
  summary.threads = threads_;
}

void Dispatcher::fall_back(const std::string& operation, const std::string& reason) {
  if (!options_.allow_fallback) {
    throw DeviceError(
        fmt::format("{} cannot run on OpenCL, and --no-fallback forbids the CPU: {}", operation, reason));
  }
  log_.add_fallback({operation, reason});
}

void Dispatcher::work_on(Backend& backend, const Plan& plan,
                         const std::function<void(const Executor&)>& work) {
  const std::pair<const Backend*, Placement> executor{&backend, plan.placement};
  if (std::exchange(cached_for_, executor) != executor) cache_.clear();
  work({backend, plan, cache_, kept_});
}

Placed Dispatcher::run(const std::string& operation, const std::function<Footprint(int)>& footprint,
                       const std::function<void(const Executor&)>& work) {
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
      log_.add_budget_cut(
          {operation, fmt::format("{} with {} in use; the budget is now {}", error.what(),
                                  format_bytes(error.bytes()), format_bytes(limits_.budget()))});
    } catch (const DeviceError& error) {
      cache_.clear();
      counts_at_failure_ = device_->counts();
      device_.reset();
      fall_back(fmt::format("the job, from {} on,", operation), error.what());
    }
  }
  work_on(*cpu_, Plan{}, work);
  return placed;
}

}  // namespace voxwarp
