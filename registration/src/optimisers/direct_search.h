// The optimisers that take no gradient: Powell's method and the simplex of Nelder and Mead, both from ITK's
// vnl, and the evolution strategy of evolution.h.
#pragma once

#include "optimisers/search.h"

namespace voxwarp {

/// They hold a matrix of all pairs of parameters, and need evaluations in proportion.
constexpr std::int64_t kMaxDirectParameters = 1000;

class DirectSearch {
 public:
  /// `inverse_scales` is empty for all ones.
  DirectSearch(const DescentOptions& options, std::span<const double> start,
               std::span<const double> inverse_scales, std::uint32_t key);

  /// Goes on to the end, and tells `iterated` of each iteration. If either function throws, it can be run
  /// again: the values so far are replayed, and nothing is told twice.
  void run(const Objective& objective, const std::function<void(const StepRecord&)>& iterated);

  const std::vector<double>& change() const { return change_; }
  const Trial& last_trial() const { return here_; }
  /// Empty if it has not stopped, or has used all its iterations.
  const std::string& stop_reason() const { return stop_reason_; }

 private:
  struct Exhausted {};

  /// Takes the place as the result if it is the best so far, or if `settles`.
  double evaluate(std::span<const double> position, std::uint32_t draw, bool settles);
  /// Throws Exhausted after the last.
  void end_iteration(double step);
  void run_powell();
  void run_simplex();
  void run_evolution();

  const DescentOptions& options_;
  std::uint32_t key_;
  std::vector<std::size_t> free_;  ///< The parameters that may move. A position has only these,
  std::vector<double> unit_;       ///< in these units, from the start.
  std::vector<double> start_, change_;
  Trial here_;
  std::vector<double> values_;
  int told_ = 0;
  std::string stop_reason_;
  // Of the run in hand.
  const Objective* objective_ = nullptr;
  const std::function<void(const StepRecord&)>* iterated_ = nullptr;
  std::size_t evaluations_ = 0;
  int iterations_ = 0;
};

}  // namespace voxwarp
