#include "series/frames.h"

#include <numeric>

#include "core/parallel.h"
#include "cpu/cpu_backend.h"

namespace voxwarp {
namespace {

/// Sums of this many voxels are safe in float. Fixed, so that results do not depend on the threads.
constexpr std::int64_t kVoxelsAtOnce = 1024;

Eigen::Map<const Eigen::ArrayXf> piece_of(const Image& frame, std::int64_t first) {
  return {&frame.voxels[first], std::min(kVoxelsAtOnce, frame.grid.count() - first)};
}

/// Its mean, and one over its deviation.
IntensityScale standard_scale(const Image& frame) {
  constexpr double kRoundingShare = 1e-6;
  const auto count = static_cast<double>(frame.grid.count());
  double mean = 0, square = 0;
  for (std::int64_t at = 0; at < frame.grid.count(); at += kVoxelsAtOnce)
    mean += piece_of(frame, at).sum() / count;
  for (std::int64_t at = 0; at < frame.grid.count(); at += kVoxelsAtOnce)
    square += (piece_of(frame, at) - static_cast<float>(mean)).square().sum() / count;
  return {mean, std::sqrt(square) > kRoundingShare * std::abs(mean) ? 1 / std::sqrt(square) : 0};
}

/// The mean, over the voxels, of the variance over the frames.
double variance_over_time(const Frames& frames) {
  const std::int64_t voxels = frames.front()->grid.count();
  std::vector<double> sums(divide_up(voxels, kVoxelsAtOnce));
  parallel_for(std::ssize(sums), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t piece = begin; piece < end; ++piece) {
      const auto first = piece_of(*frames.front(), piece * kVoxelsAtOnce);
      Eigen::ArrayXf mean =
          Eigen::ArrayXf::Zero(first.size());  // Less the first frame, so equal ones give 0.
      for (const auto& frame : frames) mean += piece_of(*frame, piece * kVoxelsAtOnce) - first;
      mean = first + mean / static_cast<float>(frames.size());
      for (const auto& frame : frames)
        sums[piece] += (piece_of(*frame, piece * kVoxelsAtOnce) - mean).square().sum();
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(voxels * std::ssize(frames));
}

std::vector<IntensityScale> intensity_scales(const SeriesLevelShape& shape, const Frames& frames) {
  if (shape.group().measure == GroupMeasure::variance && !shape.stage.standardize) {
    const double variance = variance_over_time(frames);
    return {frames.size(),
            {standard_scale(*frames.front()).centre, variance > 0 ? 1 / std::sqrt(variance) : 1}};
  }
  std::vector<IntensityScale> scales(frames.size());
  parallel_for(std::ssize(frames), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t frame = begin; frame < end; ++frame) scales[frame] = standard_scale(*frames[frame]);
  });
  return scales;
}

void blur_along_time(Image& stacked, const Grid& frame, std::int64_t count, double sigma) {
  const Grid own =
      std::exchange(stacked.grid, {.size = {frame.size[0], frame.size[1] * frame.size[2], count}});
  cpu::filter_over(stacked, {{AxisFilter{}, AxisFilter{}, deriche_gaussian(sigma)}, stacked.grid});
  stacked.grid = own;
}

}  // namespace

LevelFrames make_level_frames(const SeriesLevelShape& shape, const Frames& frames, const std::string& name,
                              RunContext& context) {
  const Timers::Scope timer(context.log.timers(), "pyramids");
  const Grid& grid = shape.moving_grid();
  const auto stacked = std::make_shared<Image>(stacked_grid(grid, std::ssize(frames)));
  const Frames made = frames_of(stacked, grid);
  const auto fill = [&](const auto& allow_for, const auto& make) {
    const auto footprint = [&](int) {
      Footprint needed{.images = {grid.size}, .images_tile = true};
      Buffers scratch;
      allow_for(scratch, needed);
      needed.untiled.add(scratch);
      return needed;
    };
    std::size_t done = 0;
    context.dispatcher.run(name + " (pyramid)", footprint, [&](const Executor& executor) {
      for (; done < frames.size(); ++done) {
        context.log.observer().progress(name, 0);
        const std::shared_ptr<const Image> result = executor.backend.fetch(make(done, executor));
        executor.cache.clear();
        std::copy_n(result->voxels.data(), grid.count(), &stacked->voxels[done * grid.count()]);
      }
    });
  };

  fill([&](Buffers& scratch,
           Footprint& needed) { shape.moving.allow_for(shape.number, needed.untiled, scratch, needed); },
       [&](std::size_t frame, const Executor& executor) {
         return shape.moving.make(shape.number, frames[frame], executor);
       });
  if (const double sigma = shape.stage.levels[shape.number].time_sigma; sigma > 0)
    blur_along_time(*stacked, grid, std::ssize(frames), sigma);
  LevelFrames level{stacked, intensity_scales(shape, made)};
  if (const int order = shape.term().interpolation.spline_order(); order > 1) {
    const Filter prefilter = spline_prefilter(grid, order);
    fill(
        [&](Buffers& scratch, Footprint& needed) {
          needed.untiled.add(grid.count() * kFloatBytes);
          allow_for_filter(grid, prefilter, scratch, needed);
        },
        [&](std::size_t frame, const Executor& executor) {
          return executor.backend.filter(executor.backend.hold(made[frame]), prefilter, executor.plan);
        });
  }
  return level;
}

}  // namespace voxwarp
