#include "core/ray_caster.h"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <numeric>

#include "core/error.h"
#include "core/footprint.h"
#include "core/limits.h"
#include "core/mapping.h"

namespace voxwarp {
namespace {

std::string place_text(const Vec3& at) {
  return fmt::format("({:.5g}, {:.5g}, {:.5g})", at[0], at[1], at[2]);
}

/// Whether three vectors span space, with room for rounding.
bool span_space(const Vec3& a, const Vec3& b, const Vec3& c) {
  return std::abs(a.cross(b).dot(c)) > 1e-9 * a.norm() * b.norm() * c.norm();
}

}  // namespace

RayCamera RayCamera::facing(const Point& source, const Grid& detector, std::int64_t plane) {
  const Affine to_point = detector.index_to_point();
  return {source,
          {to_point(to_vector({0, 0, plane}))},
          to_point.matrix.col(0),
          to_point.matrix.col(1),
          detector.size[0],
          detector.size[1]};
}

void RayCamera::check() const {
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxAxisVoxels ||
      pixels() > kMaxDetectorPixels) {
    throw InputError(
        fmt::format("a detector has 1 to {} pixels along a side and at most {} in all, not {} x {}",
                    kMaxAxisVoxels, kMaxDetectorPixels, width, height));
  }
  if (!(source.mm + first_pixel.mm + x_step + y_step).allFinite())
    throw InputError("the camera is not finite");
  if (!span_space(x_step, y_step, x_step.cross(y_step)))
    throw InputError("the detector's rows and columns are parallel, or its pixels have no size");
  if (!span_space(x_step, y_step, first_pixel.mm - source.mm)) {
    throw InputError(
        fmt::format("the X-ray source {} lies in the plane of the detector, whose first pixel is at {}",
                    place_text(source.mm), place_text(first_pixel.mm)));
  }
}

RayLayout::RayLayout(const Grid& volume, const RayCamera& camera, const Affine& pose,
                     const Attenuation& attenuation)
    : volume_(volume), source_(pose(camera.source.mm)), to_middle_(volume.point_to_index()) {
  constexpr double kFarthest = 1e15;  // In voxels: it leaves float room for products.
  const Vec3 middle_pixel = camera.first_pixel.mm +
                            camera.x_step * static_cast<double>(camera.width - 1) / 2 +
                            camera.y_step * static_cast<double>(camera.height - 1) / 2;
  aim_ = pose(middle_pixel);
  to_middle_.offset -= (to_vector(volume.size) - Vec3::Ones()) / 2;
  posed_ = to_middle_ * pose;
  const Vec3 source = posed_(camera.source.mm);
  const Vec3 ahead = middle_pixel - camera.source.mm;
  const Mat3 directions = posed_.matrix / (posed_.matrix * ahead).norm();
  sound_ = span_space(pose.matrix.col(0), pose.matrix.col(1), pose.matrix.col(2)) &&
           source.norm() < kFarthest && directions.allFinite();
  if (!sound_) return;

  const Mat3 to_mm = volume.index_to_point().matrix;
  const std::array<Vec3, 3> steps{camera.x_step, camera.y_step, ahead};
  for (int i = 0; i < 3; ++i) {
    const Vec3 direction = directions * steps[i];
    rays_.direction[i] = to_float4(direction);
    rays_.moment[i] = to_float4(source.cross(direction));
    rays_.metric[i] = to_float4(to_mm.transpose() * to_mm.col(i));
  }
  rays_.source = to_float4(source);
  rays_.size = to_float4(to_vector(volume.size));
  rays_.width = static_cast<int>(camera.width);
  rays_.height = static_cast<int>(camera.height);
  rays_.threshold = static_cast<float>(attenuation.threshold.value_or(0));
  rays_.least = attenuation.threshold || attenuation.transmits ? 0 : -HUGE_VALF;
  rays_.scale = static_cast<float>(attenuation.scale);
  rays_.opaque = attenuation.transmits ? static_cast<float>(-std::log(attenuation.opaque)) : HUGE_VALF;
  rays_.transmits = attenuation.transmits ? 1 : 0;
}

bool RayLayout::meets_volume() const {
  if (!sound_) return false;
  for (const int stride : {16, 1}) {  // A few rays nearly always settle it.
    for (int row = 0; row < rays_.height; row += stride) {
      for (int column = 0; column < rays_.width; column += stride) {
        const portable::Ray ray = portable::ray_at(&rays_, column, row);
        const portable::Planes planes = portable::planes_of(&rays_, &ray, whole_slab(volume_));
        if (planes.first < planes.end) return true;
      }
    }
  }
  return false;
}

