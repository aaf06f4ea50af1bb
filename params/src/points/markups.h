#pragma once

#include "params/point_file.h"

namespace voxwarp::params {

/// The control points of a .mrk.json file of 3D Slicer, whose text is given.
PointFile read_markups(const std::filesystem::path& file, std::string_view text, int dimension);

}  // namespace voxwarp::params
