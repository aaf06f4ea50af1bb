#include "commands.h"
#include "console.h"
#include "core/parallel.h"
#include "dropin/program.h"

namespace voxwarp::cli {
namespace {

int run_voxwarp(const std::vector<std::string>& words) {
  constexpr int kUsage = 2;
  Console errors;
  return exit_status(errors, kUsage, [&] {
    const std::optional<Arguments> parsed = parse_arguments(words);
    if (!parsed) return;
    std::visit(
        [](const auto& arguments) {
          Console console(arguments.compute.quiet);
          with_threads(std::min(arguments.compute.threads, core_count()), [&] { run(arguments, console); });
        },
        *parsed);
  });
}

int run_as(const fs::path& name, const std::vector<std::string>& words) {
  catch_interrupts();
  if (name == "elastix") return run_drop_in(DropIn::elastix, words);
  if (name == "transformix") return run_drop_in(DropIn::transformix, words);
  return run_voxwarp(words);
}

}  // namespace
}  // namespace voxwarp::cli

int main(int count, char** words) {
  if (count == 0) return 2;
  return voxwarp::cli::run_as(std::filesystem::path(words[0]).filename(), {words + 1, words + count});
}
