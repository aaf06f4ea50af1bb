#pragma once

#include "core/backend.h"
#include "core/mapping.h"

namespace voxwarp {

/// A resampler's specification, worked out into the numbers that kernels read.
struct ResampleLayout {
  explicit ResampleLayout(const ResampleSpec& spec)
      : mapping(spec.grid, spec.chain),
        output(spec.output == ResampleOutput::image ? mapping.place(spec.moving->grid().point_to_index())
               : spec.output == ResampleOutput::displacement ? mapping.place_displacement()
                                                             : mapping.place({})),
        per_mm(to_affine4(spec.grid.point_to_index())) {}

  Mapping mapping;
  /// The moving index, the displacement, or the point whose derivatives are wanted.
  portable::Placement output;
  portable::Affine4 per_mm;
};

}  // namespace voxwarp
