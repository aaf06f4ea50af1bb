#include <fmt/core.h>

#include "commands/commands.h"
#include "commands/flags.h"
#include "console.h"

namespace voxwarp::cli {
namespace {

using TypedWords = std::span<const std::string>;

/// Returns -f, -m and -p, which belong together.
std::array<CLI::Option*, 3> add_inputs(CLI::App& command, RegisterArguments& arguments, TypedWords words) {
  const auto store = [&](const std::vector<std::string>& files) {
    arguments.parameters.assign(files.begin(), files.end());
  };
  const std::array needed{
      add_numbered_paths(command, "f", arguments.fixed,
                         "The fixed image; -f1 is that of a further pair, and so on", words),
      add_numbered_paths(command, "m", arguments.moving,
                         "The moving image, numbered likewise. A series needs none", words),
      command
          .add_option_function<std::vector<std::string>>("-p", store,
                                                         "A parameter file; repeat it for each stage")
          ->type_name("FILE")
          ->allow_extra_args(false)};
  add_numbered_paths(command, "fMask", arguments.fixed_masks,
                     "Sample the fixed image only where this is not 0", words);
  add_numbered_paths(command, "mMask", arguments.moving_masks, "Drop samples that land where this is 0",
                     words);
  add_path(command, "--fp", arguments.fixed_points, "Landmarks in the fixed image, which steer the run");
  add_path(command, "--mp", arguments.moving_points, "The same landmarks in the moving image");
  add_path(command, "--t0", arguments.initial, "A transform file to start from");
  return needed;
}

void check_numbers(const RegisterArguments& arguments) {
  check_no_gap("f", arguments.fixed);
  check_no_gap("m", arguments.moving);
  check_no_gap("fMask", arguments.fixed_masks);
  check_no_gap("mMask", arguments.moving_masks);
}

/// A flag that takes one of `names`, in any case, and passes on its position.
CLI::Option* add_choice(CLI::App& command, const std::string& flag, const std::vector<std::string>& names,
                        const std::string& help, const std::function<void(std::ptrdiff_t)>& chosen) {
  const auto store = [chosen, names](const std::string& name) {
    chosen(std::find(names.begin(), names.end(), CLI::detail::to_lower(name)) - names.begin());
  };
  return command.add_option_function<std::string>(flag, store, help)
      ->type_name(CLI::detail::join(names, "|"))
      ->check(CLI::IsMember(names, CLI::ignore_case).description(""));
}

/// The flags that a template takes too. `kinds` are the presets on offer.
std::vector<CLI::Option*> add_preset(CLI::App& command, PresetSettings& preset, std::ptrdiff_t kinds,
                                     const std::string& help) {
  static constexpr std::array kPresets{Preset::translation, Preset::rigid,      Preset::similarity,
                                       Preset::affine,      Preset::deformable, Preset::motion,
                                       Preset::sections};
  constexpr std::array kNames{"translation", "rigid",  "similarity", "affine",
                              "deformable",  "motion", "sections"};
  return {add_choice(command, "--preset", {kNames.begin(), kNames.begin() + kinds}, help,
                     [&preset](std::ptrdiff_t index) { preset.preset = kPresets.at(index); }),
          add_choice(command, "--quality", {"fast", "best"}, "Of a preset. Default: fast",
                     [&preset](std::ptrdiff_t index) { preset.quality = static_cast<Quality>(index); }),
          command
              .add_option("--smoothness", preset.smoothness,
                          "Of a deformation: 1.2 is supple, 3 is stiff. Default: chosen from the images")
              ->type_name("VOXELS"),
          command.add_flag("--allow-mirror", preset.allow_mirror,
                           "Let a preset mirror the image, if that fits clearly better")};
}

std::vector<CLI::Option*> add_steering(CLI::App& command, RegisterArguments& arguments) {
  PresetSettings& preset = arguments.preset;
  const auto store_labels = [&arguments](const std::vector<std::string>& files) {
    if (std::ranges::count(files, "") > 0) throw UsageError("--guide-labels is empty; give it two paths");
    arguments.guide_labels.assign(files.begin(), files.end());
  };
  return {
      command.add_flag("--symmetric", preset.symmetric, "Treat both images alike, and save the inverse too"),
      command
          .add_option("--restrict", preset.restrict_to,
                      "Move points only along these: some of xyz, or of the fixed image's own ijk")
          ->type_name("AXES"),
      command
          .add_option("--weights", preset.weights,
                      "One for each pair of images, or for each channel of one pair")
          ->type_name("W,W,...")
          ->delimiter(','),
      command.add_flag("--all-channels", preset.all_channels,
                       "Register by every channel, and not only the clearest"),
      command
          .add_option_function<std::vector<std::string>>(
              "--guide-labels", store_labels, "Label images of the same structures, which steer a preset")
          ->type_name("FIXED MOVING")
          ->expected(2),
      add_choice(command, "--motion", {"auto", "rigid"},
                 "Of --preset motion: rigid keeps any deformation out",
                 [&preset](std::ptrdiff_t index) { preset.motion = static_cast<Motion>(index); }),
      command
          .add_option(
              "--reference", preset.reference,
              "The frame or section that stays as it is, from 0. Default: the mean, or the middle section")
          ->type_name("N")};
}

void add_spacing(CLI::App& command, const std::string& flag, ReadSettings& reading,
                 const std::string& image) {
  command
      .add_option(flag, reading.spacing,
                  fmt::format("The voxel size of {} in mm, in place of its header's", image))
      ->type_name("X,Y,Z")
      ->delimiter(',')
      ->expected(1, 3)
      ->check(CLI::Range(1e-12, 1e12).description(""));
}

void add_level(CLI::App& command, ReadSettings& one, ReadSettings& other) {
  command
      .add_option_function<int>(
          "--level", [&one, &other](int level) { one.level = other.level = level; },
          "The level of a pyramid; 0 is the finest. Default: the finest that fits")
      ->type_name("N")
      ->check(CLI::Range(0, 64).description(""));
}

void add_reading(CLI::App& command, RegisterArguments& arguments) {
  for (const auto& [side, reading] :
       {std::pair("fixed", &arguments.fixed_reading), std::pair("moving", &arguments.moving_reading)}) {
    add_spacing(command, fmt::format("--{}-spacing", side), *reading, fmt::format("the {} image", side));
    command
        .add_option(fmt::format("--{}-channel", side), reading->channel,
                    "The channel to register, from 0. Default: the one with the most structure")
        ->type_name("N");
  }
  add_level(command, arguments.fixed_reading, arguments.moving_reading);
}

void add_checks(CLI::App& command, RegisterArguments& arguments) {
  command.add_flag("--strict", arguments.strict,
                   "End with status 3 if the verdict is doubtful, as if it were failed");
  command.add_flag("--report", arguments.report, "Write report.html, a page that shows the result");
  ScoreInputs& scores = arguments.scores;
  add_path(command, "--fixed-landmarks", scores.fixed_landmarks.file,
           "Points to map; they do not steer the run");
  add_path(command, "--moving-landmarks", scores.moving_landmarks.file,
           "Where they belong: gives the landmark error");
  add_path(command, "--moving-labels", scores.moving_labels.file, "A label image to warp", "IMAGE");
  add_path(command, "--fixed-labels", scores.fixed_labels.file, "The labels that it should match: gives Dice",
           "IMAGE");
}

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App& command = *app.add_subcommand("report", "Write report.html for a registration that has been run");
  add_path(command, "FOLDER", arguments.job.folder, "The folder of its results", "DIR")->required();
  add_path(command, "-f", arguments.job.fixed.file, "The fixed image, if it is no longer where it was");
  add_path(command, "-m", arguments.job.moving.file, "The moving image, likewise");
  return &command;
}

CLI::App* add_register(CLI::App& app, RegisterArguments& arguments, TypedWords words) {
  CLI::App& command = *app.add_subcommand(
      "register", "Align a moving image to a fixed one, by a preset or by parameter files");
  const auto [fixed, moving, parameters] = add_inputs(command, arguments, words);
  fixed->required();
  const char* presets =
      "What to fit without -p. Default: deformable. motion and sections align the frames of -f";
  for (CLI::Option* option : add_preset(command, arguments.preset, 7, presets)) option->excludes(parameters);
  for (CLI::Option* option : add_steering(command, arguments)) option->excludes(parameters);
  command.add_flag("--header-only", arguments.header_only,
                   "Keep the moving image's voxels, and put a linear result into its header");
  add_reading(command, arguments);
  add_checks(command, arguments);
  add_job_options(command, arguments.compute);
  return &command;
}

CLI::App* add_bench(CLI::App& app, BenchArguments& arguments, TypedWords words) {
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
  add_inputs(command, arguments.job, words);
  add_compute_options(command, arguments.compute);
  command.get_option("--device")->description("Time only this, beside the CPU. Default: all");
  command.add_option("--part", arguments.part)->group("");
  command.add_option("--part-size", arguments.part_size)->delimiter(',')->group("");
  return &command;
}

void add_transform_list(CLI::App& command, TransformJob& job) {
  const auto add = [&](const char* flag, bool inverse, const char* help) {
    const auto store = [&job, inverse](const std::string& file) {
      if (file.empty()) throw UsageError("the name of a transform is empty; give it a path");
      job.transforms.push_back({file, inverse});
    };
    // The two flags share one list, so each is stored as it comes.
    command.add_option_function<std::string>(flag, store, help)->type_name("FILE")->trigger_on_parse();
  };
  add("--tp", false,
      "A transform, a field or a folder of results. Repeat it: output points pass them in order");
  add("--inverse-tp", true, "Put the inverse of this one in that list");
}

void add_result_flags(CLI::App& command, TransformJob& job) {
  static constexpr std::array kInterpolators{Interpolator::nearest, Interpolator::linear, Interpolator::cubic,
                                             Interpolator::lanczos, Interpolator::label};
  add_choice(command, "--interpolation", {"nearest", "linear", "cubic", "lanczos", "label"},
             "Default: as the first transform says, else cubic. label implies --labels, with smooth borders",
             [&job](std::ptrdiff_t index) { job.warp.interpolator = kInterpolators.at(index); });
  add_choice(command, "--type",
             {"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"},
             "The pixel type of the warped image: int8 to int64, uint8 to uint64, float32 or float64",
             [&job](std::ptrdiff_t index) { job.pixel_type = static_cast<PixelType>(index); })
      ->type_name("TYPE");
  command.add_option("--fill", job.warp.outside, "The value of voxels that fall off the image")
      ->type_name("VALUE");
  command.add_option("--format", job.format, "The extension of the images that are written, such as nii.gz")
      ->type_name("EXTENSION");
  command.add_flag("--mean", job.mean, "Write the mean of a series' warped frames");
  command.add_flag("--no-crop", job.uncropped, "Grow the output grid until it holds all of the image");
  command.add_flag("--header-only", job.header_only,
                   "Keep the voxels, and put a linear transform into the header");
}

CLI::App* add_transform(CLI::App& app, TransformArguments& arguments) {
  CLI::App& command = *app.add_subcommand("transform", "Apply transforms to an image or to points");
  add_transform_list(command, arguments.job);
  add_path(command, "--in", arguments.job.image.file, "An image to warp");
  const auto points_or_field = [&](const std::string& text) {
    arguments.job.displacement = text == "all";
    if (!arguments.job.displacement) arguments.job.points.file = text;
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
  add_all("--jacmat", arguments.job.jacobian, "Write the Jacobian matrix");
  add_all("--jac", arguments.job.determinant, "Write the determinant of the Jacobian");
  add_all("--logjac", arguments.job.log_determinant, "Write the logarithm of that determinant");
  command.add_flag("--no-linear", arguments.job.without_linear_part, "Leave the linear part out of -logjac");
  command.add_flag("--inverse", arguments.job.inverse,
                   "Apply the inverse of the whole list, and print its residual");
  command.add_flag("--labels", arguments.job.labels, "Keep the pixel type and the exact values of the image");
  add_path(command, "--like", arguments.job.like.file, "Take the output grid from this image", "IMAGE");
  add_result_flags(command, arguments.job);
  add_path(command, "--fixed-labels", arguments.job.fixed_labels.file,
           "Labels of the output space: gives the Jacobian by label, and scores -in with --labels", "IMAGE");
  add_spacing(command, "--spacing", arguments.job.image.reading, "-in");
  add_level(command, arguments.job.image.reading, arguments.job.like.reading);
  add_job_options(command, arguments.compute);
  return &command;
}

CLI::App* add_template(CLI::App& app, TemplateArguments& arguments) {
  CLI::App& command = *app.add_subcommand("template", "Build an unbiased template of a cohort");
  const auto reading = std::make_shared<ReadSettings>();
  const auto files = std::make_shared<std::vector<std::string>>();
  TemplateJob& job = arguments.job;
  command.add_option("IMAGE", *files, "The subjects. Each gets a folder of results, numbered from 0")
      ->type_name("FILE")
      ->required();
  add_preset(command, job.preset, 5, "What to fit to each subject. Default: deformable");
  command.add_option("--rounds", job.rounds, "How often every subject is registered. Default: 3")
      ->type_name("N");
  command.add_option("--format", job.format, "The extension of the template, such as nii.gz")
      ->type_name("EXTENSION");
  command.add_option("--channel", reading->channel, "The channel to register and average, from 0")
      ->type_name("N");
  add_spacing(command, "--spacing", *reading, "each image");
  command.get_option("--spacing")->allow_extra_args(false);
  add_job_options(command, arguments.compute);
  command.callback([&job, reading, files] {
    for (const std::string& file : *files) {
      if (file.empty()) throw UsageError("the name of an image is empty; give it a path");
      job.images.emplace_back(file).reading = *reading;
    }
  });
  return &command;
}

CLI::App* add_convert(CLI::App& app, ConvertArguments& arguments) {
  CLI::App& command = *app.add_subcommand("convert", "Exchange a transform with other programs");
  add_path(command, "INPUT", arguments.job.input, "A transform file, or a displacement field")->required();
  add_path(command, "OUTPUT", arguments.job.output, "The file to write; its ending picks the format")
      ->required();
  add_path(command, "--like", arguments.job.like.file, "Take the output grid from this image", "IMAGE");
  command.add_flag("--inverse", arguments.job.inverse, "Write the inverse of the transform");
  add_choice(command, "--from", {"fsl", "greedy", "niftyreg"},
             "The program that wrote a matrix in text, or a warp",
             [&arguments](std::ptrdiff_t index) { arguments.job.from = static_cast<Tool>(index); });
  add_path(command, "-f,--fixed", arguments.job.fixed.file, "The fixed image, FSL's reference", "IMAGE");
  add_path(command, "-m,--moving", arguments.job.moving.file, "The moving image, FSL's input", "IMAGE");
  add_compute_options(command, arguments.compute);
  return &command;
}

CLI::App* add_project(CLI::App& app, ProjectArguments& arguments) {
  CLI::App& command = *app.add_subcommand("project", "Simulate an X-ray image of a CT");
  // One number stands for both of a size.
  const auto add_list = [&]<class Values>(const char* flag, Values& values, const char* kind, int least,
                                          int most, const char* help) {
    using Number =
        std::conditional_t<std::is_same_v<Values, std::array<std::int64_t, 2>>, std::int64_t, double>;
    const auto store = [&values](const std::vector<Number>& given) {
      if constexpr (std::is_same_v<Values, std::optional<Coordinates>>) {
        values = {given[0], given[1], given[2]};
      } else {
        values = {given.front(), given.back()};
      }
    };
    return command.add_option_function<std::vector<Number>>(flag, store, help)
        ->type_name(kind)
        ->delimiter(',')
        ->expected(least, most);
  };
  const CLI::Validator positive = CLI::Range(1e-12, 1e12).description("");
  add_path(command, "--in", arguments.job.volume.file, "The volume, in Hounsfield units")->required();
  CLI::Option* source = add_list("--source", arguments.job.source, "X,Y,Z", 3, 3,
                                 "The source. Default: 1000 mm in front of the volume's centre");
  CLI::Option* detector =
      add_list("--detector", arguments.job.detector, "X,Y,Z", 3, 3,
               "The middle of the detector. Default: beyond that centre, by half as much");
  CLI::Option* up = add_list("--up", arguments.job.up, "X,Y,Z", 3, 3,
                             "The direction that is up in the image. Default: 0,0,1");
  CLI::Option* size =
      add_list("--size", arguments.job.size, "W,H", 1, 2, "The pixels across and down. Default: 512")
          ->check(CLI::Range(1, 1 << 20).description(""));
  CLI::Option* pixel = add_list("--pixel", arguments.job.pixel, "MM", 1, 2,
                                "The size of a pixel. Default: one that takes in the whole volume")
                           ->check(positive);
  CLI::Option* like = add_path(command, "--like", arguments.job.like.file,
                               "Take the detector from this 3D image of one slice", "IMAGE");
  CLI::Option* matrix =
      add_path(command, "--matrix", arguments.job.matrix, "Take the camera from a 3 x 4 projection matrix");
  add_path(command, "--tp", arguments.job.pose.file, "A linear transform that moves the camera");
  command.add_flag("--transmission", arguments.job.transmission,
                   "Write the share of the beam that gets through, not line integrals");
  CLI::Option* water =
      command
          .add_option("--water", arguments.job.water, "The attenuation of water for each mm. Default: 0.02")
          ->type_name("MU")
          ->check(positive);
  CLI::Option* raw = command.add_flag("--raw", arguments.job.raw,
                                      "Take the values as attenuations, not as Hounsfield units");
  add_job_options(command, arguments.compute);
  command.callback([=] {
    const auto refuse = [](const CLI::Option* given, std::initializer_list<const CLI::Option*> others) {
      for (const CLI::Option* other : others) {
        if (*given && *other)
          throw UsageError(
              fmt::format("{} takes the place of {}; give one", given->get_name(), other->get_name()));
      }
    };
    refuse(matrix, {source, detector, up, pixel, like});
    refuse(like, {detector, up, size, pixel});
    refuse(raw, {water});
    if (*matrix && !*size) throw UsageError("--matrix counts in pixels; give their number with --size W,H");
  });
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
  command.add_flag("--series", arguments.series,
                   "Make a series of moving slices instead, and correct its motion");
  add_compute_options(command, arguments.compute);
  return &command;
}

void check_job(const ComputeArguments& compute) {
  if (compute.out.empty() && !compute.dry_run)
    throw UsageError("-out is required: the folder for the results");
}

}  // namespace

std::optional<Arguments> parse_arguments(std::vector<std::string> words) {
  CLI::App app(
      "Registers images as elastix does, from the same parameter files, on the CPU or an OpenCL device.",
      "voxwarp");
  app.set_version_flag("--version", std::string("voxwarp ") + version());
  app.footer("elastix's flags take one dash or two: -out and --out are the same.");
  app.require_subcommand(0, 1);
  RegisterArguments registering;
  TransformArguments transforming;
  TemplateArguments averaging;
  ConvertArguments converting;
  ReportArguments reporting;
  ProjectArguments projecting;
  DemoArguments demo;
  BenchArguments bench;
  const CLI::App* register_command = add_register(app, registering, words);
  const CLI::App* transform_command = add_transform(app, transforming);
  const CLI::App* template_command = add_template(app, averaging);
  const CLI::App* convert_command = add_convert(app, converting);
  const CLI::App* report_command = add_report(app, reporting);
  const CLI::App* project_command = add_project(app, projecting);
  const CLI::App* demo_command = add_demo(app, demo);
  const CLI::App* bench_command = add_bench(app, bench, words);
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
    app.exit(done);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  if (register_command->parsed()) {
    check_job(registering.compute);
    check_numbers(registering);
    return registering;
  }
  if (transform_command->parsed()) {
    check_job(transforming.compute);
    return transforming;
  }
  if (template_command->parsed()) {
    check_job(averaging.compute);
    return averaging;
  }
  if (bench_command->parsed()) {
    const RegisterArguments& job = bench.job;
    if (!input_flags(job).empty() && (job.fixed.empty() || job.moving.empty() || job.parameters.empty())) {
      throw UsageError("a job of your own needs -f, -m and -p");
    }
    check_numbers(job);
    return bench;
  }
  if (project_command->parsed()) {
    check_job(projecting.compute);
    return projecting;
  }
  if (convert_command->parsed()) return converting;
  if (report_command->parsed()) return reporting;
  if (demo_command->parsed()) return demo;
  return DevicesArguments{};
}

}  // namespace voxwarp::cli
