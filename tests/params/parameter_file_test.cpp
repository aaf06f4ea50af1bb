#include "params/files.h"

namespace voxwarp::params {
namespace {

Keys with_three_metrics(Keys keys) {
  keys["Registration"] = "MultiMetricMultiResolutionRegistration";
  keys["Metric"] =
      "AdvancedMattesMutualInformation NormalizedMutualInformation TransformBendingEnergyPenalty";
  return keys;
}

TEST(ParameterFile, HasElastixsDefaults) {
  const ParameterFile file = read_with({});
  ASSERT_EQ(file.stage.levels.size(), 3);
  EXPECT_EQ(file.stage.fixed_pyramids[0].kind, PyramidKind::smoothing);
  EXPECT_THAT(file.stage.moving_pyramids[0].factors,
              ElementsAre(Index3{4, 4, 4}, Index3{2, 2, 2}, Index3{1, 1, 1}));
  const LevelOptions& level = file.stage.levels[2];
  ASSERT_EQ(level.terms.size(), 1);
  EXPECT_EQ(level.terms[0].interpolation, (Interpolation{InterpolatorKind::spline, 1}));
  EXPECT_EQ(level.terms[0].sampler, SamplerOptions{});
  EXPECT_EQ(level.descent.gain_offset, 20);
  EXPECT_EQ(level.descent.required_valid_share, std::nullopt);
  EXPECT_EQ(file.result.warp.interpolation, (Interpolation{InterpolatorKind::spline, 3}));
  EXPECT_FALSE(file.device);
  EXPECT_THAT(file.warnings, IsEmpty());
}

TEST(ParameterFile, AMissingLevelTakesTheFirstValue) {
  const auto levels = read_with({{"MaximumNumberOfIterations", "2 4"}}).stage.levels;
  EXPECT_EQ(levels[1].descent.iterations, 4);
  EXPECT_EQ(levels[2].descent.iterations, 2);
}

TEST(ParameterFile, APrefixedKeyBeatsThePlainOneAtEveryLevel) {
  const ParameterFile file = read_with(with_three_metrics({{"NumberOfHistogramBins", "8 16 24"},
                                                           {"Metric1NumberOfHistogramBins", "64"},
                                                           {"NumberOfFixedHistogramBins", "5"}}));
  const auto& terms = file.stage.levels[2].terms;
  EXPECT_EQ(terms[0].similarity->moving_axis.bins, 24);
  EXPECT_EQ(terms[1].similarity->moving_axis.bins, 64);
  EXPECT_EQ(terms[1].similarity->fixed_axis.bins, 5);
  EXPECT_THAT(file.warnings, IsEmpty());
}

TEST(ParameterFile, WeighsSeveralMetrics) {
  const auto levels = read_with(with_three_metrics({{"Metric0Weight", "2"},
                                                    {"Metric2RelativeWeight", "0.5"},
                                                    {"UseRelativeWeights", "false true"},
                                                    {"Metric1Use", "true false"}}))
                          .stage.levels;
  EXPECT_EQ(levels[0].terms[0].weight, 2);
  EXPECT_DOUBLE_EQ(levels[0].terms[2].weight, 1.0 / 3);
  EXPECT_FALSE(levels[0].terms[2].similarity);
  EXPECT_TRUE(levels[1].relative_weights);
  EXPECT_EQ(levels[1].terms[2].weight, 0.5);
  EXPECT_FALSE(levels[1].terms[1].use);
  EXPECT_EQ(read_with({{"Metric0Weight", "2"}}).stage.levels[0].terms[0].weight, 1);
}

TEST(ParameterFile, GivesEachMetricItsSamplerAndInterpolator) {
  const auto terms =
      read_with(with_three_metrics({{"ImageSampler", "Random Grid"},
                                    {"ImageSampler1SampleGridSpacing", "1 1 1 3 4 5 1 1 1"},
                                    {"Interpolator", "NearestNeighborInterpolator BSplineInterpolator"},
                                    {"Interpolator1BSplineInterpolationOrder", "5"}}))
          .stage.levels[1]
          .terms;
  EXPECT_EQ(terms[1].sampler_number, 1);
  EXPECT_EQ(terms[1].sampler.grid_spacing, (Index3{3, 4, 5}));
  EXPECT_EQ(terms[2].sampler_number, 0);
  EXPECT_EQ(terms[2].sampler.kind, SamplerKind::random);
  EXPECT_EQ(terms[0].interpolation.spline_order(), 0);
  EXPECT_EQ(terms[1].interpolation.spline_order(), 5);
}

TEST(ParameterFile, ReadsTheRequiredShareOfSamples) {
  const auto levels =
      read_with({{"RequiredRatioOfValidSamples", "0.1"}, {"CheckNumberOfSamples", "true false"}})
          .stage.levels;
  EXPECT_EQ(levels[0].descent.required_valid_share, 0.1);
  EXPECT_EQ(levels[1].descent.required_valid_share, 0.0);
}

TEST(ParameterFile, EstimationReplacesTheGainAndSigmoid) {
  const auto levels =
      read_with({{"AutomaticParameterEstimation", "true false"}, {"SP_a", "7"}, {"SigmoidMax", "2"}})
          .stage.levels;
  EXPECT_EQ(levels[0].descent.sigmoid_max, 1);
  EXPECT_EQ(levels[1].descent.estimation, StepEstimation::none);
  EXPECT_EQ(levels[1].descent.gain_a, 7);
  EXPECT_EQ(levels[1].descent.sigmoid_max, 2);
  const DescentOptions standard =
      read_with({{"Optimizer", "StandardGradientDescent"}}).stage.levels[0].descent;
  EXPECT_EQ(standard.kind, OptimizerKind::standard);
  EXPECT_EQ(standard.estimation, StepEstimation::none);
  EXPECT_EQ(standard.gain_offset, 50);
}

TEST(ParameterFile, TheMostSpecificErosionKeyWins) {
  const LevelOptions level =
      read_with({{"ErodeMask", "false"}, {"ErodeMovingMask0", "true"}}).stage.levels[0];
  EXPECT_FALSE(level.terms[0].erode_fixed_mask);
  EXPECT_TRUE(level.terms[0].erode_moving_mask);
}

TEST(ParameterFile, ReadsPyramidSchedules) {
  const ParameterFile file = read_with({{"NumberOfResolutions", "2"},
                                        {"ImagePyramidSchedule", "8 2.5 1 0"},
                                        {"MovingImagePyramid", "OpenCLMovingGenericImagePyramid"},
                                        {"MovingImagePyramidRescaleSchedule", "3 3 1 1"},
                                        {"ImagePyramidSmoothingSchedule", "2 1 0 0"}},
                                       2);
  EXPECT_THAT(file.stage.fixed_pyramids[0].factors, ElementsAre(Index3{8, 2, 1}, Index3{1, 0, 1}));
  EXPECT_THAT(file.stage.fixed_pyramids[0].sigmas_mm, IsEmpty());
  EXPECT_EQ(file.stage.moving_pyramids[0].factors[0], (Index3{3, 3, 1}));
  EXPECT_THAT(file.stage.moving_pyramids[0].sigmas_mm, ElementsAre(Vec3(2, 1, 0), Vec3(0, 0, 0)));
  EXPECT_THAT(file.warnings,
              ElementsAre(HasSubstr("ImagePyramidSchedule 2.5 is not a whole number; 2 is used")));
}

TEST(ParameterFile, DropsAShortScheduleWithOneWarning) {
  const ParameterFile file = read_with({{"ImagePyramidSchedule", "8 4 1"}});
  EXPECT_EQ(file.stage.fixed_pyramids[0].factors[0], (Index3{4, 4, 4}));
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("p.txt:1: ImagePyramidSchedule has 3 values")));
}

