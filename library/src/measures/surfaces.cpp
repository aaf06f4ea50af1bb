#include "measures/surfaces.h"

#include <numeric>

#include "core/parallel.h"
#include "core/sampler.h"

namespace voxwarp::library {
namespace {

/// Physical positions, counted from the image's first voxel.
using Surface = std::vector<Eigen::Vector3f>;

std::vector<Surface> surfaces_of(const Image& ranks, const std::vector<bool>& is_scored) {
  const Index3& size = ranks.grid.size;
  const Index3 stride{1, size[0], size[0] * size[1]};
  const Mat3 to_mm = ranks.grid.index_to_point().matrix;
  std::vector<Surface> surfaces(is_scored.size());
  for_each_grid_point({.kind = SamplerKind::full}, ranks.grid, nullptr, [&](const Index3& index) {
    const float* voxel = &ranks.voxels[index[0] + index[1] * stride[1] + index[2] * stride[2]];
    const auto rank = static_cast<std::size_t>(*voxel);
    if (rank >= is_scored.size() || !is_scored[rank]) return true;
    bool is_outer = false;
    for (int axis = 0; axis < 3; ++axis) {
      is_outer = is_outer || (index[axis] > 0 && voxel[-stride[axis]] != *voxel) ||
                 (index[axis] + 1 < size[axis] && voxel[stride[axis]] != *voxel);
    }
    if (is_outer) surfaces[rank].emplace_back((to_mm * to_vector(index)).cast<float>());
    return true;
  });
  return surfaces;
}

/// A k-d tree, held in the order of its points: the middle one of a range splits it.
class SurfaceTree {
 public:
  SurfaceTree(Surface points, int dimension) : points_(std::move(points)), dimension_(dimension) {
    build(points_, 0);
  }

  const Surface& points() const { return points_; }

  float distance_to(const Eigen::Vector3f& place) const {
    float square = HUGE_VALF;
    search(points_, 0, place, Eigen::Vector3f::Zero(), square);
    return std::sqrt(square);
  }

 private:
  static constexpr std::size_t kLeafPoints = 12;

  void build(std::span<Eigen::Vector3f> range, int axis) const {
    if (range.size() <= kLeafPoints) return;
    const std::size_t middle = range.size() / 2;
    std::nth_element(range.begin(), range.begin() + static_cast<std::ptrdiff_t>(middle), range.end(),
                     [axis](const auto& a, const auto& b) { return a[axis] < b[axis]; });
    build(range.first(middle), (axis + 1) % dimension_);
    build(range.subspan(middle + 1), (axis + 1) % dimension_);
  }

  /// `gap` is how far the place lies outside the range's cell, along each axis.
  void search(std::span<const Eigen::Vector3f> range, int axis, const Eigen::Vector3f& place,
              Eigen::Vector3f gap, float& square) const {
    if (gap.squaredNorm() >= square) return;
    if (range.size() <= kLeafPoints) {
      for (const Eigen::Vector3f& point : range) square = std::min(square, (point - place).squaredNorm());
      return;
    }
    const std::size_t middle = range.size() / 2;
    square = std::min(square, (range[middle] - place).squaredNorm());
    const float beyond = place[axis] - range[middle][axis];
    const auto below = range.first(middle), above = range.subspan(middle + 1);
    search(beyond < 0 ? below : above, (axis + 1) % dimension_, place, gap, square);
    gap[axis] = beyond;
    search(beyond < 0 ? above : below, (axis + 1) % dimension_, place, gap, square);
  }

  Surface points_;
  int dimension_;
};

SurfaceDistances surface_gap(const SurfaceTree& one, const SurfaceTree& other) {
  const std::int64_t ours = std::ssize(one.points());
  std::vector<float> lengths(ours + other.points().size());
  parallel_for(std::ssize(lengths), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      lengths[i] = i < ours ? other.distance_to(one.points()[i]) : one.distance_to(other.points()[i - ours]);
  });
  const double mean =
      std::accumulate(lengths.begin(), lengths.end(), 0.0) / static_cast<double>(lengths.size());
  const auto high = lengths.begin() + (divide_up(95 * std::ssize(lengths), 100) - 1);
  std::nth_element(lengths.begin(), high, lengths.end());
  return {mean, *high};
}

}  // namespace

std::vector<std::optional<SurfaceDistances>> surface_distances(const Image& one, const Image& other,
                                                               const std::vector<bool>& is_scored) {
  std::vector<Surface> ours = surfaces_of(one, is_scored), theirs = surfaces_of(other, is_scored);
  std::vector<std::optional<SurfaceDistances>> found(is_scored.size());
  const int dimension = one.grid.dimension;
  for (std::size_t rank = 0; rank < found.size(); ++rank) {
    if (ours[rank].empty() || theirs[rank].empty()) continue;
    found[rank] = surface_gap({std::move(ours[rank]), dimension}, {std::move(theirs[rank]), dimension});
  }
  return found;
}

}  // namespace voxwarp::library
