#include <fmt/core.h>

#include "console.h"
#include "test_case.h"

namespace voxwarp::cli {

void run(const DemoArguments& arguments, Console& console) {
  const fs::path& folder = arguments.compute.out;
  const fs::path mark = folder / "moving_points.txt";
  if (fs::exists(folder / "fixed.mha") &&
      !(fs::exists(mark) && fs::exists(folder / "bspline.txt") && fs::exists(folder / "voxwarp"))) {
    throw InputError(
        fmt::format("{} holds a fixed.mha that is not the demo's; choose another -out", folder.string()));
  }
  const std::int64_t size = arguments.size;
  console.line(
      fmt::format("Making a {0} x {0} x {0} pair of different contrast, with a known deformation, in {1}",
                  size, folder.string()));
  fs::create_directories(folder / "voxwarp");
  TestCase test(folder, {.size = {size, size, size}});
  test.job.compute = arguments.compute;
  test.job.compute.out = folder / "voxwarp";
  console.line();
  const Chain chain = run(test.job, console).value();

  console.line();
  console.line(fmt::format("Error at {} landmarks: {:.2f} mm before, {:.2f} mm after",
                           test.fixed_points.size(), test.error_mm({}), test.error_mm(chain)));
  console.line();
  console.line("To run the same job in elastix:");
  const std::string out = shell_word((folder / "elastix").string());
  std::string flags;
  for (const std::string& word : input_flags(test.job)) flags += shell_word(word) + " ";
  console.line(fmt::format("  mkdir -p {0} && elastix {1}-out {0}", out, flags));
}

}  // namespace voxwarp::cli