TEST(ParameterFile, WarnsOnceOfAScheduleForMoreDimensions) {
  const ParameterFile file =
      read_with({{"NumberOfResolutions", "2"}, {"ImagePyramidSchedule", "4 4 4 1 1 1"}}, 2);
  EXPECT_THAT(file.stage.fixed_pyramids[0].factors, ElementsAre(Index3{4, 4, 1}, Index3{4, 1, 1}));
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("take only the first 4")));
}

TEST(ParameterFile, ReadsLinearTransforms) {
  const ParameterFile file = read_with({{"Transform", "EulerTransform"},
                                        {"ComputeZYX", "true"},
                                        {"CenterOfRotationPoint", "1 2 3"},
                                        {"Scales", "50"},
                                        {"HowToCombineTransforms", "Add"},
                                        {"AutomaticTransformInitializationMethod", "Origins"}});
  const auto& linear = std::get<LinearOptions>(file.stage.transform);
  EXPECT_TRUE(linear.zyx);
  EXPECT_EQ(linear.centre->mm, Vec3(1, 2, 3));
  EXPECT_THAT(linear.scales, ElementsAre(50));
  EXPECT_EQ(file.stage.combination, Combination::add);
  EXPECT_EQ(linear.initializer, Initializer::geometrical_centre);
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("needs AffineTransform")));
}

