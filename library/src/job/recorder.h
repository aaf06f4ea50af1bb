#pragma once

#include "job/iteration_table.h"
#include "job/registration_plan.h"
#include "job/spool.h"

namespace voxwarp::library {

/// Follows the levels of a registration's stages, for its observer, its iteration tables and the files of
/// single levels and iterations.
class Recorder : public EngineObserver {
 public:
  /// Takes a link from the middle of a stage. `tag` is ".R1" or ".R1.It0000007", as in the names of its
  /// files.
  using SnapshotTaker = std::function<void(std::size_t link, const std::string& tag, const Stack& reached)>;

  Recorder(const Steps& steps, TransformFiles& transforms, Run& run)
      : steps_(steps), transforms_(transforms), run_(run) {}

  /// The engine counts its stages from the start of this part.
  void start_part(const Steps::Part& part) { first_link_ = part.first_link; }

  Detail level_started(LevelId id) override;
  void iterated(LevelId id, std::span<const IterationRow> rows, const Link* reached) override;
  void level_ended(LevelId id, const Link& reached, const LevelSummary& summary) override;
  void series_level_ended(LevelId id, const Stack& reached, const LevelSummary& summary) override;

  /// Hands over each link of which a result image is wanted, in order. Call it once, when the engine is free.
  void replay(const SnapshotTaker& take);

 private:
  struct KeptLevel {
    std::size_t link;
    int level;
    Stack last;
    std::vector<int> iterations;  ///< Those whose parameters are in the spool.
  };

  bool is_stage() const { return steps_.origins[first_link_].is_stage; }
  /// Nothing, for a job without a folder.
  params::LevelOutputs wanted(std::size_t link, int level) const;

  const Steps& steps_;
  TransformFiles& transforms_;
  Run& run_;
  std::size_t first_link_ = 0;
  std::optional<IterationTable> table_;
  std::optional<LogFile> table_file_;
  std::optional<Spool> spool_;
  std::vector<int> spooled_;  ///< Of the level in hand.
  std::vector<KeptLevel> kept_;
};

}  // namespace voxwarp::library
