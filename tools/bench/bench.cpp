// Every row runs in a process of its own, which gives it its own peak memory, and survives a driver that
// crashes. The images are made in such a process too, since a child's peak starts from its parent's.
#include <fmt/format.h>

#include <cstdio>
#include <sstream>

#include "ants_rows.h"
#include "batch_row.h"
#include "console.h"
#include "core/parallel.h"
#include "core/platform/process.h"
#include "core/sampler.h"
#include "demo/test_case.h"
#include "io/text_file.h"
#include "itk_rows.h"
#include "params/point_file.h"
#include "params/transform_file.h"
#include "parts.h"
#include "process.h"
#include "ray_rows.h"
#include "registration/device_choice.h"
#include "results/record.h"
#include "results/staging.h"
#include "tools.h"

namespace voxwarp::cli {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::string size_text(const Index3& size) {
  return fmt::format("{}", fmt::join(size.begin(), size.end() - (size[2] == 1 ? 1 : 0), "x"));
}

/// Holds the images and the results of runs, which are large and of no use afterwards.
class WorkFolder {
 public:
  explicit WorkFolder(const fs::path& parent) : staging(parent, false), path(staging.scratch()) {
    fs::create_directory(path);
  }

  library::Staging staging;
  fs::path path;
};

/// Points, and where they should go if that is known.
struct Targets {
  std::vector<Point> from;
  std::vector<Point> to;
  std::string unit = "mm";
};

class Bench {
 public:
  Bench(const BenchArguments& arguments, Console& console)
      : arguments_(arguments),
        console_(console),
        runs_(arguments.quick ? 3 : 5),
        work_(arguments.compute.out) {
    find_elastix();
    if (arguments_.job.fixed.empty()) find_itk();
    if (arguments_.job.fixed.empty()) find_plastimatch();
    if (arguments_.job.fixed.empty()) find_ants();
    const int threads = thread_count();
    results_.contestants.push_back({"cpu", library::describe_cpu(cpu_instruction_set(), threads)});
    const DeviceRequest wanted = engine_options_of(arguments.compute.context).device;
    if (wanted.kind == DeviceRequest::Kind::cpu) return;
    // Asked in a child, because a driver would add its memory to this process, and so to every row.
    results_.machine = child({"devices"}, {}).output;
    std::istringstream lines(results_.machine);
    for (std::string line; std::getline(lines, line);) {
      const std::string name = line.substr(0, line.find(','));
      if (!name.starts_with("opencl:") || (wanted.index && name != fmt::format("opencl:{}", *wanted.index)))
        continue;
      results_.contestants.push_back({name, line});
    }
    if (wanted.kind == DeviceRequest::Kind::opencl &&
        !results_.contestants.back().name.starts_with("opencl")) {
      throw DeviceError("there is no such OpenCL device; `voxwarp devices` lists them");
    }
  }

  const Results& run() {
    for (const Contestant& contestant : results_.contestants) console_.line(contestant.description);
    if (elastix_.empty() && arguments_.elastix != "none")
      console_.line("elastix was not found; --elastix names it");
    if (itk_.empty() && arguments_.job.fixed.empty())
      console_.line("The ITK rows are left out: libexec/voxwarp/bench-itk is missing or does not start");
    console_.line();
    console_.line(table_heading());
    if (!arguments_.job.fixed.empty()) {
      time_own_job();
    } else if (arguments_.quick) {
      time_parts({96, 96, 96});
      time_rays({96, 96, 96});
      time_itk_filter({96, 96, 96});
      time_phantom("quick", {64, 64, 64});
      time_ants(true, {64, 64, 64});
    } else {
      for (const Index3& size : {Index3{96, 96, 96}, kHead, kLarge}) time_parts(size);
      for (const Index3& size : {kHead, kLarge}) time_rays(size);
      for (const Index3& size : {Index3{96, 96, 96}, kHead}) time_itk_filter(size);
      for (const Index3& size : {Index3{256, 256, 1}, Index3{96, 96, 96}, kHead})
        time_phantom("deformable", size);
      time_phantom("affine", kLarge);
      time_ants(true, kHead);
      time_ants(false, {96, 96, 96});
    }
    return results_;
  }

 private:
  static constexpr Index3 kHead{181, 217, 181};
  static constexpr Index3 kLarge{640, 640, 225};

  Finished run_logged(const Words& words) {
    Finished finished = run_process(words, work_.path / "log");
    console_.stop_if_interrupted();
    return finished;
  }

  Finished child(const Words& words, const Words& flags) { return run_logged(Words{self_} + words + flags); }

