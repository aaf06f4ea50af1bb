#include "optimisers/step_size.h"

#include "jobs.h"
#include "level/lattice.h"
#include "optimisers/jacobian_statistics.h"
#include "reference/transform.h"

namespace voxwarp::testing {
namespace {

std::vector<Point> points_in(const Grid& grid, int count, Random& random) {
  std::vector<Point> points(count);
  for (Point& point : points) {
    const Vec3 share = random.vector(grid.dimension, 0.5).array() + 0.5;
    point = grid.to_point({share.cwiseProduct(to_vector(grid.size) - Vec3::Ones())});
  }
  return points;
}

/// Three rows for each point, by central differences of the reference.
Eigen::MatrixXd dense_jacobians(const Link& link, const std::vector<Point>& points) {
  constexpr double kStep = 1e-5;
  Eigen::MatrixXd jacobians = Eigen::MatrixXd::Zero(3 * std::ssize(points), std::ssize(link.parameters()));
  for (int p = 0; p < jacobians.cols(); ++p) {
    for (const double step : {kStep, -kStep}) {
      Link moved = link;
      moved.parameters()[p] += step;
      const reference::Transform transform({moved});
      for (std::int64_t j = 0; j < std::ssize(points); ++j)
        jacobians.block<3, 1>(3 * j, p) += transform(points[j].mm) / (2 * step);
    }
  }
  return jacobians;
}

void expect_dense_statistics(const Link& link, const std::vector<double>& inverse_scales,
                             const std::vector<Point>& points) {
  Eigen::MatrixXd all = dense_jacobians(link, points);
  for (int p = 0; p < std::ssize(inverse_scales); ++p) all.col(p) *= std::sqrt(inverse_scales[p]);
  const Eigen::MatrixXd covariance = all.transpose() * all / static_cast<double>(points.size());
  const auto spread = [](const Eigen::MatrixXd& m) { return m.trace() + 2 * std::sqrt(2) * m.norm(); };
  double max_jj = 0;
  double max_jcj = 0;
  for (std::int64_t row = 0; row < all.rows(); row += 3) {
    const Eigen::MatrixXd j = all.middleRows(row, 3);
    max_jj = std::max(max_jj, spread(j * j.transpose()));
    max_jcj = std::max(max_jcj, spread(j * covariance * j.transpose()));
  }
  constexpr double kFloatSums = 1e-4;
  const JacobianStatistics statistics = jacobian_statistics(link, inverse_scales, points, true);
  EXPECT_NEAR(statistics.max_jj / max_jj, 1, kFloatSums);
  EXPECT_NEAR(statistics.max_jcj / max_jcj, 1, kFloatSums);
  EXPECT_NEAR(statistics.trace / covariance.trace(), 1, kFloatSums);
  EXPECT_NEAR(statistics.square_sum / covariance.squaredNorm(), 1, kFloatSums);
  EXPECT_EQ(jacobian_statistics(link, inverse_scales, points, false).max_jj, statistics.max_jj);
}

class Jacobians : public ::testing::TestWithParam<int> {
 protected:
  Link spline(int order) const {
    SplineLink link = spline_shape({.order = order}, Vec3::Ones(), grid_, grid_);
    link.parameters = starting_points(link, nullptr);
    return {link};
  }

  Random random_{6};
  Grid grid_ =
      GetParam() == 3 ? oblique_grid(3, {25, 14, 15}, random_) : oblique_grid(2, {50, 40, 1}, random_);
  std::vector<Point> points_ = points_in(grid_, 40, random_);
};

TEST_P(Jacobians, OfLinearLinksHaveTheDenseStatistics) {
  for (const LinearKind kind :
       {LinearKind::translation, LinearKind::euler, LinearKind::similarity, LinearKind::affine}) {
    const Link link = random_linear(kind, grid_, random_);
    std::vector<double> scales(link.parameters().size());
    for (double& scale : scales) scale = random_.uniform(0.01, 1);
    expect_dense_statistics(link, scales, points_);
    expect_dense_statistics(link, {}, points_);
  }
}

TEST_P(Jacobians, OfSplinesHaveTheDenseStatistics) {
  points_.push_back(far_away(GetParam()));  // Off the lattice, it still counts in the mean.
  for (const int order : {1, 2, 3}) {
    for (const int passive : {0, 1}) {
      SCOPED_TRACE(::testing::Message() << "order " << order << ", passive edge " << passive);
      const Link link = spline(order);
      expect_dense_statistics(link, passive_edge_scales(std::get<SplineLink>(link.shape).lattice, passive),
                              points_);
    }
  }
}

TEST_P(Jacobians, GiveDisplacementsToFirstOrder) {
  for (const Link& link : {random_linear(LinearKind::euler, grid_, random_), spline(3)}) {
    const Eigen::MatrixXd all = dense_jacobians(link, points_);
    std::vector<double> change(all.cols());
    Eigen::MatrixXd moved = Eigen::MatrixXd::Zero(all.rows(), 1);
    for (int p = 0; p < all.cols(); ++p) moved += (change[p] = random_.uniform(-1, 1)) * all.col(p);
    std::vector<double> expected;
    for (std::int64_t row = 0; row < all.rows(); row += 3)
      expected.push_back(moved.middleRows(row, 3).norm());
    EXPECT_LT(relative_error(displacements(link, change, points_), expected), 1e-6);
  }
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Jacobians, ::testing::Values(2, 3));

/// A 2D translation, so that J and Cov are the identity: maxJJ = maxJCJ = 6, trace Cov = |Cov|^2 = 2.
/// The exact gradient is (3, 4), and a sampled one is 5 away from it if there is noise: gg = ee = 25.
class StepEstimate : public ::testing::Test {
 protected:
  portable::DescentRule estimate(bool noisy) {
    probes_.clear();
    StepProblem problem{options_, link_, scales_, {{{0, 0, 0}}, {{10, 0, 0}}}, kStepMm, 1};
    problem.sampled = [&](const std::vector<double>& change, std::uint32_t number) {
      if (number > 0) probes_.push_back(change);
      return std::vector<double>{(noisy && number > 0 ? 8 : 3) * size_, 4 * size_};
    };
    if (noisy) problem.exact = [](const std::vector<double>&) { return std::vector<double>{3, 4}; };
    portable::DescentRule rule = stated_rule(options_);
    estimate_step_size(problem, rule);
    return rule;
  }

