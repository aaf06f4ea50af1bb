// antsRegistration: its flags as an AntsJob, and the lines that its callers parse.
#include <fmt/format.h>

#include "dialects/ants/program.h"
#include "dialects/ants/shared_flags.h"

namespace voxwarp::cli::ants {
namespace {

constexpr FlagName kRegistrationFlags[] = {
    {'d', "dimensionality"},
    {'t', "transform"},
    {'m', "metric"},
    {'c', "convergence"},
    {'f', "shrink-factors"},
    {'s', "smoothing-sigmas"},
    {'o', "output"},
    {'r', "initial-moving-transform"},
    {'x', "masks"},
    {'w', "winsorize-image-intensities"},
    {'u', "use-histogram-matching"},
    {'g', "restrict-deformation"},
    {'n', "interpolation"},
    {'z', "collapse-output-transforms"},
    {'a', "write-composite-transform"},
    {'i', "initialize-transforms-per-stage"},
    {0, "float"},
    {0, "random-seed"},
    {'v', "verbose"},
    // These are voxwarp's own.
    {0, "device"},
    {0, "device-memory"},
    {0, "no-fallback"},
    {0, "profile"},
    // Old command lines carry this one. It asks for what is always done.
    {'l', "use-estimate-learning-rate-once"},
    // These are refused, unless they are 0.
    {'q', "initial-fixed-transform"},
    {'j', "save-state"},
    {'k', "restore-state"},
    {'p', "print-similarity-measure-interval"},
    {0, "write-interval-volumes"},
    {0, "minc"},
};
constexpr std::size_t kRefusedFlags = 6;

constexpr std::pair<std::string_view, AntsModel> kModels[] = {
    {"Translation", AntsModel::translation},
    {"Rigid", AntsModel::rigid},
    {"Similarity", AntsModel::similarity},
    {"Affine", AntsModel::affine},
    {"SyN", AntsModel::syn},
    {"BSplineSyN", AntsModel::bspline_syn},
    {"SymmetricNormalization", AntsModel::syn},
};

constexpr std::pair<std::string_view, AntsMeasure> kMeasures[] = {
    {"Mattes", AntsMeasure::mattes},         {"MI", AntsMeasure::mattes},
    {"CC", AntsMeasure::local_correlation},  {"MeanSquares", AntsMeasure::mean_squares},
    {"MSQ", AntsMeasure::mean_squares},      {"SSD", AntsMeasure::mean_squares},
    {"GC", AntsMeasure::global_correlation},
};

constexpr std::pair<std::string_view, AntsSampler> kSamplers[] = {
    {"None", AntsSampler::none}, {"Regular", AntsSampler::regular}, {"Random", AntsSampler::random}};

template <class Table>
auto choose(const Table& table, const Value& value, const std::string& name, const char* kind) {
  std::vector<std::string_view> names;
  for (const auto& [known, choice] : table) {
    if (same_letters(name, known)) return choice;
    names.push_back(known);
  }
  value.refuse(fmt::format("the {} {} is not supported; use one of {}", kind, name, fmt::join(names, ", ")));
}

void read_transform(const Value& value, AntsStage& stage) {
  stage.model = choose(kModels, value, value.name, "transform");
  if (!value.parameter(0)) value.refuse(fmt::format("it needs a step, as in {}[0.1]", value.name));
  stage.step = value.number(value.parameters[0]);
  if (stage.model == AntsModel::syn) {
    stage.update_variance = value.number_or(1, 3);
    stage.total_variance = value.number_or(2, 0);
  } else if (stage.model == AntsModel::bspline_syn) {
    if (!value.parameter(1)) value.refuse("it needs a mesh, as in BSplineSyN[0.1,26]");
    stage.update_mesh = value.numbers(value.parameters[1]);
    stage.total_mesh = value.numbers(value.parameter(2).value_or("0"));
    stage.spline_order = value.integer_or(3, 3);
  }
}

void read_levels(const Value& convergence, const Value& shrinking, const Value& smoothing, AntsStage& stage) {
  convergence.allow_parameters(3);
  const std::vector<int> iterations = convergence.integers(convergence.subject());
  stage.threshold = convergence.number_or(1, stage.threshold);
  stage.window = std::max(2, convergence.integer_or(2, stage.window));
  const std::vector<int> factors = shrinking.integers(shrinking.subject());
  std::string list = smoothing.subject();
  stage.sigmas_in_voxels = !list.ends_with("mm");
  list.resize(list.size() - (list.ends_with("mm") ? 2 : list.ends_with("vox") ? 3 : 0));
  std::vector<double> sigmas = smoothing.numbers(list);
  if (sigmas.size() == 1) sigmas.assign(iterations.size(), double{sigmas.front()});
  const std::string mismatch = fmt::format("it needs a value for each of the {} levels of {} {}",
                                           iterations.size(), convergence.flag, convergence.text);
  if (factors.size() != iterations.size()) shrinking.refuse(mismatch);
  if (sigmas.size() != iterations.size()) smoothing.refuse(mismatch);
  stage.levels.clear();
  for (std::size_t level = 0; level < iterations.size(); ++level)
    stage.levels.push_back({iterations[level], factors[level], sigmas[level]});
}

AntsStart start_of(const Value& value, int dimension) {
  if (value.parameters.size() != 3) {
    const AppliedTransform listed = listed_transform(value);
    return {listed.transform, listed.inverse};
  }
  const int centres = value.integer(value.parameters[2]);
  if (centres < 0 || centres > 2 || !value.parameter(0) || !value.parameter(1))
    value.refuse(
        "give two images, and then 0 for their grids' centres, 1 for their centres of mass, or 2 for their "
        "origins");
  return {.fixed = image_named(value.parameters[0], dimension),
          .moving = image_named(value.parameters[1], dimension),
          .centres = static_cast<AntsStart::Centres>(centres)};
}

class JobReader {
 public:
  JobReader(const CommandLine& line, Console& console) : line_(line), console_(console) {
    for (const FlagName& flag : std::span(kRegistrationFlags).last(kRefusedFlags)) {
      const std::optional<Value> value = line.last(flag.name);
      if (value && value->text != "0") value->refuse("this flag is not supported");
    }
    job_.dimension = dimension_of(line.required("dimensionality"));
    read_outputs();
    for (const Value& value : line.all("initial-moving-transform"))
      job_.initial.push_back(start_of(value, job_.dimension));
    line.required("transform");
    const std::vector<Value> transforms = line.all("transform");
    job_.stages.assign(transforms.size(), shared_settings());
    const std::vector<Value> convergence = for_each_stage("convergence"),
                             shrinking = for_each_stage("shrink-factors"),
                             smoothing = for_each_stage("smoothing-sigmas");
    for (std::size_t number = 0; number < transforms.size(); ++number) {
      read_transform(transforms[number], job_.stages[number]);
      read_levels(convergence[number], shrinking[number], smoothing[number], job_.stages[number]);
    }
    read_metrics();
    read_restrictions();
  }

