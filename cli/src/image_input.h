// Input images, as elastix sees them.
#pragma once

#include "commands.h"
#include "library/internals.h"

namespace voxwarp::cli {

/// An image or mask to register by. Colour becomes luminance.
struct ImageInput {
  fs::path file;
  PixelType internal_type = PixelType::float32;
  bool is_mask = false;

  std::shared_ptr<const Image> image;
  std::shared_ptr<const Mask> mask;
};

/// Reads those that have a file, side by side, and each file once. Returns warnings.
std::vector<std::string> load_images(std::span<ImageInput> inputs, bool use_direction_cosines);

/// An image to warp.
struct WarpSource {
  /// Returns warnings. Labels that the file scales may turn out to need a wider type than its header has.
  std::vector<std::string> load(const params::ResultSettings& settings);
  /// Of a series that is loaded: each of its frames, on `grid`.
  std::vector<WarpSource> frames(const Grid& grid) const;
  std::int64_t bytes() const { return header.voxel_count() * header.channels * std::int64_t{sizeof(float)}; }

  fs::path file;
  io::ImageHeader header;  ///< As the file states it.
  bool are_labels = false;

  std::vector<std::shared_ptr<const Image>> channels;
  std::shared_ptr<const std::vector<std::byte>> labels;  ///< As WarpJob takes them; may be null.
};

}  // namespace voxwarp::cli
