// What the module around GDCM offers. Its failures are std::runtime_error, whose text goes after a file's
// name.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stated_header.h"

namespace voxwarp::io {

struct DicomFrame {
  std::optional<std::array<double, 3>> position;
  std::optional<std::array<double, 6>> orientation;  ///< The directions of x and of y.
  std::optional<std::array<double, 2>> spacing;      ///< Along x and y.
  double slope = 1;
  double intercept = 0;
};

struct DicomDescription {
  bool is_image = false;  ///< Reports, plans and directories are not, and leave the rest unset.
  std::string series_uid;
  std::string series_name;
  std::string instance_uid;
  std::optional<double> instance_number;
  std::int64_t columns = 0;
  std::int64_t rows = 0;
  int channels = 1;  ///< Once decoded.
  PixelType type = PixelType::uint8;
  int bits = 8;                  ///< Of those in `type`, the ones that are used.
  std::int64_t plain_bytes = 0;  ///< What its pixels take in the file, unless they are compressed.
  std::optional<double> frame_step;
  std::vector<DicomFrame> frames;
};

struct DicomModule {
  /// Reads no pixels. A file of `bytes` cannot hold more frames than that.
  DicomDescription (*describe)(const std::string& file, std::int64_t bytes);
  /// Grey values that rise with brightness, or RGB side by side, without slope or intercept. It may print,
  /// and abort.
  void (*decode)(const std::string& file, std::span<std::byte> pixels);
  /// The start of a file in explicit little-endian syntax, up to its Pixel Data element.
  std::string (*start_of_file)(const StatedHeader& header);
};

const DicomModule& dicom_module();

}  // namespace voxwarp::io
