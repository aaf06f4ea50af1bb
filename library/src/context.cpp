// A context, and the calls that make a job of images in memory.
#include <fmt/core.h>

#include "job/run.h"
#include "job/steps.h"

namespace voxwarp {
namespace {

using library::Resampling;
using library::Run;
using library::WarpSource;

/// Runs `work(observer)`. The last report of progress comes too late to cancel anything.
template <class Work>
Result with_progress(const ProgressCallback& callback, Work work) {
  ProgressObserver observer(callback);
  Result result = work(&observer);
  if (callback) callback(1, "done");
  return result;
}

Alignment align_pair(Context& context, const Pair& images, std::vector<Step> steps,
                     const AlignSettings& settings) {
  Job job{.steps = std::move(steps),
          .fixed_points = settings.fixed_points,
          .moving_points = settings.moving_points};
  if (settings.initial) job.initial = *settings.initial;
  const auto add = [&](const Pair& pair) {
    job.fixed.emplace_back(pair.fixed);
    job.moving.emplace_back(pair.moving);
    job.fixed_masks.push_back(pair.fixed_mask ? *pair.fixed_mask : ImageInput());
    job.moving_masks.push_back(pair.moving_mask ? *pair.moving_mask : ImageInput());
  };
  add(images);
  for (const Pair& pair : settings.more_pairs) add(pair);
  if (library::is_series_job(job))
    throw InputError("a step is for a series, and not supported for a pair of images; call align_series");
  const Result result =
      with_progress(settings.progress, [&](Observer* observer) { return context.run(job, observer); });
  return {result.transform(), result.summary};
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

void check_dimension(const TransformData& transform, int dimension, const char* what) {
  if (transform.dimension != dimension)
    throw InputError(
        fmt::format("the transform is {}D, and {} is {}D", transform.dimension, what, dimension));
}

Resampling resampling_for(const TransformData& transform, const ImageTarget& target, ResampleOutput kind) {
  const Grid grid = grid_of(target.geometry);
  check_dimension(transform, grid.dimension, "the target");
  Resampling made{target.name,
                  library::FrameLayout::of_image({grid}, transform.result.use_direction_cosines),
                  kind,
                  transform.result.warp,
                  transform.inverted,
                  transform.is_itk};
  made.options.pixel_type = target.type;
  if (!target.region) return made;
  Box& box = made.region.emplace(grid.box());
  for (int axis = 0; axis < grid.dimension; ++axis) {
    box.start[axis] = target.region->start[axis];
    box.size[axis] = target.region->size[axis];
    if (box.start[axis] < 0 || box.size[axis] < 1 || box.size[axis] > grid.size[axis] - box.start[axis])
      throw InputError(fmt::format("a target's region is empty, or leaves its geometry, on axis {}", axis));
  }
  return made;
}

/// `source` is null for a field or a Jacobian.
RunSummary resample_into(Context& context, const TransformData& transform, const Resampling& resampling,
                         WarpSource* source, const ImageTarget& target, const ProgressCallback& progress) {
  TargetSink sink(target);
  const auto work = [&](Run& run) {
    if (source != nullptr) run.warn(source->load(resampling.options.internal_type));
    run.warn(transform.warnings);
    const WarpJob job = resampling.frame_job(transform.chain, source, 0);
    run.start({outline_warp(job.name, job.shape(), source != nullptr ? source->bytes() : 0)});
    run.warn(resampling.make(
        run.engine(), [&](double) { return transform.chain; }, source, sink));
    run.finish();
  };
  return with_progress(
             progress,
             [&](Observer* observer) { return Run::perform(context, "transform", observer, nullptr, work); })
      .summary;
}

}  // namespace

EngineOptions engine_options_of(const ContextSettings& settings) {
  if (settings.threads < 0 || settings.device_memory < 0 || settings.kept_bytes < 0 ||
      settings.device_index.value_or(0) < 0) {
    throw InputError("a context's threads, device_index, device_memory and kept_bytes cannot be negative");
  }
  using Kind = DeviceRequest::Kind;
  const Kind kind = settings.device == Device::automatic ? Kind::automatic
                    : settings.device == Device::cpu     ? Kind::cpu
                                                         : Kind::opencl;
  return {.device = {kind, DeviceType::any, settings.device_index},
          .allow_fallback = settings.allow_fallback,
          .device_memory = settings.device_memory,
          .opencl = {.cache_folder = settings.program_cache, .profile = settings.profile},
          .kept_bytes = settings.kept_bytes};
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
  if (stages.empty()) throw InputError("a registration needs at least one stage");
  return align_pair(*this, images, {stages.begin(), stages.end()}, settings);
}

Alignment Context::align(const Pair& images, const PresetSettings& preset, const AlignSettings& settings) {
  return align_pair(*this, images, {preset}, settings);
}

SeriesAlignment Context::align_series(const std::vector<ImageView>& frames, const std::vector<Stage>& stages,
                                      const SeriesSettings& settings) {
  Job job{.fixed = {ImageInput(frames, settings.frame_spacing)}};
  job.steps.assign(stages.begin(), stages.end());
  if (settings.mask) job.fixed_masks.emplace_back(*settings.mask);
  Result result = with_progress(settings.progress, [&](Observer* observer) { return run(job, observer); });
  return {std::move(result.transforms), std::move(result.summary)};
}

RunSummary Context::warp(const Transform& transform, const ImageView& moving, const ImageTarget& target,
                         const WarpSettings& settings, const ProgressCallback& progress) {
  const TransformData& data = Internals::of(transform);
  check_dimension(data, moving.geometry().dimension, "the image");
  if (target.pixels != nullptr && target.pixels == Internals::of(moving).pixels)
    throw InputError("an image cannot be warped onto its own pixels");
  if (settings.values.content == Content::labels && !settings.interpolator && !transform.casts_rays())
    return warp(transform, moving, target, {Interpolator::nearest, settings.outside.value_or(0)}, progress);
  Resampling resampling = resampling_for(data, target, ResampleOutput::image);
  resampling.apply(settings);
  // A caller who warps labels into the image's own type wants its values as they are.
  if (settings.interpolator && keeps_labels(*settings.interpolator) && target.type == moving.pixel_type())
    resampling.options.internal_type = PixelType::float32;
  io::ImageHeader header = library::header_of(moving);
  header.values = library::values_of(settings.values, header);
  WarpSource source{moving, header, library::FrameLayout::of_image(header, resampling.layout.directed)};
  return resample_into(*this, data, resampling, &source, target, progress);
}

RunSummary Context::sample(const Transform& transform, Quantity quantity, const ImageTarget& target,
                           const ProgressCallback& progress) {
  constexpr std::array kOutputs{ResampleOutput::displacement, ResampleOutput::determinant,
                                ResampleOutput::jacobian, ResampleOutput::determinant,
                                ResampleOutput::determinant};
  const TransformData& data = Internals::of(transform);
  Resampling resampling = resampling_for(data, target, kOutputs.at(static_cast<std::size_t>(quantity)));
  if (quantity == Quantity::log_determinant) resampling.logarithm = library::Logarithm::whole;
  if (quantity == Quantity::nonlinear_log_determinant) resampling.logarithm = library::Logarithm::nonlinear;
  return resample_into(*this, data, resampling, nullptr, target, progress);
}

}  // namespace voxwarp
