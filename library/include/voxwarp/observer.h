#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "voxwarp/errors.h"

namespace voxwarp {

/// One iteration of an optimiser.
struct Iteration {
  int number = 0;
  double metric = 0;
  double step = 0;  ///< The gain, or the length of a search's step.
  double gradient_norm = 0;
  double convergence = 0;  ///< Of an AntsStage: what is compared with its threshold.
};

/// Is told of a job as it goes, on the thread that runs it. It must not use the job's context. An exception
/// that it throws, such as Cancelled, ends the job and leaves the folder as it was.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Comes about twice a second or more, with the part of the whole job that is done, from 0 to 1.
  virtual void progress(double /*fraction*/, const std::string& /*operation*/) {}
  virtual void warning(const std::string& /*text*/) {}

  /// The calls below cost a little time, so they come only if this is true. They come for each step that is a
  /// Stage, and without texts for each stage of an AntsJob. Both `step` and `level` count from 0.
  virtual bool follows_levels() const { return false; }
  /// `heading` is the first line of the level's iteration table.
  virtual void level_started(int /*step*/, int /*level*/, const std::string& /*heading*/) {}
  /// Iterations come in order, a few at a time. `rows` are their lines of the table.
  virtual void iterated(const std::vector<Iteration>& /*iterations*/, const std::string& /*rows*/) {}
  virtual void level_ended(const std::string& /*stop_reason*/) {}
  /// `transform` is the text of the stage's transform file.
  virtual void stage_ended(const std::string& /*transform*/, std::optional<double> /*metric*/) {}
};

/// Is told how much of a call is done, from 0 to 1, on the calling thread. Returning false ends the call with
/// Cancelled.
using ProgressCallback = std::function<bool(double fraction, const std::string& operation)>;

/// An observer that only passes progress on. The callback may be empty.
class ProgressObserver : public Observer {
 public:
  explicit ProgressObserver(ProgressCallback callback) : callback_(std::move(callback)) {}

  void progress(double fraction, const std::string& operation) override {
    if (callback_ && !callback_(fraction, operation)) throw Cancelled();
  }

 private:
  ProgressCallback callback_;
};

}  // namespace voxwarp
