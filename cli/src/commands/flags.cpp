#include "commands/flags.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "commands/flag_number.h"
#include "console.h"

namespace voxwarp::cli {
namespace {

void set_device(const std::string& text, ContextSettings& settings) {
  settings.heeds_device_keys = false;
  const std::string kind = text.substr(0, text.find(':'));
  settings.device = kind == "auto" ? Device::automatic : kind == "cpu" ? Device::cpu : Device::opencl;
  if (text == "auto" || text == "cpu" || text == "opencl") return;
  if (kind == "auto" || kind == "opencl") {
    int index = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + kind.size() + 1, end, index).ptr == end && index >= 0) {
      settings.device_index = index;
      return;
    }
  }
  throw UsageError(fmt::format(
      "--device {} is unknown; use auto, cpu, opencl, or opencl:N with a number from `voxwarp devices`",
      text));
}

/// "512M", "1.5 GB", "2GiB": all in powers of 1024, as cards are sold.
std::int64_t parse_size(const std::string& text) {
  double amount = 0;
  const char* end = text.data() + text.size();
  const std::string unit =
      CLI::detail::to_lower(CLI::detail::trim_copy({std::from_chars(text.data(), end, amount).ptr, end}));
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit.front());
  const bool known =
      power <= 4 && (unit.size() <= 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib")));
  const double bytes = known ? amount * std::pow(1024.0, static_cast<double>(power)) : 0;
  if (!(bytes >= 1 && bytes < 1e18))
    throw UsageError(fmt::format("--device-memory {} is not a size such as 512M or 1.5G", text));
  if (unit.empty() && bytes < 1 << 16)
    throw UsageError(fmt::format("--device-memory {0} needs a unit: {0}M or {0}G", text));
  return static_cast<std::int64_t>(bytes);
}

/// elastix's spelling of a flag, where elastix has it.
std::string as_typed(const std::string& name) {
  constexpr std::array kOneDash{"out",    "threads", "loglevel", "priority", "f0",     "m0",    "fMask",
                                "fMask0", "mMask",   "mMask0",   "t0",       "fp",     "mp",    "tp",
                                "in",     "def",     "ipp",      "jac",      "jacmat", "logjac"};
  return (std::find(kOneDash.begin(), kOneDash.end(), name) != kOneDash.end() ? "-" : "--") + name;
}

}  // namespace

CLI::Option* add_path(CLI::App& command, const std::string& flag, fs::path& path, const std::string& help,
                      const std::string& kind) {
  const auto store = [&path, flag](const std::string& text) {
    if (text.empty()) throw UsageError(flag.substr(0, flag.find(',')) + " is empty; give it a path");
    path = text;
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

void add_compute_options(CLI::App& command, ComputeArguments& compute) {
  command
      .add_option_function<std::string>(
          "--device", [&](const std::string& text) { set_device(text, compute.context); },
          "Where to compute. Default: as the parameter file says, else auto")
      ->type_name("auto|cpu|opencl[:N]");
  command.add_flag_callback(
      "--no-fallback", [&] { compute.context.allow_fallback = false; },
      "Fail instead of moving from OpenCL to the CPU");
  command
      .add_option_function<std::string>(
          "--device-memory",
          [&](const std::string& text) { compute.context.device_memory = parse_size(text); },
          "Use no more device memory than this, such as 512M or 2G")
      ->type_name("SIZE");
  command
      .add_option("--threads", compute.context.threads, "The most threads to use. Default: one for each core")
      ->type_name("N")
      ->check(CLI::Range(0, 1 << 20).description(""));
  command.add_flag("--profile", compute.context.profile,
                   "Print nested timers, and each kernel's time on a device");
}

ComputeArguments parse_compute_flags(std::vector<std::string> words) {
  ComputeArguments compute;
  CLI::App command;
  add_compute_options(command, compute);
  std::ranges::reverse(words);  // CLI11 takes them from the end.
  try {
    command.parse(words);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return compute;
}

void add_job_options(CLI::App& command, ComputeArguments& compute) {
  add_path(command, "--out", compute.out, "The folder for the results; it is made if need be", "DIR");
  add_compute_options(command, compute);
  command.add_flag("--dry-run", compute.dry_run, "Print the plan and its memory from the headers, and stop");
  command
      .add_option_function<std::string>(
          "--loglevel", [&](const std::string& level) { compute.quiet = level != "info"; },
          "Any level but info leaves out the progress bar and the summary")
      ->type_name("off|error|warning|info")
      ->check(CLI::IsMember({"off", "error", "warning", "info"}).description(""));
  command.add_option("--priority")->group("");  // elastix heeds it on Windows only.
}

CLI::Option* add_numbered_paths(CLI::App& command, const std::string& name, std::vector<fs::path>& paths,
                                const std::string& help, std::span<const std::string> words) {
  const auto add = [&](const std::string& flags, std::size_t number) {
    const auto store = [&paths, number, name](const std::string& text) {
      if (text.empty()) throw UsageError(fmt::format("-{} is empty; give it a path", name));
      paths.resize(std::max(paths.size(), number + 1));
      paths[number] = text;
    };
    return command.add_option_function<std::string>(flags, store, help)->type_name("FILE");
  };
  CLI::Option* first = add(fmt::format("{0}{1},--{1}0", name.size() == 1 ? "-" : "--", name), 0);
  for (const std::string& word : words) {
    const std::size_t dashes = word.starts_with("--") ? 2 : word.starts_with('-') ? 1 : 0;
    const std::string typed = word.substr(dashes, word.find('=') - dashes);
    const std::optional<std::size_t> number = flag_number(typed, name);
    if (dashes > 0 && number > 0 && command.get_option_no_throw("--" + typed) == nullptr)
      add("--" + typed, *number)->group("");
  }
  return first;
}

void check_no_gap(const std::string& name, const std::vector<fs::path>& paths) {
  const auto gap = std::find(paths.begin(), paths.end(), fs::path());
  if (gap == paths.end()) return;
  throw UsageError(fmt::format("-{0}{1} is given, but -{0}{2} is not; number them from 0 without a gap", name,
                               paths.size() - 1, gap - paths.begin()));
}

void add_second_dashes(const CLI::App& command, std::span<std::string> words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string& word = words[i];
    const std::size_t dashes = word.find_first_not_of('-');
    if (dashes == 0 || dashes > 2 || std::isdigit(static_cast<unsigned char>(word[dashes])) != 0)
      continue;  // Or a number.
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(dashes, equals - dashes);
    const std::string flag = (name.size() == 1 ? "-" : "--") + name;
    const CLI::Option* option = command.get_option_no_throw(flag);
    if (option == nullptr) {
      std::vector<std::string_view> known;
      for (const CLI::Option* each : command.get_options())
        known.insert(known.end(), each->get_lnames().begin(), each->get_lnames().end());
      const std::string nearest(nearest_word(name, known).value_or(""));
      throw UsageError(
          fmt::format("voxwarp {} has no flag {}; {}", command.get_name(), word.substr(0, equals),
                      nearest.empty() ? "--help lists them" : "did you mean " + as_typed(nearest) + "?"));
    }
    word = flag + (equals == std::string::npos ? "" : word.substr(equals));
    if (option->get_items_expected_min() > 0 && equals == std::string::npos) ++i;
  }
}

}  // namespace voxwarp::cli
