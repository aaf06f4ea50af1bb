#include "dialects/ants/program.h"

#include <fmt/format.h>

#include "dialects/ants/texts.h"

namespace voxwarp::cli::ants {
namespace {

/// The one form that the SyN scripts use.
void print_header(const Words& words, Console& console) {
  if (words.size() != 2 || words[1] != "2")
    throw UsageError("only \"PrintHeader IMAGE 2\" is offered, which prints the image's size");
  const Geometry geometry = StoredImage::read_header(words[0], {.calibration = Calibration::itk}).geometry;
  console.line(
      fmt::format("{}", fmt::join(geometry.size.begin(), geometry.size.begin() + geometry.dimension, "x")));
}

struct StandIn {
  std::string_view name;
  void (*run)(const Words&, Console&);
  const std::string_view& help;
};

const StandIn kStandIns[] = {
    {"antsRegistration", register_images, kRegistrationHelp},
    {"antsApplyTransforms", apply_transforms, kApplyHelp},
    {"antsApplyTransformsToPoints", apply_transforms_to_points, kPointsHelp},
    {"PrintHeader", print_header, kPrintHeaderHelp},
};

}  // namespace

std::optional<int> run_stand_in(const std::string& name, const Words& words) {
  const StandIn* program = std::ranges::find(kStandIns, name, &StandIn::name);
  if (program == std::end(kStandIns)) return std::nullopt;
  const auto has = [&](const char* word) { return std::ranges::find(words, word) != words.end(); };
  if (words.empty() || has("-h") || has("--help")) {
    put(stdout, program->help);
    return words.empty() ? 1 : 0;
  }
  if (has("--version")) {
    put(stdout, version_lines());
    return 0;
  }
  Console console;
  return exit_status(console, 1, [&] { program->run(words, console); });
}

}  // namespace voxwarp::cli::ants
