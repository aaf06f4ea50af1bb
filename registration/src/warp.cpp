#include "warp.h"

#include <future>

#include "core/footprint.h"
#include "core/parallel.h"
#include "cpu/cpu_backend.h"

namespace voxwarp {
namespace {

/// Casts slabs to the result's type, and hands each to the sink while the next is being made.
class SlabWriter {
 public:
  SlabWriter(VoxelSink& sink, const WarpOptions& options, float snap, std::int64_t capacity)
      : sink_(sink), options_(options), snap_(snap), pixel_bytes_(size_of(options.pixel_type)) {
    for (HostArray<std::byte>& buffer : buffers_) buffer = HostArray<std::byte>(capacity * pixel_bytes_);
  }

  void write(std::span<float> values) {
    constexpr std::int64_t kRun = 2048;
    std::swap(buffers_[0], buffers_[1]);
    std::byte* pixels = buffers_[0].data();
    parallel_for(divide_up(std::ssize(values), kRun), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = begin * kRun; at < std::min(end * kRun, std::ssize(values)); at += kRun) {
        const std::span<float> run = values.subspan(at, std::min(kRun, std::ssize(values) - at));
        if (is_integer(options_.internal_type) && options_.internal_type != options_.pixel_type) {
          std::array<std::byte, kRun * sizeof(std::int64_t)> internal;
          from_float(run, options_.internal_type, internal.data(), snap_);
          to_float(options_.internal_type, internal.data(), run);
        }
        from_float(run, options_.pixel_type, pixels + at * pixel_bytes_, snap_);
      }
    });
    finish();
    writing_ =
        std::async(std::launch::async,
                   [this, bytes = std::span(pixels, values.size() * pixel_bytes_)] { sink_.append(bytes); });
  }

  void finish() {
    if (writing_.valid()) writing_.get();
  }

 private:
  VoxelSink& sink_;
  WarpOptions options_;
  float snap_;
  std::size_t pixel_bytes_;
  std::array<HostArray<std::byte>, 2> buffers_;
  std::future<void> writing_;  // Last, so that it has ended before the buffers go.
};

/// How far float rounding can leave an interpolated value short of the whole number that it should be.
/// Without a prefilter it cannot: whole numbers come back exactly, on a voxel and between equal ones.
float rounding_noise(const WarpJob& job, Backend& cpu) {
  const WarpOptions& options = job.options;
  if (options.interpolation.spline_order() < 2 ||
      !(is_integer(options.pixel_type) || is_integer(options.internal_type)))
    return 0;
  const IntensityRange range = cpu.range(cpu.hold(job.moving), nullptr);
  const double relative = options.interpolation.spline_order() > 3 ? 2e-5 : 3e-6;
  return static_cast<float>(std::min(0.25, relative * std::max(-range.lowest, range.highest)));
}

}  // namespace

void run_warp(const WarpJob& job, VoxelSink& sink, Dispatcher& dispatcher) {
  const Timers::Scope timer(dispatcher.timers(), "resampling");
  const bool image = job.output == ResampleOutput::image;
  const Interpolation& interpolation = job.options.interpolation;
  const std::int64_t channels = channels_of(job.output, job.grid.dimension);
  const std::vector<Box> slabs = slabs_of(job.grid.size, kSlabValues / channels);
  HostArray<float> values(slabs.front().count() * channels);
  SlabWriter writer(sink, image ? job.options : WarpOptions{.pixel_type = PixelType::float32},
                    image ? rounding_noise(job, dispatcher.cpu()) : 0, std::ssize(values));

  dispatcher.forget_volumes();
  std::size_t done = 0;
  const auto footprint = [&](int) {
    return resample_footprint(job.grid, job.chain, job.output, image ? &job.moving->grid : nullptr,
                              interpolation);
  };
  const Placed placed = dispatcher.run(job.name, footprint, [&](const Site& site) {
    ResampleSpec spec{job.grid,      job.chain,
                      job.output,    image ? site.backend.hold(job.moving) : nullptr,
                      interpolation, static_cast<float>(job.options.default_value)};
    if (image && interpolation.spline_order() > 1) {
      const Filter prefilter = spline_prefilter(job.moving->grid, interpolation.spline_order());
      // Only on the CPU, which never has to start again.
      if (job.may_overwrite_moving && &site.backend == &dispatcher.cpu()) {
        cpu::filter_over(const_cast<Image&>(*job.moving), prefilter);
      } else {
        spec.moving = site.backend.filter(spec.moving, prefilter, site.plan);
      }
    }
    const std::unique_ptr<Resampler> resampler = site.backend.resampler(spec, site.plan);
    for (; done < slabs.size(); ++done) {
      dispatcher.observer().progress(job.name, static_cast<double>(done) / static_cast<double>(slabs.size()));
      resampler->read(slabs[done], values.data());
      writer.write(values.span().first(slabs[done].count() * channels));
    }
  });
  writer.finish();
  dispatcher.summary().outputs.push_back(placed);
}

}  // namespace voxwarp
