// The optimisers that run on the host, on functions whose minimum is known.
#include "optimisers/search.h"

#include "jobs.h"
#include "optimisers/line_search.h"

namespace voxwarp::testing {
namespace {

LineResult search_function(const std::function<LinePoint(double)>& function, double first_step,
                           double curvature, int& count) {
  count = 0;
  return search_line({.decrease = 0.001, .curvature = curvature}, function(0), first_step, [&](double step) {
    ++count;
    return function(step);
  });
}

// Table 1 of More and Thuente (1994).
TEST(LineSearch, EndsWhereThePublishedOneDoes) {
  const auto function = [](double a) {
    return LinePoint{a, -a / (a * a + 2), (a * a - 2) / std::pow(a * a + 2, 2)};
  };
  for (const auto& [first, evaluations, last] :
       {std::tuple{1e-3, 6, 1.4}, {1e-1, 3, 1.4}, {1e1, 1, 10}, {1e3, 4, 37}}) {
    int count = 0;
    const LineResult result = search_function(function, first, 0.1, count);
    EXPECT_TRUE(result.wolfe);
    EXPECT_EQ(count, evaluations) << first;
    EXPECT_NEAR(result.step / last, 1, 0.04) << first;
  }
}

TEST(LineSearch, StepsBackFromWhereThereIsNoValue) {
  int count = 0;
  const auto function = [](double a) {
    return LinePoint{a, a > 3 ? HUGE_VAL : (a - 1) * (a - 1), 2 * (a - 1)};
  };
  EXPECT_NEAR(search_function(function, 1000, 0.01, count).step, 1, 0.01);
}

TEST(LineSearch, StaysPutIfTheSlopeLies) {
  int count = 0;
  const LineResult result = search_function([](double a) { return LinePoint{a, a, -1}; }, 1, 0.9, count);
  EXPECT_FALSE(result.wolfe);
  EXPECT_EQ(result.step, 0);
}

/// Rosenbrock's valley, from (-1.2, 1).
Trial valley(std::span<const double> change, std::uint32_t /*draw*/, bool /*needed*/) {
  const double x = change[0] - 1.2;
  const double y = change[1] + 1;
  return {100 * std::pow(y - x * x, 2) + std::pow(1 - x, 2),
          {-400 * x * (y - x * x) - 2 * (1 - x), 200 * (y - x * x)}};
}

TEST(Search, FollowsAValleyToItsEnd) {
  std::vector<DescentOptions> all{{.kind = OptimizerKind::lbfgs, .iterations = 60}};
  for (const Conjugation kind : {Conjugation::fletcher_reeves, Conjugation::polak_ribiere,
                                 Conjugation::dai_yuan, Conjugation::hestenes_stiefel, Conjugation::hybrid}) {
    all.push_back({.kind = OptimizerKind::conjugate_gradient,
                   .iterations = 400,
                   .search = {.curvature = 0.01, .needs_wolfe = false, .conjugation = kind}});
  }
  for (const DescentOptions& options : all) {
    Search search(options, std::array{-1.2, 1.0}, std::array{1.0, 4.0});
    for (int i = 0; i < options.iterations && search.stop_reason().empty(); ++i) search.step(valley);
    EXPECT_THAT(search.change(), Pointwise(DoubleNear(1e-4), {2.2, 0.0}));
    EXPECT_THAT(search.stop_reason(), HasSubstr("GradientMagnitudeTolerance"));
  }
}

TEST(Search, RegularStepsHalveAtEachTurnAndStopWhenShort) {
  const DescentOptions options{.kind = OptimizerKind::regular_step,
                               .search = {.first_step = 4, .least_step = 1}};
  Search search(options, std::array{0.0}, std::array{0.25});
  std::vector<double> visited;
  while (search.step([](std::span<const double> x, std::uint32_t, bool) { return Trial{0, {x[0] - 6.5}}; }))
    visited.push_back(search.change()[0]);
  EXPECT_THAT(visited, ElementsAre(4, 8, 6, 7));
  EXPECT_THAT(search.stop_reason(), HasSubstr("MinimumStepLength"));
}

TEST(Search, TakesAnInterruptedStepAgain) {
  const DescentOptions options{.kind = OptimizerKind::lbfgs};
  Search steady(options, std::array{-1.2, 1.0}, {});
  Search broken = steady;
  for (int i = 0; i < 12; ++i) {
    steady.step(valley);
    EXPECT_THROW(broken.step([](auto&&...) -> Trial { throw DeviceError("lost"); }), DeviceError);
    broken.step(valley);
  }
  EXPECT_EQ(broken.change(), steady.change());
}

}  // namespace
}  // namespace voxwarp::testing
