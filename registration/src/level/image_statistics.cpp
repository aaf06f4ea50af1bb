#include "level/image_statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.h"
#include "core/sampler.h"

namespace voxwarp {
namespace {

constexpr std::int64_t kSampledVoxels = 60000;
constexpr double kOutlying = 0.0005;

float face_median(const Image& image) {
  constexpr int kSteps = 16;
  const Grid& grid = image.grid;
  std::vector<float> values;
  for (int axis = 0; axis < 3; ++axis) {
    if (is_thin(grid, axis) && thick_axes(grid) > 0) continue;
    for (int i = 0; i < 2 * kSteps * kSteps; ++i) {
      Index3 at;
      at[axis] = i % 2 * (grid.size[axis] - 1);
      at[(axis + 1) % 3] = i / 2 % kSteps * grid.size[(axis + 1) % 3] / kSteps;
      at[(axis + 2) % 3] = i / 2 / kSteps * grid.size[(axis + 2) % 3] / kSteps;
      values.push_back(image.at(at[0], at[1], at[2]));
    }
  }
  return quantile(values, 0.5);
}

}  // namespace

ImageStatistics::ImageStatistics(const Image& image, const Mask* mask)
    : background(face_median(image)), object(sampled_region(image.grid, mask)) {
  const Grid& grid = image.grid;
  centre = grid.to_point({to_vector(object.start) + (to_vector(object.size) - Vec3::Ones()) / 2});
  const SamplerOptions lattice = grid_of_about(kSampledVoxels, object, grid.dimension);
  std::vector<Index3> points;
  std::vector<float> values;
  for_each_grid_point(lattice, grid, mask, [&](const Index3& at) {
    points.push_back(at);
    values.push_back(image.at(at[0], at[1], at[2]));
    return true;
  });
  if (!values.empty()) {
    low = quantile(values, kOutlying);
    high = quantile(values, 1 - kOutlying);
  }
  const auto voxels = Eigen::ArrayXf::Map(image.voxels.data(), grid.count());
  const float least = voxels.minCoeff(), most = voxels.maxCoeff();
  if (low == high) std::tie(low, high) = std::pair(least, most);
  has_outliers = std::max(most - high, low - least) > high - low;

  // A mask is the user's word on what matters.
  const float threshold = mask != nullptr ? -1 : (high - low) / 16;
  std::erase_if(points, [&](const Index3& at) {
    return std::abs(image.at(at[0], at[1], at[2]) - background) <= threshold;
  });
  if (points.size() < 20) return;
  ContinuousIndex mean;
  values.resize(points.size());
  for (int axis = 0; axis < grid.dimension; ++axis) {
    std::transform(points.begin(), points.end(), values.begin(),
                   [&](const Index3& at) { return static_cast<float>(at[axis]); });
    mean.voxels[axis] =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    if (mask != nullptr) continue;
    const std::int64_t gap = lattice.grid_spacing[axis];
    const std::int64_t first = std::max<std::int64_t>(0, std::lround(quantile(values, kOutlying)) - gap);
    const std::int64_t end =
        std::min(grid.size[axis], std::lround(quantile(values, 1 - kOutlying)) + gap + 1);
    object.start[axis] = first;
    object.size[axis] = end - first;
  }
  centre = grid.to_point(mean);
}

std::shared_ptr<const Image> clamped(const Image& image, float low, float high) {
  auto tamed = std::make_shared<Image>(image.grid);
  std::ranges::transform(image.voxels.span(), tamed->voxels.data(),
                         [&](float value) { return std::clamp(value, low, high); });
  return tamed;
}

std::shared_ptr<const Image> clipped_to_range(const std::shared_ptr<const Image>& image,
                                              const ImageStatistics& statistics) {
  const float room = (statistics.high - statistics.low) / 4;
  return statistics.has_outliers ? clamped(*image, statistics.low - room, statistics.high + room) : image;
}

std::optional<float> level_for_padding(const Image& image) {
  constexpr std::ptrdiff_t kMostLabels = 32;
  const Grid& grid = image.grid;
  std::vector<float> values;
  for_each_grid_point(grid_of_about(kSampledVoxels, grid.box(), grid.dimension), grid, nullptr,
                      [&](const Index3& at) {
                        values.push_back(image.at(at[0], at[1], at[2]));
                        return true;
                      });
  const float padding = *std::min_element(values.begin(), values.end());
  if (padding >= 0 || std::erase(values, padding) < 2 || values.empty()) return std::nullopt;
  const float least = *std::min_element(values.begin(), values.end());
  const float range = quantile(values, 1 - kOutlying) - least;
  if (!(least - padding > range / 8)) return std::nullopt;

  // Unless the rest has a background of its own, the padding draws the object's outline, and must stay apart.
  std::sort(values.begin(), values.end());
  const bool has_background = values[values.size() / 10] < least + range / 16;
  if (std::unique(values.begin(), values.end()) - values.begin() <= kMostLabels) return std::nullopt;
  if (has_background) return least;
  return least - padding > range ? std::optional(least - range / 4) : std::nullopt;
}

int thick_axes(const Grid& grid) { return 3 - is_thin(grid, 0) - is_thin(grid, 1) - is_thin(grid, 2); }

double typical(const Vec3& sides, const Grid& grid) {
  if (thick_axes(grid) == 0) return sides.head(grid.dimension).maxCoeff();
  double logarithm = 0;
  for (int axis = 0; axis < 3; ++axis) logarithm += is_thin(grid, axis) ? 0 : std::log(sides[axis]);
  return std::exp(logarithm / thick_axes(grid));
}

Box with_margin(const Box& box, const Grid& grid, double share) {
  const double margin = share * extent_of(box, grid);
  Box grown = box;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const auto voxels = static_cast<std::int64_t>(std::ceil(margin / grid.spacing[axis]));
    grown.start[axis] = std::max<std::int64_t>(0, box.start[axis] - voxels);
    grown.size[axis] =
        std::min(grid.size[axis], box.start[axis] + box.size[axis] + voxels) - grown.start[axis];
  }
  return grown;
}

std::vector<Point> corners_of(const Box& box, const Grid& grid) {
  std::vector<Point> corners;
  for (int corner = 0; corner < 1 << grid.dimension; ++corner) {
    Index3 voxel = box.start;
    for (int axis = 0; axis < grid.dimension; ++axis)
      voxel[axis] += (corner >> axis & 1) * (box.size[axis] - 1);
    corners.push_back(grid.to_point({to_vector(voxel)}));
  }
  return corners;
}

std::shared_ptr<const Mask> mask_of_box(const Box& box, const Grid& grid) {
  Image inside(
      Grid{grid.dimension, box.size, grid.spacing, grid.to_point({to_vector(box.start)}), grid.direction});
  std::ranges::fill(inside.voxels.span(), 1.0F);
  return std::make_shared<Mask>(inside);
}

float quantile(std::vector<float> values, double share) {
  const auto nth = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

Image image_of(const Mask& mask) {
  const Index3& size = mask.grid().size;
  Image image(mask.grid());
  parallel_for(size[1] * size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t x = 0; x < size[0]; ++x)
        image.voxels[row * size[0] + x] = mask.at(x, row % size[1], row / size[1]) ? 1 : 0;
    }
  });
  return image;
}

}  // namespace voxwarp
