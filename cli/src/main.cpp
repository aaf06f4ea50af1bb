#include <fstream>
#include <iostream>

#include "commands/commands.h"
#include "commands/worker.h"
#include "console.h"
#include "dialects/ants/program.h"
#include "dialects/elastix/program.h"

namespace voxwarp::cli {
namespace {

int run_as(const fs::path& name, const std::vector<std::string>& words) {
  catch_interrupts();
  if (name == "elastix") return run_drop_in(DropIn::elastix, words);
  if (name == "transformix") return run_drop_in(DropIn::transformix, words);
  if (const std::optional<int> status = ants::run_stand_in(name.string(), words)) return *status;
  if (!words.empty() && words.front() == kWorkerFlag) {
    std::ifstream file(words.size() > 1 ? words[1] : "", std::ios::binary);
    return serve_requests(words.size() > 1 ? file : std::cin);
  }
  Console errors;
  return exit_status(errors, kUsageStatus, [&] {
    const std::optional<Arguments> parsed = parse_arguments(words);
    if (!parsed) return;
    std::visit(
        [&]<class Command>(const Command& arguments) {
          // These two make images of their own, with more of the library than it shows.
          if constexpr (std::is_same_v<Command, BenchArguments> || std::is_same_v<Command, DemoArguments>) {
            hand_over_to("libexec/voxwarp-tools", words);
          } else {
            Console console(arguments.compute.quiet);
            run(arguments, console);
          }
        },
        *parsed);
  });
}

}  // namespace
}  // namespace voxwarp::cli

int main(int count, char** words) {
  if (count == 0) return 2;
  return voxwarp::cli::run_as(std::filesystem::path(words[0]).filename(), {words + 1, words + count});
}
