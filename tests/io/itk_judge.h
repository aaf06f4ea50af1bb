// ITK's own reader and writer, as the judge of ours. Plain arrays only: ITK's copy of Eigen clashes with
// core's.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace voxwarp::testing {

/// A 2D image has one plane.
struct ItkImage {
  std::array<std::int64_t, 3> size{};
  std::array<double, 3> spacing{};
  std::array<double, 3> origin{};
  std::array<double, 9> direction{};  ///< By rows.
  int channels = 1;
  std::vector<float> values;
};

ItkImage read_with_itk(const std::filesystem::path& file);

/// Writes a 3D image of floats.
void write_with_itk(const std::filesystem::path& file, const ItkImage& image, bool compress);

/// Writes a 2D or 3D image of unsigned bytes.
void write_bytes_with_itk(const std::filesystem::path& file, const ItkImage& image);

}  // namespace voxwarp::testing
