// `voxwarp bench` and `voxwarp demo` hand over to this program, with their words.
#include "console.h"
#include "tools.h"

int main(int count, char** words) {
  using namespace voxwarp::cli;
  voxwarp::catch_interrupts();
  Console errors;
  return exit_status(errors, kUsageStatus, [&] {
    const std::optional<Arguments> parsed = parse_arguments({words + std::min(count, 1), words + count});
    if (!parsed) return;
    if (const auto* demo = std::get_if<DemoArguments>(&*parsed)) {
      Console console;
      run(*demo, console);
    } else if (const auto* bench = std::get_if<BenchArguments>(&*parsed)) {
      Console console(bench->compute.quiet);
      const int threads = bench->compute.context.threads;
      voxwarp::with_thread_limit(threads > 0 ? threads : std::numeric_limits<int>::max(),
                                 [&] { run(*bench, console); });
    } else {
      throw voxwarp::UsageError("this program runs only bench and demo");
    }
  });
}
