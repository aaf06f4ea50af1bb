#include "commands/worker.h"

#include <fmt/core.h>

#include "commands/commands.h"
#include "console.h"

namespace voxwarp::cli {
namespace {

/// Warnings are in each pair's summary, so only the error is passed on.
class WorkerConsole : public Console {
 public:
  WorkerConsole() : Console(true) {}
  void warning(const std::string& /*text*/) override {}
  void error(const std::string& text) override { last_error = text; }

  std::string last_error;
};

/// Empty at the end of the requests, and for one that is cut short.
std::vector<std::string> next_request(std::istream& requests) {
  std::size_t count = 0;
  if (!(requests >> count) || requests.get() != 0) return {};
  std::vector<std::string> words;
  while (words.size() < count) {
    if (!std::getline(requests, words.emplace_back(), '\0') || requests.eof()) return {};
  }
  return words;
}

class OpenContext {
 public:
  /// The one that is open, unless these arguments ask for another.
  Context& suiting(const ComputeArguments& compute) {
    // Room for the pyramids of a 1 mm head. A machine runs as many workers as it has cores.
    constexpr std::int64_t kKeptBytes = 256 << 20;
    const auto fields = [](const ContextSettings& s) {
      return std::tie(s.device, s.device_index, s.allow_fallback, s.device_memory, s.threads,
                      s.heeds_device_keys, s.profile);
    };
    ContextSettings wanted = context_settings(compute);
    wanted.kept_bytes = kKeptBytes;
    if (!context_ || fields(wanted) != fields(settings_)) context_.emplace(settings_ = wanted);
    return *context_;
  }

 private:
  ContextSettings settings_;
  std::optional<Context> context_;
};

}  // namespace

std::string worker_request(const std::string& folder, const std::vector<std::string>& words) {
  std::string request = fmt::format("{}{}{}{}", 1 + words.size(), '\0', folder, '\0');
  for (const std::string& word : words) request += word + '\0';
  return request;
}

int serve_requests(std::istream& requests) {
  OpenContext open;
  int last_failure = 0;
  for (std::vector<std::string> words;
       interrupt_signal() == 0 && !(words = next_request(requests)).empty();) {
    WorkerConsole console;
    const int status = exit_status(console, kUsageStatus, [&] {
      fs::current_path(words.front());
      std::optional<Arguments> parsed = parse_arguments({words.begin() + 1, words.end()});
      auto* arguments = parsed ? std::get_if<RegisterArguments>(&*parsed) : nullptr;
      if (arguments == nullptr) throw UsageError("a worker runs only `register`");
      arguments->compute.open_context = &open.suiting(arguments->compute);
      run(*arguments, console);
    });
    put(stdout, fmt::format("\n{}{} {}\n", kWorkerAnswer, status, printable(console.last_error)));
    if (status != 0) last_failure = status;
  }
  return last_failure;
}

}  // namespace voxwarp::cli
