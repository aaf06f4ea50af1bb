#pragma once

#include "optimisers/direct_search.h"
#include "run/context.h"

namespace voxwarp {

/// The iterations of one level, of a pair or of a series. Its members are the checkpoint, so the level can go
/// on at another executor.
class DescentLoop {
 public:
  DescentLoop(const DescentLoop&) = delete;
  DescentLoop& operator=(const DescentLoop&) = delete;

 protected:
  struct Start {
    std::vector<float> resident;
    std::vector<double> parameters;
    std::vector<double> inverse_scales;  ///< Empty for all ones.
    std::uint32_t key;
  };

  /// What a search needs. A change is from the start, in the order of the parameters.
  struct Landscape {
    std::function<Evaluation(std::span<const double> change, std::uint32_t draw)> evaluate;
    std::function<std::vector<float>(std::span<const double> change)> resident_after;
    std::function<std::vector<double>(const std::vector<float>& resident)> from_resident;
  };

  /// The observer is told no more than `most`.
  DescentLoop(LevelId id, std::string name, const DescentOptions& options, const Start& start, Detail most,
              RunContext& context);
  virtual ~DescentLoop() = default;

  bool stopped_early() const { return !stop_reason().empty(); }
  bool is_done() const { return checkpoint_.state.iteration >= options_.iterations || stopped_early(); }
  void report_progress() const;

  /// Queues iterations in batches until there are `end`, and brings the checkpoint up to date after each.
  void descend(Metric& cost, Descent& descent, Iterate& iterate, int end);
  /// Runs an optimiser that lives on the host, to its end.
  void search(const portable::DescentRule& rule, const Landscape& landscape);
  /// `rule` is null if no iteration ran. `target` is what the samples have to fall on.
  void summarise(const portable::DescentRule* rule, const char* target, LevelSummary& summary) const;

  virtual std::string explain_too_few_samples(float share) const = 0;
  /// A value for each metric of the parameter file.
  virtual std::vector<double> terms_of(const StepRecord& record) const = 0;
  /// For an observer that asks for the link of each iteration.
  virtual std::optional<Link> link_to_show() const { return std::nullopt; }
  virtual void checkpoint_moved() {}

  const DescentOptions& options_;
  RunContext& context_;
  Checkpoint checkpoint_;

 private:
  std::string stop_reason() const;
  [[noreturn]] void fail(bool diverged, float share) const;
  /// `records` are those of the iterations that led to the checkpoint.
  void report_steps(const std::vector<StepRecord>& records, double seconds);

  LevelId id_;
  std::string name_;
  Detail detail_;
  std::optional<Search> search_;
  std::optional<DirectSearch> direct_;
  std::vector<float> curve_;
};

}  // namespace voxwarp
