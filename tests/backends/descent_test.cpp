// Sums and descents. Both are judged on the gradients that the back end's own metrics give, so that only
// their own rounding is left.
#include "reference/descent.h"

#include <limits>

#include "backends/fixture.h"
#include "core/mapping.h"

namespace voxwarp::testing {
namespace {

/// A few roundings of float, and a device's pow() and exp(), which may be 16 units in the last place out.
constexpr double kTolerance = 1e-5;

constexpr portable::DescentRule kAdaptive{.a = 0.05F,
                                          .offset = 20,
                                          .alpha = 1,
                                          .adaptive = 1,
                                          .sigmoid_max = 1,
                                          .sigmoid_min = -0.8F,
                                          .sigmoid_scale = 1e-8F,
                                          .renew = 1,
                                          .required_share = 0.25F,
                                          .strict = 1};

double length_of(const std::vector<float>& vector) {
  double square = 0;
  for (const double component : vector) square += component * component;
  return std::sqrt(square);
}

class Optimisation : public BackendTest {
 protected:
  /// The lattice has several thousand numbers, more than one work-group or thread takes.
  MetricSpec make_spec(bool spline) {
    reference::MetricProblem problem = metric_problem(3, {23, 17, 13}, random);
    if (spline)
      problem.spec.active = random_spline(3, problem.fixed->grid, random, Combination::compose, 1.7);
    return spec_on(backend(), problem);
  }

  Random random{4};
};

class Sums : public Optimisation {
 protected:
  struct Term {
    SimilarityKind kind;
    float weight;
    bool use = true;
    double own_weight = 1;
  };

  void expect_sum_matches(const std::vector<Term>& terms, bool relative) {
    for (const bool spline : {false, true}) {
      MetricSpec spec = make_spec(spline);
      const Checkpoint at = start_of(spec.active, 3);
      const auto iterate = backend().iterate(at);
      std::vector<WeightedMetric> metrics;
      std::vector<Evaluation> parts;
      for (const Term& term : terms) {
        spec.similarity->kind = term.kind;
        spec.similarity_weight = term.own_weight;
        ++spec.sample_key;
        metrics.push_back({backend().metric(spec, *iterate), term.weight, term.use});
        parts.push_back(evaluate(backend(), spec, at));
      }

      double value = 0;
      double magnitude = 0;
      float share = 1;
      std::vector<double> gradient(at.parameters.size());
      for (std::size_t t = 0; t < terms.size(); ++t) {
        share = std::min(share, parts[t].outcome.valid_share);
        if (!terms[t].use) continue;
        const double length = length_of(parts[t].gradient);
        double weight = terms[t].weight;
        if (relative) weight = length > 1e-10 ? weight * length_of(parts[0].gradient) / length : 1;
        value += weight * parts[t].outcome.value;
        magnitude += std::abs(weight * parts[t].outcome.value);
        for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] += weight * parts[t].gradient[i];
      }

      const auto sum = backend().sum(std::move(metrics), relative);
      sum->enqueue();
      sum->enqueue();  // Must replace the first result, not add to it.
      const Evaluation actual = sum->read();
      EXPECT_NEAR(actual.outcome.value, value, kTolerance * magnitude);
      EXPECT_EQ(actual.outcome.valid_share, share);
      EXPECT_LT(relative_error(widened(actual.gradient), gradient), kTolerance);
    }
  }
};

TEST_P(Sums, PlainWeights) {
  expect_sum_matches({{SimilarityKind::mean_squares, 0.001F},
                      {SimilarityKind::correlation, 2},
                      {SimilarityKind::correlation, 0.5F}},
                     false);
}

TEST_P(Sums, RelativeWeights) {
  expect_sum_matches({{SimilarityKind::correlation, 0.5F},
                      {SimilarityKind::mean_squares, 0.3F},
                      {SimilarityKind::correlation, 2}},
                     true);
}

TEST_P(Sums, UnusedTermIsLeftOutButStillSetsTheScale) {
  for (const bool relative : {false, true}) {
    expect_sum_matches({{SimilarityKind::mean_squares, 1, false},
                        {SimilarityKind::correlation, 2},
                        {SimilarityKind::correlation, 1, false}},
                       relative);
  }
}

TEST_P(Sums, TermWithoutGradientHasRelativeWeightOne) {
  expect_sum_matches({{SimilarityKind::correlation, 0.5F}, {SimilarityKind::mean_squares, 0.3F, true, 0}},
                     true);
}

/// An iterate with its metric and descent.
struct Optimiser {
  Optimiser(Backend& backend, const MetricSpec& spec, const portable::DescentRule& rule,
            const Checkpoint& start, const std::vector<float>& inverse_scales = {})
      : iterate(backend.iterate(start)),
        metric(backend.metric(spec, *iterate)),
        descent(backend.descent(rule, inverse_scales, *metric, *iterate)) {}

