#include <fstream>

#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

using Bench = Program;

TEST_F(Bench, QuickRunGivesEachRowItsTimeMemoryAndError) {
  const Finished finished = succeed("bench --quick --device cpu --elastix none --json made/rows.json");
  EXPECT_THAT(finished.out, AllOf(HasSubstr("pyramid"), HasSubstr("resampler"), Not(HasSubstr("not found"))));
  const nlohmann::json rows = nlohmann::json::parse(std::ifstream(folder_ / "made/rows.json"))["rows"];
  const auto of_plastimatch = [](const nlohmann::json& row) { return row["device"] == "plastimatch"; };
  const auto needs_peer = [&](const nlohmann::json& row) {
    return of_plastimatch(row) || row["job"].get<std::string>().starts_with("ANTs");
  };
  ASSERT_EQ(std::ssize(rows) - std::count_if(rows.begin(), rows.end(), needs_peer), 12);
  for (const nlohmann::json& row : rows) {
    EXPECT_GT(row["median_seconds"], 0) << row;
    EXPECT_GT(row["peak_host_bytes"], 0) << row;
    if (needs_peer(row)) continue;         // Those rows depend on what is installed.
    if (row["device"] == "itk") continue;  // The others' errors are measured from it.
    EXPECT_EQ(row["times_faster_than_itk"].is_number(), row["job"].get<std::string>().starts_with("ITK"))
        << row;
    if (row["job"].get<std::string>().find("batch") != std::string::npos) continue;  // It repeats the preset.
    EXPECT_LT(row["error"].get<double>(), 1) << row;
  }
  EXPECT_THAT(files_in("voxwarp-bench"), ElementsAre("bench.svg"));
}

TEST_F(Bench, TimesTheUsersOwnJob) {
  const std::string job = "bench --device cpu --elastix none -f fixed.mha -m moving.mha ";
  EXPECT_THAT(succeed(job + "-p short.txt --profile").out,
              AllOf(HasSubstr("your registration"), HasSubstr("optimisation")));
  EXPECT_THAT(fail(job + "-p absent.txt"), HasSubstr("absent.txt"));
}

}  // namespace
}  // namespace voxwarp::testing
