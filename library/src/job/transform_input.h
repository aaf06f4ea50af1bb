#pragma once

#include "job/frame_layout.h"
#include "params/series_files.h"

namespace voxwarp::library {

/// A transform of any kind that a job takes. `file` says what its files do, but has no chain: that is in
/// `stacks`, for a pair too. One of another program's has no settings, and is marked as ITK's.
struct LoadedTransform : params::SeriesTransformFile {
  bool is_series = false;
  bool is_itk = false;
  bool inverted = false;  ///< It stands for the inverse of the stacks.

  /// Throws InputError if it is that of a series.
  TransformData of_pair() const;
  /// The same, but of a series it gives that of the first frame.
  TransformData first_frame() const;
};

/// Whether a file's format can hold a displacement field.
bool names_field(const fs::path& file);

/// A `dimension` of 0 is taken from the transform; another must agree with it, or with a series' frames.
LoadedTransform load_transform(const TransformInput& input, int dimension = 0);

/// Links that another program made, as if elastix had written them.
LoadedTransform foreign_transform(const fs::path& file, Chain chain, int dimension);

}  // namespace voxwarp::library
