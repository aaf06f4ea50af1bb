#include "run/dispatcher.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/parallel.h"
#include "cpu/cpu_backend.h"

namespace voxwarp {

Dispatcher::Dispatcher(const EngineOptions& options, RunLog& log)
    : options_(options), log_(log), cpu_(cpu::make_backend()), kept_(options.kept_bytes) {}

void Dispatcher::start(const DeviceRequest& request, std::span<const Operation> ahead) {
  options_.device = request;
  cache_.clear();
  const Timers::Scope timer(log_.timers(), "start-up");
  counts_at_failure_ = counts_at_start_ = {};
  threads_ = thread_count();
  ahead_.assign(ahead.begin(), ahead.end());
  busy_seconds_ = 0;
  if (device_ && !device_->is_usable()) device_.reset();
  if (!device_) {
    const std::size_t retired = history_.retired.size();
    const DeviceChoice choice = open_device();
    if (!device_ && (choice.device_wanted || history_.retired.size() > retired))
      fall_back("the whole job", device_reason_);
    return;
  }
  device_->trim_spares(options_.kept_bytes);  // The last run may have ended in an error.
  counts_at_start_ = device_->counts();
  limits_ = planning_limits(device_->info().limits, options_, ahead);
  device_->prepare(programs_of(ahead));
}

DeviceChoice Dispatcher::open_device() {
  chosen_.reset();
  for (std::string failure;;) {
    const Stopwatch clock;
    DeviceChoice choice = choose_device(options_, ahead_, history_);
    device_reason_ = choice.device || failure.empty() ? choice.reason : failure;
    if (!choice.device) return choice;
    if (!failure.empty())
      log_.warn(
          fmt::format("{} cannot be used, so {} is tried: {}", chosen_->name, choice.device->name, failure));
    chosen_ = choice.device;
    try {
      device_ = opencl::make_backend(*choice.device, options_.opencl);
    } catch (const DeviceError& error) {
      history_.retired[chosen_->index] = failure = error.what();
      continue;
    }
    chosen_ = device_->info();
    if (choice.device->kind == opencl::DeviceKind::gpu)
      cost_model_for(options_).record_opening(*chosen_, clock.seconds());
    counts_at_start_ = {};
    limits_ = planning_limits(device_->info().limits, options_, ahead_);
    device_->prepare(programs_of(ahead_));
    return choice;
  }
}

void Dispatcher::retire_device(const DeviceError& error) {
  cache_.clear();
  counts_at_failure_ = device_->counts();
  history_.retired[device_->info().index] = error.what();
  device_.reset();
}

void Dispatcher::end_run() {
  const Workload work = Workload::of(std::exchange(ahead_, {}));
  const bool undisturbed = log_.summary().fallbacks.empty() && log_.summary().budget_cuts.empty();
  if (!device_) {
    if (!opencl::may_have_gpu() || !undisturbed) return;
    CostModel costs = cost_model_for(options_);
    costs.record_work(nullptr, work, busy_seconds_);
    if (costs.seconds_on_cpu(work) > work.gpu_seconds) history_.forgone += work;
    return;
  }
  device_->trim_spares(options_.kept_bytes);
  if (device_->info().kind != opencl::DeviceKind::gpu || !undisturbed) return;
  const opencl::DeviceCounts& counts = device_->counts();
  const double compiling = counts.compile_seconds - counts_at_start_.compile_seconds;
  if (const std::int64_t compiled = counts.programs_compiled - counts_at_start_.programs_compiled;
      compiled > 0) {
    // Drivers also compile at a kernel's first launch, so this run says little about the work.
    cost_model_for(options_).record_compiling(device_->info(), compiling / static_cast<double>(compiled));
  } else if (options_.device_memory == 0) {  // A cap slows this run alone.
    cost_model_for(options_).record_work(&device_->info(), work, busy_seconds_);
  }
}

void Dispatcher::amend_mirror(const FieldPtr& field, std::span<const std::int64_t> offsets) {
  if (!device_) return;
  try {
    device_->field_changed(field, offsets);
  } catch (const DeviceError&) {
    // The next operation finds out whether the device is short of memory or lost, and deals with that.
    drop_mirror(field);
  }
}

void Dispatcher::drop_mirror(const FieldPtr& field) {
  if (device_) device_->field_changed(field, std::nullopt);
}

void Dispatcher::describe(Summary& summary) const {
  summary.device = chosen_;
  summary.device_reason = device_reason_;
  opencl::DeviceCounts& counts = summary.device_counts = device_ ? device_->counts() : counts_at_failure_;
  // A device that stays open has counted earlier runs too.
  for (const auto& [command, count] : counts_at_start_.commands) counts.commands[command] -= count;
  for (const auto& [name, seconds] : counts_at_start_.seconds) counts.seconds[name] -= seconds;
  counts.bytes_up -= counts_at_start_.bytes_up;
  counts.bytes_down -= counts_at_start_.bytes_down;
  counts.programs_compiled -= counts_at_start_.programs_compiled;
  counts.compile_seconds -= counts_at_start_.compile_seconds;
  counts.build_seconds -= counts_at_start_.build_seconds;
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
  const Stopwatch clock;
  work({backend, plan, cache_, kept_});
  busy_seconds_ += clock.seconds();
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
      device_->allow(plan.bytes, limits_.budget());
      work_on(*device_, plan, work);
      placed.on_device = true;
      return placed;
    } catch (const DeviceMemoryError& error) {
      cache_.clear();
      if (error.bytes() == 0) {
        fall_back(operation, error.what());
        break;
      }
      if (device_->give_up_spares()) continue;
      // Other programs hold memory too. Each failure shows that there is less than this plan had got to.
      limits_.cap = std::max<std::int64_t>(1, std::min(error.bytes(), plan.bytes) / 5 * 4);
      shortage = fmt::format(", since {}", error.what());
      log_.add_budget_cut(
          {operation, fmt::format("{} with {} in use; the budget is now {}", error.what(),
                                  format_bytes(error.bytes()), format_bytes(limits_.budget()))});
    } catch (const DeviceUnusableError& error) {
      const opencl::DeviceInfo failed = device_->info();
      retire_device(error);
      const std::string reason = device_reason_;
      open_device();
      if (device_) {
        log_.warn(fmt::format("{} cannot be used, so {} takes its place: {}", failed.name, chosen_->name,
                              error.what()));
        continue;
      }
      std::tie(chosen_, device_reason_) = std::pair(failed, reason);
      fall_back(fmt::format("the job, from {} on,", operation), error.what());
    } catch (const DeviceError& error) {
      retire_device(error);
      fall_back(fmt::format("the job, from {} on,", operation), error.what());
    } catch (...) {
      // After an interrupt, the caller may free an image that a queued kernel has yet to read in place.
      device_->drain();
      throw;
    }
  }
  work_on(*cpu_, Plan{}, work);
  return placed;
}

}  // namespace voxwarp
