// Points, boxes and voxel grids. 2D is 3D with one plane: its z coordinates are 0, and its matrices have
// the identity's last row and column.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>

namespace voxwarp {

using Vec3 = Eigen::Vector3d;
using Mat3 = Eigen::Matrix3d;
using Index3 = std::array<std::int64_t, 3>;

/// A physical position, in the images' unit (LPS millimetres for medical images).
struct Point {
  Vec3 mm = Vec3::Zero();
};

/// A position in voxels; whole numbers are voxel centres.
struct ContinuousIndex {
  Vec3 voxels = Vec3::Zero();
};

inline Vec3 to_vector(const Index3& index) {
  return {static_cast<double>(index[0]), static_cast<double>(index[1]), static_cast<double>(index[2])};
}
inline std::int64_t product(const Index3& size) { return size[0] * size[1] * size[2]; }
inline std::int64_t divide_up(std::int64_t count, std::int64_t unit) { return (count + unit - 1) / unit; }

Mat3 inverse(const Mat3& matrix);
double determinant(const Mat3& matrix);

/// x -> matrix x + offset.
struct Affine {
  Mat3 matrix = Mat3::Identity();
  Vec3 offset = Vec3::Zero();

  Vec3 operator()(const Vec3& x) const { return matrix * x + offset; }
  Affine inverse() const;
};

/// Applies `inner`, then `outer`.
Affine operator*(const Affine& outer, const Affine& inner);

/// A block of voxels.
struct Box {
  Index3 start{0, 0, 0};
  Index3 size{0, 0, 0};

  std::int64_t count() const { return product(size); }
  bool empty() const { return count() == 0; }
  bool operator==(const Box&) const = default;
};

/// Real bounds on each axis.
struct Bounds {
  Vec3 lower;
  Vec3 upper;
};

/// The bounds of a box's voxel centres.
Bounds centres_of(const Box& box);
/// The tightest bounds on the image of `bounds`.
Bounds map_bounds(const Affine& map, const Bounds& bounds);

/// Where voxels lie: point = origin + direction (spacing * index). Voxels are stored x fastest.
struct Grid {
  int dimension = 3;
  Index3 size{1, 1, 1};
  Vec3 spacing = Vec3::Ones();
  Point origin;
  Mat3 direction = Mat3::Identity();  ///< Column a is the direction of index axis a.

  std::int64_t count() const { return product(size); }
  Box box() const { return {{0, 0, 0}, size}; }
  Affine index_to_point() const { return {direction * spacing.asDiagonal(), origin.mm}; }
  Affine point_to_index() const { return index_to_point().inverse(); }
  Point to_point(const ContinuousIndex& index) const { return {index_to_point()(index.voxels)}; }
  ContinuousIndex to_index(const Point& point) const { return {point_to_index()(point.mm)}; }
  Point centre() const { return to_point({(to_vector(size) - Vec3::Ones()) / 2}); }
};

/// Whether two grids have the same size and put their voxels in the same places, to rounding.
bool same_voxels(const Grid& a, const Grid& b);

/// Maps indices of `from` to indices of `to`.
inline Affine index_to_index(const Grid& from, const Grid& to) {
  return to.point_to_index() * from.index_to_point();
}

}  // namespace voxwarp