  Words device_flags(const std::string& device) const {
    Words flags{"--device", device, "--threads", std::to_string(arguments_.compute.context.threads)};
    if (device != "cpu") flags.emplace_back("--no-fallback");  // A row must be what its label says.
    if (arguments_.compute.context.device_memory > 0)
      flags = flags + Words{"--device-memory", fmt::format("{}B", arguments_.compute.context.device_memory)};
    return flags;
  }

  void find_elastix() {
    if (arguments_.elastix == "none") return;
    std::error_code unknown;
    const bool named = !arguments_.elastix.empty();
    const fs::path program = !named                                          ? "elastix"
                             : fs::is_directory(arguments_.elastix, unknown) ? arguments_.elastix / "elastix"
                                                                             : arguments_.elastix;
    const Finished answer = run_logged({program, "--version"});
    const std::string version = answer.output.substr(0, answer.output.find('\n'));
    if (answer.succeeded && version.starts_with("elastix") &&
        answer.output.find("voxwarp") == std::string::npos) {
      elastix_ = program;
      results_.contestants.push_back({"elastix", version});
    } else if (named) {
      throw InputError(fmt::format("--elastix {} is not elastix: {}", program.string(), answer.complaint()));
    }
  }

  void find_itk() {
    const fs::path program = fs::path(self_).parent_path().parent_path() / "libexec/voxwarp/bench-itk";
    const Finished answer = run_logged({program, "--version"});
    if (!answer.succeeded) return;
    itk_ = program;
    results_.contestants.push_back({"itk", answer.output.substr(0, answer.output.find('\n'))});
  }

  void find_plastimatch() {
    const Finished answer = run_logged({"plastimatch", "--version"});
    if (answer.succeeded)
      results_.contestants.push_back({"plastimatch", answer.output.substr(0, answer.output.find('\n'))});
  }

  void find_ants() {
    const std::string version = AntsRows::real_version(run_logged({"antsRegistration", "--version"}));
    has_ants_ = !version.empty();
    if (has_ants_) results_.contestants.push_back({"ants", version});
  }

  static bool is_ours(const std::string& device) { return device == "cpu" || device.starts_with("opencl"); }

  /// Prints a job's rows once they are all there, since each needs the others for its ratios.
  void time_each(const std::string& job, const std::function<bool(const std::string&)>& takes_part,
                 const std::function<Row(const std::string&)>& time) {
    const std::size_t first = results_.rows.size();
    for (const Contestant& contestant : results_.contestants) {
      if (!takes_part(contestant.name)) continue;
      console_.progress(static_cast<double>(results_.rows.size() - first) /
                            static_cast<double>(results_.contestants.size()),
                        job);
      Row& row = results_.rows.emplace_back(time(contestant.name));
      row.job = job;
      row.device = contestant.name;
    }
    for (std::size_t i = first; i < results_.rows.size(); ++i) {
      console_.line(table_line(results_, results_.rows[i]));
      if (const std::string counts = counts_line(results_.rows[i]); !counts.empty()) console_.line(counts);
    }
  }

  Words part_words(const std::string& part, const Index3& size) const {
    return {"bench", "--part",  part, "--part-size", fmt::format("{}", fmt::join(size, ",")),
            "--out", work_.path};
  }

  Row part_row(const std::string& part, const Index3& size, const std::string& device) {
    const Finished finished =
        child(part_words(part, size), device_flags(device) + (arguments_.quick ? Words{"--quick"} : Words{}));
    if (!finished.succeeded) return Row{.failure = finished.complaint()};
    Row row = parse_row(read_file(work_.path / "row.json"));
    row.peak_host_bytes = finished.peak_bytes;
    return row;
  }

  void time_parts(const Index3& size) {
    for (const std::string part : {"pyramid", "resampler", "iteration"})
      time_each(part + " " + size_text(size), is_ours,
                [&](const std::string& device) { return part_row(part, size, device); });
  }

  void time_rays(const Index3& size) {
    for (const std::string part : {"forward", "backward"}) {
      time_each(
          fmt::format("rays {0} {1}, {2}x{2}", part, size_text(size), RayScenes::side_for(size)),
          [&](const std::string& device) {
            return is_ours(device) || (device == "plastimatch" && part == "forward");
          },
          [&](const std::string& device) {
            return is_ours(device) ? part_row(part, size, device) : plastimatch_row(size);
          });
    }
  }

