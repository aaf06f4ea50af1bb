// Files of points: transformix's, tables, and those of 3D Slicer and napari.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/geometry.h"

namespace voxwarp::params {

constexpr double kMaxCoordinate = 1e15;

struct PointFile {
  std::vector<Point> points;
  /// The numbers, from 0, of the entries that have no place yet, and so are not among the points.
  std::vector<std::size_t> unplaced;
  std::string converted_unit;  ///< The one that the file names, unless that is millimetres.
};

/// Reads physical points, or indices into `grid`, whose first voxel has `start_index`.
PointFile read_point_file(const std::filesystem::path& file, const Grid& grid,
                          const Index3& start_index = {0, 0, 0});

/// The text of a file of physical points.
std::string format_point_file(std::span<const Point> points, int dimension);

/// The text of outputpoints.txt. With `moving`, each line also gives the index in that image.
std::string format_output_points(std::span<const Point> inputs, std::span<const Point> outputs,
                                 const Grid& grid, const Index3& start_index,
                                 const std::optional<Grid>& moving);

}  // namespace voxwarp::params