  Checkpoint advance(int evaluations) const {
    for (int n = 0; n < evaluations; ++n) {
      metric->enqueue();
      descent->enqueue();
    }
    return iterate->read();
  }

  std::unique_ptr<Iterate> iterate;
  std::unique_ptr<Metric> metric;
  std::unique_ptr<Descent> descent;
};

class Descents : public Optimisation {
 protected:
  std::vector<float> scales_for(const MetricSpec& spec) {
    std::vector<double> scales = parameter_units(spec.active, spec.fixed.volume->grid());
    for (double& scale : scales) scale *= scale * random.uniform(0.5, 2);
    return to_resident(spec.active, scales, 1);
  }

  /// An adaptive rule whose first step has about this length in scaled space, and whose sigmoid is as wide as
  /// the inner products, so that their size matters.
  portable::DescentRule rule_for(const MetricSpec& spec, const std::vector<float>& scales, float length) {
    const std::vector<float> gradient = evaluate(backend(), spec, start_of(spec.active)).gradient;
    float square = 0;
    for (std::size_t i = 0; i < gradient.size(); ++i) square += scales[i] * gradient[i] * gradient[i];
    portable::DescentRule rule = kAdaptive;
    rule.a = rule.offset * length / std::sqrt(square);
    rule.sigmoid_scale = square;
    rule.required_share = 0;
    return rule;
  }