TEST(ParameterFile, ReadsSplineLattices) {
  const StageOptions plain = read_with({{"Transform", "BSplineTransform"}}).stage;
  EXPECT_EQ(std::get<SplineOptions>(plain.transform).final_spacing, Vec3(8, 8, 8));
  EXPECT_EQ(plain.levels[0].grid_spacing_factor, Vec3(4, 4, 4));
  const StageOptions flat = read_with({{"Transform", "RecursiveBSplineTransform"},
                                       {"FinalGridSpacingInVoxels", "5"},
                                       {"GridSpacingSchedule", "6 5 4 3 2 1"}},
                                      2)
                                .stage;
  const auto& spline = std::get<SplineOptions>(flat.transform);
  EXPECT_TRUE(spline.recursive && spline.in_voxels);
  EXPECT_EQ(spline.final_spacing, Vec3(5, 5, 1));
  EXPECT_EQ(flat.levels[1].grid_spacing_factor, Vec3(4, 3, 1));
}

TEST(ParameterFile, ReadsTheDevice) {
  const DeviceRequest by_id = read_with({{"OpenCLDeviceID", "\"1\""}}).device.value();
  EXPECT_EQ(by_id.kind, DeviceRequest::Kind::opencl);
  EXPECT_EQ(by_id.type, DeviceType::any);
  EXPECT_EQ(by_id.index, 1);
  const DeviceRequest best =
      read_with({{"OpenCLDeviceID", "-1"}, {"OpenCLDeviceType", "GPU"}}).device.value();
  EXPECT_EQ(best.type, DeviceType::gpu);
  EXPECT_FALSE(best.index);
}

TEST(ParameterFile, ReadsTheOptimizersThatSearch) {
  const auto level = [](const Keys& keys) { return read_with(keys).stage.levels[2].descent; };
  const SearchOptions regular = level({{"Optimizer", "RegularStepGradientDescent"}}).search;
  EXPECT_THAT((std::array{regular.first_step, regular.least_step, regular.gradient_tolerance}),
              ElementsAre(4, 0.125, 1e-8));
  const DescentOptions conjugate = level({{"Optimizer", "ConjugateGradient"},
                                          {"ConjugateGradientType", "PolakRibiere"},
                                          {"StepLength", "1 2 3"}});
  EXPECT_EQ(conjugate.iterations, 100);
  EXPECT_EQ(conjugate.search.conjugation, Conjugation::polak_ribiere);
  EXPECT_EQ(conjugate.search.first_step, 3);
  EXPECT_EQ(level({{"Optimizer", "QuasiNewtonLBFGS"}, {"LBFGSUpdateAccuracy", "9"}}).search.memory, 9);
  EXPECT_FALSE(
      level({{"Optimizer", "PreconditionedStochasticGradientDescent"}, {"StepSizeStrategy", "Decaying"}})
          .adaptive_steps);
}

