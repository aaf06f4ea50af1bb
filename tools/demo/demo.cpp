#include <fmt/core.h>

#include "console.h"
#include "contents.h"
#include "demo/test_case.h"
#include "tools.h"

namespace voxwarp::cli {
namespace {

/// The demo's file names are common ones, so it must not write over a user's own.
void check_demo_folder(const fs::path& folder) {
  if (fs::is_directory(folder / "voxwarp")) return;
  for (const char* name : {"series.mha", "fixed.mha", "moving.mha", "affine.txt", "bspline.txt",
                           "fixed_points.txt", "moving_points.txt"}) {
    if (!fs::exists(folder / name)) continue;
    throw InputError(fmt::format("{} is not the demo's, and would be overwritten; choose another -out",
                                 (folder / name).string()));
  }
}

void run_series_demo(const DemoArguments& arguments, Console& console) {
  constexpr std::int64_t kFrames = 12;
  const fs::path& folder = arguments.compute.out;
  RegisterArguments job{
      .compute = arguments.compute, .fixed = {folder / "series.mha"}, .preset = {Preset::motion}};
  job.compute.out = folder / "voxwarp";
  make_folder(job.compute.out);
  console.line(fmt::format("Making {0} frames of {1} x {1} that move, bend and change contrast, in {2}",
                           kFrames, arguments.size, folder.string()));
  const testdata::PhantomSeries truth = testdata::make_series(
      {.size = {arguments.size, arguments.size, 1}, .motion = testdata::Motion::rigid}, kFrames);
  io::write_image(job.fixed.front(), *truth.stacked, PixelType::int16);
  console.line();
  const std::vector<Transform> transforms = run(job, console).value().transforms;

  const double before = truth.spread([](std::int64_t, const std::vector<Point>& points) { return points; });
  const double after = truth.spread([&](std::int64_t frame, const std::vector<Point>& points) {
    return map_points(Internals::of(transforms[frame]).chain, points);
  });
  console.line();
  console.line(fmt::format("Spread of {} landmarks over the frames: {:.2f} mm before, {:.2f} mm after",
                           truth.points.size(), before, after));
}

}  // namespace

void run(const DemoArguments& arguments, Console& console) {
  const fs::path& folder = arguments.compute.out;
  check_demo_folder(folder);
  if (arguments.series) return run_series_demo(arguments, console);
  RegisterArguments job = test_case_files(folder, true);
  job.compute = arguments.compute;
  job.compute.out = folder / "voxwarp";
  job.report = true;
  job.scores = {folder / "fixed_points.txt", folder / "moving_points.txt"};
  make_folder(job.compute.out);

  const std::int64_t size = arguments.size;
  console.line(
      fmt::format("Making a {0} x {0} x {0} pair of different contrast, with a known deformation, in {1}",
                  size, folder.string()));
  write_test_case(folder, {.size = {size, size, size}}, {});
  console.line();
  const LandmarkScores scores = run(job, console).value().summary.landmarks.value();

  console.line();
  console.line(fmt::format("Error at {} landmarks: {:.2f} mm before, {:.2f} mm after", scores.count,
                           scores.before.mean, scores.after.mean));
  console.line();
  console.line("To run the same job in elastix:");
  const std::string out = shell_word((folder / "elastix").string());
  std::string flags;
  for (const std::string& word : input_flags(job)) flags += shell_word(word) + " ";
  console.line(fmt::format("  mkdir -p {0} && elastix {1}-out {0}", out, flags));
}

}  // namespace voxwarp::cli
