#include "preset/pose_score.h"

#include <cmath>

#include "core/mapping.h"
#include "core/sampler.h"

namespace voxwarp::preset {
namespace {

using portable::float4;

/// Intensities as positions among the bins. Blurring narrows the range, so that is measured again.
Image in_bins(const Image& image, const Mask* mask, int bins) {
  constexpr float kMasked = -1e4F;
  const Index3& size = image.grid.size;
  const portable::MaskShape shape = mask_shape(image.grid, mask);
  std::vector<bool> inside(image.grid.count(), true);
  std::vector<float> values;
  for (std::int64_t at = 0; at < image.grid.count(); ++at) {
    const Vec3 voxel = to_vector({at % size[0], at / size[0] % size[1], at / size[0] / size[1]});
    if (mask != nullptr) inside[at] = portable::in_mask(&shape, mask->words().data(), to_float4(voxel));
    if (inside[at]) values.push_back(image.voxels[at]);
  }
  if (values.empty()) return in_bins(image, nullptr, bins);
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  const float scale = *high > *low ? (static_cast<float>(bins) - 0.01F) / (*high - *low) : 0;
  Image binned(image.grid);
  for (std::int64_t at = 0; at < image.grid.count(); ++at)
    binned.voxels[at] = inside[at] ? (image.voxels[at] - *low) * scale : kMasked;
  return binned;
}

bool is_on(const Index3& size, float4 at) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!(at[axis] >= -0.5F && at[axis] < static_cast<float>(size[axis]) - 0.5F)) return false;
  }
  return true;
}

}  // namespace

PoseScore::PoseScore(const PreparedImage& probe, const Image& probe_image, const PreparedImage& target,
                     const Image& target_image, int samples)
    : bins_(samples > 2000 ? kMostBins : kMostBins / 2),
      target_(in_bins(target_image, target.mask.get(), bins_)),
      to_target_(target_image.grid.point_to_index()) {
  // Steps of the R3 sequence (Roberts, 2018) cover a box evenly, however many are taken.
  constexpr std::array kStrides{0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
  constexpr int kTriesEach = 50;
  const Grid& grid = probe.image->grid;
  const Box& box = probe.statistics.object;
  const Mask* mask = probe.mask.get();
  const portable::MaskShape shape = mask_shape(grid, mask);
  const Image binned = in_bins(probe_image, nullptr, bins_);
  const Affine to_point = grid.index_to_point();
  const Affine to_thumbnail = index_to_index(grid, binned.grid);
  for (int i = 1; std::ssize(points_) < samples && i < kTriesEach * samples; ++i) {
    Vec3 voxel;
    for (int axis = 0; axis < 3; ++axis) {
      voxel[axis] = static_cast<double>(box.start[axis]) +
                    std::fmod(i * kStrides[axis], 1.0) * static_cast<double>(box.size[axis] - 1);
    }
    if (mask != nullptr && !portable::in_mask(&shape, mask->words().data(), to_float4(voxel))) continue;
    const float4 at = to_float4(to_thumbnail(voxel));
    points_.push_back(to_float4(to_point(voxel) - probe.statistics.centre.mm));
    point_values_.push_back(read_linear(binned, at[0], at[1], at[2]));
    point_bins_.push_back(static_cast<std::uint8_t>(point_values_.back()));
  }
  n_log_n_.resize(points_.size() + 1);
  for (std::size_t n = 1; n < n_log_n_.size(); ++n)
    n_log_n_[n] = static_cast<float>(static_cast<double>(n) * std::log(static_cast<double>(n)));
}

double PoseScore::information(const Histogram& histogram, std::size_t offered) const {
  std::array<int, kMostBins> columns{};
  float sum = 0;
  int total = 0, rows_used = 0, columns_used = 0;
  for (int row = 0; row < bins_; ++row) {
    int in_row = 0;
    for (int column = 0; column < bins_; ++column) {
      const int count = histogram[row][column];
      sum += n_log_n_[count];
      in_row += count;
      columns[column] += count;
    }
    sum -= n_log_n_[in_row];
    total += in_row;
    rows_used += in_row > 0 ? 1 : 0;
  }
  for (const int in_column : columns) {
    sum -= n_log_n_[in_column];
    columns_used += in_column > 0 ? 1 : 0;
  }
  if (total == 0) return -1;
  const double chance = (rows_used - 1) * (columns_used - 1) / 2.0;
  return (sum + n_log_n_[total] - chance) / static_cast<double>(offered);
}

template <class Visit>
void PoseScore::for_each_match(const Pose& pose, Visit visit) const {
  const portable::Affine4 map = to_affine4(to_target_ * Affine{pose.scale * pose.rotation, pose.position});
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const float4 at = portable::map_position(&map, points_[i]);
    if (!is_on(target_.grid.size, at)) continue;
    const float value = read_linear(target_, at[0], at[1], at[2]);
    if (value >= 0) visit(i, value);
  }
}

double PoseScore::operator()(const Pose& pose) const {
  Histogram histogram{};
  for_each_match(pose,
                 [&](std::size_t i, float value) { ++histogram[point_bins_[i]][static_cast<int>(value)]; });
  return information(histogram, points_.size());
}

double PoseScore::stretched(const Pose& pose) const {
  Eigen::Array2f low = Eigen::Array2f::Constant(HUGE_VALF), high = -low;
  for_each_match(pose, [&](std::size_t i, float value) {
    const Eigen::Array2f both(point_values_[i], value);
    low = low.min(both);
    high = high.max(both);
  });
  const Eigen::Array2f scale = (static_cast<float>(bins_) - 0.01F) / (high - low).max(1e-3F);
  Histogram histogram{};
  for_each_match(pose, [&](std::size_t i, float value) {
    const Eigen::Array2i bin = ((Eigen::Array2f(point_values_[i], value) - low) * scale).cast<int>();
    ++histogram[bin[0]][bin[1]];
  });
  return information(histogram, points_.size());
}

Pose PoseScore::best_position(const Mat3& rotation, const std::vector<Vec3>& positions) const {
  using int4 = int __attribute__((vector_size(16)));
  const portable::Affine4 turn = to_affine4({to_target_.matrix * rotation});
  std::vector<float4> turned(points_.size() / 2);
  for (std::size_t i = 0; i < turned.size(); ++i) turned[i] = portable::map_vector(&turn, points_[i]);
  const auto [width, height, depth] = target_.grid.size;
  Pose best{rotation, positions.front(), 1, -2};
  for (const Vec3& position : positions) {
    // One more than the nearest voxel, so that truncation rounds down on the first.
    const float4 start = to_float4(to_target_(position)) + 1.5F;
    Histogram histogram{};
    for (std::size_t i = 0; i < turned.size(); ++i) {
      const int4 at = __builtin_convertvector(turned[i] + start, int4) - 1;
      const auto x = static_cast<unsigned>(at[0]), y = static_cast<unsigned>(at[1]),
                 z = static_cast<unsigned>(at[2]);
      if (x >= width || y >= height || z >= depth) continue;
      const float value = target_.voxels[(z * height + y) * width + x];
      if (value >= 0) ++histogram[point_bins_[i]][static_cast<int>(value)];
    }
    if (const double score = information(histogram, turned.size()); score > best.score)
      best = {rotation, position, 1, score};
  }
  return best;
}

}  // namespace voxwarp::preset
