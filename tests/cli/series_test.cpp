#include <fmt/core.h>

#include <sstream>

#include "cli/fixture.h"
#include "params/series_files.h"

namespace voxwarp::testing {
namespace {

using testdata::Motion;

constexpr const char* kGroupwise = R"text((Optimizer "AdaptiveStochasticGradientDescent")
(ImageSampler "RandomCoordinate")
(NumberOfSpatialSamples 500)
(NumberOfSamplesForExactGradient 4000)
(NewSamplesEveryIteration "true")
(MaximumNumberOfIterations 150)
(NumberOfResolutions 2)
(ImagePyramidSchedule 4 4 0 2 2 0)
(Interpolator "ReducedDimensionBSplineInterpolator")
(ResultImageFormat "mha")
)text";

class SeriesProgram : public Program {
 protected:
  /// 3D frames are two seconds apart.
  void write_series(const std::string& name, const testdata::PhantomOptions& options, std::int64_t frames) {
    truth_ = testdata::make_series(options, frames);
    time_ = {frames, 0, truth_.frame.dimension == 3 ? 2.0 : 1.0};
    const SeriesGrid grid = SeriesGrid::of(truth_.frame, time_);
    const auto writer = io::open_image(folder_ / name, {.grid = grid.stated, .time = grid.fourth});
    writer->append(std::as_bytes(truth_.stacked->voxels.span()));
    writer->commit();
  }
  void write_slices(Motion motion, double bend_mm, bool other_contrast = false, std::int64_t frames = 6) {
    write_series("series.mha", {{80, 72, 1}, motion, bend_mm, other_contrast}, frames);
  }

  double spread_mm(const std::string& file) const {
    const StackChain stacks = params::read_series_transform_file(folder_ / file).stacks;
    return truth_.spread([&](std::int64_t frame, const std::vector<Point>& points) {
      return map_points(chain_at(stacks, time_.at(frame)), points);
    });
  }

  std::vector<float> pile_of(const std::string& file) const {
    const auto image = io::read_image(folder_ / file, io::Frames4D::piled).image;
    return {image->voxels.span().begin(), image->voxels.span().end()};
  }

  /// Of motion.csv, without its header.
  std::vector<std::vector<double>> motion_rows() const {
    std::string text = text_of("out/motion.csv");
    std::replace(text.begin(), text.end(), ',', ' ');
    std::istringstream lines(text.substr(text.find('\n') + 1));
    std::vector<std::vector<double>> rows;
    for (std::string line; std::getline(lines, line);) {
      std::istringstream cells(line);
      rows.emplace_back(std::istream_iterator<double>(cells), std::istream_iterator<double>());
    }
    return rows;
  }

  void write_stage(const std::string& name, const std::string& transform, const std::string& metric,
                   const std::string& more = "") const {
    folder_.write(
        name, fmt::format("{}(Transform \"{}\")\n(Metric \"{}\")\n{}", kGroupwise, transform, metric, more));
  }

