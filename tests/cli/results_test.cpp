#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

using Results = Program;

Words keys_of(const nlohmann::json& object) {
  Words keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

TEST_F(Results, CarryElastixNamesAndAgreeBetweenTheCommands) {
  EXPECT_EQ(succeed(register_ + "-p affine.txt -p bspline.txt").err, "");
  EXPECT_THAT(files_in("out"), ElementsAre("TransformParameters.0.txt", "TransformParameters.1.txt",
                                           "result.1.mha", "summary.json"));
  EXPECT_LT(landmark_error_mm("out/TransformParameters.1.txt"), 0.4);

  succeed(
      "transform -tp out/TransformParameters.1.txt -in moving.mha -def all -jac all -jacmat all -out again");
  EXPECT_THAT(files_in("again"), ElementsAre("deformationField.mha", "fullSpatialJacobian.mha", "result.mha",
                                             "spatialJacobian.mha", "summary.json"));
  const io::LoadedImage first = io::read_image(folder_ / "out/result.1.mha");
  const io::LoadedImage again = io::read_image(folder_ / "again/result.mha");
  EXPECT_EQ(again.pixel_type, PixelType::int16);
  ASSERT_TRUE(same_voxels(first.image->grid, phantom_.fixed->grid));
  ASSERT_TRUE(same_voxels(again.image->grid, phantom_.fixed->grid));
  // The file rounds the parameters, which can move a voxel across a whole number.
  for (std::size_t i = 0; i < first.image->voxels.size(); ++i)
    ASSERT_NEAR(again.image->voxels[i], first.image->voxels[i], 1) << i;
  EXPECT_THAT(contents_of(folder_ / "again/deformationField.mha"), HasSubstr("NumberOfChannels = 2"));
  EXPECT_THAT(contents_of(folder_ / "again/fullSpatialJacobian.mha"), HasSubstr("NumberOfChannels = 4"));
  EXPECT_EQ(summary("again")["command"], "transform");
}

TEST_F(Results, GoOnFromAnInitialTransformWithoutOverwritingIt) {
  succeed(register_ + "-p affine.txt");
  const std::string initial = "-p bspline.txt -t0 out/TransformParameters.0.txt";
  succeed("register -f fixed.mha -m moving.mha -out later " + initial);
  EXPECT_LT(landmark_error_mm("later/TransformParameters.0.txt"),
            landmark_error_mm("out/TransformParameters.0.txt") / 2);
  EXPECT_THAT(fail(register_ + initial), HasSubstr("would overwrite"));
}

TEST_F(Results, NeverReplaceAnInput) {
  succeed(register_ + "-p short.txt");
  const std::string transform = "transform -tp out/TransformParameters.0.txt -out out ";
  folder_.write("points.csv", "x,y\n1,2\n");
  succeed(transform + "-in moving.mha -def points.csv");
  const auto everything = [&] {
    std::string bytes;
    for (const std::string& name : files_in("out")) bytes += name + text_of("out/" + name);
    return bytes;
  };
  const std::string before = everything();
  for (const std::string& line :
       Words{transform + "-in ./out/result.mha", transform + "-def out/outputpoints.csv",
             transform + "-in moving.mha --like out/result.mha",
             "register -f fixed.mha -m out/result.0.mha -p short.txt -out out",
             register_ + "-p short.txt -fMask out/result.0.mha"}) {
    EXPECT_THAT(fail(line), HasSubstr("would overwrite this input")) << line;
  }
  EXPECT_TRUE(everything() == before);
}

TEST_F(Results, OfAWarpLeaveTheSummaryOfARegistration) {
  succeed(register_ + "-p short.txt");
  succeed("transform -tp out/TransformParameters.0.txt -in moving.mha -out out");
  EXPECT_EQ(summary().at("command"), "register");
  EXPECT_EQ(nlohmann::json::parse(text_of("out/summary.transform.json")).at("command"), "transform");
  succeed(register_ + "-p affine.txt");
  EXPECT_EQ(summary().at("stages").at(0).at("parameter_file"), "affine.txt");
}

TEST_F(Results, AreTheSameBytesForAnyThreadCount) {
  const auto bytes = [&](const std::string& threads) {
    succeed(register_ + "-p bspline.txt -threads " + threads);
    return contents_of(folder_ / "out/TransformParameters.0.txt") + contents_of(folder_ / "out/result.0.mha");
  };
  EXPECT_TRUE(bytes("1") == bytes("3"));
}

TEST_F(Results, AreSummarisedInFormatOne) {
  using ::testing::IsSupersetOf;
  const Finished finished = succeed(register_ + "-p short.txt");
  EXPECT_THAT(finished.out, AllOf(HasSubstr("final metric"), HasSubstr("result.0.mha")));
  const nlohmann::json json = summary();
  EXPECT_EQ(json.at("format_version"), 1);
  EXPECT_THAT(keys_of(json), IsSupersetOf({"voxwarp_version", "command", "device_reason", "cpu", "opencl",
                                           "stages", "outputs", "seconds", "phase_seconds", "warnings",
                                           "fallbacks", "budget_cuts", "files"}));
  EXPECT_THAT(keys_of(json.at("phase_seconds")),
              IsSupersetOf({"reading", "pyramids", "step size", "optimisation", "resampling", "writing"}));
  const nlohmann::json& stage = json.at("stages").at(0);
  EXPECT_EQ(stage.at("parameter_file"), "short.txt");
  EXPECT_EQ(stage.at("device"), "cpu");
  EXPECT_LT(stage.at("final_metric").get<double>(), 0);
  EXPECT_THAT(keys_of(stage.at("levels").at(2)), IsSupersetOf({"name", "device", "plan", "iterations",
                                                               "final_metric", "gain_a", "stop_reason"}));
  EXPECT_EQ(stage.at("levels").at(2).at("iterations"), 3);
  EXPECT_EQ(json.at("outputs").at(0).at("name"), "result.0.mha");
}

TEST_F(Results, ComeWithAProgressBarOnATerminalOnly) {
  EXPECT_THAT(succeed(register_ + "-p short.txt", {.terminal = true}).err,
              AllOf(HasSubstr("\r[...."), ::testing::EndsWith("\r\x1b[K")));
  EXPECT_EQ(succeed(register_ + "-p short.txt").err, "");
  const Finished quiet = succeed(register_ + "-p short.txt -loglevel error", {.terminal = true});
  EXPECT_EQ(quiet.out + quiet.err, "");
}

TEST_F(Results, OfTheDemoAreAccurateAndLeaveATestCase) {
  const std::string out = succeed("demo --size 48 --device cpu").out;
  const std::size_t at = out.find("landmarks:");
  ASSERT_NE(at, std::string::npos) << out;
  const Words words = words_of(out.substr(at));
  EXPECT_GT(std::stod(words.at(1)), 5);
  EXPECT_LT(std::stod(words.at(4)), 1);  // A quarter of a voxel.
  EXPECT_THAT(files_in("voxwarp-demo"),
              ElementsAre("affine.txt", "bspline.txt", "fixed.mha", "fixed_points.txt", "moving.mha",
                          "moving_points.txt", "voxwarp"));
  EXPECT_THAT(fail("demo -out ."), HasSubstr("not the demo's"));
}

}  // namespace
}  // namespace voxwarp::testing
