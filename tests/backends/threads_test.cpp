// The CPU's digits do not depend on the number of threads.
#include <tbb/global_control.h>

#include <functional>

#include "backends/fixture.h"
#include "core/parallel.h"
#include "cpu/cpu_backend.h"

namespace voxwarp::testing {
namespace {

class Threads : public BackendTest {
 protected:
  static void expect_same_digits(const std::function<std::vector<double>()>& compute) {
    // Without this, TBB starts no more threads than there are cores.
    const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 5);
    std::vector<double> alone;
    with_threads(1, [&] { alone = compute(); });
    for (const int threads : {2, 3, 5}) {
      with_threads(threads, [&] {
        EXPECT_EQ(thread_count(), threads);
        EXPECT_EQ(largest_error(compute(), alone), 0) << threads << " threads";
      });
    }
  }

  /// The parameters, value and time after some adaptive steps on a relative sum of one term.
  std::vector<double> optimise(const reference::MetricProblem& problem, int steps) {
    const MetricSpec spec = spec_on(backend(), problem);
    Checkpoint start = start_of(spec.active);
    start.state.time = 10;
    const auto iterate = backend().iterate(start);
    std::vector<WeightedMetric> terms;
    terms.push_back({backend().metric(spec, *iterate), 0.5});
    const auto sum = backend().sum(std::move(terms), true);
    const portable::DescentRule rule{.a = 1e-3F,
                                     .alpha = 1,
                                     .adaptive = 1,
                                     .sigmoid_max = 1,
                                     .sigmoid_min = -0.8F,
                                     .sigmoid_scale = 1,
                                     .renew = 1};
    const auto descent = backend().descent(rule, {}, *sum, *iterate);
    for (int step = 0; step < steps; ++step) {
      sum->enqueue();
      descent->enqueue();
    }
    const Checkpoint end = iterate->read();
    EXPECT_EQ(end.state.iteration, steps);
    std::vector<double> digits = widened(end.parameters);
    digits.insert(digits.end(), end.last_gradient.begin(), end.last_gradient.end());
    digits.insert(digits.end(), {end.state.value, end.state.time});
    return digits;
  }

  Random random{5};
};

TEST_P(Threads, FiltersRangesAndResampling) {
  const Grid grid = oblique_grid(3, {45, 71, 23}, random);
  const auto image = noise_image(grid, random);
  const auto mask = blob_mask(grid, random);
  const Chain chain = random_chain(grid, random);
  const AxisFilter halving = subsampled(deriche_gaussian(1), 0.5, 2);
  Filter shrink{{halving, halving, halving}, grid};
  shrink.grid.size = {22, 35, 11};
  expect_same_digits([&] {
    const ResampleSpec spec{
        grid, chain, ResampleOutput::image, coefficients_on(backend(), image, 3), {.order = 3}};
    std::vector<double> digits = widened(read_region(*backend().resampler(spec, {}), spec, grid.box()));
    const auto level = backend().fetch(backend().filter(spec.moving, shrink, {}));
    digits.insert(digits.end(), level->voxels.span().begin(), level->voxels.span().end());
    digits.push_back(backend().range(spec.moving, mask.get()).mean);
    return digits;
  });
}

TEST_P(Threads, Optimisation) {
  for (const int dimension : {2, 3}) {
    reference::MetricProblem problem =
        metric_problem(dimension, dimension == 3 ? Index3{33, 29, 27} : Index3{151, 131, 1}, random);
    const Grid& grid = problem.fixed->grid;
    MetricSpec& spec = problem.spec;
    spec.sampler.count = 9001;
    spec.fixed.mask = blob_mask(grid, random);
    spec.similarity->kind = SimilarityKind::correlation;
    expect_same_digits([&] { return optimise(problem, 4); });

    spec.active = random_spline(3, grid, random, Combination::compose, 2);
    spec.sampler.count = 2003;  // Small sets are drawn several ahead, as many as there are threads.
    spec.similarity->kind = SimilarityKind::mutual_information;
    expect_same_digits([&] { return optimise(problem, 13); });

    spec.initial = {random_spline(3, grid, random)};
    spec.sampler.kind = SamplerKind::full;
    spec.bending_weight = 0.1;
    expect_same_digits([&] { return optimise(problem, 2); });
  }
}

TEST(Denormals, AreFlushedInsideTasksAlone) {
  const volatile float smallest = std::numeric_limits<float>::min();
  float inside = 1;
  parallel_for(1, [&](std::int64_t, std::int64_t) { inside = smallest / 4; });
  EXPECT_EQ(inside, 0);
  EXPECT_GT(smallest / 4, 0);
}

INSTANTIATE_TEST_SUITE_P(On, Threads, ::testing::ValuesIn(cpu::instruction_sets()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
