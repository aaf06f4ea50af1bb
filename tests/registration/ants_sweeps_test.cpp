// The sweeps, through the levels that are made of them.
#include "ants/linear_level.h"
#include "ants/outline.h"
#include "ants/syn_level.h"
#include "backends/fixture.h"
#include "reference/syn.h"

namespace voxwarp::testing {
namespace {

class Sweeps : public BackendTest {
 protected:
  /// Two views of one scene, whose grids are oblique to each other and overlap in part.
  void make_problem(int dimension, AntsModel model, const std::vector<AntsStage::Metric>& metrics,
                    bool has_masks) {
    const Grid grid = oblique_grid(dimension, dimension == 3 ? Index3{15, 11, 9} : Index3{37, 26, 1}, random_,
                                   far_away(dimension));
    problem_ = {{.model = model,
                 .step = 0.3,
                 .metrics = metrics,
                 .levels = {{4}},
                 .threshold = -1,
                 .flat_below = 1e-4}};
    for (const std::uint32_t scene : {3, 4}) {
      problem_.fixed.push_back(
          scaled(smooth_image(scene == 3 ? grid : grid_over(grid, 1.1, random_), scene)));
      problem_.moving.push_back(scaled(smooth_image(grid_over(grid, 0.9, random_), scene)));
    }
    problem_.earlier = {random_linear(LinearKind::affine, grid, random_)};
    if (!has_masks) return;
    problem_.fixed_mask = blob_mask(grid_over(grid, 1.3, random_), random_);
    problem_.moving_mask = speckled_mask(grid_over(grid, 0.8, random_), 0.9, random_);
  }

  /// Runs `work` on the problem's one level.
  void on_level(const std::function<void(ants::Workspace&, ants::LevelProgress&)>& work) {
    std::vector<PairGrids> grids;
    for (const int pair : {0, 1})
      grids.push_back(
          ImagePair{problem_.fixed[pair], problem_.moving[pair], problem_.fixed_mask, problem_.moving_mask}
              .grids());
    const ants::LevelSizes sizes = ants::level_sizes(problem_.stage, 0, grids, false);
    const ants::EarlierTransforms earlier{linear_part(problem_.earlier)};
    ants::Level level{problem_.stage,
                      {},
                      "level",
                      sizes.grid,
                      grids[0].fixed,
                      {},
                      ants::ones_within(problem_.fixed_mask.get()),
                      ants::ones_within(problem_.moving_mask.get()),
                      earlier};
    for (const AntsStage::Metric& metric : problem_.stage.metrics) {
      const ImagePtr &fixed = problem_.fixed[metric.pair], &moving = problem_.moving[metric.pair];
      level.pairs.push_back({fixed, moving, reference::range_of(*fixed, problem_.fixed_mask.get()),
                             reference::range_of(*moving, problem_.moving_mask.get())});
    }
    EngineObserver observer;
    Timers timers;
    RunLog log(observer, timers);
    ants::LevelProgress progress(level, log, summary_);
    ants::Workspace space(backend(), level, sizes);
    work(space, progress);
  }

  void expect_syn_matches() {
    // Four iterations in float, in which a sample may fall into another bin or voxel of a mask than in
    // double.
    constexpr double kTolerance = 3e-3;
    const reference::SynResult expected = reference::syn(problem_);
    on_level([&](ants::Workspace& space, ants::LevelProgress& progress) {
      const ants::SynOutcome found = ants::optimise_syn(space, nullptr, progress);
      EXPECT_LT(relative_error(widened(summary_.curve), expected.values), kTolerance / 10);
      EXPECT_LT(field_error(*found.warp, expected.warp), kTolerance);
      EXPECT_LT(field_error(*found.inverse_warp, expected.inverse_warp), kTolerance);
    });
  }

  Random random_{5};
  reference::SynProblem problem_;
  LevelSummary summary_;

 private:
  static std::shared_ptr<Image> scaled(std::shared_ptr<Image> image) {
    for (float& voxel : image->voxels.span()) voxel /= 200;
    return image;
  }

