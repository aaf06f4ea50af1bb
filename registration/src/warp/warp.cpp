#include "warp/warp.h"

#include <fmt/core.h>

#include <atomic>
#include <cstring>
#include <future>

#include "core/footprint.h"
#include "core/parallel.h"
#include "core/platform/memory.h"
#include "cpu/cpu_backend.h"
#include "registration/background.h"
#include "warp/residual.h"
#include "warp/turning.h"
#include "xray/ray_scene.h"

namespace voxwarp {
namespace {

/// What a resampler gives in place of a label's position, outside the image.
constexpr float kNoLabel = -1;

/// Casts slabs to the result's type, and hands each to the sink while the next is being made.
class SlabWriter {
 public:
  SlabWriter(VoxelSink& sink, const WarpOptions& options, std::span<const std::byte> labels,
             std::int64_t capacity)
      : sink_(sink),
        memory_(sink.memory()),
        options_(options),
        labels_(labels),
        pixel_bytes_(size_of(options.pixel_type)) {
    for (HostArray<std::byte>& buffer : buffers_)
      buffer = HostArray<std::byte>(memory_ != nullptr ? 0 : capacity * pixel_bytes_);
  }

  /// Where the next slab can be made in its final place, if it needs no cast.
  float* direct() const {
    const bool as_is =
        options_.pixel_type == PixelType::float32 && !is_integer(options_.internal_type) && labels_.empty();
    return as_is ? reinterpret_cast<float*>(memory_) : nullptr;
  }

  void write(std::span<float> values) {
    constexpr std::int64_t kRun = 2048;
    std::swap(buffers_[0], buffers_[1]);
    std::byte* pixels = memory_ != nullptr ? memory_ : buffers_[0].data();
    if (memory_ != nullptr) memory_ += values.size() * pixel_bytes_;
    if (static_cast<void*>(pixels) == values.data()) return;
    parallel_for(divide_up(std::ssize(values), kRun), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = begin * kRun; at < std::min(end * kRun, std::ssize(values)); at += kRun) {
        const std::span<float> run = values.subspan(at, std::min(kRun, std::ssize(values) - at));
        if (!labels_.empty()) {
          look_up(run, pixels + at * pixel_bytes_);
          continue;
        }
        if (is_integer(options_.internal_type) && options_.internal_type != options_.pixel_type) {
          std::array<std::byte, kRun * sizeof(std::int64_t)> internal;
          from_float(run, options_.internal_type, internal.data());
          to_float(options_.internal_type, internal.data(), run);
        }
        if (const std::size_t own = from_float(run, options_.pixel_type, pixels + at * pixel_bytes_))
          clipped_ += own;
      }
    });
    if (memory_ != nullptr) return;
    finish();
    writing_ =
        std::async(std::launch::async,
                   [this, bytes = std::span(pixels, values.size() * pixel_bytes_)] { sink_.append(bytes); });
  }

  void finish() {
    if (writing_.valid()) writing_.get();
  }

  std::size_t clipped() const { return clipped_; }

 private:
  void look_up(std::span<const float> positions, std::byte* pixels) const {
    with_pixel_type(options_.pixel_type, [&]<class Pixel>(Pixel outside) {
      from_float(std::array{static_cast<float>(options_.default_value)}, options_.pixel_type,
                 reinterpret_cast<std::byte*>(&outside));
      for (const float position : positions) {
        const void* from = position == kNoLabel
                               ? static_cast<const void*>(&outside)
                               : &labels_[static_cast<std::size_t>(position) * sizeof(Pixel)];
        std::memcpy(pixels, from, sizeof(Pixel));
        pixels += sizeof(Pixel);
      }
    });
  }

  VoxelSink& sink_;
  std::byte* memory_;  ///< The rest of the sink's own, if it has any.
  WarpOptions options_;
  std::span<const std::byte> labels_;
  std::size_t pixel_bytes_;
  std::atomic<std::size_t> clipped_ = 0;
  std::array<HostArray<std::byte>, 2> buffers_;
  std::future<void> writing_;  // Last, so that it has ended before the buffers go.
};

using Inputs = std::vector<std::shared_ptr<const Image>>;

/// What stands at a position of the job's table of labels.
float label_at(const WarpJob& job, float position) {
  const PixelType type = job.options.pixel_type;
  float value = 0;
  to_float(type, &job.labels[static_cast<std::size_t>(position) * size_of(type)], {&value, 1});
  return value;
}

