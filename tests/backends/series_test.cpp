// A device builds two programs for these: one for 2D linear stacks, and one for 3D B-splines after others.
#include <set>

#include "backends/fixture.h"
#include "core/parallel.h"
#include "reference/series.h"

namespace voxwarp::testing {
namespace {

class SeriesMetrics : public BackendTest {
 protected:
  static constexpr int kFrames = 5;

  /// Each frame shows a scene of its own, which keeps the eigenvalues apart.
  void make_series(int dimension, const Index3& size) {
    spec_.fixed = oblique_grid(dimension, size, random_, far_away(dimension));
    spec_.moving = grid_over(spec_.fixed, 1.1, random_);
    spec_.time = {kFrames, 3, 0.5};
    spec_.sampler = {.count = 300};
    spec_.sample_key = 77;
    spec_.group.subtract_mean = false;
    for (int frame = 0; frame < kFrames; ++frame) {
      frames_.push_back(smooth_image(spec_.moving, 10 + frame));
      spec_.scales.push_back({90.0 + frame, 0.02 + 0.002 * frame});
    }
  }

  /// Knots of the shape of `link`, each a little different.
  Stack stack_of(const Link& link, const TimeAxis& time, int order = 0) {
    Stack stack{std::vector<Link>(time.count, link), time, order};
    const std::vector<double> units = parameter_units(link, spec_.fixed);
    for (Link& knot : stack.knots) {
      for (std::size_t p = 0; p < units.size(); ++p)
        knot.parameters()[p] += units[p] * random_.uniform(-0.5, 0.5);
    }
    return stack;
  }

  void make_rigid_series() {
    make_series(2, {37, 29, 1});
    spec_.active = stack_of(random_linear(LinearKind::euler, spec_.fixed, random_), spec_.time);
  }

  void make_bent_series() {
    make_series(3, {19, 15, 13});
    spec_.initial = {stack_of(random_linear(LinearKind::euler, spec_.fixed, random_), spec_.time),
                     stack_of(random_spline(2, spec_.fixed, random_), spec_.time)};
    spec_.active = stack_of(random_spline(3, spec_.fixed, random_), spec_.time);
  }

  Evaluation evaluated() {
    const auto stacked = std::make_shared<Image>(stacked_grid(spec_.moving, kFrames));
    for (int frame = 0; frame < kFrames; ++frame)
      std::ranges::copy(frames_[frame]->voxels.span(), &stacked->voxels[frame * spec_.moving.count()]);
    SeriesMetricSpec spec = spec_;
    spec.stacked = backend().hold(stacked);
    const auto at = backend().iterate({.parameters = resident_start(spec.active)});
    const auto metric = backend().series_metric(spec, *at);
    metric->enqueue();
    metric->enqueue();  // Nothing may be left over from the first.
    return metric->read();
  }

  /// Float sums over a few hundred samples are good to about 1e-5.
  void expect_reference() {
    const reference::SeriesCost cost(spec_, frames_);
    const Evaluation found = evaluated();
    EXPECT_NEAR(found.outcome.value, cost.value(), 2e-4 * cost.value());
    EXPECT_NEAR(found.outcome.valid_share, cost.valid_share(), 1e-4);
    EXPECT_GT(cost.valid_share(), 0.05);
    const std::vector<double> gradient = from_resident(spec_.active, found.gradient);
    const std::vector<double> units = parameter_units(spec_.active.knots.front(), spec_.fixed);
    std::vector<double> direction;
    double slope = 0, square = 0;
    for (std::size_t p = 0; p < gradient.size(); ++p) {
      const double term =
          gradient[p] * direction.emplace_back(units[p % units.size()] * random_.uniform(-1, 1));
      slope += term;
      square += term * term;
    }
    EXPECT_GT(square, 0);
    EXPECT_NEAR(slope, cost.slope(direction), 3e-3 * std::sqrt(square));
  }

  void expect_reference_for_each_measure() {
    for (const GroupMeasure measure :
         {GroupMeasure::variance, GroupMeasure::components, GroupMeasure::displacement}) {
      SCOPED_TRACE(static_cast<int>(measure));
      spec_.group.measure = measure;
      expect_reference();
    }
    spec_.group = {.subtract_mean = false, .random_frames = 2, .anchor = 3, .anchor_copies = 2};
    expect_reference();
  }

  Random random_{5};
  SeriesMetricSpec spec_;
  Frames frames_;
};

TEST_P(SeriesMetrics, OfRigidFramesMatchTheReference) {
  make_rigid_series();
  expect_reference_for_each_measure();
}

TEST_P(SeriesMetrics, OfBentFramesMatchTheReferenceWithMasks) {
  make_bent_series();
  spec_.fixed_mask = blob_mask(spec_.fixed, random_);
  for (int frame = 0; frame < kFrames; ++frame)
    spec_.moving_masks.push_back(speckled_mask(spec_.moving, 0.9, random_));
  expect_reference_for_each_measure();
}

TEST_P(SeriesMetrics, OfACyclicSplineMatchTheReferenceOnAGrid) {
  make_bent_series();
  spec_.active = stack_of(spec_.active.knots.front(), {4, 3.1, 0.625}, 3);
  spec_.active.cyclic = true;
  spec_.sampler = {.kind = SamplerKind::grid, .grid_spacing = {3, 2, 3}};
  expect_reference();
}

TEST_P(SeriesMetrics, PassManySamplesThroughInChunks) {
  make_rigid_series();
  spec_.sampler.count = series_chunk(1 << 20, kFrames) + 333;
  for (const GroupMeasure measure : {GroupMeasure::variance, GroupMeasure::components}) {
    spec_.group.measure = measure;
    expect_reference();
  }
}

TEST_P(SeriesMetrics, SubtractTheMeanGradientWhateverTheThreads) {
  make_bent_series();
  spec_.group.measure = GroupMeasure::components;
  std::vector<double> expected = widened(evaluated().gradient);
  const std::size_t each = expected.size() / kFrames;
  for (std::size_t p = 0; p < each; ++p) {
    double mean = 0;
    for (int frame = 0; frame < kFrames; ++frame) mean += expected[frame * each + p] / kFrames;
    for (int frame = 0; frame < kFrames; ++frame) expected[frame * each + p] -= mean;
  }
  spec_.group.subtract_mean = true;
  const std::vector<float> found = evaluated().gradient;
  EXPECT_LT(relative_error(widened(found), expected), 1e-5);
  with_threads(1, [&] { EXPECT_EQ(evaluated().gradient, found); });
}

INSTANTIATE_TEST_SUITE_P(Every, SeriesMetrics, ::testing::ValuesIn(metric_backend_names()), name_of_backend);

TEST(PickedFrames, DifferAndFavourNoPair) {
  constexpr int kSets = 20000;
  const portable::SeriesConstants constants{.frames = 10, .slots = 5, .random = 1, .anchor = -1};
  std::array<std::array<int, 10>, 10> together{};
  for (int set = 0; set < kSets; ++set) {
    std::set<int> picked;
    for (int slot = 0; slot < 5; ++slot)
      picked.insert(portable::picked_frame(&constants, portable::random4(set, 1, 2, 3), slot));
    ASSERT_EQ(picked.size(), 5U);
    for (const int a : picked) {
      for (const int b : picked) ++together.at(a).at(b);
    }
  }
  for (int a = 0; a < 10; ++a) {
    for (int b = 0; b <= a; ++b) EXPECT_NEAR(together[a][b] / double{kSets}, a == b ? 0.5 : 2.0 / 9, 0.03);
  }
}

}  // namespace
}  // namespace voxwarp::testing
