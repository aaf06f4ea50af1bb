#include "core/parallel.h"
#include "registration/jobs.h"
#include "verdict/evidence.h"

namespace voxwarp::testing {
namespace {

Chain linear_chain(int dimension, const Mat3& matrix, const Vec3& shift = Vec3::Zero()) {
  LinearLink link{.dimension = dimension};
  for (int entry = 0; entry < dimension * dimension; ++entry)
    link.parameters.push_back(matrix(entry / dimension, entry % dimension));
  link.parameters.insert(link.parameters.end(), shift.data(), shift.data() + dimension);
  return {{link}};
}

std::shared_ptr<Image> revalued(const Image& image, const std::function<float(float)>& change) {
  auto copy = std::make_shared<Image>(image.grid);
  std::transform(image.voxels.data(), image.voxels.data() + image.voxels.size(), copy->voxels.data(), change);
  return copy;
}

/// The identity is the true transform of its pair, whose contrasts differ.
class Verdicts : public ::testing::TestWithParam<int> {
 protected:
  static testdata::Phantom still(std::uint32_t seed, bool other_contrast = true) {
    return testdata::make_phantom({.size = GetParam() == 2 ? Index3{150, 131, 1} : Index3{57, 50, 45},
                                   .motion = testdata::Motion::none,
                                   .bend_mm = 0,
                                   .other_contrast = other_contrast,
                                   .seed = seed});
  }
  Judgement judged(const Chain& result, const Chain& initial = {}) const {
    return weigh_evidence(gather_evidence(pair_, initial, result));
  }
  Evidence seen(const Chain& result = {}) const { return judged(result).evidence.value(); }
  static Chain shifted(double mm) { return linear_chain(GetParam(), Mat3::Identity(), {mm, 0, 0}); }
  static Chain scaled(double x, double y) { return linear_chain(GetParam(), Vec3(x, y, 1).asDiagonal()); }
  static auto is(Verdict verdict, const char* reason) {
    return AllOf(::testing::Field(&Judgement::verdict, verdict),
                 ::testing::Field(&Judgement::reasons, ::testing::Contains(HasSubstr(reason))));
  }

