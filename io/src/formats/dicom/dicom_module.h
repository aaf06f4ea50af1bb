// What the module around GDCM offers. Its failures are std::runtime_error, whose text goes after a file's
// name. GDCM prints, loops and aborts on some damage, so it is called only in a sandbox.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/stated_header.h"

namespace voxwarp::io {

struct DicomFrame {
  std::optional<std::array<double, 3>> position;
  std::optional<std::array<double, 6>> orientation;  ///< The directions of x and of y.
  std::optional<std::array<double, 2>> spacing;      ///< Along x and y.
  double slope = 1;
  double intercept = 0;
  /// What orders the frames that lie in one plane: the index in time, the delay after a trigger, the
  /// acquisition, the echo, the kind of image, the date and the time of day, and the instance.
  std::array<double, 8> order{};
  std::optional<double> seconds;  ///< After a trigger, or after midnight.
};

struct DicomDescription {
  std::string other_kind;  ///< What it is, such as "an RT plan", if it is no image. The rest is then unset.
  std::string problem;     ///< Why its pixels are not read, if they are not.
  bool overlay = false;  ///< It is a dose, a segmentation or a portal image, which is exported with a series.
  bool deflated = false;
  std::string series_uid;
  std::string series_name;
  std::string instance_uid;
  std::int64_t columns = 0;
  std::int64_t rows = 0;
  int channels = 1;  ///< Once decoded.
  PixelType type = PixelType::uint8;
  int bits = 8;                  ///< Of those in `type`, the ones that are used.
  std::int64_t plain_bytes = 0;  ///< What its pixels take in the file, unless they are compressed.
  std::optional<double> frame_step;
  std::vector<DicomFrame> frames;

  auto fields() {
    return std::tie(other_kind, problem, overlay, deflated, series_uid, series_name, instance_uid, columns,
                    rows, channels, type, bits, plain_bytes, frame_step, frames);
  }
};

struct DicomModule {
  /// Reads no pixels. A file of `bytes` cannot hold more frames than that.
  DicomDescription (*describe)(const std::string& file, std::int64_t bytes);
  /// Grey values that rise with brightness, or RGB side by side, without slope or intercept.
  void (*decode)(const std::string& file, std::span<std::byte> pixels);
};

}  // namespace voxwarp::io
