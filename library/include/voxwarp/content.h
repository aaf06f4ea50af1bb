#pragma once

namespace voxwarp {

enum class Content {
  intensities,  ///< Also whatever a file leaves unsaid.
  labels,
  vectors,    ///< A channel for each dimension, in a known frame.
  positions,  ///< Likewise, but places in another image, so they do not turn with this one.
  tensors,    ///< One triangle of a symmetric matrix, row by row.
};

}  // namespace voxwarp
