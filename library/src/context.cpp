#include <fmt/core.h>

#include "core/error.h"
#include "core/parallel.h"
#include "exchange/itk_transform.h"
#include "library/internals.h"
#include "series_call.h"

namespace voxwarp {
namespace {

/// One call of a context: its turn, its progress and its summary.
class Call : EngineObserver {
 public:
  Call(Context& context, const ProgressCallback& callback)
      : context_(context), turn_(Internals::of(context).turn), callback_(callback) {}

  template <class Work>
  void run(Work work) {
    const int threads = Internals::of(context_).settings.threads;
    threads > 0 ? with_threads(std::min(threads, core_count()), work) : work();
  }

  Engine& start(const std::vector<Operation>& ahead, const std::optional<DeviceRequest>& from_keys = {}) {
    auto& contents = Internals::of(context_);
    if (contents.hosted) return *contents.engine;
    check_host_memory(ahead, host_memory());
    operations_ = ahead.size();
    EngineOptions options = engine_options_of(contents.settings);
    if (from_keys && contents.settings.device == Device::automatic) options.device = *from_keys;
    if (contents.engine) {
      contents.engine->restart(options.device, ahead, *this, timers_);
    } else {
      EngineObserver& observer = *this;
      contents.engine.emplace(options, ahead, observer, timers_);
    }
    return *contents.engine;
  }

  RunSummary finish() {
    if (callback_) callback_(1, "done");
    const Summary done = Internals::of(context_).engine->summary();
    RunSummary summary{.device = done.device ? done.device->name : "cpu", .seconds = clock_.seconds()};
    warnings.insert(warnings.end(), done.warnings.begin(), done.warnings.end());
    for (const std::string& warning : warnings) {
      if (std::find(summary.warnings.begin(), summary.warnings.end(), warning) == summary.warnings.end())
        summary.warnings.push_back(warning);
    }
    for (const Setback& fallback : done.fallbacks)
      summary.fallbacks.push_back(fallback.operation + ": " + fallback.reason);
    for (const StageSummary& stage : done.stages) {
      StageOutcome outcome{.metric = stage.levels.back().metric, .seconds = stage.seconds};
      for (const LevelSummary& level : stage.levels) outcome.iterations += level.iterations;
      summary.stages.push_back(outcome);
    }
    if (!done.residuals.empty()) summary.inverse_residual = done.residuals.back().largest_mm;
    if (done.judgement) {
      summary.verdict = done.judgement->verdict;
      summary.reasons = done.judgement->reasons;
    }
    return summary;
  }

  std::vector<std::string> warnings;

 private:
  void progress(std::string_view operation, double fraction) override {
    reached_ = std::max(reached_, (levels_done_ + fraction) / static_cast<double>(operations_));
    if (callback_ && !callback_(reached_, std::string(operation))) throw Cancelled();
  }
  void level_ended(LevelId /*level*/, const Link& /*reached*/, const LevelSummary& /*summary*/) override {
    ++levels_done_;
  }
  void series_level_ended(LevelId /*level*/, const Stack& /*reached*/,
                          const LevelSummary& /*summary*/) override {
    ++levels_done_;
  }

