#pragma once

#include <optional>
#include <string_view>

namespace voxwarp::io {

/// The size of a unit, by any of the names that ImageJ, OME, NRRD and MetaImage give it.
std::optional<double> millimetres_in(std::string_view unit);
std::optional<double> seconds_in(std::string_view unit);

}  // namespace voxwarp::io
