// Which format a file's name stands for.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace voxwarp::io {

enum class Format { meta, nifti, nrrd, gipl, dicom, tiff, png, jpeg };

struct Ending {
  std::string_view text;  ///< In lower case, with its dot.
  Format format;
  bool detached = false;  ///< The header and the voxels are separate files.
};

constexpr std::string_view kEndings = "mha, mhd, nii, nii.gz, hdr, nrrd, nhdr, gipl, dcm, tif, png or jpg";

/// Ignores case.
std::optional<Ending> ending_of(const std::filesystem::path& file);

/// Gives `file` another extension, in upper case if its own is.
std::filesystem::path sibling(const std::filesystem::path& file, std::string_view extension);

std::string_view name_of(Format format);

/// Whether a library decodes and encodes the format's pixels, a whole image at a time.
inline bool is_picture(Format format) {
  return format == Format::tiff || format == Format::png || format == Format::jpeg;
}

}  // namespace voxwarp::io
