// Image files. Failures are InputError or OutputError, and name the file.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/field.h"
#include "core/image.h"
#include "io/image_header.h"
#include "voxwarp/calibration.h"

namespace voxwarp::io {

using voxwarp::Calibration;

struct ReadOptions {
  Calibration calibration = Calibration::declared;
  /// Takes three or four plain channels for colours, as ITK does, and has no scalar image for other counts.
  bool guess_colour = false;
  /// In millimetres, in place of the header's: one for all axes, or one for each. Of a pyramid's finest
  /// level.
  std::vector<double> spacing;
  /// Of a pyramid, from 0 for the finest. By default it is the finest that memory allows to be registered.
  std::optional<int> level;
  /// The one that read_image takes, from 0. By default it takes the luminance of a colour image, and
  /// otherwise the channel with the most structure.
  std::optional<int> channel;
  /// Takes the place of the header's grid, and must have its size.
  std::optional<Grid> grid;
};

struct LoadedImage {
  std::shared_ptr<Image> image;
  PixelType pixel_type = PixelType::float32;  ///< Of the file.
  std::vector<std::string> warnings;
  std::optional<int> channel;  ///< The one that was taken, if it is one of several.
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

/// Whether a reader takes a 4D image too. Its frames then come as one image, stacked along z.
enum class Frames4D { refused, piled };

// The readers take an image file, or a folder of DICOM slices or numbered planes. Several threads may read at
// once.

/// Reads no voxels.
ImageHeader read_header(const std::filesystem::path& file, Frames4D frames = Frames4D::refused,
                        const ReadOptions& options = {});

/// Reads a scalar image, one channel of several, or the luminance of a colour image over a black background.
LoadedImage read_image(const std::filesystem::path& file, Frames4D frames = Frames4D::refused,
                       const ReadOptions& options = {});

/// Reads any image, with its channels as they are stored.
LoadedChannels read_channels(const std::filesystem::path& file, Frames4D frames = Frames4D::refused,
                             const ReadOptions& options = {});

/// Reads a scalar image without rounding its values to float.
LoadedLabels read_labels(const std::filesystem::path& file, Frames4D frames = Frames4D::refused,
                         const ReadOptions& options = {});

/// Reads an image with a channel for each dimension, as displacements in LPS millimetres. Vectors in another
/// frame, and SPM's and NiftyReg's positions, are converted. With a calibration of ITK's they are taken as
/// elastix takes them, with a warning.
LoadedField read_field(const std::filesystem::path& file, Calibration calibration = Calibration::declared);

/// How much each channel shows, in bits: what a voxel tells of its near neighbours, beyond what it tells of
/// far ones. Noise, a few bright spots and uneven lighting all give little.
std::vector<double> channel_structure(const std::filesystem::path& file, const ReadOptions& options = {});

/// The same for pixels in memory, whose channels lie side by side.
std::vector<double> channel_structure(const ImageHeader& header, const std::byte* pixels);

/// Whether a file's format is one that the calibrations may read differently. Cheap, and never throws.
bool depends_on_calibration(const std::filesystem::path& file);

/// Every file that reading `image` opens: itself, the data files that a header names, or a folder's slices.
/// Reads no voxels and never throws; for an image that cannot be read it gives at least `image`.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& image);

/// What a file's first bytes show it to be, such as "a NIfTI image", for a message that says why it will not
/// do. Never throws.
std::optional<std::string> kind_of_file(const std::filesystem::path& file);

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

/// Throws the OutputError that open_image would, if no format has this name's extension or the format cannot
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

/// Vectors and tensors are supplied as `header.values` describes them, and converted to the format's custom.
std::unique_ptr<ImageWriter> open_image(const std::filesystem::path& file, const ImageHeader& header,
                                        bool compress = false);

void write_image(const std::filesystem::path& file, const Image& image, PixelType pixel_type);

}  // namespace voxwarp::io
