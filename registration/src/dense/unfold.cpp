#include "dense/unfold.h"

#include <cstring>
#include <mutex>

#include "core/mapping.h"
#include "core/parallel.h"

namespace voxwarp {
namespace {

using portable::float4;

class Unfolding {
 public:
  Unfolding(Field& field, const Mat3& linear) : field_(field), size_(field.grid.size) {
    const Mat3 edges = linear * field.grid.index_to_point().matrix;
    to_voxels_ = to_affine4({inverse(edges)});
  }

  /// Edges are measured in voxels and before the linear map, so that a cell at rest is the unit cube.
  bool folds(const Index3& voxel) const {
    constexpr float kLeastVolume = 0.02F;
    const std::int64_t at = offset(voxel);
    const float4 here = vector(at);
    float4 edges[3][2];
    float roughness = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t stride = axis == 0 ? 1 : axis == 1 ? size_[0] : size_[0] * size_[1];
      const bool first = voxel[axis] == 0, last = voxel[axis] + 1 == size_[axis];
      // Beyond a face, a field holds its edge.
      edges[axis][0] = portable::map_vector(&to_voxels_, first ? float4{} : here - vector(at - stride));
      edges[axis][1] = portable::map_vector(&to_voxels_, last ? float4{} : vector(at + stride) - here);
      roughness += std::max(portable::dot3(edges[axis][0], edges[axis][0]),
                            portable::dot3(edges[axis][1], edges[axis][1]));
    }
    // No singular value is then below 1 - sqrt(0.5), whose cube is enough.
    if (roughness < 0.5F) return false;
    for (int axis = 0; axis < 3; ++axis) {
      for (float4& edge : edges[axis]) edge[axis] += 1;
    }
    for (int corner = 0; corner < 4; ++corner) {
      const float4 a = edges[0][corner % 2], b = edges[1][corner / 2];
      const float4 normal{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0};
      if (std::min(portable::dot3(normal, edges[2][0]), portable::dot3(normal, edges[2][1])) < kLeastVolume)
        return true;
    }
    return false;
  }

  std::vector<std::int64_t> all_folds() const {
    std::vector<std::int64_t> found;
    std::mutex turn;
    parallel_for(size_[1] * size_[2], [&](std::int64_t begin, std::int64_t end) {
      std::vector<std::int64_t> mine;
      for (std::int64_t row = begin; row < end; ++row) {
        for (Index3 voxel{0, row % size_[1], row / size_[1]}; voxel[0] < size_[0]; ++voxel[0]) {
          if (folds(voxel)) mine.push_back(offset(voxel));
        }
      }
      const std::scoped_lock lock(turn);
      found.insert(found.end(), mine.begin(), mine.end());
    });
    std::sort(found.begin(), found.end());
    return found;
  }

  /// Adds the neighbours of these voxels, up to `reach` steps away, each once.
  void grow(std::vector<std::int64_t>& voxels, int reach) {
    listed_.resize(field_.vectors.size());
    for (const std::int64_t at : voxels) listed_[at] = true;
    std::size_t next = 0;
    for (int step = 0; step < reach; ++step) {
      for (const std::size_t end = voxels.size(); next < end; ++next) {
        for_each_neighbour(voxels[next], [&](std::int64_t at) {
          if (listed_[at]) return;
          listed_[at] = true;
          voxels.push_back(at);
        });
      }
    }
    for (const std::int64_t at : voxels) listed_[at] = false;
  }

  void relax(std::int64_t at) {
    float4 sum = vector(at);
    float count = 1;
    for_each_neighbour(at, [&](std::int64_t other) {
      sum += vector(other);
      ++count;
    });
    sum /= count;
    std::memcpy(&field_.vectors[at], &sum, sizeof sum);
  }

  Index3 voxel_at(std::int64_t at) const {
    return {at % size_[0], at / size_[0] % size_[1], at / size_[0] / size_[1]};
  }

 private:
  std::int64_t offset(const Index3& voxel) const {
    return (voxel[2] * size_[1] + voxel[1]) * size_[0] + voxel[0];
  }

  float4 vector(std::int64_t at) const {
    float4 value;
    std::memcpy(&value, &field_.vectors[at], sizeof value);
    return value;
  }

  template <class Visit>
  void for_each_neighbour(std::int64_t at, Visit visit) const {
    const Index3 voxel = voxel_at(at);
    std::int64_t stride = 1;
    for (int axis = 0; axis < 3; stride *= size_[axis++]) {
      if (voxel[axis] > 0) visit(at - stride);
      if (voxel[axis] + 1 < size_[axis]) visit(at + stride);
    }
  }

  Field& field_;
  Index3 size_;
  portable::Affine4 to_voxels_;
  std::vector<bool> listed_;
};

}  // namespace

double unfold(Field& field, const Mat3& linear, EngineObserver& observer) {
  // A round that fails to cure a fold makes the next reach farther.
  constexpr int kRoundsPerReach = 4, kMostReach = 8;
  constexpr std::int64_t kLeastEffort = 1 << 20;
  constexpr float kWeakening = 0.8F;
  Unfolding unfolding(field, linear);
  std::vector<std::int64_t> folds = unfolding.all_folds();
  const std::int64_t budget = kLeastEffort + 2 * field.grid.count();
  std::int64_t effort = 0;
  for (int round = 0; effort < budget && !folds.empty(); ++round) {
    observer.progress("unfolding", static_cast<double>(effort) / static_cast<double>(budget));
    unfolding.grow(folds, 1 + std::min(round / kRoundsPerReach, kMostReach));
    for (const std::int64_t at : folds) unfolding.relax(at);
    unfolding.grow(folds, 1);
    effort += std::ssize(folds);
    std::erase_if(folds, [&](std::int64_t at) { return !unfolding.folds(unfolding.voxel_at(at)); });
  }
  double strength = 1;
  for (; !folds.empty(); folds = unfolding.all_folds()) {
    observer.progress("unfolding", 1);
    strength *= kWeakening;
    for (Field::Vector& vector : field.vectors.span()) Eigen::Array4f::Map(vector.data()) *= kWeakening;
  }
  return strength;
}

}  // namespace voxwarp
