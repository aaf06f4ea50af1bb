#include <tbb/global_control.h>

#include "core/parallel.h"
#include "jobs.h"

namespace voxwarp::testing {
namespace {

using testdata::Motion;

class Recovers : public ::testing::TestWithParam<int> {
 protected:
  /// The motion is about 7 mm, and voxels are 2 mm in 2D and 4 mm in 3D.
  static const testdata::Phantom& phantom(Motion motion, double bend_mm = 0, bool other_contrast = false) {
    static std::map<std::tuple<int, Motion, double, bool>, testdata::Phantom> made;
    testdata::Phantom& found = made[{GetParam(), motion, bend_mm, other_contrast}];
    const Index3 size = GetParam() == 3 ? Index3{50, 49, 47} : Index3{101, 97, 1};
    if (!found.fixed) found = testdata::make_phantom({size, motion, bend_mm, other_contrast});
    return found;
  }

  /// To within a tenth of a voxel.
  static void expect_linear(const testdata::Phantom& pair, const Aligned& aligned) {
    ASSERT_GT(error_mm(pair, {}), 3);
    EXPECT_LT(error_mm(pair, aligned.chain), 0.1 * pair.fixed->grid.spacing[0]);
    EXPECT_THAT(aligned.observed_warnings, IsEmpty());
  }

