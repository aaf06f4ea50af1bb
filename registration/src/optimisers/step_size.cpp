#include "optimisers/step_size.h"

#include <cmath>
#include <map>
#include <numbers>

#include "core/parallel.h"
#include "core/portable/sampling.h"
#include "optimisers/jacobian_statistics.h"

namespace voxwarp {
namespace {

/// elastix has 1e-14 here, which would stop an image of small intensities from moving.
constexpr double kTiny = 1e-60;

double inverse_scale(const StepProblem& problem, std::size_t parameter) {
  return problem.inverse_scales.empty() ? 1
                                        : problem.inverse_scales[parameter % problem.inverse_scales.size()];
}

/// A stack's Jacobian is the Kronecker product of a knot's and the knots' weights, so each statistic is a
/// product too.
JacobianStatistics statistics_of(const StepProblem& problem, bool covariance) {
  const auto for_each_pair = [](const KnotMix& mix, const auto& visit) {
    for (int a = 0; a < 4; ++a) {
      for (int b = 0; b < 4; ++b) {
        if (mix.weight[a] * mix.weight[b] > 0)
          visit(std::pair(mix.knot[a], mix.knot[b]), mix.weight[a] * mix.weight[b]);
      }
    }
  };
  std::map<std::pair<int, int>, double> cells;
  for (const KnotMix& mix : problem.time_points)
    for_each_pair(mix, [&](auto cell, double both) {
      cells[cell] += both / static_cast<double>(problem.time_points.size());
    });
  JacobianStatistics time;
  for (const auto& [cell, mean] : cells) {
    time.trace += cell.first == cell.second ? mean : 0;
    time.square_sum += mean * mean;
  }
  for (const KnotMix& mix : problem.time_points) {
    double jj = 0, jcj = 0;
    for_each_pair(mix, [&](auto cell, double both) {
      jj += cell.first == cell.second ? both : 0;
      jcj += both * cells[cell];
    });
    time.max_jj = std::max(time.max_jj, jj);
    time.max_jcj = std::max(time.max_jcj, jcj);
  }
  const JacobianStatistics space =
      jacobian_statistics(problem.link, problem.inverse_scales, problem.inputs, covariance);
  return {space.max_jj * time.max_jj, space.trace * time.trace, space.square_sum * time.square_sum,
          space.max_jcj * time.max_jcj};
}

/// How far each input moves at each moment.
std::vector<double> moved_by(const StepProblem& problem, const std::vector<double>& step) {
  std::vector<double> all;
  for (const KnotMix& mix : problem.time_points) {
    std::vector<double> change(problem.link.parameters().size());
    for (int tap = 0; tap < 4; ++tap) {
      for (std::size_t i = 0; mix.weight[tap] > 0 && i < change.size(); ++i)
        change[i] += mix.weight[tap] * step[mix.knot[tap] * change.size() + i];
    }
    const std::vector<double> own = displacements(problem.link, change, problem.inputs);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

/// Normal noise of deviation `sigma` in scaled space, by the Box-Muller transform.
std::vector<double> noise(const StepProblem& problem, double sigma, std::uint32_t probe) {
  std::vector<double> change(problem.parameter_count());
  parallel_for(std::ssize(change), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const portable::Random4 r = portable::random4(static_cast<std::uint32_t>(i), 0, probe, problem.key);
      const float radius = std::sqrt(-2 * std::log(1 - portable::unit_float(r.x)));
      const float normal = radius * std::cos(2 * std::numbers::pi_v<float> * portable::unit_float(r.y));
      change[i] = sigma * std::sqrt(inverse_scale(problem, i)) * normal;
    }
  });
  return change;
}

struct GradientProbes {
  double signal = 0;  ///< The mean square of the exact gradient.
  double error = 0;   ///< The mean square of a sampled gradient's distance from it.

