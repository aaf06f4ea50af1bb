// elastix's TransformParameters files.
#pragma once

#include "io/image_header.h"
#include "params/parameter_file.h"

namespace voxwarp::params {

/// What a file of format 2 records of the images that were registered, beyond the fixed one's grid. The
/// `elastix` program's files have none of it, and keep format 1.
struct ImageSpaces {
  std::optional<Grid> moving_grid;  ///< With its recorded direction. Of a series, a frame's.
  io::SpaceInfo fixed, moving;
};

struct TransformFile {
  Chain chain;                               ///< The links of its initial files, then its own.
  std::vector<std::filesystem::path> files;  ///< Those that the links came from, fields and ITK files too.
  int dimension = 3;
  /// The output grid, with Index folded into the origin. Its direction is the recorded one, whatever
  /// UseDirectionCosines says. Absent if the file has no Size.
  std::optional<Grid> grid;
  Index3 start_index{0, 0, 0};  ///< Index: what point files call the grid's first voxel.
  ResultSettings result;
  std::optional<DeviceRequest> device;
  KeyLines keys;
  std::vector<std::string> warnings;
  ImageSpaces spaces;
};

/// Reads a file and the chain behind it. A `dimension` of 0 is taken from the file; another must agree with
/// it.
TransformFile read_transform_file(const std::filesystem::path& file, int dimension = 0);

/// The text of a file that will lie at `file`: TOML if its name says so, else the form that transformix 5.0
/// and 5.3 both read. `initial` names the file of the link before, or is empty. A field's `file` must be set.
/// With an `itk_file`, which must lie beside `file` and hold the link, the text only refers to that.
std::string format_transform_file(const std::filesystem::path& file, const Link& link,
                                  const std::filesystem::path& initial, const Grid& grid,
                                  const ResultSettings& result, const std::filesystem::path& itk_file = {},
                                  const Index3& start_index = {0, 0, 0}, const ImageSpaces& spaces = {});

}  // namespace voxwarp::params
