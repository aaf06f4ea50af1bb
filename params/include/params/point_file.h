// transformix's point files.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/geometry.h"

namespace voxwarp::params {

/// Reads physical points, or indices into `grid`, whose first voxel has `start_index`.
std::vector<Point> read_point_file(const std::filesystem::path& file, const Grid& grid,
                                   const Index3& start_index = {0, 0, 0});

/// The text of a file of physical points.
std::string format_point_file(std::span<const Point> points, int dimension);

/// The text of outputpoints.txt. With `moving`, each line also gives the index in that image.
std::string format_output_points(std::span<const Point> inputs, std::span<const Point> outputs,
                                 const Grid& grid, const Index3& start_index,
                                 const std::optional<Grid>& moving);

}  // namespace voxwarp::params