  static double field_error(const Field& field, const std::vector<Vec3>& expected) {
    std::vector<double> ours, theirs;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      ours.insert(ours.end(), field.vectors[i].begin(), field.vectors[i].begin() + 3);
      theirs.insert(theirs.end(), expected[i].begin(), expected[i].end());
    }
    return relative_error(ours, theirs);
  }
};

constexpr std::array kAntsMeasures{AntsMeasure::mattes, AntsMeasure::local_correlation,
                                   AntsMeasure::mean_squares, AntsMeasure::global_correlation};

TEST_P(Sweeps, GiveEachMetricsValueAndSlopeInALinearStage) {
  for (const int dimension : {2, 3}) {
    for (const AntsMeasure measure : kAntsMeasures) {
      SCOPED_TRACE(::testing::Message() << dimension << "D, measure " << static_cast<int>(measure));
      make_problem(dimension, AntsModel::affine, {{.measure = measure, .bins = 13, .radius = 2}},
                   dimension == 3);
      const reference::LinearStart expected = reference::linear_start(problem_);
      on_level([&](ants::Workspace& space, ants::LevelProgress& /*progress*/) {
        const LayersPtr first = space.algebra->make(3), second = space.algebra->make(3);
        ants::Comparison comparison(space, 0);
        EXPECT_NEAR(comparison.value({}, *first, *second), expected.value, 1e-4 * std::abs(expected.value));
        const ants::Comparison::Slope slope = comparison.slope({}, *first, *second);
        EXPECT_NEAR(slope.value, expected.value, 1e-4 * std::abs(expected.value));
        // Steps are normalised, so only the direction counts. It is taken about the grid's centre.
        const auto direction = [&](const Affine& descent) {
          Eigen::Matrix<double, 3, 4> entries;
          entries << descent.matrix - descent.offset * space.level.fixed_grid.centre().mm.transpose(),
              descent.offset;
          return entries.normalized().eval();
        };
        EXPECT_LT((direction(slope.descent) - direction(expected.descent)).norm(), 2e-3);
      });
    }
  }
}

TEST_P(Sweeps, FollowSynByEachMetric) {
  for (const int dimension : {2, 3}) {
    for (const AntsMeasure measure : kAntsMeasures) {
      SCOPED_TRACE(::testing::Message() << dimension << "D, measure " << static_cast<int>(measure));
      make_problem(dimension, AntsModel::syn, {{.measure = measure, .bins = 13, .radius = 2}}, false);
      expect_syn_matches();
    }
  }
}

TEST_P(Sweeps, FollowSynWithMasksTwoMetricsARestrictionAndASpring) {
  make_problem(3, AntsModel::syn,
               {{AntsMeasure::local_correlation, 0.3, 0, 0, 1}, {AntsMeasure::mattes, 0.7, 1, 9}}, true);
  problem_.stage.restriction = {0.5, 1, 0};
  problem_.stage.update_variance = 1.2;
  problem_.stage.total_variance = 0.3;
  expect_syn_matches();
}

TEST_P(Sweeps, FollowBSplineSyn) {
  for (const int dimension : {2, 3}) {
    make_problem(dimension, AntsModel::bspline_syn, {{AntsMeasure::mean_squares}}, dimension == 2);
    problem_.stage.update_mesh = dimension == 2 ? std::vector<double>{11, 9} : std::vector<double>{9, 7, 6};
    if (dimension == 2) problem_.stage.total_mesh = {17, 14};
    expect_syn_matches();
  }
}

TEST_P(Sweeps, CountAListOfSamplesExactly) {
  make_problem(3, AntsModel::rigid, {{.measure = AntsMeasure::mattes, .bins = 8}}, false);
  problem_.stage.sampler = AntsSampler::random;
  on_level([&](ants::Workspace& space, ants::LevelProgress& /*progress*/) {
    const LayersPtr first = space.algebra->make(3), second = space.algebra->make(3);
    ants::Comparison comparison(space, 0);
    const double value = comparison.value({}, *first, *second);
    EXPECT_NEAR(value, reference::linear_start(problem_).value, 0.2 * std::abs(value));
    EXPECT_EQ(comparison.slope({}, *first, *second).value, value);
    EXPECT_EQ(comparison.value({.offset = Vec3::Constant(500)}, *first, *second), HUGE_VAL);
  });
}

INSTANTIATE_TEST_SUITE_P(Backends, Sweeps, ::testing::ValuesIn(backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
