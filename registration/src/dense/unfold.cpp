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
    const Mat3 back = inverse(edges);
    to_voxels_ = to_affine4({back});
    // No eigenvalue exceeds the largest sum of a row.
    most_gain_ = static_cast<float>((back.transpose() * back).cwiseAbs().rowwise().sum().maxCoeff());
  }

  /// Edges are measured in voxels and before the linear map, so that a cell at rest is the unit cube.
  bool folds(std::int64_t at, unsigned faces) const {
    constexpr float kLeastVolume = 0.02F;
    const float4 here = vector(at);
    float4 edges[3][2];
    float4 squares{};
    for (int axis = 0; axis < 3; ++axis) {
      // Beyond a face, a field holds its edge.
      edges[axis][0] = is_first(faces, axis) ? float4{} : here - vector(at - strides_[axis]);
      edges[axis][1] = is_last(faces, axis) ? float4{} : vector(at + strides_[axis]) - here;
      const float4 before = edges[axis][0] * edges[axis][0], after = edges[axis][1] * edges[axis][1];
      squares += before > after ? before : after;
    }
    // This bounds the roughness below from above, and spares most voxels the rest.
    if ((squares[0] + squares[1] + squares[2]) * most_gain_ < 0.5F) return false;
    float roughness = 0;
    for (auto& pair : edges) {
      for (float4& edge : pair) edge = portable::map_vector(&to_voxels_, edge);
      roughness += std::max(portable::dot3(pair[0], pair[0]), portable::dot3(pair[1], pair[1]));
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
          if (folds(offset(voxel), faces_of(voxel))) mine.push_back(offset(voxel));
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
    if (marks_.empty()) mark_faces();
    for (const std::int64_t at : voxels) marks_[at] |= kListed;
    std::size_t next = 0;
    for (int step = 0; step < reach; ++step) {
      for (const std::size_t end = voxels.size(); next < end; ++next) {
        for_each_neighbour(voxels[next], [&](std::int64_t at) {
          if ((marks_[at] & kListed) != 0) return;
          marks_[at] |= kListed;
          voxels.push_back(at);
        });
      }
    }
    for (const std::int64_t at : voxels) marks_[at] &= ~kListed;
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
    if ((marks_[at] & kRelaxed) == 0) relaxed_.push_back(at);
    marks_[at] |= kRelaxed;
  }

  std::vector<std::int64_t> take_relaxed() { return std::move(relaxed_); }

  /// Only after grow().
  bool folds(std::int64_t at) const { return folds(at, marks_[at]); }

 private:
  /// The lower six bits of a voxel's mark say on which faces it lies: the first and the last of each axis.
  static constexpr unsigned kListed = 1U << 6U, kRelaxed = 1U << 7U;
  static bool is_first(unsigned mark, int axis) { return (mark >> (2 * axis) & 1U) != 0; }
  static bool is_last(unsigned mark, int axis) { return (mark >> (2 * axis) & 2U) != 0; }

  unsigned faces_of(const Index3& voxel) const {
    unsigned faces = 0;
    for (int axis = 0; axis < 3; ++axis)
      faces |= ((voxel[axis] == 0 ? 1U : 0U) | (voxel[axis] + 1 == size_[axis] ? 2U : 0U)) << (2 * axis);
    return faces;
  }

  void mark_faces() {
    marks_.resize(field_.vectors.size());
    for (std::int64_t row = 0; row < size_[1] * size_[2]; ++row) {
      const auto faces = [&](std::int64_t x) {
        return static_cast<std::uint8_t>(faces_of({x, row % size_[1], row / size_[1]}));
      };
      std::fill_n(&marks_[row * size_[0]], size_[0], faces(1));
      for (const std::int64_t x : {std::int64_t{0}, size_[0] - 1}) marks_[row * size_[0] + x] = faces(x);
    }
  }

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
    const unsigned mark = marks_[at];
    for (int axis = 0; axis < 3; ++axis) {
      if (!is_first(mark, axis)) visit(at - strides_[axis]);
      if (!is_last(mark, axis)) visit(at + strides_[axis]);
    }
  }

  Field& field_;
  Index3 size_;
  Index3 strides_{1, size_[0], size_[0] * size_[1]};
  portable::Affine4 to_voxels_;
  float most_gain_;  ///< The most by which `to_voxels_` multiplies a squared length.
  std::vector<std::uint8_t> marks_;
  std::vector<std::int64_t> relaxed_;
};

}  // namespace

Unfolded unfold(Field& field, const Mat3& linear, EngineObserver& observer) {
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
    std::erase_if(folds, [&](std::int64_t at) { return !unfolding.folds(at); });
  }
  double strength = 1;
  for (; !folds.empty(); folds = unfolding.all_folds()) {
    observer.progress("unfolding", 1);
    strength *= kWeakening;
    for (Field::Vector& vector : field.vectors.span()) Eigen::Array4f::Map(vector.data()) *= kWeakening;
  }
  return {strength, unfolding.take_relaxed()};
}

}  // namespace voxwarp
