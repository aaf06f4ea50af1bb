// A folder of results holds one run, whole, and no run destroys an input.
#include <csignal>
#include <thread>

#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

class Folder : public Program {
 protected:
  Folder() {
    std::string endless = kShortStage;
    endless.replace(endless.find("Iterations 3"), 12, "Iterations 10000000");
    folder_.write("endless.txt", endless + "(WriteIterationInfo true)\n");
  }

  std::string everything() const {
    std::string bytes;
    for (const std::string& name : files_in("out")) bytes += name + text_of("out/" + name);
    return bytes;
  }

  /// Until a run has staged its files, and so has the lock.
  void wait_for_lock(const Process& process) const {
    const auto is_staging = [](const std::string& name) { return name.starts_with(".voxwarp-run-"); };
    while (process.is_running() && !std::ranges::any_of(files_in("out"), is_staging))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  const std::string transform_ = "transform -tp out/TransformParameters.0.txt -in moving.mha -out out";
};

TEST_F(Folder, ARerunRemovesTheEarlierRunAndNothingElse) {
  folder_.write("raw.txt", text_of("short.txt").substr(0, text_of("short.txt").find("(ResultImageFormat")));
  succeed(register_ + "-p raw.txt -p raw.txt --report --fixed-landmarks " +
          folder_.write("p.csv", "x,y\n1,2\n").string());
  folder_.write("out/notes.txt", "mine");
  EXPECT_EQ(succeed(register_ + "-p short.txt").err, "");
  EXPECT_THAT(files_in("out"),
              ElementsAre("TransformParameters.0.txt", "notes.txt", "result.0.mha", "summary.json"));
}

TEST_F(Folder, ARerunNamesWhatItCannotRemove) {
  succeed(register_ + "-p short.txt -p short.txt -p short.txt");
  succeed(transform_);
  fs::last_write_time(folder_ / "out/result.2.mha", fs::file_time_type::clock::now() + std::chrono::hours(1));
  const std::string warning = succeed("register -f fixed.mha -m out/result.1.mha -p short.txt -out out").err;
  EXPECT_THAT(warning, HasSubstr("result.1.mha, result.2.mha, result.mha"));
  EXPECT_THAT(summary().at("warnings").at(0).get<std::string>(), HasSubstr("left from an earlier run"));
  EXPECT_THAT(files_in("out"), ::testing::IsSupersetOf({"result.1.mha", "result.2.mha", "result.mha"}));
  EXPECT_FALSE(fs::exists(folder_ / "out/TransformParameters.1.txt"));
}

TEST_F(Folder, ASummaryFromElsewhereCannotHaveOtherFilesRemoved) {
  fs::create_directory(folder_ / "out");
  folder_.write("out/thesis.tex", "mine");
  folder_.write("result.1.mha", "mine");
  folder_.write("out/summary.json", R"({"verdict": "ok", "files": ["thesis.tex", "../result.1.mha", 7]})");
  succeed(register_ + "-p short.txt");
  EXPECT_EQ(text_of("out/thesis.tex") + text_of("result.1.mha"), "minemine");
}

TEST_F(Folder, AFailedOrInterruptedRerunLeavesTheEarlierRunWhole) {
  folder_.write("tables.txt", kShortStage + std::string("(WriteIterationInfo true)\n"));
  succeed(register_ + "-p tables.txt");
  const std::string before = everything();
  EXPECT_THAT(fail(register_ + "-p bspline.txt", 1, {.limits = {{RLIMIT_FSIZE, 40000}}}),
              HasSubstr("the earlier results are unchanged"));
  EXPECT_TRUE(everything() == before);

  Process interrupted(folder_.path(), words_of(register_ + "-p endless.txt"));
  wait_for_lock(interrupted);
  interrupted.send(SIGINT);
  EXPECT_EQ(interrupted.wait().status, 128 + SIGINT);
  EXPECT_TRUE(everything() == before);
}

TEST_F(Folder, ASecondRegistrationIsRefusedAndAKilledOneIsClearedAway) {
  succeed(register_ + "-p short.txt");
  const Words names = files_in("out");
  Process first(folder_.path(), words_of(register_ + "-p endless.txt"));
  wait_for_lock(first);
  EXPECT_THAT(fail(register_ + "-p short.txt"), HasSubstr("another run is writing"));
  first.send(SIGKILL);
  first.wait();
  succeed(register_ + "-p short.txt");
  EXPECT_EQ(files_in("out"), names);
}

TEST_F(Folder, AWarpWaitsForItsTurn) {
  succeed(register_ + "-p short.txt");
  Process first(folder_.path(), words_of(register_ + "-p endless.txt"));
  wait_for_lock(first);
  Process second(folder_.path(), words_of(transform_));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_FALSE(fs::exists(folder_ / "out/result.mha"));
  first.send(SIGTERM);
  EXPECT_EQ(second.wait().status, 0);
  EXPECT_TRUE(fs::exists(folder_ / "out/result.mha"));
}

TEST_F(Folder, NoFileBehindAnInputIsOverwritten) {
  folder_.write("raw.txt", text_of("short.txt").substr(0, text_of("short.txt").find("(ResultImageFormat")));
  succeed(register_ + "-p raw.txt");
  fs::rename(folder_ / "out/result.0.mhd", folder_ / "out/scan.mhd");  // It still names result.0.raw.
  fs::create_symlink("out/result.0.raw", folder_ / "result.0.raw");
  fs::copy_file(folder_ / "out/scan.mhd", folder_ / "linked.mhd");
  fs::copy_file(folder_ / "short.txt", folder_ / "out/TransformParameters.1.txt");
  const std::string before = everything();
  for (const char* line : {"-f fixed.mha -m out/scan.mhd -p raw.txt", "-f fixed.mha -m linked.mhd -p raw.txt",
                           "-f fixed.mha -m moving.mha -p short.txt -p out/TransformParameters.1.txt"}) {
    EXPECT_THAT(fail(std::string("register -out out ") + line), HasSubstr("would overwrite this input"))
        << line;
    EXPECT_TRUE(everything() == before) << line;
    EXPECT_EQ(run(std::string("-out out ") + line, {.drop_in = "elastix"}).status, 1) << line;
    fs::remove(folder_ / "out/elastix.log");
    EXPECT_TRUE(everything() == before) << line;
  }
}

TEST_F(Folder, NothingIsWrittenThroughALink) {
  fs::create_directory(folder_ / "out");
  folder_.write("precious", "mine");
  for (const char* name : {"elastix.log", "IterationInfo.0.R0.txt", "result.0.mha", ".voxwarp-lock"})
    fs::create_symlink("../precious", folder_ / "out" / name);
  fs::create_hard_link(folder_ / "precious", folder_ / "out/IterationInfo.0.R1.txt");
  succeed("-f fixed.mha -m moving.mha -p short.txt -out out", {.drop_in = "elastix"});
  EXPECT_EQ(text_of("precious"), "mine");
  EXPECT_THAT(text_of("out/IterationInfo.0.R1.txt"), HasSubstr("ItNr"));
}

TEST_F(Folder, ATransformsImageNameReplacesOnlyItsOwnResult) {
  succeed(register_ + "-p short.txt");
  folder_.write("received.txt", text_of("out/TransformParameters.0.txt") + "(ResultImageName \"scan\")\n");
  const std::string line = "-tp received.txt -in moving.mha -out out";
  folder_.write("out/scan.mha", "mine");
  EXPECT_THAT(fail("transform " + line), HasSubstr("ResultImageName"));
  EXPECT_EQ(run(line, {.drop_in = "transformix"}).status, 1);
  EXPECT_EQ(text_of("out/scan.mha"), "mine");
  fs::remove(folder_ / "out/scan.mha");
  succeed("transform " + line);
  succeed(line, {.drop_in = "transformix"});
}

TEST_F(Folder, ElastixLeavesNoSummaryThatSpeaksOfOtherTransforms) {
  succeed(register_ + "-p short.txt -p short.txt");
  succeed("-f fixed.mha -m moving.mha -p short.txt -out out", {.drop_in = "elastix"});
  EXPECT_FALSE(fs::exists(folder_ / "out/summary.json"));
  EXPECT_FALSE(fs::exists(folder_ / "out/TransformParameters.1.txt"));
}

}  // namespace
}  // namespace voxwarp::testing
