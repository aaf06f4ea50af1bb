#include "core/metric_layout.h"
#include "opencl/programs.h"

namespace voxwarp::opencl {

MetricVariant metric_variant(int dimension, const MetricSpec& spec) {
  const auto* linear = std::get_if<LinearLink>(&spec.active.shape);
  const bool spline = is_a<SplineLink>(spec.active), chained = !is_linear(spec.initial);
  MetricVariant variant{
      .dimension = dimension,
      .spline = spline,
      .rare_linear = linear != nullptr && linear->kind >= LinearKind::affine_log,
      .chained = chained,
      .splines_only = std::ranges::all_of(
          spec.initial, [](const Link& link) { return is_a<LinearLink>(link) || is_a<SplineLink>(link); }),
      .bending = !spline || !spec.bending_weight ? portable::kNoBending
                 : chained                       ? portable::kCurvedBending
                                                 : portable::kFlatBending,
      .similarity = spec.similarity.has_value(),
      .geometric = spec.similarity && !spec.similarity->reads_images()};
  if (!variant.similarity || variant.geometric) return variant;
  if (spec.similarity->has_histogram())
    variant.histogram_cells =
        std::int64_t{spec.similarity->fixed_axis.bins} * (spec.similarity->moving_axis.bins + 3);
  // At the centres of voxels, linear interpolation gives the voxels themselves. Samplers that keep to those
  // therefore share the program of the usual sampler.
  if (spec.sampler.kind == SamplerKind::random_coordinate || spec.sampler.kind == SamplerKind::landmarks)
    variant.fixed_order = fixed_interpolation_of(spec.sampler).order;
  if (spec.interpolation.kind != InterpolatorKind::linear) variant.interpolation = spec.interpolation;
  return variant;
}

}  // namespace voxwarp::opencl
