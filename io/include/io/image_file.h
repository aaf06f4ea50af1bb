// Image files. Failures are InputError or OutputError, and name the file.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/image.h"
#include "core/pixel.h"

namespace voxwarp::io {

struct ImageHeader {
  Grid grid;
  PixelType pixel_type = PixelType::float32;
  int channels = 1;
};

struct LoadedImage {
  std::shared_ptr<Image> image;
  PixelType pixel_type = PixelType::float32;  ///< Of the file.
  std::vector<std::string> warnings;
};

/// Reads no voxels.
ImageHeader read_header(const std::filesystem::path& file);

/// Reads a scalar 2D or 3D image. Several threads may read at once.
LoadedImage read_image(const std::filesystem::path& file);

/// Writes an image under a temporary name. Nothing has the final name, and a file that had it stays whole,
/// until commit() succeeds; a writer that is destroyed before then leaves nothing behind.
class ImageWriter : public VoxelSink {
 public:
  virtual void commit() = 0;
};

/// Throws the OutputError that open_image would, if no format has this name's ending or the format cannot
/// hold such an image. Touches no file.
void check_writable(const std::filesystem::path& file, const ImageHeader& header);

/// Whether open_image passes each piece on to the disk, instead of gathering the whole image first.
bool writes_in_pieces(const std::filesystem::path& file, bool compress);

std::unique_ptr<ImageWriter> open_image(const std::filesystem::path& file, const ImageHeader& header,
                                        bool compress = false);

void write_image(const std::filesystem::path& file, const Image& image, PixelType pixel_type);

}  // namespace voxwarp::io
