#pragma once

#include <array>
#include <filesystem>

namespace voxwarp::params {

/// Reads the twelve numbers of a 3 x 4 matrix, row by row, between spaces, commas, semicolons or brackets.
/// Comments start with #, % or //. Throws InputError.
std::array<std::array<double, 4>, 3> read_matrix_file(const std::filesystem::path& file);

}  // namespace voxwarp::params
