// Voxels that a file keeps in another order than x, y, z and time.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "formats/format.h"

namespace voxwarp::io {

struct StoredAxis {
  std::int64_t size = 1;
  std::int64_t stride =
      1;                   ///< Between neighbours in the result, in values. Negative if the axis is reversed.
  std::int64_t first = 0;  ///< Only the indices from `first` up to `end` are kept.
  std::int64_t end = size;
};

/// The same values in their new order. `axes` are those of `storage`, from the fastest. Costs nothing if they
/// are in order already.
Storage rearranged(const Storage& storage, const std::vector<StoredAxis>& axes);

/// Turns and mirrors each plane so that its first row is the top one, and runs from the left. `orientation`
/// is the value of the tag that TIFF and EXIF share.
void set_upright(Inspection& found, int orientation);

/// The orientation in a block of EXIF data, which starts like a TIFF file; 1, for upright, if it has none.
int exif_orientation(std::string_view exif);

}  // namespace voxwarp::io
