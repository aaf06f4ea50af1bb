#pragma once

#include "growing_file.h"
#include "register/iteration_table.h"
#include "register/spool.h"
#include "register/transform_files.h"

namespace voxwarp::cli {

/// A link from the middle of a stage, and what is wanted of it.
struct Snapshot {
  std::size_t stage = 0;
  std::string tag;  ///< ".R1" or ".R1.It0000007", as in the names of its files.
  const Link& link;
  bool transform = false;
  bool result = false;
};

/// Follows a registration. Tables and the log are written as it goes; links are kept until it has succeeded.
class Recorder : public EngineObserver {
 public:
  /// `log` may be null. With one, tables are written unless a stage declines them.
  Recorder(const RegistrationJob& job, TransformFiles& transforms, Run& run, Console& console,
           ElastixLog* log);

  void progress(std::string_view operation, double fraction) override {
    console_.progress(operation, fraction);
  }
  void warning(const std::string& text) override { console_.warning(text); }
  Detail level_started(LevelId id) override;
  void iterated(LevelId id, std::span<const IterationRow> rows, const Link* reached) override;
  void level_ended(LevelId id, const Link& reached, const LevelSummary& summary) override;

  /// Hands over each link that was asked for, in order. Call it once.
  void replay(const std::function<void(const Snapshot&)>& take);

 private:
  struct KeptLevel {
    LevelId id;
    Link last;
    std::vector<int> iterations;  ///< Those whose parameters are in the spool.
  };

  const params::LevelOutputs& wanted(LevelId id) const {
    return job_.files[id.stage].outputs.levels[id.level];
  }

  const RegistrationJob& job_;
  TransformFiles& transforms_;
  Run& run_;
  Console& console_;
  ElastixLog* log_;
  std::optional<IterationTable> table_;
  std::optional<GrowingFile> table_file_;
  std::optional<Spool> spool_;
  std::vector<int> spooled_;  ///< Of the level in hand.
  std::vector<KeptLevel> kept_;
};

}  // namespace voxwarp::cli
