#include <sstream>

#include "cli/fixture.h"
#include "cli/pictures.h"
#include "params/transform_file.h"
#include "testdata/parameter_text.h"

namespace voxwarp::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

class Registering : public Program {
 protected:
  /// Writes stage.txt: a translation of two levels of three iterations.
  void write_stage(const std::string& more) const {
    folder_.write("stage.txt", kShortStage + ("(NumberOfResolutions 2)\n" + more));
  }

  /// Writes stage.txt from its parts, with one level.
  void write_custom(const std::string& transform, const std::string& metrics, const std::string& optimizer,
                    const std::string& more) const {
    folder_.write("stage.txt", "(Registration \"MultiMetricMultiResolutionRegistration\")\n(Transform " +
                                   transform + ")\n(Metric " + metrics + ")\n(Optimizer " + optimizer +
                                   ")\n(ImageSampler \"Full\")\n(NumberOfResolutions 1)\n" + more);
  }

  std::vector<double> parameters_in(const std::string& file) const {
    return params::read_transform_file(folder_ / file).chain.back().parameters();
  }

  /// The cells of one row of the first table.
  Words table_row(int row) const {
    std::istringstream lines(text_of("out/IterationInfo.0.R0.txt"));
    std::string line;
    for (int i = 0; i <= row; ++i) std::getline(lines, line);
    return words_of(line);
  }
};

TEST_F(Registering, GivesEachMetricItsOwnImagesOrElseTheFirst) {
  write_custom("TranslationTransform", "AdvancedMeanSquares AdvancedMeanSquares",
               "RegularStepGradientDescent", "(MaximumNumberOfIterations 1)\n(WriteIterationInfo true)\n");
  finish("register -f fixed.mha -m0 fixed.mha -m1 moving.mha -p stage.txt -out out");
  ASSERT_THAT(table_row(0), IsSupersetOf({"2:Metric0", "2:Metric1"}));
  EXPECT_NEAR(std::stod(table_row(1).at(2)), 0, 1e-3);
  const double whole = std::stod(table_row(1).at(3));
  EXPECT_GT(whole, 100);

  Image corner(phantom_.fixed->grid);
  for (std::size_t i = 0; i < corner.voxels.size(); ++i) corner.voxels[i] = i < 160 * 6 ? 1 : 0;
  io::write_image(folder_ / "corner.mha", corner, PixelType::uint8);
  finish(register_ + "-p stage.txt -fMask0 corner.mha --fMask1=moving.mha");
  EXPECT_LT(std::stod(table_row(1).at(2)), whole / 10);
  EXPECT_GT(std::stod(table_row(1).at(3)), whole);
}

TEST_F(Registering, RefusesAGapInTheNumbersAndWarnsOfUnusedInputs) {
  EXPECT_THAT(fail(register_ + "-p short.txt -m2 moving.mha", 2), HasSubstr("-m2 is given, but -m1 is not"));
  EXPECT_THAT(fail(register_ + "-p short.txt -fMask1 fixed.mha", 2), HasSubstr("-fMask0 is not"));
  EXPECT_THAT(succeed(register_ + "-p short.txt -m1 fixed.mha -fp any.txt").err,
              AllOf(HasSubstr("numbered 1 have no effect"), HasSubstr("-fp has no effect")));
}

TEST_F(Registering, ReadsEachFileOfIndicesOnItsOwnImage) {
  Image moved(phantom_.moving->grid);
  std::copy_n(phantom_.moving->voxels.data(), moved.voxels.size(), moved.voxels.data());
  moved.grid.origin.mm += Vec3(7, -4, 0);
  io::write_image(folder_ / "moving.mha", moved, PixelType::int16);
  folder_.write("index.txt", "index\n3\n20 30\n100 40\n60 120\n");
  write_custom("SplineKernelTransform", "AdvancedMeanSquares", "RegularStepGradientDescent",
               "(MaximumNumberOfIterations 0)\n(SplineKernelType ThinPlateSpline)\n");
  succeed(register_ + "-p stage.txt -fp index.txt -mp index.txt");
  const Chain chain = params::read_transform_file(folder_ / "out/TransformParameters.0.txt").chain;
  EXPECT_LT((map_point(chain, {}).mm - Vec3(7, -4, 0)).norm(), 1e-4);
  EXPECT_THAT(fail(register_ + "-p stage.txt"), HasSubstr("-fp"));
}