/// What each channel of the result holds outside the image.
std::vector<float> outside_values(const WarpJob& job, const Inputs& inputs) {
  std::vector<float> values;
  for (const auto& input : inputs) {
    if (!input || !job.options.fills_with_background) {
      values.push_back(static_cast<float>(job.options.default_value));
    } else if (job.directed) {
      values.push_back(0);
    } else if (!job.labels.empty()) {
      values.push_back(std::min(label_at(job, background_of(*input)), 0.0F));
    } else {
      // The nearest voxel is asked for to warp labels, which are not negative and have 0 around them.
      const float background = background_of(*input);
      values.push_back(job.options.interpolation.keeps_values() ? std::min(background, 0.0F) : background);
    }
  }
  return values;
}

/// Whether the result's type is too narrow for the image itself. Otherwise it clips only what a spline
/// overshoots at an edge, which is no loss.
bool exceeds_pixel_type(const WarpJob& job, const Inputs& inputs, std::vector<float> outside,
                        RunContext& context) {
  if (job.output != ResampleOutput::image || !job.labels.empty() || !is_integer(job.options.pixel_type))
    return false;
  if (job.options.rays) return true;
  std::vector<float> extremes = std::move(outside);
  for (const auto& input : inputs) {
    const IntensityRange range = context.dispatcher.kept().range(input, context.dispatcher.cpu());
    extremes.insert(extremes.end(), {static_cast<float>(range.lowest), static_cast<float>(range.highest)});
  }
  std::vector<std::byte> pixels(extremes.size() * size_of(job.options.pixel_type));
  return from_float(extremes, job.options.pixel_type, pixels.data()) > 0;
}

/// `moving` is null unless the result is an image.
std::unique_ptr<Resampler> resampler_for(const WarpJob& job, const std::shared_ptr<const Image>& moving,
                                         float outside, const Executor& executor, Backend& cpu) {
  ResampleSpec spec{job.grid,
                    job.chain,
                    job.output,
                    moving ? executor.backend.hold(moving) : nullptr,
                    job.shape().interpolation,
                    outside,
                    job.inverse,
                    job.window};
  // Values that are turned, or cast twice, must arrive as they are.
  if (moving && job.labels.empty() && !job.directed && !is_integer(job.options.internal_type))
    spec.stored_as = job.options.pixel_type;
  if (const int order = spec.interpolation.spline_order(); moving && order > 1) {
    const Filter prefilter = spline_prefilter(moving->grid, order);
    // Only on the CPU, which never has to start again.
    if (job.may_overwrite_moving && &executor.backend == &cpu) {
      cpu::filter_over(const_cast<Image&>(*moving), prefilter);
    } else if (job.may_overwrite_moving) {
      spec.moving = executor.backend.filter(spec.moving, prefilter, executor.plan);
    } else {
      spec.moving = executor.kept.coefficients(moving, order, executor.backend, [&] {
        return executor.backend.filter(spec.moving, prefilter, executor.plan);
      });
    }
  }
  return executor.backend.resampler(spec, executor.plan);
}

/// Reads each channel's slab, and puts them side by side.
void read_channels(const std::vector<std::unique_ptr<Resampler>>& resamplers, const Box& slab,
                   float* values) {
  if (resamplers.size() == 1) return resamplers.front()->read(slab, values);
  HostArray<float> channel(slab.count());
  for (const std::unique_ptr<Resampler>& resampler : resamplers) {
    resampler->read(slab, channel.data());
    for (std::size_t i = 0; i < channel.size(); ++i) values[i * resamplers.size()] = channel[i];
    ++values;
  }
}

/// For a result that holds the default value alone, which an empty image would give too.
void warn_if_outside(const WarpJob& job, RunContext& context) {
  const Grid& moving = job.moving->grid;
  const Affine to_index = moving.point_to_index();
  for (const Point& point : SpotCheck(job, context.dispatcher.cpu()).mapped) {
    const Eigen::Array3d at = to_index(point.mm).array() + 0.5;
    if ((at >= 0).all() && (at < to_vector(moving.size).array()).all()) return;
  }
  context.log.warn(
      fmt::format("{} falls wholly outside the input image, so it holds DefaultPixelValue alone; compare the "
                  "image's origin and spacing with those of the image that was registered",
                  job.name));
}

}  // namespace

