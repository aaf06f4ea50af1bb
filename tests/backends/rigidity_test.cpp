#include "reference/rigidity.h"

#include "backends/fixture.h"
#include "core/mapping.h"

namespace voxwarp::testing {
namespace {

class RigidityPenalty : public BackendTest {
 protected:
  Evaluation evaluate_rigidity(const RigiditySpec& spec, const Link& link) {
    const auto iterate = backend().iterate(start_of(link));
    const auto metric = backend().rigidity(spec, *iterate);
    metric->enqueue();
    metric->enqueue();  // The first must leave nothing behind.
    return metric->read();
  }

  void expect_matches(const RigiditySpec& spec, const Link& link) {
    const auto& spline = std::get<SplineLink>(link.shape);
    const std::vector<double> coefficients = reference::rigidity_coefficients(spec, spline);
    const Evaluation actual = evaluate_rigidity(spec, link);
    EXPECT_NEAR(actual.outcome.value / reference::rigidity_penalty(spec, spline, coefficients), 1, 1e-5);
    const std::vector<double> gradient = from_resident(link, actual.gradient);
    EXPECT_EQ(to_resident(link, gradient), actual.gradient) << "slots without a parameter must be zero";

    constexpr double kStep = 1e-5;
    std::vector<double> slopes;
    std::vector<double> expected;
    for (int trial = 0; trial < 4; ++trial) {
      SplineLink ahead = spline;
      SplineLink behind = spline;
      slopes.push_back(0);
      for (std::size_t i = 0; i < gradient.size(); ++i) {
        const double along = random.uniform(-1, 1);
        ahead.parameters[i] += kStep * along;
        behind.parameters[i] -= kStep * along;
        slopes.back() += gradient[i] * along;
      }
      expected.push_back((reference::rigidity_penalty(spec, ahead, coefficients) -
                          reference::rigidity_penalty(spec, behind, coefficients)) /
                         (2 * kStep));
    }
    EXPECT_LT(relative_error(slopes, expected), 1e-4);
  }

  Random random{11};
};

TEST_P(RigidityPenalty, EachConditionAndEachImage) {
  for (const Grid& grid : {oblique_grid(2, {31, 23, 1}, random), oblique_grid(3, {13, 11, 9}, random)}) {
    int order = 0;
    for (const RigidityWeights& conditions : {RigidityWeights{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {30, 2, 3}}) {
      order = order % 3 + 1;
      const Link link = random_spline(order, grid, random, Combination::compose, 3);
      const Grid& lattice = std::get<SplineLink>(link.shape).lattice;
      RigiditySpec spec{lattice, order, conditions, 0.7, std::vector<float>(lattice.count(), 1)};
      expect_matches(spec, link);
      for (float& own : spec.fixed) own = static_cast<float>(std::max(0.0, random.uniform(-100, 50)));
      spec.moving = noise_image(grid, random);
      expect_matches(spec, link);
    }
  }
}

TEST_P(RigidityPenalty, IsZeroWhereNothingIsRigid) {
  const Link link = random_spline(3, oblique_grid(3, {13, 11, 9}, random), random);
  const Grid& lattice = std::get<SplineLink>(link.shape).lattice;
  const Evaluation actual =
      evaluate_rigidity({.lattice = lattice, .fixed = std::vector<float>(lattice.count())}, link);
  EXPECT_EQ(actual.outcome.value, 0);
  EXPECT_EQ(actual.gradient, std::vector<float>(actual.gradient.size()));
}

INSTANTIATE_TEST_SUITE_P(Backends, RigidityPenalty, ::testing::ValuesIn(backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
