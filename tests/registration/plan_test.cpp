// A small device may change how an operation is cut up, but never its answer.
#include "jobs.h"

namespace voxwarp::testing {
namespace {

constexpr std::int64_t kSmallBuffer = 256 << 10;

class Plans : public OnDevice {
 protected:
  /// Checks that every operation stayed on the device, within its plan.
  static void expect_placed(const Record& record, Placement last) {
    const Summary& summary = record.summary;
    std::vector<Placed> all = summary.outputs;
    for (const StageSummary& stage : summary.stages) {
      for (const LevelSummary& level : stage.levels) all.push_back(level.placed);
    }
    for (const Placed& placed : all) {
      SCOPED_TRACE(placed.operation);
      ASSERT_TRUE(placed.on_device) << summary.fallbacks.at(0).reason;
      const auto peak = record.peak_bytes.find(placed.operation);
      if (peak == record.peak_bytes.end()) continue;  // It had no iterations.
      EXPECT_LE(peak->second, placed.plan->bytes);
      // A prediction takes the scratch of filters and the buffers of metrics to be held together.
      if (placed.plan->placement == Placement::whole) {
        EXPECT_GT(peak->second, placed.plan->bytes * 6 / 10);
      }
    }
    EXPECT_STREQ(name_of(all.back().plan->placement), name_of(last));
    EXPECT_THAT(summary.budget_cuts, IsEmpty());
    EXPECT_EQ(summary.device_counts.live_bytes, 0);
  }

  static ImagePair shifted_pair(const Grid& grid) {
    Grid moved = grid;
    moved.origin.mm[0] += 0.4;
    return {smooth_image(grid, 2), smooth_image(moved, 2)};
  }

  /// With one set of samples a level, there is no exact gradient to build a program for.
  static StageOptions with_pyramids(StageOptions stage, PyramidKind kind) {
    stage.fixed_pyramids[0].kind = stage.moving_pyramids[0].kind = kind;
    for (LevelOptions& level : stage.levels) {
      level.descent.new_samples = false;
      level.descent.gradient_measurements = 2;
    }
    return stage;
  }