  Context& context_;
  std::scoped_lock<std::mutex> turn_;
  const ProgressCallback& callback_;
  Stopwatch clock_;
  Timers timers_;
  std::size_t operations_ = 1;
  int levels_done_ = 0;
  double reached_ = 0;
};

std::vector<params::ParameterFile> parse_stages(const std::vector<Stage>& stages, int dimension,
                                                std::vector<std::string>& warnings) {
  if (stages.empty()) throw InputError("a registration needs at least one stage");
  std::vector<params::ParameterFile> files;
  for (const Stage& stage : stages) {
    const auto& contents = Internals::of(stage);
    params::KeyValues keys = contents.keys;
    if (keys.file.empty()) keys.file = fmt::format("stage {}", files.size());
    files.push_back(contents.parsed ? *contents.parsed : params::parse_parameters(keys, dimension));
    warnings.insert(warnings.end(), files.back().warnings.begin(), files.back().warnings.end());
  }
  const std::vector<std::string> shared = params::share_first_settings(files);
  warnings.insert(warnings.end(), shared.begin(), shared.end());
  return files;
}

ImagePair prepare_pair(const Pair& pair, const params::ResultSettings& how,
                       std::vector<std::string>& warnings) {
  const auto scalar = [](const ImageView& view) -> auto& {
    if (view.channels() > 1)
      throw InputError(
          fmt::format("images and masks to register have one channel, and one has {}", view.channels()));
    return Internals::of(view);
  };
  const bool directed = how.use_direction_cosines;
  const auto mask = [&](const std::optional<ImageView>& view) {
    return view ? scalar(*view).as_mask(directed, warnings) : nullptr;
  };
  return {scalar(pair.fixed).channels_as(how.fixed_internal_type, directed, warnings).front(),
          scalar(pair.moving).channels_as(how.warp.internal_type, directed, warnings).front(),
          mask(pair.fixed_mask), mask(pair.moving_mask)};
}

void check_dimension(const TransformData& transform, int dimension, const char* what) {
  if (transform.dimension != dimension)
    throw InputError(
        fmt::format("the transform is {}D, and {} is {}D", transform.dimension, what, dimension));
}

std::vector<Point> points_of(const std::vector<Coordinates>& given, int dimension) {
  std::vector<Point> points;
  for (const Coordinates& at : given) {
    if (!points.emplace_back(point_of(at, dimension)).mm.allFinite())
      throw InputError("a landmark is not finite");
  }
  return points;
}

Chain initial_chain(Call& call, const AlignSettings& settings, int dimension) {
  if (!settings.initial) return {};
  const TransformData& given = Internals::of(*settings.initial);
  check_dimension(given, dimension, "the fixed image");
  call.warnings.insert(call.warnings.end(), given.warnings.begin(), given.warnings.end());
  return given.forward_chain();
}

Transform transform_between(const Pair& images, Chain chain, const params::ResultSettings& result) {
  return Internals::transform({.chain = std::move(chain),
                               .dimension = images.fixed.geometry().dimension,
                               .from = Internals::of(images.fixed).grid,
                               .onto = Internals::of(images.moving).grid,
                               .result = result});
}

Alignment run_preset(Call& call, const Pair& images, const PresetSettings& preset,
                     const AlignSettings& settings) {
  if (!settings.more_pairs.empty() || !settings.fixed_points.empty() || !settings.moving_points.empty())
    throw InputError(
        "a preset takes one pair of images and no landmarks; those need the keys of a parameter file");
  const params::ResultSettings result = preset_result();
  const ImagePair pair = prepare_pair(images, result, call.warnings);
  const Chain initial = initial_chain(call, settings, images.fixed.geometry().dimension);
  const PresetOptions options = options_of(preset);
  Engine& engine = call.start(outline_preset(pair.grids(), initial, options).operations());
  const Chain chain = engine.align(pair, initial, options);
  engine.judge(pair, initial, chain);
  return {transform_between(images, chain, result), call.finish()};
}

Alignment run_stages(Call& call, const Pair& images, const std::vector<Stage>& stages,
                     const AlignSettings& settings) {
  const int dimension = images.fixed.geometry().dimension;
  const std::vector<params::ParameterFile> files = parse_stages(stages, dimension, call.warnings);
  std::vector<ImagePair> pairs{prepare_pair(images, files.front().result, call.warnings)};
  for (const Pair& pair : settings.more_pairs)
    pairs.push_back(prepare_pair(pair, files.front().result, call.warnings));
  const Chain initial = initial_chain(call, settings, dimension);
  const Landmarks landmarks{points_of(settings.fixed_points, dimension),
                            points_of(settings.moving_points, dimension)};
  std::vector<StageOptions> options;
  for (const params::ParameterFile& file : files) {
    options.push_back(file.stage);
    if (file.stage.takes_landmarks()) options.back().landmarks = landmarks;
  }
  if (!landmarks.fixed.empty() &&
      std::none_of(options.begin(), options.end(), std::mem_fn(&StageOptions::takes_landmarks))) {
    call.warnings.emplace_back(
        "the points have no effect: no stage has a metric or a transform that takes them");
  }
  try {
    Engine& engine = call.start(outline_registration(grids_of(pairs), initial, options).operations(),
                                params::device_asked_for(files));
    const Chain chain = engine.align(pairs, initial, options);
    const std::optional<ProjectionOptions>& projection =
        options.back().levels.back().terms.front().projection;
    projection ? engine.judge(pairs.front(), projection->rays, chain)
               : engine.judge(pairs.front(), initial, chain);
    return {transform_between(images, chain, files.back().result), call.finish()};
  } catch (const SettingError& error) {
    params::throw_located(error, files);
  }
}

class TargetSink : public VoxelSink {
 public:
  explicit TargetSink(const ImageTarget& target) : target_(target) {
    if (target.pixels == nullptr && !target.stream)
      throw InputError("a target has neither pixels nor a stream");
  }
  void append(std::span<const std::byte> rows) override { target_.stream(rows.data(), rows.size()); }
  std::byte* memory() override { return static_cast<std::byte*>(target_.pixels); }

