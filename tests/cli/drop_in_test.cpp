#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

class DropIn : public Program {
 protected:
  DropIn() { fs::create_directory(folder_ / "out"); }

  Finished elastix(const std::string& line, const Words& environment = {}) const {
    return run(line, {.environment = environment, .drop_in = "elastix"});
  }
  Finished transformix(const std::string& line) const { return run(line, {.drop_in = "transformix"}); }

  const std::string job_ = "-f fixed.mha -m moving.mha -out out -p short.txt ";
};

TEST_F(DropIn, AnswersAloneWithItsVersionOrHelp) {
  for (const std::string name : {"elastix", "transformix"}) {
    for (const char* flag : {"--version", "--extended-version", "--help", "-help", "-h"}) {
      EXPECT_THAT(succeed(flag, {.drop_in = name}).out,
                  AllOf(::testing::StartsWith(name + " version: 5.3.1\n"), HasSubstr("voxwarp")));
    }
    EXPECT_THAT(succeed("--version", {.drop_in = name}).out, Not(HasSubstr("error")));
    for (const char* flag : {"", "-unknown"})
      EXPECT_THAT(succeed(flag, {.drop_in = name}).out, HasSubstr("--help"));
  }
  EXPECT_THAT(fail("bench --quick --elastix " VOXWARP_DROP_IN_FOLDER), HasSubstr("is not elastix"));
}

TEST_F(DropIn, EndsWithTheStatusOfElastix) {
  EXPECT_EQ(elastix("-f fixed.mha -m moving.mha -out out").status, 255);
  EXPECT_EQ(elastix("-f fixed.mha -m moving.mha -p short.txt").status, 254);
  EXPECT_EQ(elastix("-f fixed.mha -m moving.mha -p short.txt -out absent").status, 254);
  EXPECT_EQ(elastix(job_ + "-loglevel loud").status, 1);
  EXPECT_EQ(transformix("-in moving.mha -out out").status, 255);
  EXPECT_EQ(transformix("-tp short.txt -out out").status, 255);
  EXPECT_EQ(transformix("-tp short.txt -def all -out absent").status, 254);
  EXPECT_THAT(files_in("out"), IsEmpty());
  EXPECT_EQ(elastix("-m moving.mha -p short.txt -out out").status, 1);
  const Finished failed = elastix(job_ + "-fMask absent.mha");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, HasSubstr("\nERROR: absent.mha"));
  EXPECT_THAT(text_of("out/elastix.log"), HasSubstr("\nERROR: absent.mha"));
}

TEST_F(DropIn, FailsWhereElastixOnlyComplains) {
  fs::create_directory(folder_ / "out/result.0.mha");
  EXPECT_EQ(elastix(job_).status, 1);
  fs::remove(folder_ / "out/result.0.mha");
  ASSERT_EQ(elastix(job_).status, 0);
  folder_.write("few.txt", "point\n2\n1 2\n");
  EXPECT_EQ(transformix("-tp out/TransformParameters.0.txt -def few.txt -out out").status, 1);
  EXPECT_THAT(text_of("out/transformix.log"), HasSubstr("ERROR: few.txt"));
}

TEST_F(DropIn, WritesTheFilesOfElastixAndTheResultsOfVoxwarp) {
  ASSERT_EQ(elastix(job_ + "-threads 1 -priority high").status, 0);
  ASSERT_EQ(transformix("-tp out/TransformParameters.0.txt -in moving.mha -jac all -out out/").status, 0);
  EXPECT_THAT(files_in("out"),
              ElementsAre("IterationInfo.0.R0.txt", "IterationInfo.0.R1.txt", "IterationInfo.0.R2.txt",
                          "TransformParameters.0.txt", "elastix.log", "result.0.mha", "result.mha",
                          "spatialJacobian.mha", "transformix.log"));
  succeed("register -f fixed.mha -m moving.mha -p short.txt -out own");
  EXPECT_EQ(text_of("out/result.0.mha"), text_of("own/result.0.mha"));
  EXPECT_THAT(text_of("out/TransformParameters.0.txt"),
              AllOf(HasSubstr("format 1"), Not(HasSubstr("MovingImageSize"))));
}

TEST_F(DropIn, WarpsAResultInPlaceWithAWarning) {
  ASSERT_EQ(elastix(job_).status, 0);
  const std::string warp = "-tp out/TransformParameters.0.txt -out out -in ";
  ASSERT_EQ(transformix(warp + "moving.mha").status, 0);
  EXPECT_EQ(transformix(warp + "out/result.mha").status, 0);
  EXPECT_THAT(text_of("out/transformix.log"), HasSubstr("a result overwrites this input"));
}

