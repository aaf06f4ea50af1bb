// A job's images, from files or from the caller's memory, in the forms that the engine takes.
#pragma once

#include "job/frame_layout.h"

namespace voxwarp::library {

/// For messages: its file, or else "an image".
std::string input_name(const ImageInput& input);
/// Reads no voxels. Frames in memory get the header that a file of them would have.
io::ImageHeader header_of(const ImageInput& input, io::Frames4D frames = io::Frames4D::refused);

/// Throws InputError unless the image has the channels for such values.
io::ValueInfo values_of(const ValueKind& kind, const io::ImageHeader& header);

/// Whether two inputs name one file, and read it in one way.
bool same_reading(const ImageInput& one, const ImageInput& other);

/// An image or a mask to register by: its chosen channel, or else its luminance.
struct ImageUse {
  const ImageInput* input = nullptr;  ///< May be null.
  PixelType internal_type = PixelType::float32;
  bool is_mask = false;

  std::shared_ptr<const Image> image;
  std::shared_ptr<const Mask> mask;
  PixelType stored_type = PixelType::float32;
};

/// Reads files side by side, and each file once.
Warnings load_images(std::span<ImageUse> uses, bool use_direction_cosines);

/// The frames of a series, or of a mask for one, with one channel each.
struct LoadedFrames {
  Frames frames;
  PixelType stored_type = PixelType::float32;
};
LoadedFrames load_frames(const ImageInput& input, const FrameLayout& layout, PixelType internal_type,
                         Warnings& warnings);

/// Whether its file says that an image holds labels. Segments that overlap take a channel for each layer.
inline bool is_marked_as_labels(const io::ImageHeader& header) {
  return header.values.content == io::Content::labels;
}

/// An image to warp, with all its channels and frames.
struct WarpSource {
  /// A grey file is not read again if a registration has `loaded` its frames already.
  Warnings load(PixelType internal_type, const LoadedFrames* loaded = nullptr);
  std::int64_t bytes() const { return header.voxel_count() * header.channels * std::int64_t{sizeof(float)}; }

  /// Of labels that are loaded: their values, in rising order. A long double holds every pixel type exactly.
  std::vector<long double> label_values() const;
  /// Gives such labels another pixel type. Throws InputError if that would change one.
  void cast_labels(PixelType type);

  /// Whether a loaded file of one channel has values beyond the whole numbers that float can tell apart, and
  /// could be loaded as labels instead.
  bool has_large_values() const;
  /// Every channel of every frame.
  Frames voxels() const;

  ImageInput input;
  io::ImageHeader header;  ///< Labels that a file scales may turn out, on loading, to need a wider type.
  FrameLayout layout;
  bool are_labels = false;

  std::vector<Channels> frames;
  PixelType stored_type = PixelType::float32;
  std::vector<std::byte> labels;  ///< As WarpJob takes them.
};

}  // namespace voxwarp::library