 private:
  const ImageTarget& target_;
};

WarpJob job_for(const TransformData& transform, const ImageTarget& target, ResampleOutput output) {
  const Grid grid = grid_of(target.geometry);
  check_dimension(transform, grid.dimension, "the target");
  WarpJob job{.name = target.name,
              .grid = as_seen(grid, transform.result.use_direction_cosines),
              .chain = transform.chain,
              .output = output,
              .options = transform.result.warp,
              .inverse = transform.inverted,
              .field_type = target.type};
  job.options.pixel_type = target.type;
  if (transform.is_itk && !job.inverse) exchange::take_in_outer_voxels(job.chain, job.grid);
  if (!target.region) return job;
  Box& box = job.region.emplace(grid.box());
  for (int axis = 0; axis < grid.dimension; ++axis) {
    box.start[axis] = target.region->start[axis];
    box.size[axis] = target.region->size[axis];
    if (box.start[axis] < 0 || box.size[axis] < 1 || box.size[axis] > grid.size[axis] - box.start[axis]) {
      throw InputError(fmt::format("a target's region is empty, or leaves its geometry, on axis {}", axis));
    }
  }
  return job;
}

void give_image(WarpJob& job, const ImageView& moving, const WarpSettings& settings, bool directed,
                std::vector<std::string>& warnings) {
  constexpr std::array<Interpolation, 3> kInterpolations{
      {{InterpolatorKind::nearest, 0}, {InterpolatorKind::linear, 1}, {InterpolatorKind::spline, 3}}};
  WarpOptions& options = job.options;
  if (settings.interpolator)
    options.interpolation = kInterpolations.at(static_cast<std::size_t>(*settings.interpolator));
  if (settings.interpolator) options.rays.reset();
  options.default_value = settings.outside.value_or(options.default_value);
  auto& view = Internals::of(moving);
  const bool copies_values = options.interpolation.spline_order() == 0 && options.pixel_type == view.type;
  if (copies_values && settings.interpolator) options.internal_type = PixelType::float32;
  if (const io::LoadedLabels* labels =
          copies_values && !is_integer(options.internal_type) ? view.as_labels() : nullptr) {
    job.moving = std::make_shared<const Image>(as_seen(view.grid, directed), labels->ranks->voxels.data());
    job.labels = labels->values;
    return;
  }
  const Channels channels = view.channels_as(options.internal_type, directed, warnings);
  job.moving = channels.front();
  job.other_channels.assign(channels.begin() + 1, channels.end());
  job.labels = view.prepared_labels;
  job.may_overwrite_moving = view.may_overwrite;
}

RunSummary run_job(Call& call, const TransformData& transform, const WarpJob& job,
                   const ImageTarget& target) {
  TargetSink sink(target);
  call.warnings.insert(call.warnings.end(), transform.warnings.begin(), transform.warnings.end());
  const ResampleShape shape = job.shape();
  call.start({outline_warp(job.name, shape,
                           shape.moving ? shape.moving->count() * shape.channels * kFloatBytes : 0)})
      .warp(job, sink);
  return call.finish();
}

}  // namespace

EngineOptions engine_options_of(const ContextSettings& settings) {
  if (settings.threads < 0 || settings.device_memory < 0 || settings.kept_bytes < 0 ||
      settings.device_index.value_or(0) < 0) {
    throw InputError("a context's threads, device_index, device_memory and kept_bytes cannot be negative");
  }
  DeviceRequest device;
  if (settings.device != Device::automatic) {
    device = {settings.device == Device::cpu ? DeviceRequest::Kind::cpu : DeviceRequest::Kind::opencl,
              DeviceType::any, settings.device_index};
  }
  return {
      device, settings.allow_fallback, settings.device_memory, {settings.program_cache}, settings.kept_bytes};
}

Context::Context(const ContextSettings& settings) : contents_(std::make_unique<Contents>()) {
  engine_options_of(settings);  // Refuses bad settings now.
  contents_->settings = settings;
}

Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

Alignment Context::align(const Pair& images, const std::vector<Stage>& stages,
                         const AlignSettings& settings) {
  Call call(*this, settings.progress);
  std::optional<Alignment> alignment;
  call.run([&] { alignment = run_stages(call, images, stages, settings); });
  return std::move(*alignment);
}

Alignment Context::align(const Pair& images, const PresetSettings& preset, const AlignSettings& settings) {
  Call call(*this, settings.progress);
  std::optional<Alignment> alignment;
  call.run([&] { alignment = run_preset(call, images, preset, settings); });
  return std::move(*alignment);
}

SeriesAlignment Context::align_series(const std::vector<ImageView>& frames, const std::vector<Stage>& stages,
                                      const SeriesSettings& settings) {
  Call call(*this, settings.progress);
  SeriesAlignment alignment;
  call.run([&] {
    const SeriesCall job(frames, stages, settings, call.warnings);
    alignment.transforms = job.run(call.start(job.operations, params::device_asked_for(job.plan.files)));
    alignment.summary = call.finish();
  });
  return alignment;
}

RunSummary Context::warp(const Transform& transform, const ImageView& moving, const ImageTarget& target,
                         const WarpSettings& settings, const ProgressCallback& progress) {
  const TransformData& data = Internals::of(transform);
  check_dimension(data, moving.geometry().dimension, "the image");
  if (target.pixels != nullptr && target.pixels == Internals::of(moving).pixels)
    throw InputError("an image cannot be warped onto its own pixels");
  WarpJob job = job_for(data, target, ResampleOutput::image);
  Call call(*this, progress);
  RunSummary summary;
  call.run([&] {
    give_image(job, moving, settings, data.result.use_direction_cosines, call.warnings);
    summary = run_job(call, data, job, target);
  });
  return summary;
}

RunSummary Context::sample(const Transform& transform, Quantity quantity, const ImageTarget& target,
                           const ProgressCallback& progress) {
  constexpr std::array kOutputs{ResampleOutput::displacement, ResampleOutput::determinant,
                                ResampleOutput::jacobian};
  const TransformData& data = Internals::of(transform);
  const WarpJob job = job_for(data, target, kOutputs.at(static_cast<std::size_t>(quantity)));
  Call call(*this, progress);
  RunSummary summary;
  call.run([&] { summary = run_job(call, data, job, target); });
  return summary;
}

}  // namespace voxwarp