  testdata::PhantomSeries truth_;
  TimeAxis time_;
  const std::string motion_ = "register --preset motion -out out -f ";
  const std::string groupwise_ = "register -f series.mha -out out ";
};

TEST_F(SeriesProgram, PresetFindsRigidMotionThroughAChangeOfContrastAndTabulatesIt) {
  write_series("series.nii", {{40, 44, 36}, Motion::rigid, 0, true}, 4);
  succeed(motion_ + "series.nii --strict");
  EXPECT_THAT(files_in("out"),
              ElementsAre("TransformParameters.0.txt", "motion.csv", "result.nii", "summary.json"));
  EXPECT_LT(spread_mm("out/TransformParameters.0.txt"), 0.25);  // Voxels are 5 mm.
  EXPECT_EQ(summary()["stages"][1]["left_out"], true);
  EXPECT_EQ(io::read_header(folder_ / "out/result.nii", io::Frames4D::piled).time.value().spacing, 2);

  const Stack stack =
      params::read_series_transform_file(folder_ / "out/TransformParameters.0.txt").stacks.at(0);
  const auto rows = motion_rows();
  ASSERT_EQ(rows.size(), 4U);
  for (int frame = 0; frame < 4; ++frame) {
    EXPECT_EQ(rows[frame].at(1), 2 * frame);
    for (int axis = 0; axis < 3; ++axis) {
      EXPECT_NEAR(rows[frame].at(2 + axis), stack.knots[frame].parameters()[3 + axis], 1e-3);
      EXPECT_NEAR(rows[frame].at(5 + axis), stack.knots[frame].parameters()[axis] * 180 / M_PI, 1e-3);
    }
    EXPECT_GT(rows[frame].at(12), std::max(0.95, rows[frame].at(11)));
  }
  succeed("transform -tp out/TransformParameters.0.txt -in series.nii -out again");
  EXPECT_EQ(pile_of("again/result.nii"), pile_of("out/result.nii"));
}

TEST_F(SeriesProgram, PresetKeepsADeformationThatTheSeriesCallsFor) {
  write_slices(Motion::rigid, 3, true);
  succeed(motion_ + "series.mha --strict");
  EXPECT_GT(spread_mm("out/TransformParameters.0.txt"), 1.5);
  EXPECT_LT(spread_mm("out/TransformParameters.1.txt"), 0.4);
}

TEST_F(SeriesProgram, PresetTakesALongSeriesAndNamesAFrameThatDoesNotBelong) {
  write_slices(Motion::shift, 0, false, 49);
  const auto other = testdata::make_series({{80, 72, 1}, Motion::none, 0, false, 9}, 1).stacked;
  std::reverse_copy(other->voxels.span().begin(), other->voxels.span().end(), &truth_.stacked->at(0, 0, 31));
  io::write_image(folder_ / "series.mha", *truth_.stacked, PixelType::int16);
  EXPECT_THAT(fail(motion_ + "series.mha --strict", 3), HasSubstr("frame 31 "));
  EXPECT_EQ(io::read_header(folder_ / "out/result.mha").pixel_type, PixelType::int16);
  EXPECT_GT(motion_rows().at(30).at(12), 0.98);
}

TEST_F(SeriesProgram, StacksAlignWithEitherMetricAndKeepTheirMean) {
  write_slices(Motion::affine, 2);
  write_stage("a.txt", "AffineLogStackTransform", "PCAMetric2", "(AutomaticScalesEstimation \"true\")");
  write_stage("b.txt", "BSplineStackTransform", "VarianceOverLastDimensionMetric",
              "(FinalGridSpacingInPhysicalUnits 30)\n(WriteTransformParametersEachResolution \"true\")");
  succeed(groupwise_ + "-p a.txt -p b.txt");
  EXPECT_LT(spread_mm("out/TransformParameters.0.txt"), 2);
  EXPECT_LT(spread_mm("out/TransformParameters.1.txt"), 0.3);
  EXPECT_LT(spread_mm("out/TransformParameters.1.R0.txt"), 1);
  for (const Stack& stack :
       params::read_series_transform_file(folder_ / "out/TransformParameters.1.txt").stacks) {
    for (std::size_t p = 0; p < stack.knots[0].parameters().size(); ++p) {
      double sum = 0;
      for (const Link& knot : stack.knots) sum += knot.parameters()[p];
      EXPECT_NEAR(sum, 0, 1e-3);
    }
  }
}

TEST_F(SeriesProgram, ACyclicSplineAlignsOnRandomFramesAndIsInvertedFromItsFile) {
  write_slices(Motion::none, 2);
  const std::string cyclic =
      "(UseCyclicTransform \"true\")\n(BSplineTransformSplineOrder 2)\n(FinalGridSpacingInPhysicalUnits 30 "
      "30 1)\n"
      "(GridSpacingSchedule 2 2 2 1 1 1)\n(SampleLastDimensionRandomly \"true\")\n(NumSamplesLastDimension "
      "4)\n";
  write_stage("a.txt", "BSplineTransform", "VarianceOverLastDimensionMetric", cyclic);
  write_stage("b.txt", "BSplineTransform", "DisplacementMagnitudePenalty", cyclic);
  succeed(groupwise_ + "-p a.txt");
  EXPECT_LT(spread_mm("out/TransformParameters.0.txt"), 0.5);
  succeed("register -f series.mha -t0 out/TransformParameters.0.txt -p b.txt -out back --strict");
  const StackChain both =
      params::read_series_transform_file(folder_ / "back/TransformParameters.0.txt").stacks;
  EXPECT_LT(testdata::mean_distance(map_points(chain_at(both, 2), truth_.points), truth_.points), 0.4);
}

TEST_F(SeriesProgram, TransformMapsPointsAndFieldsByTheirFrame) {
  folder_.write("stack.txt", R"((Transform "TranslationStackTransform")
(FixedImageDimension 4)
(TransformParameters 1 2 3 -4 -5 -6)
(NumberOfSubTransforms 2)
(StackOrigin 10)
(StackSpacing 2)
(Size 3 2 2 2)
(Origin 0 0 0 10)
(Spacing 1 1 1 2)
(ResultImageFormat "nrrd"))");
  folder_.write("points.txt", "index\n2\n1 1 1 1\n0 1 0 0\n");
  succeed("transform -tp stack.txt -def points.txt -out out");
  EXPECT_THAT(text_of("out/outputpoints.txt"),
              AllOf(HasSubstr("OutputPoint = [ -3.000000 -4.000000 -5.000000 12.000000 ]"),
                    HasSubstr("OutputIndexFixed = [ 1 3 3 0 ]")));
  succeed("transform -tp stack.txt -def all --inverse -out out");
  const auto field = io::read_channels(folder_ / "out/deformationField.nrrd", io::Frames4D::piled).channels;
  ASSERT_EQ(field.size(), 4U);
  EXPECT_FLOAT_EQ(field[1]->at(0, 0, 1), -2);
  EXPECT_FLOAT_EQ(field[1]->at(0, 0, 2), 5);
  EXPECT_EQ(field[3]->at(0, 0, 2), 0);
}

TEST_F(SeriesProgram, TransformAppliesOneVolumeTransformToEveryFrame) {
  write_series("series.nii.gz", {.size = {10, 10, 10}}, 3);
  folder_.write("shift.txt", R"((Transform "TranslationTransform")
(FixedImageDimension 3)
(TransformParameters 20 0 0)
(ResultImagePixelType "float")
(ResultImageFormat "mha"))");
  for (const char* flag : {"", " --labels"}) {
    succeed("transform -tp shift.txt -in series.nii.gz --like series.nii.gz -out out" + std::string(flag));
    const std::vector<float> moved = pile_of("out/result.mha");
    ASSERT_EQ(moved.size(), 3000U);
    for (std::size_t i = 0; i < moved.size(); ++i)
      ASSERT_NEAR(moved[i], i % 10 < 9 ? truth_.stacked->voxels[i + 1] : 0, 0.01);
    EXPECT_EQ(summary()["outputs"].size(), 1U);
  }
}

TEST_F(SeriesProgram, RefusesWhatIsNoSeriesOrDoesNotSuitIt) {
  write_series("volumes.nii", {.size = {10, 10, 10}}, 3);
  write_slices(Motion::none, 0);
  write_stage("a.txt", "EulerStackTransform", "PCAMetric2");
  write_stage("b.txt", "EulerTransform", "PCAMetric2");
  io::write_image(folder_ / "short.mha", *testdata::make_series({.size = {9, 9, 1}}, 2).stacked,
                  PixelType::int16);
  EXPECT_THAT(fail(motion_ + "fixed.mha"), HasSubstr("is a 2D image; a series is"));
  EXPECT_THAT(fail("register -f volumes.nii -m volumes.nii -p short.txt -out out"),
              HasSubstr("--preset motion"));
  EXPECT_THAT(fail(groupwise_ + "-p a.txt -m volumes.nii"), HasSubstr("-f has 6 2D frames and -m has 3 3D"));
  EXPECT_THAT(fail(groupwise_ + "-p a.txt -fMask short.mha"), HasSubstr("the mask has 2 frames"));
  EXPECT_THAT(fail(groupwise_ + "-p b.txt"), HasSubstr("b.txt:11: Transform \"EulerTransform\" cannot"));
  EXPECT_THAT(files_in("out"), IsEmpty());
}

}  // namespace
}  // namespace voxwarp::testing