  const AntsJob& job() const { return job_; }

 private:
  void read_outputs() {
    const Value output = line_.required("output");
    output.allow_parameters(3);
    job_.prefix = output.subject();
    job_.warped = output.parameter(1).value_or("");
    job_.inverse_warped = output.parameter(2).value_or("");
    job_.warp = warp_settings(line_);
    job_.collapse = line_.is_on("collapse-output-transforms", true);
    job_.composite = line_.is_on("write-composite-transform");
    job_.single_precision = line_.is_on("float");
    // Folding each linear stage into the next gives one transform of the same family as merging them does.
    if (!line_.is_on("initialize-transforms-per-stage")) return;
    if (!job_.composite)
      line_.required("initialize-transforms-per-stage").refuse("it needs --write-composite-transform 1");
    job_.collapse = true;
  }

  AntsStage shared_settings() const {
    AntsStage stage{.metrics = {}};
    if (const std::optional<Value> quantiles = line_.last("winsorize-image-intensities")) {
      if (quantiles->parameters.empty() || quantiles->parameters.size() > 2)
        quantiles->refuse("give [low,high], such as [0.005,0.995]");
      stage.winsorize = {quantiles->number_or(0, 0), quantiles->number_or(1, 1)};
    }
    stage.match_histograms = line_.is_on("use-histogram-matching");
    if (job_.single_precision) stage.flat_below = std::numeric_limits<float>::epsilon();
    const std::optional<Value> seed = line_.last("random-seed");
    const int given = seed ? seed->integer(seed->text) : integer_variable("ANTS_RANDOM_SEED").value_or(0);
    if (given != 0) stage.seed = static_cast<std::uint32_t>(given);
    return stage;
  }