ResampleShape WarpJob::shape() const {
  const bool image = output == ResampleOutput::image;
  return {.grid = grid,
          .chain = chain,
          .output = output,
          .moving = image ? std::optional(moving->grid) : std::nullopt,
          .interpolation = labels.empty() || options.interpolation.votes()
                               ? options.interpolation
                               : Interpolation{InterpolatorKind::nearest, 0},
          .channels = image ? 1 + static_cast<int>(other_channels.size()) : 1,
          .inverse = inverse,
          .casts_rays = image && options.rays};
}

Placed run_warp(const WarpJob& job, VoxelSink& sink, RunContext& context) {
  const Timers::Scope timer(context.log.timers(), "resampling");
  const bool image = job.output == ResampleOutput::image;
  Inputs inputs{image ? job.moving : nullptr};
  if (image) inputs.insert(inputs.end(), job.other_channels.begin(), job.other_channels.end());
  const std::int64_t channels = channels_of(job.output, job.grid.dimension) * std::ssize(inputs);
  if (image) context.dispatcher.kept().follow_moving(inputs);
  const Box region = job.region.value_or(job.grid.box());
  std::vector<Box> slabs = slabs_of(region.size, kSlabValues / channels);
  for (Box& slab : slabs) {
    for (int axis = 0; axis < 3; ++axis) slab.start[axis] += region.start[axis];
  }
  if (sink.memory() != nullptr)
    prefer_huge_pages(sink.memory(),
                      region.count() * channels * size_of(image ? job.options.pixel_type : job.field_type));
  HostArray<float> values(slabs.front().count() * channels);
  std::vector<float> outside = outside_values(job, inputs);
  WarpOptions written = image ? job.options : WarpOptions{.pixel_type = job.field_type};
  // Labels are resampled as positions in their table, and the writer puts the value in.
  if (!job.labels.empty()) written.default_value = std::exchange(outside.front(), kNoLabel);
  SlabWriter writer(sink, written, image ? job.labels : std::span<const std::byte>(), std::ssize(values));
  // A prefilter may overwrite the image, so its range is taken first.
  std::optional<bool> exceeds;
  if (job.may_overwrite_moving && job.shape().interpolation.spline_order() > 1)
    exceeds = exceeds_pixel_type(job, inputs, outside, context);
  std::optional<Turner> turner;
  if (job.directed) turner.emplace(job, context.dispatcher.cpu());

  context.dispatcher.forget_volumes();
  std::size_t done = 0;
  const bool casts = job.shape().casts_rays;
  bool blank = image && !casts;
  const auto footprint = [&](int) { return resample_footprint(job.shape()); };
  const Placed placed = context.dispatcher.run(job.name, footprint, [&](const Executor& executor) {
    std::vector<std::unique_ptr<Resampler>> resamplers;
    resamplers.reserve(inputs.size());
    for (const auto& input : inputs)
      resamplers.push_back(
          casts ? ray_resampler(job, input, executor, context)
                : resampler_for(job, input, outside[resamplers.size()], executor, context.dispatcher.cpu()));
    if (const auto keeper = sink.keeper(); keeper && done == 0 && !job.region && resamplers.size() == 1)
      resamplers.front()->mirror(keeper);
    for (; done < slabs.size(); ++done) {
      context.log.observer().progress(job.name,
                                      static_cast<double>(done) / static_cast<double>(slabs.size()));
      const std::span<float> made(writer.direct() != nullptr ? writer.direct() : values.data(),
                                  slabs[done].count() * channels);
      read_channels(resamplers, slabs[done], made.data());
      for (const std::unique_ptr<Resampler>& resampler : resamplers) {
        if (done + 1 < slabs.size()) resampler->read_ahead(slabs[done + 1]);
      }
      for (std::size_t i = 0; blank && i < made.size(); ++i) blank = made[i] == outside[i % outside.size()];
      if (turner) turner->turn(slabs[done], made.data());
      writer.write(made);
    }
  });
  writer.finish();
  if (writer.clipped() > 0 && (exceeds ? *exceeds : exceeds_pixel_type(job, inputs, outside, context))) {
    context.log.warn(
        fmt::format(R"({}: {} values do not fit the pixel type "{}" and were clipped; ask for "float")",
                    job.name, writer.clipped(), name_of(job.options.pixel_type)));
  }
  if (job.inverse) report_grid_residual(job, context);
  if (blank) warn_if_outside(job, context);
  return placed;
}

}  // namespace voxwarp
