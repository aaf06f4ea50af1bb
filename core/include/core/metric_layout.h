#pragma once

#include "core/backend.h"
#include "core/mapping.h"
#include "core/portable/metric.h"
#include "core/sampler.h"

namespace voxwarp {

/// A metric's specification, worked out into the numbers that kernels read.
struct MetricLayout {
  explicit MetricLayout(const MetricSpec& spec);

  int dimension;
  bool spline;                                 ///< Whether the active link is a B-spline.
  std::shared_ptr<const KernelSpline> kernel;  ///< Of the active link, if that is a spline kernel.
  std::int64_t parameter_count;                ///< In the resident layout.
  Interpolation fixed_interpolation;
  Interpolation moving_interpolation;
  Sampler sampler;
  Mapping initial;
  portable::MetricConstants constants{};
};

/// The voxels that kappa counts. As in elastix, its gradient is not the interpolator's: along each axis it is
/// the difference between the two neighbours of the nearest voxel here, whatever the spacing, and zero at the
/// border.
std::shared_ptr<const Mask> foreground_of(const Image& moving, const SimilarityOptions& options);

/// How a sampler reads the fixed image.
inline Interpolation fixed_interpolation_of(const SamplerOptions& sampler) {
  return {InterpolatorKind::spline, sampler.kind == SamplerKind::random_coordinate ? sampler.fixed_order : 0};
}

}  // namespace voxwarp