  std::vector<Value> for_each_stage(std::string_view flag) const {
    std::vector<Value> values = line_.all(flag);
    if (values.size() == job_.stages.size()) return values;
    throw UsageError(fmt::format("there are {} of --transform and {} of --{}; each stage needs one",
                                 job_.stages.size(), values.size(), flag));
  }

  /// The mask of each stage for one side: 0 is the fixed one.
  std::vector<std::string> masks(std::size_t side) const {
    std::vector<std::string> names;
    for (const Value& value : line_.all("masks")) {
      value.allow_parameters(2);
      if (side > 0 && value.parameters.size() < 2) continue;
      const std::string name = side == 0 ? value.subject() : value.parameters[1];
      names.push_back(same_letters(name, "NULL") || same_letters(name, "NA") ? "" : name);
    }
    if (names.size() <= 1) return std::vector(job_.stages.size(), names.empty() ? "" : names.front());
    if (names.size() == job_.stages.size()) return names;
    throw UsageError(
        fmt::format("there are {} stages and {} {} masks; give one for all stages, or one for each",
                    job_.stages.size(), names.size(), side == 0 ? "fixed" : "moving"));
  }

  /// The number of the job's pair that has these images and masks.
  int pair_of(const std::array<std::string, 4>& names) {
    const auto known = std::ranges::find(pairs_, names);
    if (known != pairs_.end()) return static_cast<int>(known - pairs_.begin());
    pairs_.push_back(names);
    const std::array lists{&job_.fixed, &job_.moving, &job_.fixed_masks, &job_.moving_masks};
    for (std::size_t role = 0; role < lists.size(); ++role)
      lists[role]->push_back(names[role].empty() ? ImageInput() : image_named(names[role], job_.dimension));
    return static_cast<int>(pairs_.size()) - 1;
  }

  void read_metrics() {
    std::vector<std::vector<Value>> groups;
    for (const Value& value : line_.all("metric")) {
      if (groups.empty() || groups.back().back().run != value.run) groups.emplace_back();
      groups.back().push_back(value);
    }
    if (groups.size() != job_.stages.size()) {
      throw UsageError(
          fmt::format("there are {} of --transform and {} groups of --metric; each stage needs one group, "
                      "and metrics that stand side by side share a stage",
                      job_.stages.size(), groups.size()));
    }
    const std::vector<std::string> fixed_masks = masks(0), moving_masks = masks(1);
    for (std::size_t number = 0; number < groups.size(); ++number) {
      AntsStage& stage = job_.stages[number];
      for (const Value& value : groups[number]) {
        AntsStage::Metric& metric = stage.metrics.emplace_back();
        metric.measure = choose(kMeasures, value, value.name, "metric");
        if (!value.parameter(0) || !value.parameter(1)) value.refuse("it needs a fixed and a moving image");
        value.allow_parameters(7);
        metric.pair =
            pair_of({value.parameters[0], value.parameters[1], fixed_masks[number], moving_masks[number]});
        metric.weight = value.number_or(2, metric.weight);
        if (metric.measure == AntsMeasure::mattes) metric.bins = value.integer_or(3, metric.bins);
        if (metric.measure == AntsMeasure::local_correlation)
          metric.radius = value.integer_or(3, metric.radius);
        if (value.parameter(6) && value.boolean(value.parameters[6]))
          value.refuse("the gradient filter, its last parameter, is not supported");
      }
      const Value& first = groups[number].front();
      stage.sampler = choose(kSamplers, first, first.parameter(4).value_or("None"), "sampler");
      if (stage.sampler != AntsSampler::none) stage.sampled_share = first.number_or(5, 1);
    }
  }

  std::size_t weight_count(AntsModel model) const {
    const std::size_t axes = job_.dimension, angles = axes == 2 ? 1 : 3;
    if (model == AntsModel::rigid || model == AntsModel::similarity)
      return angles + axes + (model == AntsModel::similarity ? 1 : 0);
    return model == AntsModel::affine ? axes * (axes + 1) : axes;
  }

