#include "core/metric_layout.h"

#include <algorithm>
#include <cmath>

#include "linear_model.h"

namespace voxwarp {
namespace {

int portable_kind(SimilarityKind kind) {
  switch (kind) {
    case SimilarityKind::mean_squares: return portable::kMeanSquares;
    case SimilarityKind::correlation: return portable::kCorrelation;
    case SimilarityKind::kappa: return portable::kKappa;
    case SimilarityKind::displacement: return portable::kSquaredDisplacement;
    case SimilarityKind::landmark_distance: return portable::kDistance;
    case SimilarityKind::mutual_information: return portable::kMutualInformation;
    case SimilarityKind::normalized_mutual_information: break;
  }
  return portable::kNormalizedMutualInformation;
}

/// elastix sizes the gap at both ends by the number of fixed bins, on the moving side too.
portable::HistogramSide histogram_side(const HistogramAxis& axis, const IntensityRange& range,
                                       int fixed_bins) {
  const int padding = axis.kernel_order / 2;
  const double margin = axis.limit_range_ratio * (range.highest - range.lowest);
  const double span = range.highest - range.lowest + 2 * margin;
  const double gap = 0.001 * span / std::max(1, fixed_bins - 2 * padding - 1);
  const int intervals = axis.bins - 2 * padding - 1;
  const double first = padding - (axis.kernel_order - 1) / 2.0;
  portable::HistogramSide side{};
  side.window = window_of(axis.kernel_order);
  side.lowest = static_cast<float>(range.lowest);
  side.highest = static_cast<float>(range.highest);
  side.margin = static_cast<float>(margin);
  side.origin = static_cast<float>(range.lowest - margin - gap);
  side.per_unit = span > 0 ? static_cast<float>(intervals / (span + 2 * gap)) : 0;
  side.first = static_cast<float>(first);
  side.last = std::nextafter(static_cast<float>(first + intervals), 0.0F);
  side.bins = axis.bins;
  side.taps = axis.kernel_order + 1;
  return side;
}

float scale_for(double magnitude) { return magnitude > 0 ? static_cast<float>(1 / magnitude) : 1; }

/// Zero for an image that is constant to rounding: correlation would take that noise for a full-sized signal.
float spread_scale(const IntensityRange& range, double centre) {
  constexpr double kRounding = 1e-6;
  const double spread = std::max(range.highest - centre, centre - range.lowest);
  return spread > kRounding * std::abs(centre) ? scale_for(spread) : 0;
}

portable::Similarity similarity_of(const SimilarityOptions& options, const IntensityRange& fixed,
                                   const IntensityRange& moving) {
  portable::Similarity similarity{};
  similarity.kind = portable_kind(options.kind);
  if (options.has_histogram()) {
    similarity.fixed = histogram_side(options.fixed_axis, fixed, options.fixed_axis.bins);
    similarity.moving = histogram_side(options.moving_axis, moving, options.fixed_axis.bins);
  } else if (options.kind == SimilarityKind::mean_squares) {
    const double widest = std::max(fixed.highest - moving.lowest, moving.highest - fixed.lowest);
    similarity.factor = options.normalize && widest > 0 ? static_cast<float>(100 / (widest * widest)) : 1;
    similarity.fixed_scale = scale_for(widest);
  } else if (options.kind == SimilarityKind::kappa) {
    similarity.factor = options.complement ? -1 : 1;
    similarity.fixed_centre = static_cast<float>(options.foreground.value_or(0));
    similarity.any_foreground = options.foreground ? 0 : 1;
  } else if (!options.reads_images()) {
    similarity.moving_scale = 1;
  } else {
    const double fixed_centre = options.subtract_mean ? fixed.mean : 0;
    const double moving_centre = options.subtract_mean ? moving.mean : 0;
    similarity.subtract_mean = options.subtract_mean ? 1 : 0;
    similarity.fixed_centre = static_cast<float>(fixed_centre);
    similarity.moving_centre = static_cast<float>(moving_centre);
    similarity.fixed_scale = spread_scale(fixed, fixed_centre);
    similarity.moving_scale = spread_scale(moving, moving_centre);
  }
  return similarity;
}

Mat3 gradient_to_physical(const Grid& moving, const SimilarityOptions& options) {
  const Mat3 plain =
      options.kind == SimilarityKind::kappa ? moving.direction : moving.point_to_index().matrix.transpose();
  const Mat3 scales = options.derivative_scales.asDiagonal();
  return options.scale_along_moving_axes ? Mat3(plain * scales) : Mat3(scales * plain);
}

/// The sum over all pairs (a, b) of the square of d2s/dx(a, b), in terms of d2s/du(j, k).
portable::BendingForm bending_form(const portable::MetricConstants& constants) {
  const portable::Jet unbent = portable::zero_jet();
  const portable::Jet u =
      portable::place_jet(&constants.active.input, &constants.per_mm, portable::zero4(), &unbent);
  portable::BendingForm form{};
  for (int of = 0; of < 6; ++of) {
    const float times = portable::first_axis(of) == portable::second_axis(of) ? 1 : 2;
    for (int p = 0; p < 6; ++p) {
      for (int q = 0; q < 6; ++q) {
        form.at[p][q] += times * portable::curve_factor(&u, p, of) * portable::curve_factor(&u, q, of);
      }
    }
  }
  return form;
}

Sampler sampler_of(const MetricSpec& spec) {
  const Grid& fixed = spec.fixed.volume->grid();
  if (spec.sampler.kind == SamplerKind::landmarks) return {spec.landmarks, fixed};
  return {spec.sampler, fixed, spec.fixed.mask.get(), spec.sample_key};
}

}  // namespace

std::shared_ptr<const Mask> foreground_of(const Image& moving, const SimilarityOptions& options) {
  const portable::Similarity similarity = similarity_of(options, {}, {});
  Image counted(moving.grid);
  std::transform(moving.voxels.span().begin(), moving.voxels.span().end(), counted.voxels.data(),
                 [&](float value) { return portable::is_foreground(&similarity, value); });
  return std::make_shared<Mask>(counted);
}

MetricLayout::MetricLayout(const MetricSpec& spec)
    : dimension(spec.fixed.volume->grid().dimension),
      spline(is_a<SplineLink>(spec.active)),
      kernel(is_a<KernelLink>(spec.active) ? std::get<KernelLink>(spec.active.shape).spline : nullptr),
      parameter_count(resident_size(spec.active)),
      fixed_interpolation(fixed_interpolation_of(spec.sampler)),
      moving_interpolation(spec.interpolation.kind == InterpolatorKind::linear ? Interpolation{}
                                                                               : spec.interpolation),
      sampler(sampler_of(spec)),
      initial(spec.fixed.volume->grid(), spec.initial) {
  const Grid& fixed = spec.fixed.volume->grid();
  const Grid& moving = spec.moving.volume->grid();
  const Affine to_moving = moving.point_to_index();
  // These choose a device's program, so they should not differ for nothing.
  if (spec.similarity && !spec.similarity->reads_images()) fixed_interpolation = moving_interpolation = {};
  auto& c = constants;
  c.sampling = sampler.constants;
  c.fixed_mask = mask_shape(fixed, spec.fixed.mask.get());
  c.moving_mask = mask_shape(moving, spec.moving.mask.get());
  c.foreground = mask_shape(moving, spec.foreground.get());
  c.active = initial.next_step(spec.active);
  c.to_moving = to_affine4({to_moving.matrix});
  c.per_mm = to_affine4(fixed.point_to_index());
  c.step_count = static_cast<int>(initial.steps().size());

  Mapping started = initial;
  if (const auto* linear = std::get_if<LinearLink>(&spec.active.shape)) {
    c.linear.kind = voxwarp::portable_kind(*linear);
    std::copy(linear->parameters.begin(), linear->parameters.end(), c.linear.start);
    started.append(spec.active);
  }
  c.base = started.place(to_moving);
  c.displaced = started.place_displacement();
  if (spec.similarity) {
    c.similarity = similarity_of(*spec.similarity, spec.fixed.range, spec.moving.range);
    c.similarity_weight = static_cast<float>(spec.similarity_weight);
    c.to_physical = to_affine4({gradient_to_physical(moving, *spec.similarity)});
  }
  if (spec.bending_weight && spline) {
    c.bending = c.step_count == 0 ? portable::kFlatBending : portable::kCurvedBending;
    c.bending_weight = static_cast<float>(*spec.bending_weight);
    c.bending_form = bending_form(c);
  }
}

}  // namespace voxwarp