TEST_F(Registering, ColourGoesByLuminanceAndComesOutInColour) {
  std::vector<std::uint16_t> pixels;
  for (const float grey : phantom_.moving->voxels.span()) {
    const auto value = static_cast<std::uint16_t>(std::max(grey, 0.0F));
    pixels.insert(pixels.end(), {0, value, 7});
  }
  write_pixels(folder_ / "colour.mha", {phantom_.moving->grid, PixelType::uint16, 3, true}, pixels);
  folder_.write("stage.txt", testdata::affine_parameters({}, true));
  succeed("register -f fixed.mha -m colour.mha -p stage.txt -out out");
  EXPECT_LT(landmark_error_mm("out/TransformParameters.0.txt"), 3);  // The bend remains.
  succeed("transform -tp out/TransformParameters.0.txt -in moving.mha -out grey");
  const io::LoadedChannels result = io::read_channels(folder_ / "out/result.0.mha");
  ASSERT_EQ(result.channels.size(), 3U);
  EXPECT_EQ(result.channels[0]->at(80, 75, 0), 0);
  EXPECT_NEAR(result.channels[1]->at(80, 75, 0),
              io::read_image(folder_ / "grey/result.mha").image->at(80, 75, 0), 1);
  EXPECT_EQ(result.channels[2]->at(80, 75, 0), 7);
}

TEST_F(Registering, TablesHaveTheColumnsOfEachOptimiser) {
  const std::string search =
      "1:ItNr 1a:SrchDirNr 1b:LineItNr 2:Metric 3:StepLength 4a:||Gradient|| 4b:||SearchDir|| 4c:DirGradient "
      "5:Phase 6a:Wolfe1 6b:Wolfe2 7:LinSrchStopCondition Time[ms]";
  const std::map<std::string, std::string> headings{
      {"AdaptiveStochasticGradientDescent", "1:ItNr 2:Metric 3a:Time 3b:StepSize 4:||Gradient|| Time[ms]"},
      {"StandardGradientDescent", "1:ItNr 2:Metric 3:StepSize 4:||Gradient|| Time[ms]"},
      {"RegularStepGradientDescent", "1:ItNr 2:Metric 3:StepSize 4:||Gradient|| Time[ms]"},
      {"PreconditionedStochasticGradientDescent",
       "1:ItNr 2:Metric 3a:Time 3b:StepSize 4a:||Gradient|| 4b:||SearchDirection|| Time[ms]"},
      {"QuasiNewtonLBFGS", search},
      {"ConjugateGradient", search}};
  for (const auto& [optimizer, heading] : headings) {
    SCOPED_TRACE(optimizer);
    write_custom("TranslationTransform", "AdvancedNormalizedCorrelation", optimizer,
                 "(MaximumNumberOfIterations 1)\n(WriteIterationInfo true)\n");
    finish(register_ + "-p stage.txt");
    const Words names = table_row(0);
    ASSERT_EQ(names, words_of(heading));
    ASSERT_EQ(table_row(1).size(), names.size());
    const auto metric = std::find(names.begin(), names.end(), "2:Metric") - names.begin();
    EXPECT_NEAR(std::stod(table_row(1)[metric]), summary()["stages"][0]["final_metric"].get<double>(), 1e-6);
  }
}

