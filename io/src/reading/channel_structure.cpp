// The structure of a channel is the mutual information of voxels that lie close in a row, less that of voxels
// far apart in it. Noise has neither, a few bright spots have little to share, and a ramp has as much of
// both.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reading/loading.h"

namespace voxwarp::io {
namespace {

/// Enough to fill the joint histogram many times over.
constexpr std::int64_t kStructureSamples = 1 << 18;
constexpr int kStructureBins = 16;

/// In equal steps over the range that is left without the outermost thousandths, which hot pixels would set.
std::vector<std::uint8_t> to_bins(std::span<const float> values) {
  std::vector<float> sorted(values.begin(), values.end());
  const auto ranked = [&](std::size_t rank) {
    std::nth_element(sorted.begin(), sorted.begin() + static_cast<std::ptrdiff_t>(rank), sorted.end());
    return static_cast<double>(sorted[rank]);
  };
  const double low = ranked(values.size() / 1000), high = ranked(values.size() - 1 - values.size() / 1000);
  std::vector<std::uint8_t> bins(values.size());
  for (std::size_t i = 0; high > low && i < values.size(); ++i)
    bins[i] = static_cast<std::uint8_t>(
        std::clamp((values[i] - low) / (high - low) * kStructureBins, 0.0, kStructureBins - 1.0));
  return bins;
}

double shared_bits(const std::vector<std::uint8_t>& bins, std::int64_t width, std::int64_t distance) {
  std::array<std::array<double, kStructureBins>, kStructureBins> joint{};
  std::array<double, kStructureBins> left{}, right{};
  double pairs = 0;
  for (std::int64_t row = 0; row < std::ssize(bins); row += width) {
    for (std::int64_t at = row; at + distance < row + width; ++at, ++pairs) {
      ++joint[bins[at]][bins[at + distance]];
      ++left[bins[at]];
      ++right[bins[at + distance]];
    }
  }
  double bits = 0;
  for (int a = 0; a < kStructureBins; ++a) {
    for (int b = 0; b < kStructureBins; ++b) {
      if (joint[a][b] > 0)
        bits += joint[a][b] / pairs * std::log2(joint[a][b] * pairs / (left[a] * right[b]));
    }
  }
  return bits;
}

}  // namespace

std::vector<double> structure_of(const Inspection& found) {
  const Grid& grid = found.header.grid;
  const std::int64_t width = grid.size[0], channels = found.header.channels;
  // A step without a factor in common with the height takes other rows from each plane.
  std::int64_t row_step = divide_up(grid.count(), kStructureSamples);
  while (std::gcd(row_step, grid.size[1]) > 1) ++row_step;
  const std::int64_t rows = divide_up(grid.count() / width, row_step);
  std::vector<float> samples(channels * rows * width);
  const std::int64_t voxel_step = found.storage.planar ? 1 : channels;
  load_chunks(found, [&](std::int64_t first, std::span<const float> values) {
    for (std::int64_t c = 0; c < channels; ++c) {
      const std::int64_t start =
          (found.storage.planar ? c * grid.count() : c) - first;  // Of the channel, in `values`.
      const std::int64_t end = std::min(
          grid.count(), divide_up(std::max<std::int64_t>(std::ssize(values) - start, 0), voxel_step));
      for (std::int64_t voxel = divide_up(std::max<std::int64_t>(-start, 0), voxel_step); voxel < end;) {
        const std::int64_t row = voxel / width, stop = std::min(end, (row + 1) * width);
        for (; row % row_step == 0 && voxel < stop; ++voxel)
          samples[(c * rows + row / row_step - row) * width + voxel] = values[start + voxel * voxel_step];
        voxel = stop;
      }
    }
  });
  // Next neighbours share the noise that interpolation or compression has spread.
  const std::int64_t near = width > 16 ? 2 : 1, far = std::max(width / 4, near + 1);
  std::vector<double> structure;
  for (std::int64_t c = 0; c < channels; ++c) {
    const std::vector<std::uint8_t> bins =
        to_bins(std::span(samples).subspan(c * rows * width, rows * width));
    structure.push_back(std::max(shared_bits(bins, width, near) - shared_bits(bins, width, far), 0.0));
  }
  return structure;
}

std::vector<double> channel_structure(const std::filesystem::path& file, const ReadOptions& options) {
  const Inspection found = inspect_stacked(file, Frames4D::piled, options);
  return within_memory(file, found, 0, [&] { return structure_of(found); });
}

std::vector<double> channel_structure(const ImageHeader& header, const std::byte* pixels) {
  return structure_of({header, decoded_by(header.pixel_type, [&](std::span<std::byte> copy) {
                         std::copy_n(pixels, copy.size(), copy.data());
                       })});
}

}  // namespace voxwarp::io