TEST(ParameterFile, GivesEachMetricItsOwnPyramidMaskAndKeys) {
  const StageOptions stage =
      read_with({{"Registration", "MultiMetricMultiResolutionRegistration"},
                 {"Metric", "AdvancedKappaStatistic TransformRigidityPenalty"},
                 {"ImageSampler", "MultiInputRandomCoordinate"},
                 {"FixedImagePyramid", "FixedSmoothingImagePyramid FixedRecursiveImagePyramid"},
                 {"ErodeFixedMask1", "false"},
                 {"ForegroundValue", "255"},
                 {"UsePropernessCondition", "false"},
                 {"Metric1LinearityConditionWeight", "100"}})
          .stage;
  EXPECT_EQ(stage.fixed_pyramids.at(1).kind, PyramidKind::recursive);
  const std::vector<TermOptions>& terms = stage.levels[0].terms;
  EXPECT_TRUE(terms[0].erode_fixed_mask && terms[0].within_all_inputs && !terms[1].erode_fixed_mask);
  EXPECT_EQ(terms[0].similarity.value().foreground, 255);
  const RigidityWeights weights = terms[1].rigidity.value().conditions;
  EXPECT_THAT((std::array{weights.linearity, weights.orthonormality, weights.properness}),
              ElementsAre(100, 1, 0));
}

TEST(ParameterFile, ReadsWhatToWriteAtEachLevel) {
  const OutputSettings outputs = read_with({{"WriteResultImageAfterEachResolution", "false true"},
                                            {"OutputTransformParameterFileFormat", "TOML"},
                                            {"ITKTransformOutputFileNameExtension", ".h5"}})
                                     .outputs;
  EXPECT_TRUE(!outputs.levels[0].result && outputs.levels[1].result && !outputs.levels[2].result);
  EXPECT_EQ(outputs.transform_ending + outputs.itk_ending, "tomlh5");
}

TEST(ParameterFile, LocatesAKeyByItsPlainName) {
  const KeyLines keys = read_with({{"FixedImagePyramidSchedule", "1"}, {"Transform0Scales", "5"}}).keys;
  EXPECT_EQ(keys.locate("ImagePyramidSchedule"), keys.file + ":1");
  EXPECT_EQ(keys.locate("Scales"), keys.file + ":2");
  EXPECT_EQ(keys.locate("SP_a"), keys.file);
}

