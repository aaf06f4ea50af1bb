// Legacy VTK meshes. Only the points are interpreted; the rest of a file passes through byte for byte.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/geometry.h"

namespace voxwarp::exchange {

struct Mesh {
  /// How the file holds its points.
  struct Layout {
    std::string before;  ///< Up to the POINTS line.
    std::string after;   ///< From the end of the last coordinate.
    bool binary = false;
    bool single = false;  ///< Coordinates are float. All others are written as double.
    bool ras = false;     ///< The title says SPACE=RAS, as 3D Slicer's may.
    int dimension = 3;
    int columns = 3;   ///< transformix 5.0 writes 2 coordinates a point in 2D.
    double plane = 0;  ///< The z that all points of a 2D mesh share.
  };

  std::vector<Point> points;  ///< In LPS.
  Layout layout;
};

/// Whether the name ends in .vtk, in any letter case.
bool is_mesh_name(const std::filesystem::path& file);

/// Throws InputError.
Mesh read_mesh(const std::filesystem::path& file, int dimension);

/// The bytes of the mesh's file, with `moved` in place of its points.
std::string format_mesh(const Mesh& mesh, std::span<const Point> moved);

}  // namespace voxwarp::exchange
