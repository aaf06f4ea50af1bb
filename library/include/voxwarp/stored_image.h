// Image files, with their own pixel type and all their channels.
#pragma once

#include <vector>

#include "voxwarp/image.h"

namespace voxwarp {

struct VOXWARP_EXPORT StoredImage {
  /// Reads a file, or a folder of slices. Integers are exact, and doubles become floats. Vectors in a known
  /// frame, and a deformation's positions, become displacements in LPS millimetres.
  static StoredImage read(const std::filesystem::path& file, const ReadSettings& settings = {});
  /// Leaves `pixels` null. The type that read() gives may differ, if the file scales its values.
  static StoredImage read_header(const std::filesystem::path& file, const ReadSettings& settings = {});
  /// Writes by the name's ending. Returns warnings; throws OutputError.
  std::vector<std::string> write(const std::filesystem::path& file) const;

  Geometry geometry;
  PixelType type = PixelType::float32;
  int channels = 1;
  bool colour = false;           ///< The channels are grey and alpha, RGB, or RGB and alpha.
  std::shared_ptr<void> pixels;  ///< x fastest, and a voxel's channels side by side.
  std::vector<std::string> warnings;
  ValueKind values = {};  ///< write() stores as much of it as the format can.
};

}  // namespace voxwarp