  static constexpr double kStepMm = 1.5;
  DescentOptions options_{.sigmoid_min = -0.3};
  Link link_{LinearLink::identity(LinearKind::translation, 2)};
  std::vector<double> scales_;
  double size_ = 1;
  std::vector<std::vector<double>> probes_;
};

TEST_F(StepEstimate, OriginalFollowsKlein) {
  const double noiseless = 20 * kStepMm / std::sqrt(6 * 25 / 2.0);
  EXPECT_NEAR(estimate(false).a, noiseless, 1e-6);
  const portable::DescentRule rule = estimate(true);
  EXPECT_EQ(probes_.size(), 16U);
  EXPECT_NEAR(rule.a, noiseless / 2, 1e-6);
  EXPECT_EQ(rule.alpha, 1);
  EXPECT_NEAR(rule.sigmoid_min, -0.5, 1e-6);
  EXPECT_NEAR(rule.sigmoid_scale, 0.1 * 25 * std::sqrt(2) / 2, 1e-6);
  EXPECT_NEAR(rule.tick, 0.25, 1e-6);

  options_.estimation = StepEstimation::original_with_default_sigmoid;
  EXPECT_EQ(estimate(true).a, rule.a);
  EXPECT_EQ(estimate(true).sigmoid_min, -0.8F);
}

TEST_F(StepEstimate, ProbesMovePointsAlikeWhateverTheScales) {
  options_.gradient_measurements = 2000;
  for (const double scale : {1.0, 1e-4}) {
    scales_ = {scale, scale};
    EXPECT_NEAR(estimate(false).a * scale, 20 * kStepMm / std::sqrt(75), 1e-5);
    double variance = 0;
    for (const auto& probe : probes_) variance += (probe[0] * probe[0] + probe[1] * probe[1]) / 4000;
    EXPECT_NEAR(variance / (kStepMm * kStepMm / 6), 1, 0.1);  // Over four standard errors.
  }
}

TEST_F(StepEstimate, DisplacementDistributionFollowsQiao) {
  options_.estimation = StepEstimation::displacement_distribution;
  EXPECT_NEAR(estimate(true).a, 0.5 * kStepMm * 21 / 5, 1e-6);
  EXPECT_EQ(probes_.size(), 2U);
  options_.noise_compensation = false;
  EXPECT_NEAR(estimate(true).a, kStepMm * 21 / 5, 1e-6);
  EXPECT_THAT(probes_, IsEmpty());
}

TEST_F(StepEstimate, DisplacementDistributionAllowsTwoDeviations) {
  // A turn by 0.1 rad moves the two points by 0 and 1 mm.
  options_.estimation = StepEstimation::displacement_distribution;
  const Link turn{LinearLink::identity(LinearKind::euler, 2)};
  StepProblem problem{options_, turn, {}, {{{0, 0, 0}}, {{10, 0, 0}}}, kStepMm, 1};
  problem.sampled = [](const std::vector<double>&, std::uint32_t) { return std::vector<double>{0.1, 0, 0}; };
  portable::DescentRule rule{};
  estimate_step_size(problem, rule);
  EXPECT_NEAR(rule.a, kStepMm * 21 / (0.5 + 2 * 0.5), 1e-5);
}

TEST_F(StepEstimate, IsZeroWithoutAGradient) {
  size_ = 0;
  EXPECT_EQ(estimate(false).a, 0);
  options_.estimation = StepEstimation::displacement_distribution;
  EXPECT_EQ(estimate(false).a, 0);
}

TEST(StatedRule, CountsIterationsOrFollowsTheSigmoid) {
  const portable::DescentRule standard = stated_rule({.kind = OptimizerKind::standard, .gain_offset = 50});
  EXPECT_THAT((std::array{standard.a, standard.offset, standard.alpha, standard.tick}),
              ElementsAre(400, 50, 0.602F, 1));
  EXPECT_EQ(standard.adaptive, 0);
  EXPECT_EQ(stated_rule({}).adaptive, 1);
  EXPECT_EQ(stated_rule({.constant_step = true}).constant_gain, 1);
  EXPECT_NEAR(stated_rule({.adaptive_steps = false}).tick, 0.1, 1e-6);
  EXPECT_EQ(standard.strict, 0);
  EXPECT_EQ(stated_rule({.required_valid_share = 0.25}).strict, 1);
}

}  // namespace
}  // namespace voxwarp::testing