TEST_F(Registering, WritesTheOutputsOfLevelsAndIterationsThatAreAskedFor) {
  write_stage(R"text((WriteTransformParametersEachResolution true)
(WriteResultImageAfterEachResolution true false)
(WriteTransformParametersEachIteration false true)
(WriteResultImageAfterEachIteration false true)
(WritePyramidImagesAfterEachResolution true false)
(FixedImagePyramid FixedRecursiveImagePyramid)
)text");
  succeed(register_ + "-p short.txt -p stage.txt");
  EXPECT_THAT(
      files_in("out"),
      ElementsAre("FixedImagePyramid0.1.R0.mha", "MovingImagePyramid0.1.R0.mha", "TransformParameters.0.txt",
                  "TransformParameters.1.R0.txt", "TransformParameters.1.R1.It0000000.txt",
                  "TransformParameters.1.R1.It0000001.txt", "TransformParameters.1.R1.It0000002.txt",
                  "TransformParameters.1.R1.txt", "TransformParameters.1.txt", "result.0.mha",
                  "result.1.R0.mha", "result.1.R1.It0000000.mha", "result.1.R1.It0000001.mha",
                  "result.1.R1.It0000002.mha", "result.1.mha", "summary.json"));
  EXPECT_EQ(io::read_header(folder_ / "out/FixedImagePyramid0.1.R0.mha").grid.size, (Index3{80, 75, 1}));
  const std::vector<double> last = parameters_in("out/TransformParameters.1.txt");
  EXPECT_EQ(parameters_in("out/TransformParameters.1.R1.It0000002.txt"), last);
  EXPECT_NE(parameters_in("out/TransformParameters.1.R1.It0000001.txt"), last);
  for (const std::string tag : {"R0", "R1.It0000001"}) {
    succeed("transform -in moving.mha -out again -tp out/TransformParameters.1." + tag + ".txt");
    EXPECT_TRUE(text_of("again/result.mha") == text_of("out/result.1." + tag + ".mha")) << tag;
  }
}

TEST_F(Registering, ThatFailsLeavesItsTablesAlone) {
  write_stage(
      "(WriteTransformParametersEachIteration true)\n(WriteResultImageAfterEachResolution true)\n"
      "(WriteIterationInfo true)\n");
  folder_.write("wild.txt",
                std::string(kShortStage) + "(AutomaticParameterEstimation \"false\")\n(SP_a 1e12)\n");
  fail(register_ + "-p stage.txt -p wild.txt");
  EXPECT_THAT(files_in("out"),
              ElementsAre("IterationInfo.0.R0.txt", "IterationInfo.0.R1.txt", "summary.json"));
}

TEST_F(Registering, WritesTomlAndItkFilesThatHoldTheSameChain) {
  succeed(register_ + "-p affine.txt -p bspline.txt");
  const double plain = landmark_error_mm("out/TransformParameters.1.txt");
  folder_.write("affine.txt", text_of("affine.txt") + "(OutputTransformParameterFileFormat \"TOML\")\n");
  folder_.write("bspline.txt",
                text_of("bspline.txt") +
                    "(ITKTransformOutputFileNameExtension \"h5\")\n(WriteITKCompositeTransform true)\n");
  succeed("register -f fixed.mha -m moving.mha -p affine.txt -p bspline.txt -out itk");
  EXPECT_THAT(files_in("itk"), IsSupersetOf({"TransformParameters.0.toml", "TransformParameters.1.h5"}));
  EXPECT_THAT(text_of("itk/TransformParameters.1.txt"), HasSubstr("(Transform \"File\")"));
  EXPECT_NEAR(landmark_error_mm("itk/TransformParameters.1.txt"), plain, 1e-5);
  EXPECT_NEAR(landmark_error_mm("itk/TransformParameters.1-Composite.h5"), plain, 1e-5);

  write_custom("TranslationTransform", "AdvancedMeanSquares", "StandardGradientDescent",
               "(MaximumNumberOfIterations 0)\n");
  succeed(
      "register -f fixed.mha -m moving.mha -p stage.txt -t0 itk/TransformParameters.1-Composite.h5 -out "
      "later");
  EXPECT_THAT(files_in("later"), Contains(StartsWith("InitialTransform.1")));
  EXPECT_NEAR(landmark_error_mm("later/TransformParameters.0.txt"), plain, 1e-5);
}

}  // namespace
}  // namespace voxwarp::testing
