// What an image file says of itself. Readers fill it in, and writers keep as much as their format holds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry.h"
#include "core/pixel.h"
#include "core/time_axis.h"
#include "voxwarp/content.h"

namespace voxwarp::io {

/// What belongs to a grid. A result takes it from the image whose grid it has.
struct SpaceInfo {
  /// The unit of length that the file states, in millimetres; the grid is in millimetres whatever it is. A
  /// picture that has no calibration, or only a printer's resolution, has none. A TIFF file is written with
  /// ImageJ's calibration if there is one.
  std::optional<double> unit_mm;
  /// NIfTI's names for the space: 1 the scanner's, 2 another image's, 3 Talairach, 4 MNI, 5 another template.
  int qform_code = 1;
  int sform_code = 1;
  bool planes_are_times = false;  ///< It is a series of 2D frames, and its third axis is time.
};

using voxwarp::Content;

struct NiftiIntent {
  int code = 0;
  std::array<float, 3> parameters{};
  std::string name;
};

/// What belongs to the values. A result takes it from the image that was warped.
struct ValueInfo {
  Content content = Content::intensities;
  /// Takes the components of vectors, positions or tensors to LPS. Without one they lie along the axes of
  /// whichever grid the image has, as NIfTI's tensors do.
  std::optional<Mat3> frame = Mat3::Identity();
  bool lower_triangle = false;  ///< The order of a tensor's channels: NIfTI's, instead of NRRD's and ITK's.
  NiftiIntent intent;
  bool hyperstack = false;  ///< In TIFF, each channel has pages of its own.
  std::vector<std::string> channel_names;
  std::vector<std::string> segments;  ///< 3D Slicer's names and colours of labels, as lines of a NRRD header.

  Mat3 frame_on(const Grid& grid) const { return frame.value_or(grid.direction); }
};

struct ImageHeader {
  Grid grid;
  PixelType pixel_type = PixelType::float32;
  int channels = 1;
  bool colour = false;           ///< The channels are grey and alpha, RGB, or RGB and alpha.
  std::optional<TimeAxis> time;  ///< Of a 4D image, whose frames each have `grid`.
  SpaceInfo space;
  ValueInfo values;
  int level = 0;  ///< The one of a pyramid's `levels` that `grid` belongs to; 0 is the finest.
  int levels = 1;
  std::string_view format;  ///< The name of the one that it was read from, such as "TIFF".
  bool is_turned = false;   ///< Its planes are turned or mirrored from how they are stored, to be upright.

  std::int64_t frames() const { return time ? time->count : 1; }
  std::int64_t voxel_count() const { return grid.count() * frames(); }
};

/// The row and column of the tensor that each channel holds.
std::vector<std::array<int, 2>> tensor_layout(const ImageHeader& header);

}  // namespace voxwarp::io
