// TIFF itself has only pages. ImageJ, OME, Aperio and tifffile say what they are in the first one's
// description.
#pragma once

#include "formats/format.h"
#include "formats/tiff/tiff_module.h"

namespace voxwarp::io {

constexpr double kInchMm = 25.4;

struct TiffPlane {
  std::filesystem::path file;  ///< Empty for the one in hand.
  std::int64_t page = -1;
};

/// What a description says about the pages.
struct TiffStack {
  std::optional<std::int64_t> slices;  ///< Without a count, every page of the first one's size is a slice.
  std::int64_t channels = 1;           ///< Those that have pages of their own.
  std::int64_t times = 1;
  /// In the order of channel, slice and time, from the fastest. Empty if they are the file's pages in turn.
  std::vector<TiffPlane> planes;
  /// Otherwise the order of those pages: the letters C, Z and T, from the fastest.
  std::string order = "CZT";

  std::optional<double> unit_mm;
  std::array<std::optional<double>, 3> spacing;  ///< In that unit.
  Vec3 origin_voxels = Vec3::Zero();
  std::optional<double> frame_seconds;
  std::vector<std::string> channel_names;
  std::vector<std::string> warnings;
  std::vector<std::filesystem::path> companions;  ///< The other files that describe it.
};

/// The position among the pages of the plane with these indices.
std::int64_t plane_number(const TiffStack& stack, std::string_view order, std::int64_t channel,
                          std::int64_t slice, std::int64_t time);

TiffStack imagej_stack(const std::filesystem::path& file, const TiffListing& tiff);
TiffStack ome_stack(const std::filesystem::path& file, const TiffListing& tiff);
TiffStack aperio_stack(const TiffListing& tiff);
TiffStack tifffile_stack(const std::filesystem::path& file, const TiffListing& tiff);

/// These set the description, and the resolution to match.
void describe_for_imagej(const ImageHeader& header, TiffOutput& output);
void describe_for_ome(const ImageHeader& header, TiffOutput& output);

Inspection inspect_tiff(const InputFile& file, const ReadOptions& options);

const TiffModule& tiff_module();

/// A count of slices, channels or times. Throws an InputError if it is not a whole number within the limits.
std::int64_t stack_count(const std::filesystem::path& file, std::string_view name, std::string_view text);

}  // namespace voxwarp::io
