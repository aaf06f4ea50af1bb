#include "edges/thumbnail.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/parallel.h"

namespace voxwarp {
namespace {

/// `first` is the first voxel of the first block.
void average_blocks(const Image& image, const Index3& first, const Index3& block, Image& means) {
  // A block's rows are whole, but a few of them suffice to stand for it.
  const std::int64_t most = image.grid.dimension == 2 ? 8 : 2;
  const std::int64_t rows = std::min(block[1], most);
  const std::int64_t planes = std::min(block[2], most);
  const auto pick = [&](int axis, std::int64_t cell, std::int64_t number, std::int64_t count) {
    const std::int64_t from_end = std::min(number, count - 1 - number);  // Symmetric about the centre.
    const std::int64_t inset = (2 * from_end + 1) * block[axis] / (2 * count);
    return first[axis] + cell * block[axis] + (from_end == number ? inset : block[axis] - 1 - inset);
  };
  const Index3& size = means.grid.size;
  const float weight = 1 / static_cast<float>(block[0] * rows * planes);
  parallel_for(size[1] * size[2], [&](std::int64_t begin, std::int64_t end) {
    std::vector<float> sums(size[0] * block[0]);
    for (std::int64_t row = begin; row < end; ++row) {
      std::fill(sums.begin(), sums.end(), 0.0F);
      for (std::int64_t tap = 0; tap < rows * planes; ++tap) {
        const std::int64_t y = pick(1, row % size[1], tap % rows, rows);
        const std::int64_t z = pick(2, row / size[1], tap / rows, planes);
        const float* source = &image.voxels[(z * image.grid.size[1] + y) * image.grid.size[0] + first[0]];
        for (std::size_t x = 0; x < sums.size(); ++x) sums[x] += weight * source[x];
      }
      for (std::int64_t x = 0; x < size[0]; ++x) {
        const float* cell = &sums[x * block[0]];
        means.voxels[row * size[0] + x] = std::accumulate(cell, cell + block[0], 0.0F);
      }
    }
  });
}

}  // namespace

Thumbnail::Thumbnail(std::shared_ptr<const Image> image, const Bounds& voxels, double step_mm)
    : image_(std::move(image)) {
  Grid grid = image_->grid;
  Index3 first{0, 0, 0};
  Index3 block{1, 1, 1};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const auto last = static_cast<double>(grid.size[axis] - 1);
    const double lower = std::clamp(std::floor(voxels.lower[axis]), 0.0, last);
    const double length = std::clamp(std::ceil(voxels.upper[axis]), lower, last) - lower + 1;
    // A thin slab keeps a few planes.
    block[axis] = std::lround(std::max(1.0, std::min(step_mm / grid.spacing[axis], length / 4)));
    const auto count = static_cast<std::int64_t>(length);
    grid.size[axis] = count / block[axis];
    first[axis] = static_cast<std::int64_t>(lower) + count % block[axis] / 2;
  }
  if (product(block) > 1) {
    grid.origin = grid.to_point({to_vector(first) + (to_vector(block) - Vec3::Ones()) / 2});
    grid.spacing = grid.spacing.cwiseProduct(to_vector(block));
    auto means = std::make_shared<Image>(grid);
    average_blocks(*image_, first, block, *means);
    image_ = std::move(means);
  }
  to_index_ = image_->grid.point_to_index();
}

Thumbnail Thumbnail::coarser(double step_mm) const {
  return {image_, centres_of(image_->grid.box()), step_mm};
}

void Thumbnail::read_square(const Vec3& corner, const Vec3& along, const Vec3& down, int side,
                            float* values) const {
  const Index3& size = image_->grid.size;
  const Vec3 start = to_index_(corner);
  const Vec3 across = to_index_.matrix * along;
  const Vec3 downward = to_index_.matrix * down;
  const Vec3 last = to_vector(size) - Vec3::Ones();
  const Index3 stride{1, size[0], size[0] * size[1]};
  const Index3 next{size[0] > 1 ? stride[0] : 0, size[1] > 1 ? stride[1] : 0, size[2] > 1 ? stride[2] : 0};
  const int axes = size[2] > 1 ? 3 : 2;
  const auto mix = [](float a, float b, float share) { return a + (b - a) * share; };
  for (int j = 0; j < side; ++j) {
    const Vec3 row = start + j * downward;
    for (int i = 0; i < side; ++i) {
      const float* cell = image_->voxels.data();
      std::array<float, 3> share{};
      for (int axis = 0; axis < axes; ++axis) {
        const double at = std::min(last[axis], std::max(0.0, row[axis] + i * across[axis]));
        const std::int64_t below =
            std::min(static_cast<std::int64_t>(at), std::max<std::int64_t>(size[axis] - 2, 0));
        share[axis] = static_cast<float>(at - static_cast<double>(below));
        cell += below * stride[axis];
      }
      const auto in_plane = [&](const float* at) {
        return mix(mix(at[0], at[next[0]], share[0]), mix(at[next[1]], at[next[1] + next[0]], share[0]),
                   share[1]);
      };
      *values++ = axes == 2 ? in_plane(cell) : mix(in_plane(cell), in_plane(cell + next[2]), share[2]);
    }
  }
}

}  // namespace voxwarp
