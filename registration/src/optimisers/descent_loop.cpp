#include "optimisers/descent_loop.h"

#include <fmt/core.h>

#include "core/error.h"

namespace voxwarp {

DescentLoop::DescentLoop(LevelId id, std::string name, const DescentOptions& options, const Start& start,
                         Detail most, RunContext& context)
    : options_(options),
      context_(context),
      id_(id),
      name_(std::move(name)),
      detail_(std::min(most, context.log.observer().level_started(id))) {
  checkpoint_.parameters = start.resident;
  checkpoint_.state.time = options.keeps_time() ? static_cast<float>(options.initial_time) : 0;
  if (options.is_direct()) {
    direct_.emplace(options, start.parameters, start.inverse_scales, start.key);
  } else if (options.is_search()) {
    search_.emplace(options, start.parameters, start.inverse_scales);
  }
}

std::string DescentLoop::stop_reason() const {
  return search_ ? search_->stop_reason() : direct_ ? direct_->stop_reason() : "";
}

void DescentLoop::report_progress() const {
  context_.log.observer().progress(
      name_, static_cast<double>(checkpoint_.state.iteration) / std::max(options_.iterations, 1));
}

void DescentLoop::fail(bool diverged, float share) const {
  throw RegistrationError(fmt::format("{}: {}", name_,
                                      diverged ? "the optimisation diverged; lower SP_a or MaximumStepLength"
                                               : explain_too_few_samples(share)));
}

void DescentLoop::report_steps(const std::vector<StepRecord>& records, double seconds) {
  checkpoint_moved();
  for (const StepRecord& record : records) curve_.push_back(record.note.value);
  report_progress();
  if (detail_ == Detail::none || records.empty()) return;
  std::vector<IterationRow> rows;
  rows.reserve(records.size());
  for (const StepRecord& record : records) {
    rows.push_back({.number = checkpoint_.state.iteration - static_cast<int>(records.size() - rows.size()),
                    .value = record.note.value,
                    .time = record.note.time,
                    .step = record.note.gain,
                    .gradient_norm = record.note.gradient_norm,
                    .seconds = seconds / static_cast<double>(records.size()),
                    .terms = terms_of(record)});
  }
  const std::optional<Link> link = detail_ == Detail::rows_and_links ? link_to_show() : std::nullopt;
  context_.log.observer().iterated(id_, rows, link ? &*link : nullptr);
}

void DescentLoop::descend(Metric& cost, Descent& descent, Iterate& iterate, int end) {
  constexpr double kBatchSeconds = 0.5;
  const int largest_batch = detail_ == Detail::rows_and_links ? 1 : portable::kRememberedSteps;
  const portable::DescentState& state = checkpoint_.state;
  for (int batch = 1; state.iteration < end;) {
    const int first = state.iteration;
    const int count = std::min(batch, end - first);
    const Stopwatch clock;
    descent.enqueue_iterations(cost, count);
    Checkpoint next = iterate.read();
    // Every evaluation takes a step or rejects its samples, unless a device has dropped it in silence.
    if (next.state.iteration == first && next.state.attempt == state.attempt &&
        next.state.status == state.status)
      throw DeviceError("the device reported no error, but did none of the iterations that it was given");
    const std::vector<StepRecord> records = descent.history(first, next.state.iteration);
    checkpoint_ = std::move(next);
    batch = static_cast<int>(std::clamp<double>(kBatchSeconds * count / clock.seconds(), 1, largest_batch));
    const bool diverged =
        state.status == portable::kDiverged ||
        !std::ranges::all_of(checkpoint_.parameters, [](float value) { return std::isfinite(value); });
    if (diverged || state.status != portable::kRunning) fail(diverged, state.least_share);
    report_steps(records, clock.seconds());
  }
}

void DescentLoop::search(const portable::DescentRule& rule, const Landscape& landscape) {
  const Objective objective = [&](std::span<const double> change, std::uint32_t draw, bool needed) {
    report_progress();
    Evaluation evaluation = landscape.evaluate(change, draw);
    const portable::Outcome outcome = evaluation.outcome;
    if (portable::takes_step(&rule, {.attempt = rule.attempts}, outcome)) {
      return Trial{outcome.value, landscape.from_resident(evaluation.gradient), outcome.valid_share,
                   std::move(evaluation.terms)};
    }
    if (needed) fail(!std::isfinite(outcome.value), outcome.valid_share);
    return Trial{};
  };
  Stopwatch clock;
  const auto note = [&](const auto& searcher, const std::optional<StepRecord>& record) {
    portable::DescentState& state = checkpoint_.state;
    state.value = static_cast<float>(searcher.last_trial().value);
    state.least_share = std::min(state.least_share, searcher.last_trial().valid_share);
    if (!record) return;
    ++state.iteration;
    checkpoint_.parameters = landscape.resident_after(searcher.change());
    report_steps({*record}, std::exchange(clock, {}).seconds());
  };
  if (direct_ && !is_done())
    direct_->run(objective, [&](const StepRecord& record) { note(*direct_, record); });
  while (search_ && !is_done()) note(*search_, search_->step(objective));
}

void DescentLoop::summarise(const portable::DescentRule* rule, const char* target,
                            LevelSummary& summary) const {
  const portable::DescentState& state = checkpoint_.state;
  summary.iterations = state.iteration;
  summary.stop_reason = stopped_early() ? stop_reason() : "the maximum number of iterations has been reached";
  summary.curve = curve_;
  if (rule == nullptr) return;
  summary.metric = state.value;
  const double offset = options_.kind == OptimizerKind::preconditioned ? options_.gain_offset : 1;
  summary.gain_a = options_.is_search() ? 0 : rule->a / offset;
  if (state.least_share < rule->required_share) {
    context_.log.warn(fmt::format("{}: as few as {:.0f}% of the samples fell on {}; check the result", name_,
                                  100 * state.least_share, target));
  }
}

}  // namespace voxwarp
