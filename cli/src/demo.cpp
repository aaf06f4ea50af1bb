#include <fmt/core.h>

#include "run.h"
#include "test_case.h"

namespace voxwarp::cli {
namespace {

/// The demo's file names are common ones, so it must not write over a user's own.
void check_demo_folder(const fs::path& folder) {
  if (fs::is_directory(folder / "voxwarp")) return;
  for (const char* name :
       {"fixed.mha", "moving.mha", "affine.txt", "bspline.txt", "fixed_points.txt", "moving_points.txt"}) {
    if (!fs::exists(folder / name)) continue;
    throw InputError(fmt::format("{} is not the demo's, and would be overwritten; choose another -out",
                                 (folder / name).string()));
  }
}

}  // namespace

void run(const DemoArguments& arguments, Console& console) {
  const fs::path& folder = arguments.compute.out;
  check_demo_folder(folder);
  RegisterArguments job = test_case_files(folder, true);
  job.compute = arguments.compute;
  job.compute.out = folder / "voxwarp";
  job.report = true;
  job.scores = {folder / "fixed_points.txt", folder / "moving_points.txt"};
  prepare_folder(job.compute.out);

  const std::int64_t size = arguments.size;
  console.line(
      fmt::format("Making a {0} x {0} x {0} pair of different contrast, with a known deformation, in {1}",
                  size, folder.string()));
  const testdata::Phantom truth = write_test_case(folder, {.size = {size, size, size}}, {});
  console.line();
  const Chain chain = run(job, console).value();

  console.line();
  console.line(
      fmt::format("Error at {} landmarks: {:.2f} mm before, {:.2f} mm after", truth.fixed_points.size(),
                  testdata::mean_distance(truth.fixed_points, truth.moving_points),
                  testdata::mean_distance(map_points(chain, truth.fixed_points), truth.moving_points)));
  console.line();
  console.line("To run the same job in elastix:");
  const std::string out = shell_word((folder / "elastix").string());
  std::string flags;
  for (const std::string& word : input_flags(job)) flags += shell_word(word) + " ";
  console.line(fmt::format("  mkdir -p {0} && elastix {1}-out {0}", out, flags));
}

}  // namespace voxwarp::cli