  /// Returns the time that the steps have reached.
  double expect_steps_match(const MetricSpec& spec, const portable::DescentRule& rule,
                            const std::vector<float>& scales) {
    Checkpoint start = start_of(spec.active, 11);
    start.state.time = 3;
    const Optimiser optimiser(backend(), spec, rule, start, scales);
    reference::Walk walk{widened(start.parameters), start.state.time};
    float least_share = 1;
    for (int step = 1; step <= 8; ++step) {
      const Checkpoint now = optimiser.advance(1);
      const Evaluation seen = optimiser.metric->read();
      walk.step(rule, scales, seen.gradient);
      least_share = std::min(least_share, seen.outcome.valid_share);
      EXPECT_LT(relative_error(widened(now.parameters), walk.parameters), kTolerance) << "step " << step;
      EXPECT_NEAR(now.state.time, walk.time, 10 * kTolerance) << "step " << step;
      EXPECT_EQ(now.last_gradient, seen.gradient);
      EXPECT_EQ(now.state.iteration, step);
      EXPECT_EQ(now.state.draw, 11 + step * rule.renew);
      EXPECT_EQ(now.state.status, portable::kRunning);
      EXPECT_EQ(now.state.value, seen.outcome.value);
      EXPECT_EQ(now.state.least_share, least_share);
    }
    EXPECT_GT(relative_error(widened(start.parameters), walk.parameters), 100 * kTolerance);
    return walk.time;
  }
};

TEST_P(Descents, StandardAndConstantGain) {
  portable::DescentRule rule{.a = 0.1F, .offset = 50, .alpha = 0.602F, .tick = 1};
  expect_steps_match(make_spec(true), rule, {});
  rule.constant_gain = 1;
  const MetricSpec linear = make_spec(false);
  expect_steps_match(linear, rule, scales_for(linear));
}

TEST_P(Descents, AdaptiveTime) {
  for (const bool spline : {false, true}) {
    const MetricSpec spec = make_spec(spline);
    const std::vector<float> scales = scales_for(spec);
    portable::DescentRule rule = rule_for(spec, scales, spline ? 1 : 0.05F);
    expect_steps_match(spec, rule, scales);
    rule.sigmoid_scale = kAdaptive.sigmoid_scale;
    rule.renew = 0;
    EXPECT_EQ(expect_steps_match(spec, rule, scales), 0)
        << "short steps agree, and run time down to its floor";
    rule.a *= spline ? 30 : 100;
    EXPECT_GT(expect_steps_match(spec, rule, scales), 3) << "long steps overshoot, and turn back";
  }
}

TEST_P(Descents, RecoverAKnownTranslation) {
  reference::MetricProblem problem = metric_problem(2, {41, 37, 1}, random);
  problem.spec.active = {
      LinearLink{.kind = LinearKind::translation, .dimension = 2, .parameters = {1.5, -1}}};
  problem.spec.fixed.mask = blob_mask(problem.fixed->grid, random);
  portable::DescentRule rule = kAdaptive;
  rule.a = 0.1F;
  const Optimiser optimiser(backend(), spec_on(backend(), problem), rule, start_of(problem.spec.active));
  const Link found = resident_result(problem.spec.active, optimiser.advance(150).parameters);
  EXPECT_LT(largest_error(found.parameters(), std::vector<double>{0, 0}), 0.05);  // The images hold noise.
}

TEST_P(Descents, ResumeFromACheckpointWithTheSameDigits) {
  for (const bool spline : {false, true}) {
    const MetricSpec spec = make_spec(spline);
    const std::vector<float> scales = scales_for(spec);
    const portable::DescentRule rule = rule_for(spec, scales, spline ? 30 : 3);
    const Optimiser first(backend(), spec, rule, start_of(spec.active), scales);
    const Checkpoint halfway = first.advance(7);
    EXPECT_GT(halfway.state.time, 0);
    const Checkpoint end = first.advance(6);
    const Checkpoint resumed = Optimiser(backend(), spec, rule, halfway, scales).advance(6);
    first.iterate->write(halfway);
    for (const Checkpoint& again : {resumed, first.advance(6)}) {
      EXPECT_EQ(again.parameters, end.parameters);
      EXPECT_EQ(again.state.time, end.state.time);
      EXPECT_EQ(again.state.iteration, 13);
    }
  }
}

TEST_P(Descents, WholeIterationsHaveTheDigitsOfSeparateSteps) {
  for (const bool spline : {false, true}) {
    const MetricSpec spec = make_spec(spline);
    const std::vector<float> scales = scales_for(spec);
    portable::DescentRule rule = rule_for(spec, scales, spline ? 30 : 3);
    // Some sets of samples are rejected on the way.
    rule.required_share = evaluate(backend(), spec, start_of(spec.active)).outcome.valid_share;
    rule.attempts = 1;
    rule.strict = 0;
    const Optimiser separate(backend(), spec, rule, start_of(spec.active), scales);
    const Optimiser whole(backend(), spec, rule, start_of(spec.active), scales);
    const Checkpoint expected = separate.advance(12);
    for (const int count : {1, 7, 0, 4}) whole.descent->enqueue_iterations(*whole.metric, count);
    const Checkpoint reached = whole.iterate->read();
    ASSERT_EQ(reached.state.iteration, expected.state.iteration);
    EXPECT_EQ(reached.state.draw, expected.state.draw);
    EXPECT_EQ(reached.state.time, expected.state.time);
    EXPECT_EQ(reached.parameters, expected.parameters);
    const auto steps = whole.descent->history(0, reached.state.iteration);
    const auto same = separate.descent->history(0, reached.state.iteration);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      EXPECT_EQ(steps[i].note.gradient_norm, same[i].note.gradient_norm);
      EXPECT_EQ(steps[i].terms[0].value, same[i].terms[0].value);
    }
  }
}