  double signal_share() const { return signal / (signal + error + kTiny); }
};

/// `weights` are those of the squares; by default the inverse scales.
GradientProbes probe(const StepProblem& problem, const JacobianStatistics& statistics, int count,
                     std::span<const double> weights = {}) {
  const double sigma = statistics.max_jj > 0 ? problem.max_step_mm / std::sqrt(statistics.max_jj) : 0;
  GradientProbes probes;
  for (int number = 0; number < count; ++number) {
    const std::vector<double> change = noise(problem, sigma, number);
    const std::vector<double> sampled = problem.sampled(change, number + 1);
    const std::vector<double> exact = problem.exact ? problem.exact(change) : sampled;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const double weight = weights.empty() ? inverse_scale(problem, i) : weights[i];
      probes.signal += exact[i] * exact[i] * weight / count;
      probes.error += (exact[i] - sampled[i]) * (exact[i] - sampled[i]) * weight / count;
    }
  }
  return probes;
}

/// Klein et al. (2009).
void estimate_from_covariance(const StepProblem& problem, portable::DescentRule& rule) {
  const DescentOptions& options = problem.options;
  const JacobianStatistics statistics = statistics_of(problem, true);
  rule.a = 0;
  if (!(statistics.trace > 0 && statistics.max_jcj > 0)) return;
  const double needed = std::ceil(32 * statistics.square_sum / (statistics.trace * statistics.trace));
  const GradientProbes probes =
      probe(problem, statistics,
            options.gradient_measurements > 0 ? options.gradient_measurements
                                              : std::max(2, static_cast<int>(needed)));
  if (probes.signal > kTiny) {
    rule.a = static_cast<float>(probes.signal_share() * options.gain_offset * problem.max_step_mm /
                                std::sqrt(statistics.max_jcj * probes.signal / statistics.trace));
  }
  if (options.estimation == StepEstimation::original_with_default_sigmoid) return;
  rule.sigmoid_min = static_cast<float>(-0.99 + 0.98 * probes.signal_share());
  rule.sigmoid_scale =
      static_cast<float>(std::max(1e-14, options.sigmoid_scale_factor * probes.error *
                                             std::sqrt(statistics.square_sum) / statistics.trace));
}

/// Qiao et al. (2016).
void estimate_from_displacements(const StepProblem& problem, portable::DescentRule& rule) {
  const DescentOptions& options = problem.options;
  std::vector<double> step = problem.sampled(std::vector<double>(problem.parameter_count()), 0);
  for (std::size_t i = 0; i < step.size(); ++i) step[i] *= inverse_scale(problem, i);
  const std::vector<double> moved = moved_by(problem, step);
  const Eigen::Map<const Eigen::ArrayXd> distances(moved.data(), std::ssize(moved));
  const double mean = distances.mean();
  const double reach = mean + 2 * std::sqrt((distances - mean).square().mean());

  const double signal_share = options.noise_compensation ? measure_signal_share(problem, {}) : 1;
  rule.a = reach * reach > kTiny
               ? static_cast<float>(signal_share * problem.max_step_mm * (options.gain_offset + 1) / reach)
               : 0;
}

void set_tick(portable::DescentRule& rule) { rule.tick = (rule.sigmoid_max + rule.sigmoid_min) / 2; }

}  // namespace

portable::DescentRule stated_rule(const DescentOptions& options) {
  portable::DescentRule rule{
      .a = static_cast<float>(options.gain_a),
      .offset = static_cast<float>(options.gain_offset),
      .alpha = static_cast<float>(options.gain_alpha),
      .tick = 1,
      .sigmoid_max = static_cast<float>(options.sigmoid_max),
      .sigmoid_min = static_cast<float>(options.sigmoid_min),
      .sigmoid_scale = static_cast<float>(options.sigmoid_scale),
      .renew = options.new_samples ? 1 : 0,
      .attempts = options.sampling_attempts,
      .required_share = static_cast<float>(options.required_valid_share.value_or(0.25)),
      .strict = options.required_valid_share ? 1 : 0};
  if (options.keeps_time()) {
    rule.constant_gain = options.constant_step ? 1 : 0;
    rule.adaptive = options.adaptive_steps ? 1 : 0;
  }
  if (options.kind == OptimizerKind::adaptive) set_tick(rule);
  if (options.kind == OptimizerKind::preconditioned) {  // a / (1 + t / A) is a A / ((A - 1) + t + 1).
    rule.a *= rule.offset;
    rule.offset -= 1;
    rule.alpha = 1;
  }
  return rule;
}

double measure_signal_share(const StepProblem& problem, std::span<const double> preconditioner) {
  if (!problem.exact) return 1;
  const int count = problem.options.gradient_measurements;
  return probe(problem, statistics_of(problem, false), count > 0 ? count : 2, preconditioner).signal_share();
}

void estimate_step_size(const StepProblem& problem, portable::DescentRule& rule) {
  rule.alpha = 1;
  rule.sigmoid_max = 1;
  rule.sigmoid_min = -0.8F;
  rule.sigmoid_scale = 1e-8F;
  if (problem.options.estimation == StepEstimation::displacement_distribution) {
    estimate_from_displacements(problem, rule);
  } else {
    estimate_from_covariance(problem, rule);
  }
  set_tick(rule);
}

}  // namespace voxwarp
