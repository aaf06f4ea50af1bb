// The directions of an image's edges on a small lattice. Presets search and validate by them, and the verdict
// counts its evidence in them.
//
// A gradient g becomes the traceless part of g g' / (|g|^2 + e), where e is the image's typical |g|^2. An
// edge and its negative give the same tensor, and strength counts for little, so neither the modality nor
// shading matters. Tensors are averaged over a cell of the lattice, which lets fine lines be seen on a coarse
// one, and their local mean is subtracted, so that unrelated images correlate by 0. Beside them lies the
// contrast of each cell against its surroundings, which two images may share with either sign, or not at all.
#pragma once

#include <map>

#include "edges/thumbnail.h"
#include "level/image_statistics.h"

namespace voxwarp {

/// The tensor in an orthonormal basis of the physical axes, of which 2D uses the first two numbers; its local
/// variance; a weight from 0 to 1, by which all others are already multiplied; and the contrast.
using EdgeCell = Eigen::Matrix<float, 8, 1>;
constexpr int kTensorParts = 5, kEdgeVariance = 5, kEdgeWeight = 6, kEdgeContrast = 7;

inline int tensor_parts_in(const Grid& grid) { return grid.dimension == 3 ? kTensorParts : 2; }

/// The inner product of two cells' tensors.
inline float tensor_product(const EdgeCell& a, const EdgeCell& b) {
  return a.head<4>().dot(b.head<4>()) + a[4] * b[4];
}

struct EdgeMap {
  explicit EdgeMap(const Grid& lattice) : grid(lattice), cells(lattice.count(), EdgeCell::Zero()) {}

  Grid grid;
  std::vector<EdgeCell> cells;
};

/// Of an image whose voxels are cubes, with cells of `pooling` voxels a side. `weight` may be null.
EdgeMap edge_map_of(const Image& image, const Image* weight, int pooling);

/// Reads a map from another lattice through an affine map, and turns its tensors back.
class EdgeReader {
 public:
  /// `to_map` takes physical points of `from` to those of the map.
  EdgeReader(const EdgeMap& map, const Grid& from, const Affine& to_map);

  /// Fills a row of the other lattice. Cells off the map are zero.
  void read_row(std::int64_t y, std::int64_t z, std::int64_t length, EdgeCell* row) const;

 private:
  const EdgeMap& map_;
  Affine to_index_;
  Eigen::Matrix<float, 8, kTensorParts> turn_;
};

EdgeMap seen_through(const EdgeMap& map, const Grid& lattice, const Affine& to_map);

/// The rotation, or reflection, that is nearest to a matrix.
Mat3 nearest_orthogonal(const Mat3& matrix);

/// One image's edge maps at any spacing. Each is made once. Only one thread at a time may ask for a new one.
class EdgePyramid {
 public:
  /// Spacings are rounded to powers of this.
  static constexpr double kRung = 1.122462048309373;

  /// `finest_cells` is the most cells across the object that will be asked for.
  EdgePyramid(const PreparedImage& image, double finest_cells);

  const EdgeMap& at(double spacing);
  /// Of the part that the maps cover.
  double extent() const { return extent_; }
  double voxel() const { return voxel_; }
  int thick_axes() const { return thick_axes_; }
  int dimension() const { return part_.dimension; }

 private:
  double extent_, voxel_;
  int thick_axes_;
  Grid part_;                                ///< A single voxel as large as the part that the maps cover.
  std::vector<Thumbnail> images_, weights_;  ///< Each has twice the spacing of the one before.
  std::map<long, EdgeMap> maps_;
};

}  // namespace voxwarp
