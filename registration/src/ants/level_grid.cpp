#include "ants/level_grid.h"

#include <numbers>

#include "core/mapping.h"
#include "core/portable/sampling.h"
#include "warp/rasters.h"

namespace voxwarp::ants {
namespace {

/// The factor of an axis that is not the finest: the one that brings its spacing nearest to `target`.
int nearest_factor(double spacing, double target, int most) {
  int best = 1;
  for (int factor = 2; factor <= most; ++factor) {
    if (std::abs(factor * spacing - target) < std::abs(best * spacing - target)) best = factor;
  }
  return best;
}

std::int64_t regular_stride(const AntsStage& stage, const LevelGrid& grid) {
  return std::llround(std::min(std::ceil(1 / stage.sampled_share), static_cast<double>(grid.voxels.count())));
}

/// The offset of each sample's voxel in the level's grid, in rising order.
std::vector<std::uint32_t> sampled_offsets(const AntsStage& stage, const LevelGrid& grid, std::uint32_t key) {
  std::vector<std::uint32_t> offsets(sample_count(stage, grid));
  if (stage.sampler == AntsSampler::regular) {
    const auto stride = static_cast<std::uint32_t>(regular_stride(stage, grid));
    for (std::uint32_t i = 0; i < offsets.size(); ++i) offsets[i] = i * stride;
    return offsets;
  }
  // Counting the draws of each voxel sorts them, so that neighbouring samples read neighbouring memory.
  std::vector<std::uint8_t> draws(grid.voxels.count());
  for (std::uint32_t i = 0; i < offsets.size(); ++i)
    ++draws[portable::mul_hi(portable::random4(i, 1, 0, key).x, static_cast<std::uint32_t>(draws.size()))];
  auto next = offsets.begin();
  for (std::uint32_t voxel = 0; voxel < draws.size(); ++voxel) next = std::fill_n(next, draws[voxel], voxel);
  return offsets;
}

constexpr int kNoiseBits = 10;

/// Evenly spaced quantiles of the normal distribution whose deviation is a third of a voxel.
const std::array<float, 1 << kNoiseBits>& jitter_quantiles() {
  static const auto quantiles = [] {
    std::array<float, 1 << kNoiseBits> table{};
    double x = -3;
    for (std::size_t i = 0; i < table.size(); ++i) {
      const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(table.size());
      for (int round = 0; round < 6; ++round) {  // Newton's method, from the quantile before.
        const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
        x -= (std::erfc(-x / std::numbers::sqrt2) / 2 - share) / density;
      }
      table[i] = static_cast<float>(x / 3);
    }
    return table;
  }();
  return quantiles;
}

Index3 padded_voxel(const LevelGrid& grid, std::uint32_t offset) {
  const auto width = static_cast<std::uint32_t>(grid.voxels.size[0]);
  const auto height = static_cast<std::uint32_t>(grid.voxels.size[1]);
  const Index3& start = grid.inner.start;
  return {start[0] + offset % width, start[1] + offset / width % height, start[2] + offset / width / height};
}

}  // namespace

LevelGrid::LevelGrid(const Grid& fixed, int shrink) : voxels(fixed) {
  const double target = shrink * fixed.spacing.head(fixed.dimension).minCoeff();
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const int factor = nearest_factor(fixed.spacing[axis], target, shrink);
    voxels.size[axis] = std::max<std::int64_t>(1, fixed.size[axis] / factor);
    voxels.spacing[axis] *= factor;
    inner.start[axis] = 1;
  }
  voxels.origin.mm += fixed.centre().mm - voxels.centre().mm;
  inner.size = voxels.size;
  padded = voxels;
  padded.origin = voxels.to_point({-to_vector(inner.start)});
  for (int axis = 0; axis < fixed.dimension; ++axis) padded.size[axis] += 2;
  padded.size[0] = divide_up(padded.size[0], kAlgebraRow) * kAlgebraRow;
}

portable::SweepSettings LevelGrid::settings() const {
  const Bounds bounds = centres_of(inner);
  portable::SweepSettings own{};
  own.first = to_float4(bounds.lower);
  own.last = to_float4(bounds.upper);
  own.middle = to_float4((bounds.lower + bounds.upper) / 2);
  own.spacing = to_float4(voxels.spacing);
  return own;
}

std::int64_t sample_count(const AntsStage& stage, const LevelGrid& grid) {
  const std::int64_t voxels = grid.voxels.count();
  if (stage.sampler == AntsSampler::none) return voxels;
  if (stage.sampler == AntsSampler::regular) return divide_up(voxels, regular_stride(stage, grid));
  return std::max<std::int64_t>(1,
                                static_cast<std::int64_t>(stage.sampled_share * static_cast<double>(voxels)));
}

Index3 list_size(std::int64_t samples) {
  constexpr std::int64_t kLongestRow = 64 * kAlgebraRow;
  const std::int64_t rows = divide_up(samples, kLongestRow);
  return {divide_up(samples, rows * kAlgebraRow) * kAlgebraRow, rows, 1};
}

HostArray<float> listed_samples(const AntsStage& stage, const LevelGrid& grid, std::uint32_t key) {
  constexpr float kFarOutside = -1e9F;
  const std::vector<std::uint32_t> offsets = sampled_offsets(stage, grid, key);
  const std::int64_t length = product(list_size(std::ssize(offsets)));
  const auto& jitter = jitter_quantiles();
  HostArray<float> positions(3 * length);
  for (int axis = 0; axis < 3; ++axis)
    std::fill_n(positions.data() + axis * length + offsets.size(), length - std::ssize(offsets), kFarOutside);
  parallel_for(std::ssize(offsets), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const Index3 voxel = padded_voxel(grid, offsets[i]);
      const portable::Random4 bits = portable::random4(static_cast<std::uint32_t>(i), 0, 0, key);
      const std::array draws{bits.x, bits.y, bits.z};
      for (int axis = 0; axis < 3; ++axis)
        positions[axis * length + i] =
            static_cast<float>(voxel[axis]) + jitter[draws[axis] >> (32 - kNoiseBits)];
    }
  });
  return positions;
}

HostArray<float> chosen_voxels(const AntsStage& stage, const LevelGrid& grid, std::uint32_t key) {
  Image chosen(grid.padded);
  std::ranges::fill(chosen.voxels.span(), 0.0F);
  for (const std::uint32_t offset : sampled_offsets(stage, grid, key)) {
    const Index3 voxel = padded_voxel(grid, offset);
    chosen.at(voxel[0], voxel[1], voxel[2]) = 1;
  }
  return std::move(chosen.voxels);
}

}  // namespace voxwarp::ants