TEST(ParameterFile, RefusesBadSettingsByKey) {
  const std::pair<Keys, const char*> cases[] = {
      {{{"Metric", "MatesMI"}},
       R"(p.txt:1: Metric "MatesMI" is unknown; did you mean "AdvancedMattesMutual)"},
      {{{"Optimizer", "ConjugateGradientFRPR"}},
       "not supported; the nearest that works is \"ConjugateGradient"},
      {{{"Transform", "DeformationFieldTransform"}}, "give its file with -t0"},
      {{{"Scales", "-1"}}, "Scales -1 is out of range"},
      {{{"Transform", "AffineDTITransform"}, {"Scales", "5"}}, "give none, or 12"},
      {{{"OutputTransformParameterFileFormat", "json"}}, "is unknown"},
      {{{"Resampler", "Zzz"}}, "use one of \"DefaultResampler\""},
      {{{"Metric", ""}}, "p.txt: Metric is missing"},
      {{{"Metric", ""}, {"metric", "x"}}, "p.txt:1: metric is unknown, and Metric is missing"},
      {{{"Metric", ""}, {"TransformParameters", "1"}}, "give it with -t0"},
      {{{"Metric", "AdvancedMeanSquares AdvancedMeanSquares"}}, "MultiMetricMultiResolutionRegistration"},
      {{{"Transform", "EulerTransform AffineTransform"}}, "Transform names different components"},
      {{{"NumberOfResolutions", "-3"}}, "NumberOfResolutions -3 is out of range; give 1 to 32"},
      {{{"NumberOfResolutions", "20"}}, "NumberOfResolutions 20 would shrink"},
      {{{"Metric0NumberOfHistogramBins", "32 3"}}, "Metric0NumberOfHistogramBins 3 is out of range"},
      {{{"BSplineInterpolationOrder", "7"}}, "BSplineInterpolationOrder 7"},
      {{{"SP_A", "-1"}}, "SP_A makes the first gain infinite"},
      {{{"Scales", "1 2"}}, "Scales has 2 values; give 1, or 12"},
      {{{"CenterOfRotationPoint", "1 2"}}, "CenterOfRotationPoint needs 3 values"},
      {{{"FixedImageDimension", "2"}}, "says 2D, but the run is 3D"},
      {{{"HowToCombineTransforms", "compose"}}, "did you mean \"Compose\""},
      {{{"ResultImageName", "\"a//b\""}}, "ResultImageName \"a//b\" becomes part of a file name"},
      {{{"UseJacobianPreconditioning", "false true"}}, "UseJacobianPreconditioning is not supported"},
      {{{"Transform", "BSplineTransform"}, {"UseCyclicTransform", "true"}},
       "UseCyclicTransform \"true\" is for a series"},
      {{{"Transform", "BSplineTransform"}, {"FinalGridSpacingInVoxels", "0"}}, "0 is out of range"},
      {{{"Transform", "BSplineTransform"}, {"GridSpacingSchedule", "2 1"}},
       "GridSpacingSchedule has 2 values"},
      {{{"Transform", "BSplineTransform"},
        {"FinalGridSpacingInVoxels", "1"},
        {"FinalGridSpacingInPhysicalUnits", "1"}},
       "contradicts"},
      {{{"Registration", "MultiMetricMultiResolutionRegistration"}, {"Metric0Use", "true false"}},
       "Metric0Use leaves resolution 1 without a metric"},
  };
  for (const auto& [keys, message] : cases) EXPECT_THAT(error_with(keys), HasSubstr(message));
}

TEST(ParameterFile, WarnsOfWhatHasNoEffect) {
  const std::pair<Keys, const char*> cases[] = {
      {{{"NumberOfHistogramBin", "16"}},
       "p.txt:1: NumberOfHistogramBin is unknown and has no effect; did you mean "
       "NumberOfHistogramBins?"},
      {{{"Metric0Wieght", "1"}}, "did you mean Metric0Weight?"},
      {{{"Metric0NumberOfBins", "8"}}, "did you mean Metric0NumberOfHistogramBins?"},
      {{{"Metric1Weight", "1"}}, "there is no Metric 1"},
      {{{"Metric0NumberOfSpatialSamples", "1"}}, "write NumberOfSpatialSamples"},
      {{{"InitialTransformParametersFileName", "t.txt"}}, "-t0"},
      {{{"WriteITKCompositeTransform", "true"}}, "without ITKTransformOutputFileNameExtension"},
      {{{"Optimizer", "RegularStepGradientDescent"}, {"NewSamplesEveryIteration", "true"}}, "as in elastix"},
  };
  for (const auto& [keys, message] : cases)
    EXPECT_THAT(read_with(keys).warnings, ElementsAre(HasSubstr(message)));
}

TEST(ParameterFile, PassesHarmlessKeysQuietly) {
  EXPECT_THAT(read_with({{"ShowExactMetricValue", "true"},
                         {"WriteIterationInfo", "False"},
                         {"MinimumStepLength", "1"},
                         {"UseCyclicTransform", "true"},
                         {"FinalGridSpacingInVoxels", "4"},
                         {"Resampler", "OpenCLResampler"},
                         {"OpenCLResamplerUseOpenCL", "true"}})
                  .warnings,
              IsEmpty());
}

}  // namespace
}  // namespace voxwarp::params