TEST_P(Descents, DrawAgainWhenASetHasTooFewValidSamples) {
  const MetricSpec spec = make_spec(true);
  portable::DescentRule rule = kAdaptive;
  rule.a = 0;  // The shares then stay as they are at the start.
  rule.attempts = 100;
  std::vector<float> shares;
  for (std::uint32_t draw = 0; draw < 12; ++draw) {
    shares.push_back(evaluate(backend(), spec, start_of(spec.active, draw)).outcome.valid_share);
  }
  std::vector<float> sorted = shares;
  std::sort(sorted.begin(), sorted.end());
  rule.required_share = sorted[6];
  ASSERT_LT(sorted[0], rule.required_share);

  const Optimiser optimiser(backend(), spec, rule, start_of(spec.active));
  portable::DescentState expected{};
  for (const float share : shares) {
    const bool enough = share >= rule.required_share;
    expected.iteration += enough ? 1 : 0;
    expected.attempt = enough ? 0 : expected.attempt + 1;
    const portable::DescentState state = optimiser.advance(1).state;
    EXPECT_EQ(state.iteration, expected.iteration);
    EXPECT_EQ(state.attempt, expected.attempt);
    EXPECT_EQ(state.draw, ++expected.draw);
    EXPECT_EQ(state.status, portable::kRunning);
  }
}

TEST_P(Descents, TooFewSamplesAfterTheLastAttemptStopOnlyAStrictRule) {
  const MetricSpec spec = make_spec(true);
  const Checkpoint start = start_of(spec.active);
  portable::DescentRule rule = kAdaptive;
  rule.required_share = 1;
  rule.attempts = 2;
  const Optimiser strict(backend(), spec, rule, start);
  EXPECT_EQ(strict.advance(2).state.status, portable::kRunning);
  const Checkpoint failed = strict.advance(4);
  EXPECT_EQ(strict.iterate->read().state.status, portable::kTooFewSamples);
  EXPECT_EQ(failed.state.iteration, 0);
  EXPECT_EQ(failed.state.least_share,
            evaluate(backend(), spec, start_of(spec.active, 2)).outcome.valid_share);
  EXPECT_EQ(failed.parameters, start.parameters);

  rule.strict = 0;
  const Checkpoint lenient = Optimiser(backend(), spec, rule, start).advance(6);
  EXPECT_EQ(lenient.state.status, portable::kRunning);
  EXPECT_EQ(lenient.state.iteration, 2);
}

TEST_P(Descents, WildParametersStopTheRun) {
  portable::DescentRule rule = kAdaptive;
  for (const bool spline : {false, true}) {
    const MetricSpec spec = make_spec(spline);
    for (const float wild : {1e30F, std::numeric_limits<float>::quiet_NaN()}) {
      Checkpoint start = start_of(spec.active);
      std::fill(start.parameters.begin(), start.parameters.end(), wild);
      rule.strict = spline ? 1 : 0;  // Samples off a lattice stay valid; having none stops any rule.
      const portable::DescentState state = Optimiser(backend(), spec, rule, start).advance(3).state;
      EXPECT_NE(state.status, portable::kRunning);
      EXPECT_EQ(state.iteration, 0);
    }
  }
}

TEST_P(Descents, InfiniteValueIsDivergence) {
  MetricSpec spec = make_spec(true);
  spec.similarity_weight = 1e38;
  const Checkpoint start = start_of(spec.active);
  const Checkpoint end = Optimiser(backend(), spec, kAdaptive, start).advance(3);
  EXPECT_EQ(end.state.status, portable::kDiverged);
  EXPECT_EQ(end.parameters, start.parameters);
}

INSTANTIATE_TEST_SUITE_P(On, Sums, ::testing::ValuesIn(backend_names()), name_of_backend);
INSTANTIATE_TEST_SUITE_P(On, Descents, ::testing::ValuesIn(metric_backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