  static constexpr std::array kPyramids{PyramidKind::smoothing, PyramidKind::recursive,
                                        PyramidKind::shrinking, PyramidKind::generic};
};

TEST_F(Plans, WarpToTheSameVoxelsWholeSplitOrTiled) {
  const WarpJob job = bent_warp({71, 59, 53});
  const Warped whole = warp(job, roomy());
  expect_placed(whole, Placement::whole);

  const Warped split = warp(job, with_largest_buffer(kSmallBuffer));
  expect_placed(split, Placement::split);
  EXPECT_TRUE(split.bytes == whole.bytes);

  EngineOptions capped = roomy();
  capped.device_memory = 600 << 10;
  const Warped tiled = warp(job, capped);
  expect_placed(tiled, Placement::tiled);
  EXPECT_LE(tiled.summary.device_counts.peak_bytes, capped.device_memory);
  EXPECT_TRUE(tiled.bytes == whole.bytes);
}

TEST_F(Plans, GiveTilesTheHaloOfAWideInterpolator) {
  WarpJob job = bent_warp({71, 59, 53});
  job.options.interpolation = {.kind = InterpolatorKind::gaussian, .cutoff_sigmas = 3.2};
  job.region = Box{{0, 0, 20}, {71, 59, 4}};
  EngineOptions capped = roomy();
  capped.device_memory = 600 << 10;
  const Warped tiled = warp(job, capped);
  expect_placed(tiled, Placement::tiled);
  EXPECT_TRUE(tiled.bytes == warp(job, roomy()).bytes);
}

TEST_F(Plans, MakeTheSameFieldsAndJacobiansInTiles) {
  for (const ResampleOutput output :
       {ResampleOutput::displacement, ResampleOutput::determinant, ResampleOutput::jacobian}) {
    const WarpJob job = bent_warp({97, 83, 11}, output);
    const Warped whole = warp(job, roomy());
    expect_placed(whole, Placement::whole);
    const Warped pieces = warp(job, with_largest_buffer(kSmallBuffer));
    expect_placed(pieces, Placement::split);
    EXPECT_TRUE(pieces.bytes == whole.bytes);
  }
}

TEST_F(Plans, RegisterToTheSameDigitsWithImagesInSeveralBuffers) {
  ImagePair images = shifted_pair({.dimension = 2, .size = {451, 397, 1}});
  images.moving_mask = box_mask(images.moving->grid, {{20, 30, 0}, {400, 350, 1}});
  for (const PyramidKind kind : kPyramids) {
    SCOPED_TRACE(static_cast<int>(kind));
    const StageOptions stage =
        with_pyramids(linear_stage(LinearKind::affine, SimilarityKind::correlation, 5), kind);
    const Aligned whole = align(images, {stage}, roomy());
    expect_placed(whole, Placement::whole);
    const Aligned split = align(images, {stage}, with_largest_buffer(kSmallBuffer));
    expect_placed(split, Placement::split);
    EXPECT_EQ(split.chain[0].parameters(), whole.chain[0].parameters());
  }
}

TEST_F(Plans, PredictThePeakWithCubicInterpolationAndMasks) {
  const Grid grid{.size = {61, 53, 47}};
  ImagePair images = shifted_pair(grid);
  images.fixed_mask = box_mask(grid, {{20, 20, 20}, {15, 15, 15}});
  images.moving_mask = box_mask(grid, grid.box());
  for (const PyramidKind kind : kPyramids) {
    SCOPED_TRACE(static_cast<int>(kind));
    StageOptions stage = with_pyramids(spline_stage(SimilarityKind::mutual_information, 2), kind);
    for (LevelOptions& level : stage.levels) {
      level.terms[0].interpolation.order = 3;
      level.terms.push_back(bending_term(1));
    }
    expect_placed(align(images, {stage}, roomy()), Placement::whole);
  }
}

TEST_F(Plans, PredictThePeakOfExactGradientsAndSums) {
  StageOptions stage = spline_stage(SimilarityKind::mean_squares, 2);
  stage.transform = SplineOptions{.final_spacing = Vec3::Constant(3)};
  for (LevelOptions& level : stage.levels) {
    level.terms.push_back(similarity_term(SimilarityKind::correlation));
    level.relative_weights = true;
    level.passive_edge_width = 1;
  }
  expect_placed(align(shifted_pair({.size = {41, 37, 33}}), {stage}, roomy()), Placement::whole);
}

TEST_F(Plans, PredictThePeakAfterALevelWithoutIterations) {
  StageOptions stage = linear_stage(LinearKind::affine, SimilarityKind::correlation, 2);
  stage.levels.push_back(stage.levels[0]);
  stage.levels[1].descent.iterations = 0;
  stage.fixed_pyramids[0].factors = stage.moving_pyramids[0].factors = {{2, 2, 1}, {2, 1, 1}, {1, 1, 1}};
  const Aligned aligned = align(shifted_pair({.dimension = 2, .size = {301, 297, 1}}),
                                {with_pyramids(stage, PyramidKind::recursive)}, roomy());
  expect_placed(aligned, Placement::whole);
}

TEST_F(Plans, MoveOnlyTheLevelThatDoesNotFitToTheCpu) {
  const ImagePair images = shifted_pair({.dimension = 2, .size = {451, 397, 1}});
  const StageOptions stage =
      with_pyramids(linear_stage(LinearKind::affine, SimilarityKind::correlation, 5), PyramidKind::recursive);
  EngineOptions options = roomy();
  options.device_memory = 1200 << 10;
  const Summary summary = align(images, {stage}, options).summary;
  EXPECT_TRUE(summary.stages[0].levels[0].placed.on_device);
  EXPECT_FALSE(summary.stages[0].levels[1].placed.on_device);
  EXPECT_EQ(summary.fallbacks.size(), 1U);
  EXPECT_LE(summary.device_counts.peak_bytes, options.device_memory);

  options.allow_fallback = false;
  const std::string needed = format_bytes(summary.stages[0].levels[1].placed.plan->bytes);
  EXPECT_THAT([&] { align(images, {stage}, options); },
              ThrowsMessage<DeviceError>(
                  AllOf(HasSubstr("stage 0, level 1"), HasSubstr("needs " + needed), HasSubstr("1.2 MiB"))));
}

}  // namespace
}  // namespace voxwarp::testing
