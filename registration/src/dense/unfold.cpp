#include "dense/unfold.h"

#include <cstring>

#include "core/mapping.h"
#include "dense/voxel_set.h"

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
  bool folds(const Index3& voxel) const {
    constexpr float kLeastVolume = 0.02F;
    const std::int64_t at = offset(voxel);
    const float4 here = vector(at);
    float4 edges[3][2];
    float4 squares{};
    VW_UNROLL for (int axis = 0; axis < 3; ++axis) {
      // Beyond a face, a field holds its edge.
      edges[axis][0] = voxel[axis] == 0 ? float4{} : here - vector(at - strides_[axis]);
      edges[axis][1] = voxel[axis] + 1 == size_[axis] ? float4{} : vector(at + strides_[axis]) - here;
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

  /// Moves a vector half way to the mean of itself and its neighbours. A whole step leaves a kink at the edge
  /// of the voxels that took it, which folds in turn where the field is squeezed, and so the trouble spreads.
  void relax(const Index3& voxel) {
    const std::int64_t at = offset(voxel);
    float4 sum = vector(at);
    float count = 1;
    VW_UNROLL for (int axis = 0; axis < 3; ++axis) {
      const auto take = [&](std::int64_t other) {
        sum += vector(other);
        ++count;
      };
      if (voxel[axis] > 0) take(at - strides_[axis]);
      if (voxel[axis] + 1 < size_[axis]) take(at + strides_[axis]);
    }
    sum = (vector(at) + sum / count) * 0.5F;
    std::memcpy(&field_.vectors[at], &sum, sizeof sum);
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

  Field& field_;
  Index3 size_;
  Index3 strides_{1, size_[0], size_[0] * size_[1]};
  portable::Affine4 to_voxels_;
  float most_gain_;  ///< The most by which `to_voxels_` multiplies a squared length.
};

}  // namespace

Unfolded unfold(Field& field, const Mat3& linear, EngineObserver& observer) {
  // A round that fails to cure a fold makes the next reach farther.
  constexpr int kRoundsPerReach = 8, kMostReach = 8;
  constexpr std::int64_t kLeastEffort = 1 << 20, kEffortPerRound = 1 << 10;
  constexpr float kWeakening = 0.8F;
  Unfolding unfolding(field, linear);
  VoxelSet suspects(field.grid.size), relaxed(field.grid.size);
  const auto any_folds = [&] {
    suspects.filter({}, [&](const Index3& voxel) { return unfolding.folds(voxel); });
    return !suspects.empty();
  };
  suspects.fill();
  bool folded = any_folds();
  const std::int64_t budget = kLeastEffort + 2 * field.grid.count();
  std::int64_t effort = 0;
  for (int round = 0; effort < budget && folded; ++round) {
    observer.progress("unfolding", static_cast<double>(effort) / static_cast<double>(budget));
    for (int step = 0; step <= std::min(round / kRoundsPerReach, kMostReach); ++step) suspects.grow();
    for (const int colour : {0, 1}) {
      suspects.filter(colour, [&](const Index3& voxel) {
        unfolding.relax(voxel);
        return true;
      });
    }
    relaxed.add(suspects);
    suspects.grow();
    effort += suspects.count() + suspects.words() + kEffortPerRound;
    folded = any_folds();
  }
  double strength = 1;
  for (; folded; folded = any_folds()) {
    observer.progress("unfolding", 1);
    strength *= kWeakening;
    for (Field::Vector& vector : field.vectors.span()) Eigen::Array4f::Map(vector.data()) *= kWeakening;
    suspects.fill();
  }
  return {strength, relaxed.offsets()};
}

}  // namespace voxwarp
