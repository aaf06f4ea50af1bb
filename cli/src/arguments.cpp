#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "commands.h"
#include "console.h"
#include "params/spelling.h"
#include "test_case.h"

namespace voxwarp::cli {
namespace {

DeviceRequest parse_device(const std::string& text) {
  using Kind = DeviceRequest::Kind;
  if (text == "auto") return {Kind::automatic};
  if (text == "cpu") return {Kind::cpu};
  if (text == "opencl") return {Kind::opencl};
  constexpr std::string_view kPrefix = "opencl:";
  if (text.starts_with(kPrefix)) {
    int index = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + kPrefix.size(), end, index).ptr == end && index >= 0) {
      return {Kind::opencl, DeviceType::any, index};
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

CLI::Option* add_path(CLI::App& command, const std::string& flag, fs::path& path, const std::string& help,
                      const std::string& kind = "FILE") {
  const auto store = [&path, flag](const std::string& text) {
    if (text.empty()) throw UsageError(flag.substr(0, flag.find(',')) + " is empty; give it a path");
    path = text;
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

void add_compute_options(CLI::App& command, ComputeArguments& compute) {
  command
      .add_option_function<std::string>(
          "--device", [&](const std::string& text) { compute.device = parse_device(text); },
          "Where to compute. Default: as the parameter file says, else auto")
      ->type_name("auto|cpu|opencl[:N]");
  command.add_flag("--no-fallback", compute.no_fallback, "Fail instead of moving from OpenCL to the CPU");
  command
      .add_option_function<std::string>(
          "--device-memory", [&](const std::string& text) { compute.device_memory = parse_size(text); },
          "Use no more device memory than this, such as 512M or 2G")
      ->type_name("SIZE");
  command.add_option("--threads", compute.threads, "The most threads to use. Default: one for each core")
      ->type_name("N")
      ->check(CLI::Range(0, 1 << 20).description(""));
  command.add_flag("--profile", compute.profile, "Print nested timers, and each kernel's time on a device");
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

/// Returns -f, -m and -p, which belong together.
std::array<CLI::Option*, 3> add_inputs(CLI::App& command, RegisterArguments& arguments) {
  const auto store = [&](const std::vector<std::string>& files) {
    arguments.parameters.assign(files.begin(), files.end());
  };
  const std::array needed{add_path(command, "-f,--f0", arguments.fixed, "The fixed image"),
                          add_path(command, "-m,--m0", arguments.moving, "The moving image"),
                          command
                              .add_option_function<std::vector<std::string>>(
                                  "-p", store, "A parameter file; repeat it for each stage")
                              ->type_name("FILE")
                              ->allow_extra_args(false)};
  add_path(command, "--fMask,--fMask0", arguments.fixed_mask,
           "Sample the fixed image only where this is not 0");
  add_path(command, "--mMask,--mMask0", arguments.moving_mask, "Drop samples that land where this is 0");
  add_path(command, "--t0", arguments.initial, "A transform file to start from");
  return needed;
}

CLI::App* add_register(CLI::App& app, RegisterArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("register", "Align a moving image to a fixed one, by elastix parameter files");
  for (CLI::Option* option : add_inputs(command, arguments)) option->required();
  add_job_options(command, arguments.compute);
  return &command;
}

CLI::App* add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand(
      "bench", "Time the CPU, each OpenCL device and elastix, on built-in jobs or your own");
  arguments.compute.out = "voxwarp-bench";
  command.add_flag("--quick", arguments.quick, "Small jobs only, in under a minute");
  add_path(command, "--out", arguments.compute.out,
           "Where bench.json and bench.svg go. Default: voxwarp-bench", "DIR");
  const auto json = [&](const std::string& file) {
    arguments.json_file = file;
    arguments.prints_json = arguments.compute.quiet = file.empty();
  };
  command
      .add_option_function<std::string>("--json", json,
                                        "Print JSON instead of the table, or write it to FILE")
      ->type_name("[FILE]")
      ->expected(0, 1);
  add_path(command, "--elastix", arguments.elastix,
           "The elastix to compare with, or none. Default: the one on PATH", "PROGRAM");
  add_inputs(command, arguments.job);
  add_compute_options(command, arguments.compute);
  command.get_option("--device")->description("Time only this, beside the CPU. Default: all");
  command.add_option("--part", arguments.part)->group("");
  command.add_option("--part-size", arguments.part_size)->delimiter(',')->group("");
  return &command;
}

CLI::App* add_transform(CLI::App& app, TransformArguments& arguments) {
  CLI::App& command = *app.add_subcommand("transform", "Apply a transform file to an image or to points");
  add_path(command, "--tp", arguments.transform, "The transform file")->required();
  add_path(command, "--in", arguments.image, "An image to warp");
  const auto points_or_field = [&](const std::string& text) {
    arguments.field = text == "all";
    if (!arguments.field) arguments.points = text;
  };
  command
      .add_option_function<std::string>("--def,--ipp", points_or_field,
                                        "Map these points, or write the displacement field")
      ->type_name("FILE|all");
  const auto add_all = [&](const char* flag, bool& wanted, const char* help) {
    command
        .add_option_function<std::string>(
            flag, [&wanted](const std::string&) { wanted = true; }, help)
        ->type_name("all")
        ->check(CLI::IsMember({"all"}).description(""));
  };
  add_all("--jac", arguments.determinant, "Write the determinant of the Jacobian");
  add_all("--jacmat", arguments.jacobian, "Write the Jacobian matrix");
  add_job_options(command, arguments.compute);
  return &command;
}

CLI::App* add_convert(CLI::App& app, ConvertArguments& arguments) {
  CLI::App& command = *app.add_subcommand("convert", "Exchange a transform with ITK, ANTs and 3D Slicer");
  add_path(command, "INPUT", arguments.input, "A transform file, or a displacement field")->required();
  add_path(command, "OUTPUT", arguments.output, "The file to write; its ending picks the format")->required();
  add_path(command, "--like", arguments.like, "Take the output grid from this image", "IMAGE");
  command.add_flag("--inverse", arguments.inverse, "Write the inverse of the transform");
  add_compute_options(command, arguments.compute);
  return &command;
}

CLI::App* add_demo(CLI::App& app, DemoArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("demo", "Make a pair with a known deformation, register it, and print the error");
  arguments.compute.out = "voxwarp-demo";
  add_path(command, "--out", arguments.compute.out, "Where the test case stays. Default: voxwarp-demo",
           "DIR");
  command.add_option("--size", arguments.size, "Voxels along each axis. Default: 128")
      ->type_name("N")
      ->check(CLI::Range(32, 1024).description(""));
  add_compute_options(command, arguments.compute);
  return &command;
}

/// elastix's spelling of a flag, where elastix has it.
std::string as_typed(const std::string& name) {
  constexpr std::array kOneDash{"out",   "threads", "loglevel", "priority", "f0",    "m0",
                                "fMask", "fMask0",  "mMask",    "mMask0",   "t0",    "tp",
                                "in",    "def",     "ipp",      "jac",      "jacmat"};
  return (std::find(kOneDash.begin(), kOneDash.end(), name) != kOneDash.end() ? "-" : "--") + name;
}

/// CLI11 reads `-out` as `-o ut`, so long flags get their second dash here. An unknown one is refused at
/// once:
/// `-fmask` must not pass for `-f mask`.
void add_second_dashes(const CLI::App& command, std::span<std::string> words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string& word = words[i];
    const std::size_t dashes = word.find_first_not_of('-');
    if (dashes == 0 || dashes > 2) continue;
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(dashes, equals - dashes);
    const std::string flag = (name.size() == 1 ? "-" : "--") + name;
    const CLI::Option* option = command.get_option_no_throw(flag);
    if (option == nullptr) {
      std::vector<std::string_view> known;
      for (const CLI::Option* each : command.get_options())
        known.insert(known.end(), each->get_lnames().begin(), each->get_lnames().end());
      const std::string nearest(params::likely_spelling(name, known).value_or(""));
      throw UsageError(
          fmt::format("voxwarp {} has no flag {}; {}", command.get_name(), word.substr(0, equals),
                      nearest.empty() ? "--help lists them" : "did you mean " + as_typed(nearest) + "?"));
    }
    word = flag + (equals == std::string::npos ? "" : word.substr(equals));
    if (option->get_items_expected_min() > 0 && equals == std::string::npos) ++i;
  }
}

void check_job(const ComputeArguments& compute) {
  if (compute.out.empty() && !compute.dry_run)
    throw UsageError("-out is required: the folder for the results");
}

}  // namespace

std::variant<Arguments, int> parse_arguments(std::vector<std::string> words) {
  CLI::App app(
      "Registers images as elastix does, from the same parameter files, on the CPU or an OpenCL device.",
      "voxwarp");
  app.set_version_flag("--version", "voxwarp " VOXWARP_VERSION);
  app.footer("elastix's flags take one dash or two: -out and --out are the same.");
  app.require_subcommand(0, 1);
  RegisterArguments registering;
  TransformArguments transforming;
  ConvertArguments converting;
  DemoArguments demo;
  BenchArguments bench;
  const CLI::App* register_command = add_register(app, registering);
  const CLI::App* transform_command = add_transform(app, transforming);
  const CLI::App* convert_command = add_convert(app, converting);
  const CLI::App* demo_command = add_demo(app, demo);
  const CLI::App* bench_command = add_bench(app, bench);
  app.add_subcommand("devices", "List the OpenCL devices, their limits, and the one that auto takes");

  if (words.empty()) words.emplace_back("--help");
  if (const std::string& first = words.front(); first != "-h" && first != "--help" && first != "--version") {
    const auto named =
        app.get_subcommands([&](const CLI::App* command) { return command->get_name() == first; });
    if (first.starts_with('-')) {
      const bool warps = std::find(words.begin(), words.end(), "-tp") != words.end();
      throw UsageError(
          fmt::format("a command comes first: voxwarp {} {} ...", warps ? "transform" : "register", first));
    }
    if (named.empty()) throw UsageError(fmt::format("{} is not a command; voxwarp --help lists them", first));
    add_second_dashes(*named.front(), std::span(words).subspan(1));
  }
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  if (register_command->parsed()) {
    check_job(registering.compute);
    return registering;
  }
  if (transform_command->parsed()) {
    check_job(transforming.compute);
    if (transforming.image.empty() && transforming.points.empty() && !transforming.field &&
        !transforming.determinant && !transforming.jacobian) {
      throw UsageError("there is nothing to do: give -in, -def, -jac or -jacmat");
    }
    return transforming;
  }
  if (bench_command->parsed()) {
    const RegisterArguments& job = bench.job;
    if (!input_flags(job).empty() && (job.fixed.empty() || job.moving.empty() || job.parameters.empty())) {
      throw UsageError("a job of your own needs -f, -m and -p");
    }
    return bench;
  }
  if (convert_command->parsed()) return converting;
  if (demo_command->parsed()) return demo;
  return DevicesArguments{};
}

}  // namespace voxwarp::cli
