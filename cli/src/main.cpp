#include <new>

#include "commands.h"
#include "console.h"
#include "core/parallel.h"

namespace voxwarp::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;
constexpr int kSignalled = 128;

int run_command(std::vector<std::string> words) {
  const std::variant<Arguments, int> parsed = parse_arguments(std::move(words));
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  std::visit(
      [](const auto& arguments) {
        Console console(arguments.compute.quiet);
        with_threads(std::min(arguments.compute.threads, core_count()), [&] { run(arguments, console); });
      },
      std::get<Arguments>(parsed));
  return 0;
}

int run_and_report(int count, char** words) {
  try {
    catch_interrupts();
    return run_command({words + 1, words + count});
  } catch (const Cancelled& error) {
    Console().error(error.what());
    return kSignalled + interrupt_signal();
  } catch (const UsageError& error) {
    Console().error(error.what());
    return kUsage;
  } catch (const std::bad_alloc&) {
    Console().error("out of memory; --dry-run shows what the job needs");
  } catch (const std::exception& error) {
    Console().error(error.what());
  }
  return kFailure;
}

}  // namespace
}  // namespace voxwarp::cli

int main(int count, char** words) { return voxwarp::cli::run_and_report(count, words); }
