// elastix's files for a series. They count time as the last axis; `dimension` here is that of a frame.
#pragma once

#include "core/error.h"
#include "core/series.h"
#include "params/key_values.h"
#include "registration/series_options.h"

namespace voxwarp::params {

/// Whether a parameter file has a component or setting that only a series can have.
bool is_for_series(const KeyValues& keys);

struct SeriesParameters {
  SeriesStage stage;
  ParameterFile file;  ///< As for one frame.
};

SeriesParameters parse_series_parameters(const KeyValues& keys, int dimension, const TimeAxis& time);

struct SeriesTransformFile {
  StackChain stacks;
  std::optional<SeriesGrid> grid;
  TransformFile file;  ///< As for one frame, without a chain.
};

/// Reads a file and the chain behind it. A `dimension` of 0 is taken from the file.
SeriesTransformFile read_series_transform_file(const std::filesystem::path& file, int dimension = 0);

/// Reads the file of a series as that does. That of a pair gives no stacks, and its chain in `file`.
SeriesTransformFile read_any_transform_file(const std::filesystem::path& file, int dimension = 0);

/// format_transform_file() for a stack.
std::string format_stack_file(const std::filesystem::path& file, const Stack& stack,
                              const std::filesystem::path& initial, const SeriesGrid& grid,
                              const ResultSettings& result, const ImageSpaces& spaces = {});

/// Points of a series of 3D frames.
struct TimedPoints {
  std::vector<Point> places;
  std::vector<double> moments;
};

/// Reads transformix's form, with four coordinates a point.
TimedPoints read_timed_points(const std::filesystem::path& file, const Grid& grid, const Index3& start_index,
                              const TimeAxis& time);
/// format_output_points() with a fourth coordinate, which no transform changes.
std::string format_timed_points(const TimedPoints& inputs, std::span<const Point> outputs, const Grid& grid,
                                const Index3& start_index, const TimeAxis& time,
                                const std::optional<Grid>& moving);

}  // namespace voxwarp::params