  /// What further views add to a run of one, so that starting and reading the volume do not count.
  Row plastimatch_row(const Index3& size) {
    Row row;
    const auto seconds = [&](const Finished& finished) {
      if (!finished.succeeded) row.failure = finished.complaint();
      row.peak_host_bytes = finished.peak_bytes;
      return finished.seconds;
    };
    const auto views = [&](int count) {
      return seconds(run_logged(Words{"env", fmt::format("OMP_NUM_THREADS={}", thread_count())} +
                                RayScenes::plastimatch_words(work_.path, size, count)));
    };
    seconds(child(part_words("blob", size), {}));
    row.seconds = repeat_timing(arguments_.quick ? 1 : runs_, [&] {
      const double first = views(1);
      return std::max(1e-6, views(1 + RayScenes::kViews) - first) / RayScenes::kViews;
    });
    return row.failure.empty() ? row : Row{.failure = row.failure};
  }

  /// voxwarp::ResampleFilter against itk::ResampleImageFilter, on the same number of threads.
  void time_itk_filter(const Index3& size) {
    if (itk_.empty()) return;
    const auto on_host = [](const std::string& device) { return device == "itk" || device == "cpu"; };
    for (const std::string interpolator : {"linear", "cubic"}) {
      ItkRows rows;
      time_each(fmt::format("ITK filter, {} {}", interpolator, size_text(size)), on_host,
                [&](const std::string& device) {
                  Words words{itk_, device, interpolator};
                  for (const std::int64_t number :
                       {size[0], size[1], size[2], std::int64_t{thread_count()}, std::int64_t{runs_}})
                    words.push_back(std::to_string(number));
                  return rows.read(run_logged(words));
                });
    }
  }

  void time_phantom(const std::string& kind, const Index3& size) {
    const Finished made = child(part_words(kind, size), {});
    if (!made.succeeded) throw Error("the test images could not be made: " + made.complaint());
    const Grid grid{.dimension = size[2] == 1 ? 2 : 3};
    Targets landmarks{params::read_point_file(work_.path / "fixed_points.txt", grid).points,
                      params::read_point_file(work_.path / "moving_points.txt", grid).points};
    time_registration(
        fmt::format("{} {}", kind == "affine" ? "affine" : "affine + B-spline", size_text(size)),
        test_case_files(work_.path, kind != "affine"), landmarks);
    if (kind != "quick" && size != kHead) return;
    RegisterArguments preset = test_case_files(work_.path, true);
    preset.parameters.clear();
    time_registration("default preset " + size_text(size), preset, landmarks);
    time_each(fmt::format("a pair of a batch of {}", pairs_in_batch()), is_ours,
              [&](const std::string& device) {
                const Words where =
                    device == "cpu" ? Words{"--device", device} : Words{"--device", device, "--no-fallback"};
                return batch_row(self_, Words{"register"} + input_flags(preset) + where, work_.path);
              });
  }

  void time_ants(bool quick, const Index3& size) {
    if (!has_ants_) return;
    const Finished made = child(part_words("deformable", size), {});
    if (!made.succeeded) throw Error("the test images could not be made: " + made.complaint());
    const AntsRows rows(work_.path, self_);
    const auto takes_part = [](const std::string& device) { return is_ours(device) || device == "ants"; };
    time_each(fmt::format("ANTs' SyN{} {}", quick ? "Quick" : "", size_text(size)), takes_part,
              [&](const std::string& device) {
                Row row{.error_unit = "mm"};
                const auto once = [&] {
                  const Finished finished = run_logged(rows.command(device, quick, thread_count()));
                  if (!finished.succeeded) row.failure = finished.complaint();
                  row.peak_host_bytes = finished.peak_bytes;
                  return finished.seconds;
                };
                if (is_ours(device)) once();  // Fills the caches.
                row.seconds = repeat_timing(!is_ours(device) && arguments_.quick ? 1 : runs_, once);
                if (!row.failure.empty()) return Row{.failure = row.failure};
                row.error = rows.error_mm();
                return row;
              });
  }

  /// With no known answer, each result is compared with the first.
  void time_own_job() {
    const Finished checked =
        child(Words{"register"} + input_flags(arguments_.job), {"--dry-run", "--device", "cpu"});
    if (!checked.succeeded)
      throw InputError(checked.complaint().substr(checked.complaint().find("error: ") + 7));
    const Grid grid = io::read_header(arguments_.job.fixed.front()).grid;
    Targets landmarks;
    for (const ContinuousIndex& voxel :
         grid_points(grid_of_about(1000, grid.box(), grid.dimension), grid, nullptr)) {
      landmarks.from.push_back(grid.to_point(voxel));
    }
    time_registration("your registration", arguments_.job, landmarks);
  }