TEST_F(DropIn, StartsFromABareReferenceToAnItkFileAsSlicerWritesIt) {
  folder_.write("start.tfm",
                "#Insight Transform File V1.0\n#Transform 0\nTransform: TranslationTransform_double_2_2\n"
                "Parameters: 2 -3\nFixedParameters:\n");
  folder_.write("start.txt", "(Transform \"File\")\n(TransformFileName \"start.tfm\")\n");
  folder_.write("still.txt",
                std::string(kShortStage) +
                    "(AutomaticParameterEstimation false)\n(SP_a 1e-12)\n"
                    "(ITKTransformOutputFileNameExtension h5)\n(WriteITKCompositeTransform true)\n");
  const Finished finished = elastix("-f fixed.mha -m moving.mha -t0 start.txt -p still.txt -out out");
  ASSERT_EQ(finished.status, 0) << finished.out;
  folder_.write("point.txt", "point 1 10 10");
  EXPECT_EQ(transformix("-tp out/TransformParameters.0-Composite.h5 -def point.txt -out out").status, 0);
  EXPECT_EQ(output_points("out").at(0).mm, Vec3(12, 7, 0));
}

TEST_F(DropIn, LogsTheLinesThatWrappersReadInOrder) {
  folder_.write("second.txt", "// \x1b[2J\r\n" + std::string(kShortStage) + "(WriteIterationInfo false)");
  const Finished finished = elastix(job_ + "-p second.txt");
  EXPECT_EQ(finished.err, "");
  const std::string log = text_of("out/elastix.log");
  std::size_t at = 0;
  for (const std::string& part : Words{
           "elastix is started at ", "\n-f        fixed.mha\n",
           "\n-out      out/\n-p        short.txt\n-p        second.txt\n",
           "\n=============== start of ParameterFile: short.txt ===============\n" + std::string(kShortStage),
           "\nResolution: 0\n" + text_of("out/IterationInfo.0.R0.txt"),
           "\nStopping condition: Maximum number of iterations has been reached.\n", "\nResolution: 2\n",
           "start of TransformParameterFile ===============\n" + text_of("out/TransformParameters.0.txt"),
           "\nFinal metric value  = -", "second.txt ===============\n// \\x1b[2J\n(", "\n2\t-",
           "\nTotal time elapsed: "}) {
    at = log.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << "\nis not in its place in\n" << log;
  }
  EXPECT_FALSE(fs::exists(folder_ / "out/IterationInfo.1.R0.txt"));
  EXPECT_THAT(finished.out,
              AllOf(HasSubstr("\nResolution: 1\n"), HasSubstr("\n2\t-"), Not(HasSubstr("start of"))));
}

TEST_F(DropIn, IgnoresWhatElastixIgnoresButSaysSo) {
  const Finished finished = elastix(job_ + "-fmask a.mha -m b.mha -m2 c.mha -mMask1 d.mha -mean e.txt -t0");
  EXPECT_EQ(finished.status, 0) << finished.out;
  EXPECT_THAT(finished.out, AllOf(HasSubstr("did you mean -fMask?"), HasSubstr("-m moving.mha came first"),
                                  HasSubstr("there is no -m1"), HasSubstr("there is no -mMask0"),
                                  HasSubstr("-mean e.txt is ignored"), HasSubstr("the last word, -t0,")));
  Words words = words_of(job_);
  words.insert(words.end(), {"-fMask", "", "-t0", ""});
  EXPECT_EQ(Process(folder_.path(), words, {.drop_in = "elastix"}).wait().status, 0);
  EXPECT_THAT(transformix("-tp out/TransformParameters.0.txt -ipp all -jac yes -out out").out,
              HasSubstr("-jac yes is ignored"));
  EXPECT_TRUE(fs::exists(folder_ / "out/deformationField.mha"));
}

TEST_F(DropIn, SaysOnlyWhatTheLogLevelAsksFor) {
  const Finished warned = elastix(job_ + "-loglevel warning -odd flag");
  EXPECT_THAT(warned.out, ::testing::MatchesRegex("WARNING: [^\n]+\n"));
  EXPECT_EQ(text_of("out/elastix.log"), warned.out);
  EXPECT_EQ(elastix(job_ + "-loglevel error -odd flag").out, "");
  const Finished silent = elastix(job_ + "-loglevel off -t0 absent.txt");
  EXPECT_EQ(silent.out + text_of("out/elastix.log"), "");
  EXPECT_THAT(silent.err, HasSubstr("absent.txt"));
}

TEST_F(DropIn, TakesTheDeviceFromAFlagOrElseTheEnvironment) {
  Words environment = without_opencl().environment;
  environment.emplace_back("VOXWARP_DEVICE=opencl");
  EXPECT_EQ(elastix("--no-fallback " + job_, environment).status, 1);
  EXPECT_EQ(elastix("--no-fallback --device=cpu " + job_, environment).status, 0);
}

}  // namespace
}  // namespace voxwarp::testing