void RayLayout::check(const std::string& advice) const {
  if (!sound_) throw InputError("the pose is not invertible, or not finite");
  if (meets_volume()) return;
  const Bounds bounds = map_bounds(volume_.index_to_point(), centres_of(volume_.box()));
  throw InputError(fmt::format(
      "the camera misses the volume: its middle ray runs from {} through {}, and the volume lies between {} "
      "and {}; {}",
      place_text(source_), place_text(aim_), place_text(bounds.lower), place_text(bounds.upper), advice));
}

// A change d of the pose moves a point x of the volume's indices by to_middle d posed^-1 x.
Affine RayLayout::pose_gradient(const PoseSums& sums) const {
  Affine by_move;
  for (int row = 0; row < 3; ++row) {
    by_move.matrix.row(row) << sums.of[row][0], sums.of[row][1], sums.of[row][2];
    by_move.offset[row] = sums.of[row][3];
  }
  const Affine back = posed_.inverse();
  const Mat3 by_matrix = by_move.matrix * back.matrix.transpose() + by_move.offset * back.offset.transpose();
  return {to_middle_.matrix.transpose() * by_matrix, to_middle_.matrix.transpose() * by_move.offset};
}

std::vector<portable::Slab> cut_slab(portable::Slab whole, std::int64_t planes, std::int64_t held) {
  std::vector<portable::Slab> slabs;
  for (portable::Slab rest = whole; rest.lower < whole.upper; rest.lower = slabs.back().upper) {
    const std::int64_t last = portable::first_plane(rest) + held - 1;
    const bool fits = last >= portable::last_plane(whole, static_cast<int>(planes));
    slabs.push_back({rest.lower, fits ? whole.upper : static_cast<int>(last)});
  }
  return slabs;
}

std::vector<std::size_t> front_to_back(const portable::Rays& rays, std::size_t slabs) {
  std::vector<std::size_t> order(slabs);
  std::iota(order.begin(), order.end(), 0);
  if (rays.direction[2][2] < 0) std::reverse(order.begin(), order.end());
  return order;
}

void CasterShape::check() const {
  if (volume.dimension != 3) throw InputError("rays are cast through a 3D volume, and this image is 2D");
  if (2 * plane_voxels() > kMaxSlabVoxels) {
    throw InputError(
        fmt::format("rays are cast through planes of at most {} voxels, and this volume's have {}",
                    kMaxSlabVoxels / 2, plane_voxels()));
  }
}

std::int64_t CasterShape::gradient_planes() const {
  constexpr std::int64_t kVoxels = std::int64_t{8} << 20;
  return std::max<std::int64_t>(2, std::min(volume.size[2], kVoxels / plane_voxels()));
}

void CasterShape::add_to(Footprint& footprint, int group_size, int casters) const {
  const auto buffer = [&](std::int64_t bytes) { footprint.fixed.add(std::max(bytes, kSmallestBuffer)); };
  buffer(sizeof(portable::Rays));
  buffer(pixels * kFloatBytes);  // The sums,
  buffer(pixels * kFloatBytes);  // and the image or its gradient.
  buffer(pulls_pose ? pixels * kFloat4Bytes : 0);
  buffer(pulls_pose ? std::min(kPullGroups, divide_up(pixels, std::max(group_size, 1))) * 3 * kFloat4Bytes
                    : 0);
  footprint.fixed.add(kSmallestBuffer, 3);  // What a tiny volume's buffers are rounded up to.
  footprint.images.push_back(volume.size);
  footprint.images_tile = true;
  if (pulls_volume) footprint.untiled.add(gradient_planes() * plane_voxels() * kGradientBytesPerVoxel);
  footprint.smallest_tile =
      std::max(footprint.smallest_tile,
               casters * 2 * plane_voxels() * (pulls_volume ? kGradientBytesPerVoxel : kFloatBytes));
}

std::int64_t CasterShape::host_bytes() const {
  return volume.count() * kFloatBytes + pixels * (2 * kFloatBytes + (pulls_pose ? kFloat4Bytes : 0));
}

double CasterShape::core_seconds() const {
  constexpr double kSample = 1e-9;
  return static_cast<double>(pixels) * std::cbrt(static_cast<double>(volume.count())) * kSample;
}

}  // namespace voxwarp