  void time_registration(const std::string& name, const RegisterArguments& job, Targets& landmarks) {
    const auto registers = [&](const std::string& device) {
      return is_ours(device) || (device == "elastix" && !job.parameters.empty());
    };
    time_each(name, registers, [&](const std::string& device) {
      const fs::path out = work_.path / "out";
      const bool ours = is_ours(device);
      const int threads = arguments_.compute.context.threads;
      const Words command =
          (ours ? Words{self_, "register"} + device_flags(device)
                : Words{elastix_} + (threads > 0 ? Words{"-threads", std::to_string(threads)} : Words{})) +
          input_flags(job) + Words{"-out", out};
      Row row;
      const auto once = [&](const Words& words) {
        if (!row.failure.empty()) return 0.0;
        fs::remove_all(out);
        fs::create_directory(out);
        const Finished finished = run_logged(words);
        if (!finished.succeeded) row.failure = finished.complaint();
        row.peak_host_bytes = finished.peak_bytes;
        return finished.seconds;
      };
      if (ours) {  // Fills the caches too.
        once(command + Words{"--profile"});
        if (arguments_.compute.context.profile) print_timers_of(name + " on " + device);
        if (row.failure.empty()) take_device_figures(read_file(out / "summary.json"), row);
      }
      row.seconds = repeat_timing(!ours && arguments_.quick ? 1 : runs_, [&] { return once(command); });
      if (!row.failure.empty()) return Row{.failure = row.failure};
      // The default preset leaves a linear link and a field.
      const std::size_t links = job.parameters.empty() ? 2 : job.parameters.size();
      score(out / fmt::format("TransformParameters.{}.txt", links - 1), device, landmarks, row);
      return row;
    });
  }

  /// Passes on the timers that the last child printed.
  void print_timers_of(const std::string& title) {
    const std::string output = read_file(work_.path / "log");
    std::istringstream lines(output.substr(std::min(output.find("Wall clock"), output.size())));
    console_.line(title);
    for (std::string line; std::getline(lines, line);) console_.line("  " + line);
  }

  static void score(fs::path transform, const std::string& device, Targets& landmarks, Row& row) {
    if (!fs::exists(transform)) transform.replace_extension("toml");
    if (!fs::exists(transform)) return;
    std::vector<Point> mapped = map_points(params::read_transform_file(transform).chain, landmarks.from);
    if (landmarks.to.empty()) {
      landmarks.to = std::move(mapped);
      landmarks.unit = "mm from " + device;
      return;
    }
    row.error = testdata::mean_distance(mapped, landmarks.to);
    row.error_unit = landmarks.unit;
  }

  const BenchArguments& arguments_;
  Console& console_;
  int runs_;
  WorkFolder work_;
  std::string self_ = platform::own_program().parent_path().parent_path() / "bin/voxwarp";
  std::string elastix_, itk_;
  bool has_ants_ = false;
  Results results_;
};

/// What a child process does.
void run_part(const BenchArguments& arguments) {
  const std::string& part = arguments.part;
  const fs::path& folder = arguments.compute.out;
  if (part == "affine") {
    write_test_case(folder, {.size = arguments.part_size, .bend_mm = 0}, {.recursive_pyramids = true});
  } else if (part == "blob") {
    RayScenes(arguments.part_size).write_volume(folder);
  } else if (part == "deformable" || part == "quick") {
    write_test_case(folder, {.size = arguments.part_size},
                    part == "quick" ? testdata::ParameterChoices{.iterations = 64, .grid_mm = 25}
                                    : testdata::ParameterChoices{});
  } else {
    io::write_text(folder / "row.json", row_json(time_part(part, arguments.part_size, arguments.quick ? 3 : 5,
                                                           arguments.compute)));
  }
}

}  // namespace

void run(const BenchArguments& arguments, Console& console) {
  if (!arguments.part.empty()) return run_part(arguments);
  const fs::path& folder = arguments.compute.out;
  make_folder(folder);
  if (arguments.json_file.has_parent_path()) make_folder(arguments.json_file.parent_path());
  Bench bench(arguments, console);
  const Results& results = bench.run();
  const std::string json = results_json(results);
  const fs::path json_file = arguments.json_file.empty() ? folder / "bench.json" : arguments.json_file;
  io::write_text(json_file, json);
  io::write_text(folder / "bench.svg", results_svg(results));
  console.line();
  console.line(fmt::format("Wrote {} and {}", json_file.string(), (folder / "bench.svg").string()));
  if (arguments.prints_json) std::fputs(json.c_str(), stdout);
  const auto failed = [](const Row& row) { return !row.failure.empty() && row.device == "cpu"; };
  if (const auto row = std::find_if(results.rows.begin(), results.rows.end(), failed);
      row != results.rows.end()) {
    throw Error(fmt::format("{} failed: {}", row->job, row->failure));
  }
}

}  // namespace voxwarp::cli
