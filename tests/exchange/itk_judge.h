// ITK's own reader, writer and transforms, as the judge of ours. Plain arrays only: ITK's copy of Eigen
// clashes with core's.
#pragma once

#include <array>
#include <filesystem>
#include <vector>

namespace voxwarp::testing {

/// In 2D, z stays as it is.
std::vector<std::array<double, 3>> map_with_itk(const std::filesystem::path& file,
                                                std::vector<std::array<double, 3>> points);

/// Writes the format that the name asks for, compressed where it can be; in float, if `single`.
void copy_with_itk(const std::filesystem::path& from, const std::filesystem::path& to, bool single);

}  // namespace voxwarp::testing
