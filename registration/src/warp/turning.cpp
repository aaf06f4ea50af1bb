#include "warp/turning.h"

#include "core/parallel.h"
#include "warp/tensors.h"

namespace voxwarp {
namespace {

/// The nearest orthogonal matrix, by Newton's iteration. Where a transform flattens space, nothing turns.
Mat3 rotation_in(Mat3 matrix) {
  constexpr int kMostSteps = 60;
  if (!(std::abs(determinant(matrix)) > 1e-12)) return Mat3::Identity();
  for (int step = 0; step < kMostSteps; ++step) {
    const Mat3 change = (inverse(matrix).transpose() - matrix) / 2;
    matrix += change;
    if (change.squaredNorm() < 1e-10) break;
  }
  return matrix;
}

}  // namespace

Turner::Turner(const WarpJob& job, Backend& cpu)
    : directed_(job.directed.value()),
      dimension_(job.grid.dimension),
      from_lps_(inverse(directed_.result_frame)),
      jacobians_(cpu.resampler(
          {.grid = job.grid, .chain = job.chain, .output = ResampleOutput::jacobian, .inverse = job.inverse},
          {})) {}

Mat3 Turner::change_under(const float* jacobian) const {
  Mat3 matrix = Mat3::Identity();
  for (int i = 0; i < dimension_ * dimension_; ++i) matrix(i / dimension_, i % dimension_) = jacobian[i];
  if (directed_.is_logarithmic && std::abs(determinant(matrix)) > 1e-12)
    return from_lps_ * inverse(matrix) * directed_.moving_frame;
  // The transform leads from the result to the moving image, so values come back by the transpose.
  return from_lps_ * rotation_in(matrix).transpose() * directed_.moving_frame;
}

void Turner::turn_voxel(const Mat3& change, float* values) const {
  const std::vector<std::array<int, 2>>& layout = directed_.tensor_layout;
  if (directed_.is_logarithmic) return restore_tensor(change, layout, values);
  if (layout.empty()) {
    Vec3 vector = Vec3::Zero();
    std::copy_n(values, dimension_, vector.data());
    vector = change * vector;
    for (int axis = 0; axis < dimension_; ++axis) values[axis] = static_cast<float>(vector[axis]);
    return;
  }
  Mat3 tensor = Mat3::Zero();
  for (std::size_t i = 0; i < layout.size(); ++i)
    tensor(layout[i][0], layout[i][1]) = tensor(layout[i][1], layout[i][0]) = values[i];
  tensor = change * tensor * change.transpose();
  for (const auto& [row, column] : layout) *values++ = static_cast<float>(tensor(row, column));
}

void Turner::turn(const Box& slab, float* values) const {
  const std::int64_t entries = std::int64_t{dimension_} * dimension_;
  const std::int64_t channels = directed_.tensor_layout.empty() ? dimension_
                                                                : std::ssize(directed_.tensor_layout) +
                                                                      (directed_.is_logarithmic ? 1 : 0);
  HostArray<float> jacobians(slab.count() * entries);
  jacobians_->read(slab, jacobians.data());
  parallel_for(slab.count(), [&](std::int64_t begin, std::int64_t end) {
    Mat3 change;
    for (std::int64_t voxel = begin; voxel < end; ++voxel) {
      const float* own = &jacobians[voxel * entries];
      if (voxel == begin || !std::equal(own, own + entries, own - entries)) change = change_under(own);
      turn_voxel(change, values + voxel * channels);
    }
  });
}

}  // namespace voxwarp