  /// The k-th list belongs to the k-th stage, even if it is the only one.
  void read_restrictions() {
    const std::vector<Value> values = line_.all("restrict-deformation");
    if (values.size() > job_.stages.size()) values.back().refuse("there are more of these than stages");
    for (std::size_t number = 0; number < values.size(); ++number) {
      const Value& value = values[number];
      const std::vector<double> weights = value.numbers(value.subject());
      const std::size_t count = weight_count(job_.stages[number].model);
      if (weights.size() == count) {
        job_.stages[number].restriction = weights;
      } else if (std::ranges::count(weights, 1) != std::ssize(weights)) {
        console_.warning(fmt::format("{} {} has no effect: it belongs to stage {}, which takes {} weights",
                                     value.flag, value.text, number, count));
      }
    }
  }

  const CommandLine& line_;
  Console& console_;
  AntsJob job_;
  std::vector<std::array<std::string, 4>> pairs_;
};

/// Prints the lines of --verbose. nipype takes a metric's value from the last that has the word DIAGNOSTIC,
/// so a level's heading waits for its first row.
class Diagnostics : public Console {
 public:
  explicit Diagnostics(const AntsJob& job) : Console(true), job_(job) {}

  bool follows_levels() const override { return true; }

  void level_started(int step, int level, const std::string& /*heading*/) override {
    const AntsStage& stage = job_.stages[step];
    step_ = step;
    if (level == 0) {
      stage_start_ = Clock::now();
      put(stdout, fmt::format("\nStage {}: {}\n", step, kModels[static_cast<int>(stage.model)].first));
    }
    const AntsStage::Level& own = stage.levels[level];
    put(stdout, fmt::format("  Current level = {} of {}\n    number of iterations = {}\n    shrink factor = "
                            "{}\n    smoothing sigma = {} {}\n",
                            level + 1, stage.levels.size(), own.iterations, own.shrink, own.sigma,
                            stage.sigmas_in_voxels ? "vox" : "mm"));
    last_row_ = Clock::now();
  }

  void iterated(const std::vector<Iteration>& iterations, const std::string& /*rows*/) override {
    for (const Iteration& row : iterations) {
      if (row.number == 0)
        put(stdout, "XXDIAGNOSTIC,Iteration,metricValue,convergenceValue,ITERATION_TIME_INDEX,SINCE_LAST\n");
      put(stdout,
          fmt::format(" {}DIAGNOSTIC, {:5}, {:.12e}, {:.12e}, {:.4e}, {:.4e}, \n",
                      job_.stages[step_].is_linear() ? 2 : 1, row.number + 1, row.metric, row.convergence,
                      seconds_since(stage_start_), seconds_since(std::exchange(last_row_, Clock::now()))));
    }
  }

  void stage_ended(const std::string& /*transform*/, std::optional<double> /*metric*/) override {
    put(stdout, fmt::format("  Elapsed time (stage {}): {:.5f}\n", step_, seconds_since(stage_start_)));
  }

 private:
  const AntsJob& job_;
  int step_ = 0;
  Clock::time_point stage_start_, last_row_;
};

}  // namespace

void register_images(const Words& words, Console& console) {
  const CommandLine line(kRegistrationFlags, words);
  const AntsJob job = JobReader(line, console).job();
  const bool is_verbose = line.is_on("verbose");
  Diagnostics diagnostics(job);
  const Result result = make_context(line).run_ants(job, is_verbose ? &diagnostics : &console);
  const RunSummary& summary = result.summary;
  if (line.is_on("profile")) {
    for (const std::string& text : result.profile()) console.line(text);
  }
  if (is_verbose) {
    console.line();
    for (const std::string& text : result.lines()) console.line(text);
    console.line(fmt::format("Total elapsed time: {:.5f}", summary.seconds));
  }
  // ANTs' callers take any other status than 0 to mean that there are no results.
  if (summary.verdict != Verdict::ok)
    console.warning(fmt::format("the verdict is {}: {}", verdict_name(summary.verdict.value()),
                                fmt::join(summary.reasons, ". Also, ")));
}

}  // namespace voxwarp::cli::ants
