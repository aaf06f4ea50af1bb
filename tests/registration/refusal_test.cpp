#include "jobs.h"

namespace voxwarp::testing {
namespace {

class Refusal : public ::testing::Test {
 protected:
  template <class Failure>
  void expect_error(const std::string& text) {
    EXPECT_THAT([&] { align(images_, {stage_}); }, ThrowsMessage<Failure>(HasSubstr(text)));
  }
  Grid moved_by(double mm) const {
    Grid grid = grid_;
    grid.origin.mm[0] += mm;
    return grid;
  }

  Grid grid_{.dimension = 2, .size = {60, 50, 1}};
  ImagePair images_{smooth_image(grid_, 1), smooth_image(moved_by(1), 1)};
  StageOptions stage_ = linear_stage(LinearKind::translation, SimilarityKind::mean_squares, 10);
};

TEST_F(Refusal, ImagesThatLieApartUnlessInitialised) {
  images_.moving = smooth_image(moved_by(500), 1);
  expect_error<RegistrationError>("AutomaticTransformInitialization");
  std::get<LinearOptions>(stage_.transform).initialize = true;
  EXPECT_NO_THROW(align(images_, {stage_}));
}

TEST_F(Refusal, LittleOverlapOnlyIfARatioIsGiven) {
  images_.moving = smooth_image(moved_by(50), 1);
  EXPECT_THAT(align(images_, {stage_}).observed_warnings, ::testing::Contains(HasSubstr("as few as")));
  stage_.levels[0].descent.required_valid_share = 0.25;
  expect_error<RegistrationError>("RequiredRatioOfValidSamples");
}

TEST_F(Refusal, AnEmptyOrDistantMask) {
  images_.moving_mask = box_mask(grid_, {});
  expect_error<InputError>("the moving mask is empty");
  images_.fixed_mask = box_mask(moved_by(500), grid_.box());
  expect_error<InputError>("the fixed mask lies outside");
}

TEST_F(Refusal, NotAMaskThatErodesAway) {
  images_.fixed_mask = box_mask(grid_, {{10, 20, 0}, {40, 3, 1}});
  EXPECT_THAT(align(images_, {stage_}).summary.warnings, ::testing::Contains(HasSubstr("after erosion")));
}

TEST_F(Refusal, AConstantImage) {
  images_.moving = constant_image(grid_, 3);
  expect_error<InputError>("the moving image is constant");
}

TEST_F(Refusal, ImagesOfDifferentDimensions) {
  images_.moving = smooth_image({.size = {8, 8, 8}}, 1);
  expect_error<InputError>("the moving image is 3D");
}

TEST_F(Refusal, StepsThatLeaveTheImageOrOverflow) {
  DescentOptions& descent = stage_.levels[0].descent;
  descent.kind = OptimizerKind::standard;
  descent.gain_a = 1e6;
  expect_error<RegistrationError>("SP_a");
  descent.gain_a = 1e38;
  stage_.levels[0].terms[0].weight = 1e6;
  expect_error<RegistrationError>("diverged");
}

TEST_F(Refusal, ASettingThatNamesItsKeyAndStage) {
  StageOptions second = stage_;
  second.levels[1].terms[0].sampler.kind = SamplerKind::random_sparse_mask;
  try {
    align(images_, {stage_, second});
    FAIL() << "a sparse-mask sampler ran without a mask";
  } catch (const SettingError& error) {
    EXPECT_EQ(error.key(), "ImageSampler");
    EXPECT_EQ(error.stage(), 1);
  }
}

TEST_F(Refusal, NotALevelWithoutIterations) {
  for (LevelOptions& level : stage_.levels) level.descent.iterations = 0;
  const Aligned aligned = align(images_, {stage_});
  EXPECT_THAT(aligned.chain[0].parameters(), ElementsAre(0, 0));
  EXPECT_FALSE(aligned.summary.stages[0].levels[1].metric);
}

}  // namespace
}  // namespace voxwarp::testing
