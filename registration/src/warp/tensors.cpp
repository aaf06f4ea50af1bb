#include "warp/tensors.h"

#include <Eigen/Eigenvalues>

#include "registration/log_tensors.h"
#include "warp/rasters.h"

namespace voxwarp {
namespace {

using TensorLayout = std::vector<std::array<int, 2>>;

/// In rising order. A 2D tensor is given `filler` along z.
Eigen::SelfAdjointEigenSolver<Mat3> eigensystem(const TensorLayout& layout, const float* values,
                                                double filler) {
  Mat3 tensor = Mat3::Identity() * filler;
  for (const auto& [row, column] : layout) tensor(row, column) = tensor(column, row) = *values++;
  return Eigen::SelfAdjointEigenSolver<Mat3>().computeDirect(tensor);
}

void store_tensor(const Mat3& axes, const Vec3& lengths, const TensorLayout& layout, float* values) {
  const Mat3 tensor = axes * lengths.asDiagonal() * axes.transpose();
  for (const auto& [row, column] : layout) *values++ = static_cast<float>(tensor(row, column));
}

}  // namespace

std::vector<ImagePtr> tensor_logarithms(std::span<const ImagePtr> channels, const TensorLayout& layout) {
  // Noise makes small eigenvalues negative. They are raised to this share of the largest.
  constexpr double kLeastShare = 1e-3;
  std::vector<std::shared_ptr<Image>> made;
  for (std::size_t i = 0; i <= channels.size(); ++i)
    made.push_back(std::make_shared<Image>(channels.front()->grid));
  for_each_offset(channels.front()->grid, [&](std::int64_t at) {
    std::array<float, 7> given{}, values{};
    for (std::size_t i = 0; i < channels.size(); ++i) given[i] = channels[i]->voxels[at];
    const auto system = eigensystem(layout, given.data(), 0);
    if (const Vec3& own = system.eigenvalues(); own[2] > 0) {
      const Vec3 positive = (own.array() > 0).select(own, kLeastShare * own[2]);
      store_tensor(system.eigenvectors(), positive.array().log(), layout, values.data());
      values[channels.size()] = 1;
    }
    for (std::size_t i = 0; i < made.size(); ++i) made[i]->voxels[at] = values[i];
  });
  return {made.begin(), made.end()};
}

void restore_tensor(const Mat3& change, const TensorLayout& layout, float* values) {
  constexpr double kBelowAnyLogarithm = -200;
  const float weight = values[layout.size()];
  if (!(weight >= 0.5F)) {
    std::fill_n(values, layout.size(), 0.0F);
    return;
  }
  const auto system = eigensystem(layout, values, kBelowAnyLogarithm);
  const Vec3 first = (change * system.eigenvectors().col(2)).normalized();
  const Vec3 third = first.cross(change * system.eigenvectors().col(1)).normalized();
  Mat3 axes;
  axes << third, third.cross(first), first;
  store_tensor(axes, (system.eigenvalues() / weight).array().exp(), layout, values);
}

}  // namespace voxwarp
