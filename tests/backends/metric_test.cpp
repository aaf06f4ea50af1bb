#include <map>
#include <numeric>

#include "backends/fixture.h"
#include "backends/programs.h"
#include "core/mapping.h"
#include "core/sampler.h"

namespace voxwarp::testing {
namespace {

using reference::MetricProblem;

/// Float places a sample to about 1e-5 voxel, and the images change by a tenth of their range a voxel.
constexpr double kValueTolerance = 2e-5;
/// A gradient is what remains after the samples' pulls have mostly cancelled, so the same rounding weighs
/// more.
constexpr double kGradientTolerance = 2e-4;
/// Less than one sample, except in the largest set, where a few lie within rounding of the image's edge.
constexpr double kShareTolerance = 1e-5;

constexpr std::array kSimilarities{SimilarityKind::mean_squares, SimilarityKind::correlation,
                                   SimilarityKind::mutual_information,
                                   SimilarityKind::normalized_mutual_information};

/// The slopes along a few random directions stand for the whole gradient: an error in any parameter shows in
/// each of them, at its share of the gradient's length.
struct Expected {
  Expected(const MetricProblem& problem, std::uint32_t draw) {
    const reference::Cost cost(problem, draw);
    value = cost.value();
    valid_share = cost.valid_share();
    Random random(7);
    const int count = problem.fixed->grid.count() > 100'000 ? 3 : 6;
    for (int n = 0; n < count; ++n) {
      directions.push_back(parameter_units(problem.spec.active, problem.fixed->grid));
      for (double& component : directions.back()) component *= random.uniform(-1, 1);
      slopes.push_back(cost.slope(directions.back()));
    }
  }

  double value, valid_share;
  std::vector<std::vector<double>> directions;
  std::vector<double> slopes;
};

class Metrics : public BackendTest {
 protected:
  MetricProblem linear_problem(int dimension) {
    return metric_problem(dimension, dimension == 3 ? Index3{23, 17, 13} : Index3{41, 29, 1}, random,
                          far_away(dimension));
  }

  MetricProblem spline_problem(int dimension, int order = 3) {
    MetricProblem problem = linear_problem(dimension);
    problem.spec.active = random_spline(order, problem.fixed->grid, random);
    return problem;
  }

  void add_masks(MetricProblem& problem) {
    problem.spec.fixed.mask = blob_mask(grid_over(problem.fixed->grid, 0.7, random), random);
    problem.spec.moving.mask = blob_mask(grid_over(problem.moving->grid, 1.3, random), random);
  }

  /// Whether this back end takes the case. A test must leave each of them something to do.
  bool runs(const MetricProblem& problem) {
    const bool taken = !GetParam().starts_with("opencl") || is_worth_building(program_of(problem));
    ran_ = ran_ || taken;
    return taken;
  }
  void TearDown() override { EXPECT_TRUE(ran_ || IsSkipped()); }

  /// Evaluates away from the link that the metric was made with, as every iteration but the first does.
  void expect_matches(const MetricProblem& problem, std::uint32_t draw = 5) {
    SCOPED_TRACE("case " + std::to_string(++cases_) + ": " + program_of(problem));
    const Link& active = problem.spec.active;
    std::vector<double> change = parameter_units(active, problem.fixed->grid);
    for (double& component : change) component *= random.uniform(-0.3, 0.3);
    if (!runs(problem)) return;
    Checkpoint at = start_of(active, draw);
    const std::vector<float> resident_change = to_resident(active, change);
    for (std::size_t i = 0; i < at.parameters.size(); ++i) at.parameters[i] += resident_change[i];
    MetricProblem moved = problem;
    moved.spec.active = resident_result(active, at.parameters);

    const Expected& expected = expected_for(moved, draw);
    const Evaluation actual = evaluate(backend(), spec_on(backend(), problem), at);
    // The tolerances are for indices below 100. Float's spacing grows in step with larger ones.
    const double coarser = std::max(1.0, to_vector(problem.fixed->grid.size).maxCoeff() / 100);
    EXPECT_GT(expected.valid_share, 0);
    EXPECT_NEAR(actual.outcome.valid_share, expected.valid_share, kShareTolerance);
    EXPECT_NEAR(actual.outcome.value, expected.value, coarser * kValueTolerance * std::abs(expected.value));

    ASSERT_EQ(actual.gradient.size(), at.parameters.size());
    const std::vector<double> gradient = from_resident(active, actual.gradient);
    EXPECT_EQ(to_resident(active, gradient), actual.gradient) << "slots without a parameter must be zero";
    std::vector<double> slopes;
    for (const std::vector<double>& direction : expected.directions) {
      slopes.push_back(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0));
    }
    EXPECT_LT(relative_error(slopes, expected.slopes), coarser * kGradientTolerance);
  }