  /// Removes more than half of what the best affine map leaves.
  static void expect_bent(const std::vector<StageOptions>& after_affine) {
    const testdata::Phantom& pair = phantom(Motion::affine, 4);
    const Chain affine =
        align(pair_of(pair), {linear_stage(LinearKind::affine, SimilarityKind::mean_squares)}).chain;
    const Chain chain = align(pair_of(pair), after_affine, on_cpu(), affine).chain;
    ASSERT_EQ(chain.size(), after_affine.size() + 1);
    EXPECT_EQ(chain[0].parameters(), affine[0].parameters());
    EXPECT_LT(error_mm(pair, chain), error_mm(pair, affine) / 2);
  }
};

TEST_P(Recovers, WithEachLinearTransform) {
  for (const LinearKind kind :
       {LinearKind::translation, LinearKind::euler, LinearKind::similarity, LinearKind::affine}) {
    SCOPED_TRACE(static_cast<int>(kind));
    const testdata::Phantom& pair = phantom(kind == LinearKind::translation ? Motion::shift
                                            : kind == LinearKind::affine    ? Motion::affine
                                                                            : Motion::rigid);
    expect_linear(pair, align(pair_of(pair), {linear_stage(kind, SimilarityKind::mean_squares)}));
  }
}

TEST_P(Recovers, WithEachMetric) {
  for (const SimilarityKind kind : {SimilarityKind::correlation, SimilarityKind::mutual_information,
                                    SimilarityKind::normalized_mutual_information}) {
    SCOPED_TRACE(static_cast<int>(kind));
    const testdata::Phantom& pair = phantom(Motion::rigid, 0, kind != SimilarityKind::correlation);
    expect_linear(pair, align(pair_of(pair), {linear_stage(LinearKind::euler, kind)}));
  }
}

TEST_P(Recovers, WithEachPyramidSamplerAndEstimate) {
  const testdata::Phantom& pair = phantom(Motion::rigid);
  const auto run = [&](PyramidKind pyramid, SamplerKind sampler, StepEstimation estimation) {
    SCOPED_TRACE(static_cast<int>(sampler));
    StageOptions stage = linear_stage(LinearKind::euler, SimilarityKind::mean_squares);
    stage.fixed_pyramids[0].kind = stage.moving_pyramids[0].kind = pyramid;
    for (LevelOptions& level : stage.levels) {
      level.terms[0].sampler.kind = sampler;
      level.descent.estimation = estimation;
    }
    // This estimate divides by the first gradient, so it is no use for a level that starts at its optimum.
    if (estimation == StepEstimation::displacement_distribution)
      stage.levels[1].descent.estimation = StepEstimation::original;
    expect_linear(pair, align(pair_of(pair), {stage}));
  };
  run(PyramidKind::recursive, SamplerKind::random, StepEstimation::displacement_distribution);
  run(PyramidKind::generic, SamplerKind::grid, StepEstimation::original);
  run(PyramidKind::shrinking, SamplerKind::random_coordinate, StepEstimation::original_with_default_sigmoid);
}

TEST_P(Recovers, WhereMasksHideAnArtefact) {
  const testdata::Phantom& pair = phantom(Motion::rigid);
  const Grid& grid = pair.fixed->grid;
  const auto spoiled = [&](const Image& image) {
    auto copy = std::make_shared<Image>(grid);
    for (std::int64_t i = 0; i < grid.count(); ++i)
      copy->voxels[i] = i % grid.size[0] > grid.size[0] * 3 / 4 ? 5000 : image.voxels[i];
    return copy;
  };
  const auto mask = box_mask(grid, {{0, 0, 0}, {grid.size[0] * 3 / 4 - 2, grid.size[1], grid.size[2]}});
  StageOptions stage = linear_stage(LinearKind::euler, SimilarityKind::mean_squares);
  EXPECT_GT(error_mm(pair, align({spoiled(*pair.fixed), pair.moving}, {stage}).chain), 1);
  expect_linear(pair, align({pair.fixed, spoiled(*pair.moving), nullptr, mask}, {stage}));
  expect_linear(pair, align({spoiled(*pair.fixed), pair.moving, mask}, {stage}));
  for (LevelOptions& level : stage.levels) level.terms[0].sampler.kind = SamplerKind::random_sparse_mask;
  expect_linear(pair, align({spoiled(*pair.fixed), pair.moving, mask}, {stage}));
}

TEST_P(Recovers, WithSeveralMetricsUnderEitherKindOfWeight) {
  const testdata::Phantom& pair = phantom(Motion::rigid);
  for (const bool relative : {false, true}) {
    StageOptions stage = linear_stage(LinearKind::euler, SimilarityKind::correlation);
    for (LevelOptions& level : stage.levels) {
      level.terms.push_back(similarity_term(SimilarityKind::mutual_information));
      level.terms[1].weight = 0.5;
      level.terms[1].sampler_number = 1;
      level.relative_weights = relative;
    }
    expect_linear(pair, align(pair_of(pair), {stage}));
  }
}

TEST_P(Recovers, WithASplineComposedOrAdded) {
  StageOptions stage = spline_stage(SimilarityKind::mean_squares);
  expect_bent({stage});
  stage.combination = Combination::add;
  std::get<SplineOptions>(stage.transform).order = 2;
  expect_bent({stage});
}

TEST_P(Recovers, WithBendingEnergyAfterAnInitialSpline) {
  StageOptions stage = spline_stage(SimilarityKind::mutual_information);
  for (LevelOptions& level : stage.levels) level.terms.push_back(bending_term(10));
  expect_bent({spline_stage(SimilarityKind::mean_squares, 2), stage});
}

TEST_P(Recovers, WithRandomRegions) {
  StageOptions stage = spline_stage(SimilarityKind::correlation, 400);
  for (LevelOptions& level : stage.levels) {
    level.terms[0].sampler.random_region = true;
    level.terms[0].sampler.region_size_mm = Vec3::Constant(120);
  }
  expect_bent({stage});
}

TEST_P(Recovers, TheSameDigitsForAnyThreadCountAndOthersForAnotherSeed) {
  const ImagePair images = pair_of(phantom(Motion::affine, 4));
  std::vector stages{linear_stage(LinearKind::affine, SimilarityKind::correlation, 20),
                     spline_stage(SimilarityKind::mutual_information, 20)};
  stages[1].levels[1].terms.push_back(bending_term(10));
  const auto digits = [&](int threads) {
    const tbb::global_control beyond_the_cores(tbb::global_control::max_allowed_parallelism, threads);
    std::vector<double> parameters;
    with_threads(threads, [&] { parameters = align(images, stages).chain.back().parameters(); });
    return parameters;
  };
  const std::vector<double> alone = digits(1);
  for (const int threads : {2, 5}) EXPECT_EQ(digits(threads), alone) << threads;
  ++stages[1].seed;
  EXPECT_NE(digits(1), alone);
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Recovers, ::testing::Values(2, 3));

}  // namespace
}  // namespace voxwarp::testing