  ImagePair pair_ = pair_of(still(1));
};

TEST_P(Verdicts, FollowTheError) {
  EXPECT_EQ(judged({}).verdict, Verdict::ok);
  EXPECT_THAT(judged({}).reasons, IsEmpty());
  EXPECT_EQ(judged(shifted(1.5)).verdict, Verdict::ok);
  EXPECT_THAT(judged(shifted(25)), is(Verdict::failed, "chance"));
  EXPECT_THAT(judged(shifted(500)), is(Verdict::failed, "do not overlap"));

  // The shell fits itself when it is turned by half, and that of any other phantom.
  EXPECT_THAT(judged(scaled(-1, -1)), is(Verdict::failed, "outlines match"));
  pair_.moving = still(2).moving;
  EXPECT_THAT(judged({}), is(Verdict::failed, "outlines match"));
}

TEST_P(Verdicts, IgnoreIntensitiesUnitsAndThreads) {
  const double agreement = seen().agreement.value();
  with_threads(1, [&] { EXPECT_EQ(seen().agreement, agreement); });
  auto fixed = revalued(*pair_.fixed, [](float value) { return 1e25F * value; });
  auto moving = revalued(*pair_.moving, [](float value) { return 1e-12F * (300 - value); });
  for (Grid* grid : {&fixed->grid, &moving->grid}) {
    grid->spacing.head(GetParam()) /= 1024;
    grid->origin.mm /= 1024;
  }
  pair_ = {fixed, moving};
  EXPECT_NEAR(seen().agreement.value(), agreement, 0.01);
}

TEST_P(Verdicts, LookOnlyInsideTheMasks) {
  // Only the last third of the moving image still belongs to the fixed one.
  const Grid grid = pair_.moving->grid;
  const int axis = GetParam() - 1;
  Box kept = grid.box();
  kept.size[axis] /= 3;
  kept.start[axis] = grid.size[axis] - kept.size[axis];
  const std::shared_ptr<Image> moving = revalued(*pair_.moving, std::identity());
  std::copy_n(still(2).moving->voxels.data(), grid.count() - kept.count(), moving->voxels.data());
  pair_.moving = moving;
  const double unmasked = seen().agreement.value();
  for (const auto side : {&ImagePair::fixed_mask, &ImagePair::moving_mask}) {
    pair_.*side = box_mask(grid, kept);
    EXPECT_EQ(judged({}).verdict, Verdict::ok);
    EXPECT_GT(seen().agreement.value(), unmasked + 0.2);
    EXPECT_NEAR(seen().overlap, 1, 0.1);
    pair_.*side = nullptr;
  }
}

TEST_P(Verdicts, JudgeBinaryImagesAndAdmitWhatTheyCannot) {
  const auto binary = revalued(*pair_.moving, [](float value) { return value > 580 ? 1 : 0; });
  pair_ = {binary, binary};
  EXPECT_EQ(judged({}).verdict, Verdict::ok);
  EXPECT_NE(judged(shifted(25)).verdict, Verdict::ok);
  pair_.fixed = revalued(*binary, [](float) { return 3; });
  EXPECT_THAT(judged({}), is(Verdict::doubtful, "too little structure"));
}

TEST_P(Verdicts, MeasureTheShapeOfTheTransform) {
  EXPECT_NEAR(seen(shifted(50)).overlap, 0.75, 0.04);
  EXPECT_THAT(judged(shifted(-185)).reasons, ::testing::Contains(HasSubstr("smaller image")));
  const Judgement squeezed = judged(scaled(0.6, 1.2));
  EXPECT_NEAR(squeezed.evidence->least_scale, 0.6, 1e-6);
  EXPECT_NEAR(squeezed.evidence->greatest_scale, 1.2, 1e-6);
  EXPECT_THAT(squeezed.reasons, ::testing::Contains(HasSubstr("0.60 to 1.20")));
  EXPECT_THAT(judged(scaled(-1, 1)).reasons, ::testing::Contains(HasSubstr("mirrors")));
  const Evidence meant = judged(scaled(-1, 1), scaled(-1, 1)).evidence.value();
  EXPECT_FALSE(meant.mirrored);
  EXPECT_EQ(meant.folded, 0);

  // x -> -|x| folds half of it.
  auto field = std::make_shared<Field>(pair_.fixed->grid);
  const Grid& grid = field->grid;
  for (std::int64_t i = 0; i < grid.count(); ++i) {
    const double x = grid.origin.mm[0] + grid.spacing[0] * static_cast<double>(i % grid.size[0]);
    field->vectors[i] = {static_cast<float>(-x - std::abs(x)), 0, 0, 0};
  }
  const Judgement folded = judged({{FieldLink{field}}});
  EXPECT_NEAR(folded.evidence->folded, 0.5, 0.05);
  EXPECT_THAT(folded, is(Verdict::failed, "folds"));
}

TEST_P(Verdicts, DoubtARunThatWasStillMoving) {
  const double voxel = pair_.fixed->grid.spacing.head(GetParam()).mean();
  const Chain late = shifted(3 * voxel);
  const Evidence evidence = gather_evidence(pair_, {}, {}, {&late});
  EXPECT_NEAR(evidence.late_motion.value(), 3, 1e-6);
  EXPECT_THAT(weigh_evidence(evidence), is(Verdict::doubtful, "more iterations"));
}

TEST_P(Verdicts, DoubtAnAgreementThatRestsOnFewEdges) {
  EXPECT_GT(seen(shifted(2)).significance.value_or(2), 1);
  Evidence evidence = seen(shifted(25));
  ASSERT_LT(evidence.significance.value(), 1);
  evidence.agreement = 0.5;
  EXPECT_THAT(weigh_evidence(evidence), is(Verdict::doubtful, "may be luck"));
}

TEST_P(Verdicts, FindASingleFoldAndDoubtCrushedTissue) {
  const Grid& grid = pair_.fixed->grid;
  auto field = std::make_shared<Field>(grid);
  std::ranges::fill(field->vectors.span(), Field::Vector{});
  field->vectors[(grid.size[2] / 2 * grid.size[1] + grid.size[1] / 2) * grid.size[0] + grid.size[0] / 2][0] =
      static_cast<float>(3 * grid.spacing[0]);
  Evidence evidence = seen({{FieldLink{field}}});
  EXPECT_GT(evidence.folded, 0);
  EXPECT_NEAR(evidence.least_jacobian, -2, 1e-3);
  EXPECT_NEAR(evidence.greatest_jacobian, 4, 1e-3);
  EXPECT_EQ(weigh_evidence(evidence).verdict, Verdict::ok);

  // A slab 30 mm thick is pressed to a tenth of that.
  for (std::int64_t i = 0; i < grid.count(); ++i) {
    const double x = grid.origin.mm[0] + grid.spacing[0] * static_cast<double>(i % grid.size[0]);
    field->vectors[i] = {static_cast<float>(-0.9 * std::clamp(x, -15.0, 15.0)), 0, 0, 0};
  }
  evidence.crushed = seen({{FieldLink{field}}}).crushed;
  EXPECT_NEAR(evidence.crushed, 0.25, 0.06);
  EXPECT_THAT(weigh_evidence(evidence, {.is_preset = true}), is(Verdict::doubtful, "--smoothness"));
}

TEST_P(Verdicts, DoubtAModestAgreementThatOnlyTheDeformationGives) {
  EXPECT_FALSE(seen(shifted(25)).affine_agreement);
  // A field that only shifts is its own nearest affine map.
  auto field = std::make_shared<Field>(pair_.fixed->grid);
  std::ranges::fill(field->vectors.span(), std::array{25.0F, 0.0F, 0.0F, 0.0F});
  Evidence evidence = seen({{FieldLink{field}}});
  EXPECT_NEAR(evidence.affine_agreement.value(), evidence.agreement.value(), 0.02);
  evidence.agreement = 0.4;
  evidence.significance = 2;
  EXPECT_THAT(weigh_evidence(evidence), is(Verdict::doubtful, "only through the deformation"));
  evidence.affine_agreement = 0.3;
  EXPECT_EQ(weigh_evidence(evidence).verdict, Verdict::ok);
}

TEST_P(Verdicts, FailAPoseThatMatchesNoPatchAndOnlyTiesWithOthers) {
  Evidence evidence = seen(shifted(2));
  evidence.agreement = evidence.outline_agreement = 0;
  evidence.significance = 1.1;
  for (const auto& [lead, verdict] :
       {std::pair(1.02, Verdict::failed), {1.2, Verdict::doubtful}, {1.5, Verdict::ok}}) {
    evidence.lead = lead;
    EXPECT_EQ(weigh_evidence(evidence, {.is_preset = true}).verdict, verdict) << lead;
  }
}

INSTANTIATE_TEST_SUITE_P(InDimension, Verdicts, ::testing::Values(2, 3));

TEST(LevelSummaries, KeepTheCurveAndTheStartOfTheLastQuarter) {
  const ImagePair pair = pair_of(testdata::make_phantom({.size = {64, 60, 1}}));
  StageOptions stage = linear_stage(LinearKind::affine, SimilarityKind::mutual_information, 40);
  const Aligned whole = align(pair, {stage});
  const std::vector<LevelSummary>& levels = whole.summary.stages.front().levels;
  ASSERT_EQ(levels.back().curve.size(), 40);
  EXPECT_EQ(levels.back().curve.back(), levels.back().metric);
  EXPECT_EQ(levels.front().late, nullptr);
  stage.levels.back().descent.iterations = 30;
  EXPECT_EQ(levels.back().late->back().parameters(), align(pair, {stage}).chain.back().parameters());
}

}  // namespace
}  // namespace voxwarp::testing
