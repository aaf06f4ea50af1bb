#include <numbers>

#include "core/sampler.h"
#include "cpu/cpu_backend.h"
#include "registration/series.h"

namespace voxwarp {
namespace {

/// The voxels of a coarse grid over the fixed mask, at which frames and their transforms are read.
class MotionProbe {
 public:
  explicit MotionProbe(const SeriesInput& series) : grid_(series.fixed) {
    constexpr std::int64_t kPoints = 8192;
    const Mask* mask = series.fixed_mask.get();
    const Box region = sampled_region(series.fixed, mask);
    const std::int64_t step = grid_of_about(kPoints, region, region.size[2] > 1 ? 3 : 2).grid_spacing[0];
    Vec3 first = to_vector(region.start);
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      grid_.size[axis] = divide_up(region.size[axis], step);
      first[axis] += static_cast<double>((region.size[axis] - 1) % step) / 2;
      grid_.spacing[axis] *= static_cast<double>(step);
    }
    grid_.origin = series.fixed.to_point({first});
    const Index3& size = grid_.size;
    for (const Mask* within : {mask, static_cast<const Mask*>(nullptr)}) {  // A small mask can miss them all.
      if (!inside_.empty()) break;
      for_each_grid_point({.kind = SamplerKind::full}, grid_, within, [&](const Index3& voxel) {
        inside_.push_back((voxel[2] * size[1] + voxel[1]) * size[0] + voxel[0]);
        return true;
      });
    }
  }

  /// Channel by channel for each point. An image is NaN where it is missed.
  std::vector<float> read(const Chain& chain, ResampleOutput output,
                          const std::shared_ptr<const Image>& image = {}) const {
    const int channels = channels_of(output, grid_.dimension);
    HostArray<float> all(grid_.count() * channels);
    cpu_->resampler(
            {grid_, chain, output, image ? cpu_->hold(image) : nullptr, {InterpolatorKind::linear}, NAN}, {})
        ->read(grid_.box(), all.data());
    std::vector<float> kept;
    for (const std::int64_t voxel : inside_)
      kept.insert(kept.end(), &all[voxel * channels], &all[(voxel + 1) * channels]);
    return kept;
  }

 private:
  Grid grid_;
  std::vector<std::int64_t> inside_;
  std::unique_ptr<Backend> cpu_ = cpu::make_backend();
};

/// Over the pairs that have no NaN.
struct PairMoments {
  void add(double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return;
    ++count;
    const double from_a = a - mean_a, from_b = b - mean_b;
    mean_a += from_a / count;
    mean_b += from_b / count;
    aa += from_a * (a - mean_a);
    bb += from_b * (b - mean_b);
    ab += from_a * (b - mean_b);
  }
  double correlation() const { return aa > 0 && bb > 0 ? ab / std::sqrt(aa * bb) : 0; }

  double count = 0, mean_a = 0, mean_b = 0, aa = 0, bb = 0, ab = 0;
};

/// Of each frame with the mean of the others, once all have the same mean and deviation, or else with
/// its partner.
void correlate_frames(std::vector<std::vector<float>> frames, std::span<const std::int64_t> partners,
                      std::vector<FrameMotion>& motions, double FrameMotion::*field) {
  std::vector<double> sums(frames.front().size()), counts(sums.size());
  for (std::vector<float>& values : frames) {
    PairMoments own;
    for (const float value : values) own.add(value, value);
    const double scale = own.aa > 0 ? std::sqrt(own.count / own.aa) : 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      sums[i] += values[i] = static_cast<float>((values[i] - own.mean_a) * scale);
      ++counts[i];
    }
  }
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    PairMoments both;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (!partners.empty())
        both.add(frames[frame][i], frames[partners[frame]][i]);
      else if (counts[i] > 1)
        both.add(frames[frame][i], (sums[i] - frames[frame][i]) / (counts[i] - 1));
    }
    motions[frame].*field = both.correlation();
  }
}

/// Of the rotation in a matrix's polar decomposition, which Newton's iteration finds.
Vec3 degrees_of(Mat3 matrix) {
  constexpr int kSteps = 20;
  for (int step = 0; step < kSteps; ++step) matrix = (matrix + inverse(matrix).transpose()) / 2;
  const Vec3 radians(std::asin(std::clamp(matrix(2, 1), -1.0, 1.0)), std::atan2(-matrix(2, 0), matrix(2, 2)),
                     std::atan2(-matrix(0, 1), matrix(1, 1)));
  return radians * 180 / std::numbers::pi;
}

template <class Test>
double share_of(const std::vector<float>& values, Test test) {
  return static_cast<double>(std::count_if(values.begin(), values.end(), test)) /
         static_cast<double>(values.size());
}

}  // namespace

std::vector<FrameMotion> measure_motion(const SeriesInput& series, const StackChain& chain,
                                        std::span<const std::int64_t> partners) {
  const MotionProbe probe(series);
  const int dimension = series.fixed.dimension;
  std::vector<FrameMotion> motions(series.frames.size());
  std::vector<std::vector<float>> values;
  for (const auto& frame : series.frames) values.push_back(probe.read({}, ResampleOutput::image, frame));
  correlate_frames(std::exchange(values, {}), partners, motions, &FrameMotion::correlation_before);

  std::vector<float> previous;
  for (std::int64_t frame = 0; frame < series.time.count; ++frame) {
    const Chain own = chain_at(chain, series.time.at(frame));
    FrameMotion& motion = motions[frame];
    const Affine linear = linear_part(own);
    motion.shift_mm = linear(series.fixed.centre().mm) - series.fixed.centre().mm;
    motion.degrees = degrees_of(linear.matrix);
    values.push_back(probe.read(own, ResampleOutput::image, series.frames[frame]));
    if (!is_linear(own))
      motion.folded =
          share_of(probe.read(own, ResampleOutput::determinant), [](float value) { return value <= 0; });

    const std::vector<float> moved = probe.read(own, ResampleOutput::displacement);
    if (frame == 0) previous = moved;
    const double each = dimension / static_cast<double>(moved.size());
    for (std::size_t at = 0; at < moved.size(); at += dimension) {
      double square = 0, change = 0;
      for (std::size_t i = at; i < at + dimension; ++i) {
        square += moved[i] * moved[i];
        change += (moved[i] - previous[i]) * (moved[i] - previous[i]);
      }
      motion.mean_mm += each * std::sqrt(square);
      motion.largest_mm = std::max(motion.largest_mm, std::sqrt(square));
      motion.from_previous_mm += each * std::sqrt(change);
    }
    previous = moved;
  }
  correlate_frames(std::move(values), partners, motions, &FrameMotion::correlation_after);
  return motions;
}

}  // namespace voxwarp
