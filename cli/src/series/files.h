// Image files whose last axis is time.
#pragma once

#include "core/series.h"
#include "run.h"

namespace voxwarp::cli {

/// The header of a 3D or 4D image.
io::ImageHeader read_series_header(const fs::path& file);
inline SeriesGrid series_grid(const io::ImageHeader& header) { return {header.grid, header.time}; }
/// A frame's grid as elastix sees it. Throws InputError if that mixes time with space.
Grid seen_frame(SeriesGrid grid, bool use_direction_cosines, const fs::path& file);

/// A series that a command will write. Making one checks that the format can hold it.
struct SeriesOutput {
  SeriesOutput(const fs::path& stem, const SeriesGrid& grid, ResampleOutput kind,
               const params::ResultSettings& settings, const params::KeyLines& keys,
               const WarpSource* source);

  /// `chain` is that of any one frame.
  Operation outline(const Chain& chain, const WarpSource* source) const;
  void write(const StackChain& stacks, const WarpSource* source, Run& run) const;

  ImageOutput whole;  ///< The file.
  ImageOutput frame;  ///< What makes each part of it.
};

}  // namespace voxwarp::cli
