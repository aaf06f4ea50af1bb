// Which way each voxel should move to make one pair of images more alike.
#pragma once

#include "core/algebra.h"
#include "core/planner.h"
#include "registration/dense.h"

namespace voxwarp {

class Force {
 public:
  virtual ~Force() = default;

  /// Deforms the fixed image too, as a symmetric stage does before each evaluation.
  virtual void deform_fixed(Layers& field) = 0;
  /// Under `field`, which deforms the moving image. `similarity` gets each voxel's share of the measure.
  virtual void evaluate(Layers& field, Layers& weight, Layers& force, Layers& similarity) = 0;
};

/// The self-similarity descriptors of a resident image.
LayersPtr descriptors_of(Algebra& algebra, Layers& image, int dimension);

std::unique_ptr<Force> make_force(Algebra& algebra, const DenseChannel& channel, const ImagePtr& fixed,
                                  const ImagePtr& moving);
/// Mean squares, summed over several pairs.
std::unique_ptr<Force> make_force(Algebra& algebra, std::span<const ImagePtr> fixed,
                                  std::span<const ImagePtr> moving);
/// What make_force() holds on a grid, with the spare buffers of its filters.
Buffers force_buffers(const DenseChannel& channel, const Grid& grid, bool deforms_fixed);

}  // namespace voxwarp
