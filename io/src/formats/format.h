// What each format's folder provides. formats/table.cpp lists them all.
#pragma once

#include <bit>
#include <filesystem>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "core/limits.h"
#include "core/platform/file.h"
#include "files/deflater.h"
#include "files/refuse.h"
#include "io/image_file.h"
#include "reading/checked_header.h"
#include "reading/storage.h"

namespace voxwarp::io {

/// What a file's header says, and how to get at its voxels.
struct Inspection {
  ImageHeader header;
  Storage storage;
  std::vector<std::string> warnings;
  std::vector<std::string> spacing_warnings;       ///< Those that a spacing from the user settles.
  std::vector<std::string> field_warnings;         ///< Those that matter only to a displacement field.
  std::vector<std::filesystem::path> other_files;  ///< Those that were opened, and hold no voxels.
  /// Of a pyramid's finest level, if the header has the size of another. The spacing is still the finest's.
  std::optional<Index3> finest_size;
};

/// What a format can hold.
struct Capacity {
  int dimension = 4;
  std::int64_t axis_voxels = kMaxAxisVoxels;
  std::int64_t slices = kMaxAxisVoxels;
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  bool any_channels = true;
  std::vector<int> colour_channels;     ///< The counts that it holds otherwise, besides 1.
  std::vector<PixelType> types;         ///< Empty for all. Only those that ITK reads back.
  std::vector<PixelType> colour_types;  ///< Where several channels may have only some of those.
};

/// How to write a header, and voxels that follow it or lie in a file of their own.
struct VolumeLayout {
  std::filesystem::path header_file;
  std::filesystem::path data_file = header_file;
  /// It may state the bytes that the voxels took, in a text whose length does not depend on them.
  std::function<std::string(std::int64_t stored_bytes)> header;
  Compression compression = Compression::none;
  bool header_is_compressed = false;
  bool planar = false;  ///< One channel follows another, instead of lying side by side with it.
  std::endian order = std::endian::native;
  std::string trailer;
};

struct Format {
  std::string_view name;
  /// In lower case; where one ends in another, the longer comes first.
  std::vector<std::string_view> extensions;
  /// Those of them that are not written.
  std::vector<std::string_view> read_only;
  /// Whether a file's first kSignatureBytes are surely of this format. Null if it has no such signature.
  bool (*recognises)(std::string_view start) = nullptr;
  Inspection (*inspect)(const InputFile& file, const ReadOptions& options) = nullptr;
  bool names_other_files = false;
  bool declares_more = false;  ///< Than ITK reads, so that ReadOptions::calibration matters.

  Capacity capacity;
  /// For a format that is written piece by piece.
  VolumeLayout (*layout)(const std::filesystem::path& file, const ImageHeader& header,
                         bool compress) = nullptr;
  /// For one that is not, or that needs more than its layout.
  std::unique_ptr<ImageWriter> (*open)(const std::filesystem::path& file, const ImageHeader& header,
                                       bool compress) = nullptr;
  /// The parts of the geometry that will not be read back. Null if all will.
  std::vector<std::string_view> (*losses)(const std::filesystem::path& file,
                                          const ImageHeader& header) = nullptr;
  /// The frame and order in which it stores vectors and tensors. Null for LPS and the upper triangle.
  ValueInfo (*stored_values)(const ImageHeader& header) = nullptr;
};

constexpr std::int64_t kSignatureBytes = 1024;
constexpr std::string_view kUsualExtensions =
    "mha, mhd, nii, nii.gz, hdr, nrrd, nhdr, mgz, gipl, vtk, dcm, tif, png or jpg";

/// Null if no format has this name's extension, in any letter case.
const Format* format_named(const std::filesystem::path& file);
/// The same, but null too if that extension is not written.
const Format* format_to_write(const std::filesystem::path& file);
/// By the file's signature where it has one, and else by its name. Null if neither says.
const Format* format_of(const InputFile& file);
/// The format's extension that `file` has, or nothing.
std::string_view extension_in(const Format& format, const std::filesystem::path& file);

/// Gives `file` another last extension, in upper case if its own is.
std::filesystem::path sibling(const std::filesystem::path& file, std::string_view extension);

/// The files of a folder that are not hidden, in the order of their names.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

/// Values for Format::losses: of a format without a direction, and of one without an origin either.
std::vector<std::string_view> lost_direction(const std::filesystem::path& file, const ImageHeader& header);
std::vector<std::string_view> lost_placement(const std::filesystem::path& file, const ImageHeader& header);

Format bmp_format();
Format dicom_format();
Format gipl_format();
Format jpeg_format();
Format jpeg2000_format();
Format meta_format();
Format mgh_format();
Format minc_format();
Format mrc_format();
Format nifti_format();
Format nrrd_format();
Format png_format();
Format tiff_format();
Format vtk_format();

/// Whether a file has DICOM's signature, or starts with its first elements as older files do.
bool starts_as_dicom(const InputFile& file);

/// These give nothing if the folder holds no DICOM images, or no pictures.
std::optional<Inspection> inspect_dicom_folder(const std::filesystem::path& folder);
std::optional<Inspection> inspect_planes(const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace voxwarp::io
