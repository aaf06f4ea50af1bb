// Image files. Failures are InputError or OutputError, and name the file.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/field.h"
#include "core/image.h"
#include "core/pixel.h"
#include "core/time_axis.h"

namespace voxwarp::io {

struct ImageHeader {
  Grid grid;
  PixelType pixel_type = PixelType::float32;
  int channels = 1;
  bool colour = false;           ///< The channels are grey and alpha, RGB, or RGB and alpha.
  std::optional<TimeAxis> time;  ///< Of a 4D image, whose frames each have `grid`.

  std::int64_t frames() const { return time ? time->count : 1; }
  std::int64_t voxel_count() const { return grid.count() * frames(); }
};

struct LoadedImage {
  std::shared_ptr<Image> image;
  PixelType pixel_type = PixelType::float32;  ///< Of the file.
  std::vector<std::string> warnings;
};

struct LoadedChannels {
  std::vector<std::shared_ptr<Image>> channels;
  PixelType pixel_type = PixelType::float32;  ///< Of the file.
  std::vector<std::string> warnings;
};

struct LoadedLabels {
  std::shared_ptr<Image> ranks;  ///< Each voxel is the position of its exact value in `values`.
  PixelType pixel_type = PixelType::float32;
  std::vector<std::byte> values;  ///< Pixels of `pixel_type`, in rising order; fewer than 2^24.
  std::vector<std::string> warnings;
};

struct LoadedField {
  std::shared_ptr<Field> field;
  std::vector<std::string> warnings;
};

/// Whether a reader takes a 4D image too. Its frames then come as one image, piled up along z.
enum class Frames4D { refused, piled };

// The readers take a 2D or 3D image file, or a folder of DICOM slices. Several threads may read at once.

/// Reads no voxels.
ImageHeader read_header(const std::filesystem::path& file, Frames4D frames = Frames4D::refused);

/// Reads a scalar image, or the luminance of a colour image over a black background.
LoadedImage read_image(const std::filesystem::path& file, Frames4D frames = Frames4D::refused);

/// Reads any image, with its channels as they are stored.
LoadedChannels read_channels(const std::filesystem::path& file, Frames4D frames = Frames4D::refused);

/// Reads a scalar image without rounding its values to float.
LoadedLabels read_labels(const std::filesystem::path& file, Frames4D frames = Frames4D::refused);

/// Reads an image with a channel for each dimension, as displacements in LPS.
LoadedField read_field(const std::filesystem::path& file);

/// Every file that reading `image` opens: itself, the data files that a header names, or a folder's slices.
/// Reads no voxels and never throws; for an image that cannot be read it gives at least `image`.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& image);

/// Rec. 709's luminance with ITK's rounding of the weights, over a black background. In `colours`, voxels and
/// channels are the given steps apart.
void to_luminance(const ImageHeader& header, const float* colours, std::int64_t voxel_step,
                  std::int64_t channel_step, std::span<float> greys);

/// read_labels() for pixels in memory. Gives nothing if they have too many different values.
std::optional<LoadedLabels> rank_labels(const std::byte* pixels, PixelType type, const Grid& grid);

/// Writes an image under a temporary name. Nothing has the final name, and a file that had it stays whole,
/// until commit() succeeds; a writer that is destroyed before then leaves nothing behind.
class ImageWriter : public VoxelSink {
 public:
  virtual void commit() = 0;
};

/// Throws the OutputError that open_image would, if no format has this name's ending or the format cannot
/// hold such an image. Touches no file.
void check_writable(const std::filesystem::path& file, const ImageHeader& header);

/// The header's pixel type if the format holds it, else the nearest that it does hold. Where no type would
/// help, it is the header's, and check_writable says why.
PixelType storable_type(const std::filesystem::path& file, const ImageHeader& header);

/// A warning, if the format will not keep the header's origin, direction or spacing.
std::optional<std::string> lost_geometry(const std::filesystem::path& file, const ImageHeader& header);

/// Whether open_image passes each piece on to the disk, instead of gathering the whole image first.
bool writes_in_pieces(const std::filesystem::path& file, bool compress);

/// The files that open_image would create: `file`, and the other half of a header and its voxels.
std::vector<std::filesystem::path> files_written(const std::filesystem::path& file, bool compress = false);

std::unique_ptr<ImageWriter> open_image(const std::filesystem::path& file, const ImageHeader& header,
                                        bool compress = false);

void write_image(const std::filesystem::path& file, const Image& image, PixelType pixel_type);

}  // namespace voxwarp::io
