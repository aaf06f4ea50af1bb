#pragma once

#include "job/resampling.h"

namespace voxwarp::library {

/// The first of `formats`, such as "nii.gz", that is the file's extension in any letter case.
std::optional<std::string> format_among(const fs::path& file, std::initializer_list<std::string> formats);
/// The kind of TIFF that suits the results of a TIFF file, a slide or a folder of planes.
std::optional<std::string> tiff_like(const fs::path& image, const io::ImageHeader& header);
/// The image's own format, if that holds any pixel type and geometry.
std::string format_like(const fs::path& image);

/// An image file that a job will write. Making one checks that the format can hold it.
struct ImageOutput {
  /// The voxels of `source` need not be loaded. It is null for a pyramid's image.
  ImageOutput(const fs::path& stem, const FrameLayout& layout, ResampleOutput kind,
              const params::ResultSettings& settings, const params::KeyLines& keys,
              const WarpSource* source = nullptr);

  /// The voxels of `source` as they are, under a header that puts them where a linear transform would. It is
  /// written with the identity for its chain. `fixed` is the space that it comes to lie in.
  static ImageOutput placed(const fs::path& stem, const Affine& fixed_to_moving, const FrameLayout& fixed,
                            params::ResultSettings settings, const params::KeyLines& keys,
                            const WarpSource& source);

  Operation outline(const Chain& chain, const WarpSource* source, std::int64_t other_bytes = 0) const;

  fs::path file;
  io::ImageHeader header;
  bool compress;
  Resampling resampling;
  Warnings warnings;  ///< What the format will change or lose.
};

}  // namespace voxwarp::library
