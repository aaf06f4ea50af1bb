#include "optimisers/line_search.h"

#include <algorithm>
#include <cmath>

namespace voxwarp {
namespace {

/// The minimum of the cubic through two points with their slopes; not a number if it has none.
double cubic_minimum(const LinePoint& a, const LinePoint& b) {
  const double mixed = a.slope + b.slope - 3 * (a.value - b.value) / (a.step - b.step);
  const double root = std::copysign(std::sqrt(mixed * mixed - a.slope * b.slope), b.step - a.step);
  return b.step - (b.step - a.step) * (b.slope + root - mixed) / (b.slope - a.slope + 2 * root);
}

/// Of the parabola through both values and the slope of `a`.
double parabola_minimum(const LinePoint& a, const LinePoint& b) {
  const double width = b.step - a.step;
  return a.step + a.slope * width / (2 * (a.slope - (b.value - a.value) / width));
}

double secant_minimum(const LinePoint& a, const LinePoint& b) {
  return b.step + b.slope / (b.slope - a.slope) * (a.step - b.step);
}

/// The steps between which a minimum is sought. It is known to lie there once `closed`.
struct Bracket {
  /// Takes in a trial, and proposes the next step. `limit` is the farthest that may be.
  double narrow(const LinePoint& trial, double limit) {
    constexpr double kSafeShare = 0.66;
    const auto distance = [](double a, double b) { return std::abs(a - b); };
    const double cubic = cubic_minimum(best, trial);
    const double secant = secant_minimum(best, trial);
    const bool higher = trial.value > best.value;
    const bool turned = trial.slope * best.slope < 0;
    const bool flatter = std::abs(trial.slope) < std::abs(best.slope);
    double next = 0;
    if (higher) {
      const double parabola = parabola_minimum(best, trial);
      next = distance(cubic, best.step) < distance(parabola, best.step) ? cubic : (cubic + parabola) / 2;
    } else if (turned) {
      next = distance(cubic, trial.step) > distance(secant, trial.step) ? cubic : secant;
    } else if (flatter) {
      const double onward = (cubic - trial.step) * (trial.step - best.step) > 0 ? cubic : limit;
      next = (distance(onward, trial.step) < distance(secant, trial.step)) == closed ? onward : secant;
    } else {
      next = closed ? cubic_minimum(trial, other) : limit;
    }

    if (higher) {
      other = trial;
    } else {
      if (turned) other = best;
      best = trial;
    }
    closed = closed || higher || turned;
    if (!std::isfinite(next)) return closed ? middle() : limit;
    if (closed && (higher || (flatter && !turned))) {
      const double safe = best.step + kSafeShare * (other.step - best.step);
      next = other.step > best.step ? std::min(next, safe) : std::max(next, safe);
    }
    return next;
  }

  double middle() const { return (best.step + other.step) / 2; }

  LinePoint best, other;
  bool closed = false;
};

LinePoint tilted(const LinePoint& point, double slope) {
  return {point.step, point.value - slope * point.step, point.slope - slope};
}

}  // namespace

LineResult search_line(const SearchOptions& options, const LinePoint& start, double first_step,
                       const std::function<LinePoint(double)>& evaluate) {
  constexpr double kGrowth = 4;
  constexpr double kShrinkage = 0.66;
  if (!(start.slope < 0)) return {};
  const double required_slope = options.decrease * start.slope;
  Bracket bracket{start, start};
  bool tilts =
      true;  // Until a step has gone far enough, the search is for a decrease beyond the required one.
  std::array<double, 2> widths{HUGE_VAL, HUGE_VAL};
  double step = first_step;
  for (int count = 0; count < options.line_iterations; ++count) {
    const LinePoint trial = evaluate(step);
    if (!std::isfinite(trial.value)) {  // Off the image. Unlike elastix, which gives up, this steps back.
      bracket.other = {step, HUGE_VAL, 0};
      bracket.closed = true;
      step = bracket.best.step + (step - bracket.best.step) / kGrowth;
      continue;
    }
    const bool decreases = trial.value <= start.value + step * required_slope;
    if (decreases && std::abs(trial.slope) <= -options.curvature * start.slope) return {step, true};
    if (decreases && trial.slope >= std::min(options.decrease, options.curvature) * start.slope)
      tilts = false;

    const double tilt = tilts && !decreases && trial.value <= bracket.best.value ? required_slope : 0;
    const double limit = bracket.closed ? bracket.other.step : step + kGrowth * (step - bracket.best.step);
    const double nearest = bracket.best.step;
    bracket = {tilted(bracket.best, tilt), tilted(bracket.other, tilt), bracket.closed};
    step = std::clamp(bracket.narrow(tilted(trial, tilt), limit), std::min(nearest, limit),
                      std::max(nearest, limit));
    bracket = {tilted(bracket.best, -tilt), tilted(bracket.other, -tilt), bracket.closed};
    if (!bracket.closed) continue;
    const double width = std::abs(bracket.other.step - bracket.best.step);
    if (width >= kShrinkage * widths[0]) step = bracket.middle();
    widths = {widths[1], width};
    if (!((step - bracket.best.step) * (bracket.other.step - step) > 0)) break;  // Rounding leaves no room.
  }
  return {bracket.best.step, false};
}

}  // namespace voxwarp
