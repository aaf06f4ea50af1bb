#include "dense/discrete_search.h"

#include "constants.h"
#include "cpu/cpu_backend.h"
#include "dense/force.h"

namespace voxwarp {
namespace {

/// A column for each voxel.
using Descriptors = Eigen::Matrix<float, feature_count(3), Eigen::Dynamic>;

/// The mean of the voxels that make up each of the next level's.
template <class Take>
void for_each_pooled(const Image& image, const Grid& coarser, Take take) {
  const Index3& size = image.grid.size;
  for_each_offset(coarser, [&](std::int64_t at) {
    const Index3 voxel = voxel_at_offset(coarser.size, at);
    float sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const auto index = [&](int axis) {
        return std::min(2 * voxel[axis] + (corner >> axis & 1), size[axis] - 1);
      };
      sum += image.at(index(0), index(1), index(2));
    }
    take(at, sum / 8);
  });
}

Descriptors pooled_descriptors(const ImagePtr& image, const Grid& coarser, Backend& cpu) {
  const Grid& grid = image->grid;
  const std::unique_ptr<Algebra> algebra = cpu.algebra(grid.dimension, grid.size);
  const LayersPtr layers = descriptors_of(*algebra, *algebra->hold(image), grid.dimension);
  Descriptors pooled = Descriptors::Zero(feature_count(3), coarser.count());
  Image channel(grid);
  for (int number = 0; number < layers->channels; ++number) {
    algebra->read(*layers, number, channel.voxels.data());
    for_each_pooled(channel, coarser, [&](std::int64_t at, float value) { pooled(number, at) = value; });
  }
  return pooled;
}

/// Replaces each column by the mean of itself and its neighbours on the grid, holding the edge.
void average_columns(Eigen::ArrayXXf& columns, const Index3& size) {
  std::int64_t stride = 1;
  for (int axis = 0; axis < 3; stride *= size[axis++]) {
    const std::int64_t length = size[axis];
    if (length == 1) continue;
    parallel_for(product(size) / length, [&](std::int64_t begin, std::int64_t end) {
      Eigen::ArrayXf before(columns.rows()), here(columns.rows());
      for (std::int64_t line = begin; line < end; ++line) {
        const std::int64_t first = line / stride * stride * length + line % stride;
        before = columns.col(first);
        for (std::int64_t i = 0; i < length; ++i) {
          here = columns.col(first + i * stride);
          columns.col(first + i * stride) =
              (before + here + columns.col(first + std::min(i + 1, length - 1) * stride)) * (1.0F / 3);
          before.swap(here);
        }
      }
    });
  }
}

/// A row for each displacement, and a column for each voxel.
Eigen::ArrayXXf displacement_costs(const DenseImages& images, const Grid& grid,
                                   const std::vector<Index3>& displacements, Backend& cpu) {
  const Descriptors fixed = pooled_descriptors(images.fixed, grid, cpu),
                    moving = pooled_descriptors(images.moving, grid, cpu);
  std::vector<float> weights(grid.count());
  for_each_pooled(*images.weight, grid, [&](std::int64_t at, float value) { weights[at] = value; });
  const Index3& size = grid.size;
  const auto count = std::ssize(displacements);
  Eigen::ArrayXXf costs(count, grid.count());
  for_each_offset(grid, [&](std::int64_t at) {
    auto own = costs.col(at);
    own.setZero();
    if (weights[at] == 0) return;
    const Index3 voxel = voxel_at_offset(size, at);
    // Where there is nothing to compare, a displacement costs what the others do on average. So neither
    // leaving the images' overlap nor staying in it is favoured.
    Eigen::ArrayXf known = Eigen::ArrayXf::Zero(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto x = static_cast<std::size_t>(voxel[0] + displacements[i][0]),
                 y = static_cast<std::size_t>(voxel[1] + displacements[i][1]),
                 z = static_cast<std::size_t>(voxel[2] + displacements[i][2]);
      if (std::cmp_greater_equal(x, size[0]) || std::cmp_greater_equal(y, size[1]) ||
          std::cmp_greater_equal(z, size[2]))
        continue;
      const auto there = static_cast<std::int64_t>((z * size[1] + y) * size[0] + x);
      known[i] = weights[there];
      own[i] = (fixed.col(at) - moving.col(there)).squaredNorm();
    }
    const float usual = (own * known).sum() / known.sum();
    own = (own - usual) * known * weights[at];
  });
  return costs;
}

}  // namespace

FieldPtr search_displacements(const DenseImages& images, const Grid& coarser, int reach, Backend& cpu) {
  std::vector<Index3> displacements;
  const std::int64_t depth = std::min<std::int64_t>(reach, coarser.size[2] / 2);
  for (std::int64_t z = -depth; z <= depth; ++z) {
    for (std::int64_t y = -reach; y <= reach; ++y) {
      for (std::int64_t x = -reach; x <= reach; ++x) displacements.push_back({x, y, z});
    }
  }
  Eigen::ArrayXXf costs = displacement_costs(images, coarser, displacements, cpu);
  for (int pass = 0; pass < kCostAverages; ++pass) average_columns(costs, coarser.size);

  Eigen::Array<float, Eigen::Dynamic, 3> choices(displacements.size(), 3);
  for (std::int64_t i = 0; i < choices.rows(); ++i)
    choices.row(i) = to_vector(displacements[i]).cast<float>();
  Eigen::ArrayXXf field = Eigen::ArrayXXf::Zero(3, coarser.count());
  for (const double coupling : {0.001, 0.003, 0.01, 0.03, 0.1, 0.3}) {
    const auto pull = static_cast<float>(coupling * kCoupling);
    parallel_for(coarser.count(), [&](std::int64_t begin, std::int64_t end) {
      Eigen::ArrayXf total(choices.rows());
      for (std::int64_t at = begin; at < end; ++at) {
        total = costs.col(at) +
                pull * ((choices.col(0) - field(0, at)).square() + (choices.col(1) - field(1, at)).square() +
                        (choices.col(2) - field(2, at)).square());
        field.col(at) = choices.row(std::find(total.begin(), total.end(), total.minCoeff()) - total.begin());
      }
    });
    average_columns(field, coarser.size);
  }
  for (int pass = 0; pass < kFieldAverages; ++pass) average_columns(field, coarser.size);
  const auto found = std::make_shared<Field>(coarser);
  const Eigen::Matrix3f to_mm = coarser.index_to_point().matrix.cast<float>();
  for (std::int64_t at = 0; at < coarser.count(); ++at) {
    const Eigen::Vector3f mm = to_mm * field.col(at).matrix();
    found->vectors[at] = {mm[0], mm[1], mm[2], 0};
  }
  return found;
}

}  // namespace voxwarp