  Evaluation evaluate_at_start(const MetricProblem& problem) {
    return evaluate(backend(), spec_on(backend(), problem), start_of(problem.spec.active));
  }

  Random random{3};

 private:
  /// Every back end meets the same cases in the same order, and the reference is slow.
  const Expected& expected_for(const MetricProblem& problem, std::uint32_t draw) {
    static std::map<std::pair<std::string, int>, Expected> known;
    const std::string name = ::testing::UnitTest::GetInstance()->current_test_info()->name();
    return known.try_emplace({name.substr(0, name.find('/')), cases_}, problem, draw).first->second;
  }

  int cases_ = 0;
  bool ran_ = false;
};

bool is_zero(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return value == 0; });
}

TEST_P(Metrics, EverySimilarity) {
  for (const SimilarityKind kind : kSimilarities) {
    for (MetricProblem problem :
         {linear_problem(2), linear_problem(3), spline_problem(2), spline_problem(3)}) {
      problem.spec.similarity->kind = kind;
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, OptionsOfTheMomentSimilarities) {
  const Vec3 scales(0.5, 2, 0);
  for (const SimilarityOptions& options :
       {SimilarityOptions{.normalize = true},
        SimilarityOptions{.kind = SimilarityKind::correlation, .subtract_mean = false},
        SimilarityOptions{.derivative_scales = scales},
        SimilarityOptions{.derivative_scales = scales, .scale_along_moving_axes = true}}) {
    MetricProblem problem = spline_problem(3);
    problem.spec.similarity = options;
    problem.spec.similarity_weight = 0.25;
    expect_matches(problem);
  }
}

TEST_P(Metrics, EveryHistogramKernel) {
  for (int fixed_order = 0; fixed_order <= 3; ++fixed_order) {
    for (int moving_order = 1; moving_order <= 3; ++moving_order) {
      MetricProblem problem = spline_problem(2);
      problem.spec.similarity = {.kind = kSimilarities[2 + (fixed_order + moving_order) % 2],
                                 .fixed_axis = {13, fixed_order, 0.05},
                                 .moving_axis = {21, moving_order, 0}};
      problem.spec.similarity_weight = 3;
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, HistogramTooLargeForLocalMemory) {
  MetricProblem problem = linear_problem(2);
  problem.spec.similarity = {
      .kind = SimilarityKind::mutual_information, .fixed_axis = {701, 3}, .moving_axis = {801, 3}};
  problem.spec.sampler.count = 20'000;
  expect_matches(problem);
}

TEST_P(Metrics, HistogramLimitsIntensitiesThatOvershoot) {
  MetricProblem problem = linear_problem(2);
  const auto two_valued = [&](const Grid& grid) {
    auto image = smooth_image(grid, 1);
    for (float& voxel : image->voxels.span()) voxel = voxel > 100 ? 100 : 0;
    return image;
  };
  problem.fixed = two_valued(problem.fixed->grid);
  problem.moving = two_valued(problem.moving->grid);
  problem.spec.interpolation.order = problem.spec.sampler.fixed_order = 3;
  problem.spec.similarity = {
      .kind = SimilarityKind::mutual_information, .fixed_axis = {16, 3, 0.1}, .moving_axis = {16, 3, 0.1}};
  expect_matches(problem);
}

TEST_P(Metrics, IntensitiesOfAnyMagnitude) {
  for (const SimilarityKind kind : kSimilarities) {
    for (const float scale : {1e-7F, 1e7F}) {
      MetricProblem problem = spline_problem(SimilarityOptions{kind}.has_histogram() ? 2 : 3);
      for (auto* image : {&problem.fixed, &problem.moving}) {
        const auto scaled = smooth_image((*image)->grid, 1);
        for (float& voxel : scaled->voxels.span()) voxel = (voxel - 300) * scale;
        *image = scaled;
      }
      problem.spec.similarity->kind = kind;
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, EveryLinearKind) {
  for (const int dimension : {2, 3}) {
    for (const LinearKind kind : {LinearKind::translation, LinearKind::euler, LinearKind::similarity}) {
      MetricProblem problem = linear_problem(dimension);
      problem.spec.active = random_linear(kind, problem.fixed->grid, random);
      expect_matches(problem);
      if (kind != LinearKind::euler) continue;
      std::get<LinearLink>(problem.spec.active.shape).zyx = true;
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, AffineLogAndAffineDti) {
  for (const LinearKind kind : {LinearKind::affine_log, LinearKind::affine_dti}) {
    for (MetricProblem problem : {linear_problem(2), linear_problem(3)}) {
      problem.spec.active = random_linear(kind, problem.fixed->grid, random);
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, SplineKernels) {
  if (GetParam().starts_with("opencl")) GTEST_SKIP() << "they are optimised on the CPU";
  for (const KernelKind kind : {KernelKind::thin_plate, KernelKind::volume, KernelKind::elastic_body,
                                KernelKind::elastic_body_reciprocal}) {
    MetricProblem problem = linear_problem(kind == KernelKind::volume ? 2 : 3);
    problem.spec.initial = {random_linear(LinearKind::euler, problem.fixed->grid, random)};
    problem.spec.active = random_kernel({kind}, problem.fixed->grid, random);
    expect_matches(problem);
  }
}

TEST_P(Metrics, Kappa) {
  for (const bool complement : {true, false}) {
    for (MetricProblem problem : {linear_problem(2), spline_problem(3)}) {
      for (auto* image : {&problem.fixed, &problem.moving}) {
        const auto labels = std::make_shared<Image>((*image)->grid);
        std::transform((*image)->voxels.span().begin(), (*image)->voxels.span().end(), labels->voxels.data(),
                       [](float value) { return value > 100 ? 3.0F : 0.0F; });
        *image = labels;
      }
      problem.spec.similarity = {.kind = SimilarityKind::kappa,
                                 .foreground = complement ? std::optional(3.0) : std::nullopt,
                                 .complement = complement};
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, DisplacementAndLandmarksAfterAFieldAndAKernel) {
  for (const SimilarityKind kind : {SimilarityKind::displacement, SimilarityKind::landmark_distance}) {
    for (MetricProblem problem :
         {linear_problem(2), linear_problem(3), spline_problem(2), spline_problem(3)}) {
      const Grid& grid = problem.fixed->grid;
      add_masks(problem);
      problem.spec.initial = {random_field(1, grid, random), random_linear(LinearKind::affine, grid, random),
                              random_kernel({}, grid, random, Combination::add)};
      problem.spec.similarity->kind = kind;
      problem.spec.similarity_weight = 0.3;
      if (kind == SimilarityKind::landmark_distance)
        problem.spec.sampler = {.kind = SamplerKind::landmarks, .count = 131};
      for (int i = 0; i < 131; ++i) {
        problem.spec.landmarks.fixed.push_back({grid.centre().mm + random.vector(grid.dimension, 8)});
        problem.spec.landmarks.moving.push_back(
            {problem.spec.landmarks.fixed.back().mm + random.vector(grid.dimension, 3)});
      }
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, LatticesOfLowerOrder) {
  for (const int order : {1, 2}) {
    expect_matches(spline_problem(3, order));
    MetricProblem flat = spline_problem(2, order);
    flat.spec.similarity->kind = SimilarityKind::mutual_information;
    expect_matches(flat);
  }
}

TEST_P(Metrics, AfterInitialLinks) {
  for (const Combination combination : {Combination::compose, Combination::add}) {
    for (MetricProblem problem :
         {linear_problem(2), linear_problem(3), spline_problem(2), spline_problem(3)}) {
      const Grid& grid = problem.fixed->grid;
      problem.spec.active.combination = combination;
      problem.spec.initial = {random_linear(LinearKind::affine, grid, random)};
      expect_matches(problem);
      problem.spec.initial = random_chain(grid, random);
      expect_matches(problem);
      problem.spec.initial.pop_back();  // Leaves a linear link to act on the lattices' shift.
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, TranslationAcrossAKilometreLosesNothing) {
  MetricProblem problem = metric_problem(3, {23, 17, 13}, random);
  Grid there = problem.moving->grid;
  there.origin.mm += far_away(3).mm;
  problem.moving = smooth_image(there, 1);
  for (int axis = 0; axis < 3; ++axis) problem.spec.active.parameters()[9 + axis] += far_away(3).mm[axis];
  expect_matches(problem);
}

TEST_P(Metrics, EverySamplerWithAndWithoutMasks) {
  for (const SamplerOptions& sampler :
       {SamplerOptions{.kind = SamplerKind::full},
        SamplerOptions{.kind = SamplerKind::grid, .grid_spacing = {3, 2, 4}},
        SamplerOptions{.kind = SamplerKind::random, .count = 4099},
        SamplerOptions{.kind = SamplerKind::random_sparse_mask, .count = 333},
        SamplerOptions{.count = 515, .fixed_order = 0},
        SamplerOptions{.count = 515, .random_region = true, .region_size_mm = Vec3(9, 12, 50)}}) {
    for (MetricProblem problem : {linear_problem(2), spline_problem(2), spline_problem(3)}) {
      problem.spec.sampler = sampler;
      expect_matches(problem);
      add_masks(problem);
      expect_matches(problem);
      problem.spec.similarity->kind = SimilarityKind::mutual_information;
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, SparseMasks) {
  for (const SamplerKind kind : {SamplerKind::random, SamplerKind::random_coordinate, SamplerKind::full}) {
    for (MetricProblem problem : {linear_problem(2), spline_problem(3)}) {
      const Grid& grid = problem.fixed->grid;
      problem.spec.sampler.kind = kind;
      problem.spec.fixed.mask = speckled_mask(grid_over(grid, 0.7, random), 0.03, random);
      const Sampler sampler(problem.spec.sampler, grid, problem.spec.fixed.mask.get(), 0);
      EXPECT_EQ(sampler.cells.empty(), kind == SamplerKind::full);
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, RandomRegionThatLosesSamplesToTheMask) {
  MetricProblem problem = linear_problem(2);
  problem.spec.fixed.mask = speckled_mask(problem.fixed->grid, 0.04, random);
  problem.spec.sampler = {.count = 701, .random_region = true, .region_size_mm = Vec3(20, 20, 0)};
  expect_matches(problem);
}

TEST_P(Metrics, FullSetTooLargeToKeep) {
  MetricProblem problem = metric_problem(2, {811, 653, 1}, random);
  ASSERT_GT(problem.fixed->grid.count(), 1 << 19);
  problem.spec.sampler.kind = SamplerKind::full;
  expect_matches(problem);
  problem.spec.active = random_spline(2, problem.fixed->grid, random, Combination::compose, 40);
  problem.spec.similarity->kind = SimilarityKind::mutual_information;
  expect_matches(problem);
}

TEST_P(Metrics, ShortAxes) {
  for (const Index3& size : {Index3{1, 19, 17}, {19, 2, 17}, {19, 17, 1}, {3, 3, 3}}) {
    MetricProblem problem = metric_problem(3, size, random);
    problem.moving = smooth_image(problem.fixed->grid, 1);
    expect_matches(problem);
    problem.spec.active = random_spline(3, problem.fixed->grid, random);
    problem.spec.sampler.kind = SamplerKind::random;
    expect_matches(problem);
  }
}

TEST_P(Metrics, OtherInterpolators) {
  const auto expect_with = [&](MetricProblem problem, Interpolation how) {
    problem.spec.interpolation = how;
    expect_matches(problem);
  };
  expect_with(spline_problem(3), {InterpolatorKind::linear});
  expect_with(linear_problem(3), {InterpolatorKind::nearest});
  expect_with(spline_problem(2), {InterpolatorKind::nearest});
  expect_with(linear_problem(2), {InterpolatorKind::spline, 0});
  expect_with(linear_problem(3), {InterpolatorKind::spline, 4});
  expect_with(linear_problem(2), {InterpolatorKind::spline, 5});
}

TEST_P(Metrics, BendingAloneAndBesideASimilarity) {
  struct Variant {
    int dimension, interpolation_order;
    bool curved;
  };
  for (const Variant variant : {Variant{3, 3, false}, {2, 1, false}, {3, 1, true}, {2, 2, true}}) {
    for (int order = 1; order <= 3; ++order) {
      MetricProblem problem = spline_problem(variant.dimension, order);
      MetricSpec& spec = problem.spec;
      const Grid& grid = problem.fixed->grid;
      spec.interpolation.order = variant.interpolation_order;
      spec.initial = variant.curved ? random_chain(grid, random) : Chain{};
      spec.initial.push_back(random_linear(LinearKind::affine, grid, random));
      spec.active.combination = order == 2 ? Combination::add : Combination::compose;
      spec.sampler.count = 301;
      if (order != 1) add_masks(problem);
      spec.similarity->kind = kSimilarities[order];
      spec.similarity_weight = 0.7;
      spec.bending_weight = 20;  // Large, so that the similarity does not drown it.
      expect_matches(problem);
      spec.similarity.reset();
      expect_matches(problem);
    }
  }
}

TEST_P(Metrics, BendingIsZeroWhileALinearLinkIsActive) {
  MetricProblem problem = linear_problem(3);
  problem.spec.initial = random_chain(problem.fixed->grid, random);
  problem.spec.bending_weight = 1e4;
  expect_matches(problem);
  problem.spec.similarity.reset();
  expect_matches(problem);
}

TEST_P(Metrics, NoValidSamplesGiveNoShareAndNoGradient) {
  for (const SimilarityKind kind : kSimilarities) {
    MetricProblem apart = spline_problem(3);
    apart.moving = smooth_image(oblique_grid(3, {5, 5, 5}, random), 1);
    MetricProblem masked = linear_problem(2);
    masked.spec.fixed.mask = speckled_mask(masked.fixed->grid, 0, random);
    MetricProblem masked_lattice = spline_problem(2);
    masked_lattice.spec.fixed.mask = masked.spec.fixed.mask;
    for (MetricProblem problem : {apart, masked, masked_lattice}) {
      problem.spec.similarity->kind = kind;
      if (!runs(problem)) continue;
      const Evaluation result = evaluate_at_start(problem);
      EXPECT_EQ(result.outcome.valid_share, 0);
      EXPECT_TRUE(std::isfinite(result.outcome.value));
      EXPECT_TRUE(is_zero(result.gradient));
    }
  }
}

TEST_P(Metrics, ConstantImagesGiveNoGradient) {
  for (const SimilarityKind kind : kSimilarities) {
    for (const int order : {1, 3}) {
      MetricProblem problem = spline_problem(SimilarityOptions{kind}.has_histogram() ? 2 : 3);
      problem.fixed = constant_image(problem.fixed->grid, 3);
      problem.moving = constant_image(problem.moving->grid, 3);
      problem.spec.similarity->kind = kind;
      problem.spec.interpolation.order = problem.spec.sampler.fixed_order = order;
      if (!runs(problem)) continue;
      const Evaluation result = evaluate_at_start(problem);
      EXPECT_NEAR(result.outcome.value, kind == SimilarityKind::normalized_mutual_information ? -1 : 0, 1e-5);
      // Interpolation leaves noise of 1e-6 in both the difference and the slope, and nothing may amplify it.
      EXPECT_LT(largest_error(widened(result.gradient), std::vector<double>(result.gradient.size())), 1e-12);
    }
  }
}

TEST_P(Metrics, EvaluationDoesNotDependOnThoseBeforeIt) {
  MetricProblem with_histogram = spline_problem(2);
  with_histogram.spec.similarity->kind = SimilarityKind::mutual_information;
  for (MetricProblem problem : {linear_problem(3), spline_problem(3), with_histogram}) {
    add_masks(problem);
    if (!runs(problem)) continue;
    const MetricSpec spec = spec_on(backend(), problem);
    const auto iterate = backend().iterate(start_of(spec.active));
    const auto metric = backend().metric(spec, *iterate);
    for (const std::uint32_t draw : {0U, 1U, 2U, 2U, 3U, 9U, 1U, 0xFFFFFFFFU, 0U}) {
      Checkpoint at = start_of(spec.active, draw);
      at.parameters[1] += static_cast<float>(random.uniform(-0.01, 0.01));
      iterate->write(at);
      metric->enqueue();
      const Evaluation again = metric->read();
      const Evaluation fresh = evaluate(backend(), spec, at);
      EXPECT_EQ(again.outcome.value, fresh.outcome.value) << "set " << draw;
      EXPECT_EQ(again.gradient, fresh.gradient) << "set " << draw;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Metrics, ::testing::ValuesIn(metric_backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
