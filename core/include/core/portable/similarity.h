// The similarity measures. A back end adds up totals and a joint histogram over the samples; these functions
// turn them into the cost and into each sample's d(cost)/d(moving intensity).
#ifndef VOXWARP_PORTABLE_SIMILARITY_H
#define VOXWARP_PORTABLE_SIMILARITY_H

#ifdef __cplusplus
#include "core/portable/lattice.h"
#endif

VW_BEGIN

enum {
  kNoSimilarity,
  kMeanSquares,
  kCorrelation,
  kKappa,
  kSquaredDisplacement,
  kDistance,
  kMutualInformation,
  kNormalizedMutualInformation
};

/// Sums over the samples. f and m stand for fixed_term() and moving_term().
enum { kDrawn, kValid, kBent, kEnergy, kSumF, kSumM, kSumFF, kSumMM, kSumFM, kTotalCount };

/// One side of the joint histogram. Its rows have three spare cells, for windows that end in zeros.
typedef struct {
  Window window;
  float lowest, highest;  ///< Of the image.
  float margin;           ///< How far the histogram reaches beyond them.
  float origin, per_unit;
  float first,
      last;  ///< A position is first + (v - origin) per_unit, at most `last`. Its window starts at its floor.
  int bins;
  int taps;
  int unused[3];
} HistogramSide;

typedef struct {
  HistogramSide fixed, moving;
  int kind;
  int subtract_mean;
  float factor;  ///< Of mean squares. For kappa, -1 in the complement form and else 1.
  // Moments are taken of centred and scaled intensities, so that float neither cancels nor overflows.
  float fixed_centre, fixed_scale, moving_centre, moving_scale;
  int any_foreground;  ///< For kappa: any positive value counts, instead of `fixed_centre` alone.
} Similarity;

VW_FUNCTION bool has_histogram(int kind) { return kind >= kMutualInformation; }
/// Such a term's "moving intensity" is a function of where a sample lands.
VW_FUNCTION bool is_geometric(int kind) { return kind == kSquaredDisplacement || kind == kDistance; }
VW_FUNCTION int histogram_row(VW_GLOBAL const Similarity* s) { return s->moving.bins + 3; }
VW_FUNCTION int histogram_cells(VW_GLOBAL const Similarity* s) { return s->fixed.bins * histogram_row(s); }

VW_FUNCTION float is_foreground(VW_GLOBAL const Similarity* s, float v) {
  return (s->any_foreground != 0 ? v > 0.001f : fabs(v - s->fixed_centre) < 0.001f) ? 1.0f : 0.0f;
}

/// The gradient of a geometric term by a sample's position, and in w its value. `miss` is from the target.
VW_FUNCTION float4 geometric_term(int kind, float4 miss) {
  const float square = dot3(miss, miss);
  const float value = kind == kDistance ? sqrt(square) : square;
  const float factor = kind != kDistance ? 2.0f : value > 0.0f ? 1.0f / value : 0.0f;
  return make4(lane(miss, 0) * factor, lane(miss, 1) * factor, lane(miss, 2) * factor, value);
}

VW_FUNCTION float fixed_term(VW_GLOBAL const Similarity* s, float f, float m) {
  if (s->kind == kKappa) return is_foreground(s, f);
  return (f - (s->kind == kMeanSquares ? m : s->fixed_centre)) * s->fixed_scale;
}
VW_FUNCTION float moving_term(VW_GLOBAL const Similarity* s, float m) {
  if (s->kind == kKappa) return is_foreground(s, m);
  return (m - s->moving_centre) * s->moving_scale;
}

/// A sample's weight is constant_term + by_fixed fixed_term + by_moving moving_term. Those three include the
/// weight of the term in the cost; `value` does not.
typedef struct {
  float value, constant_term, by_fixed, by_moving;
} MomentFit;

VW_FUNCTION MomentFit fit_moments(VW_GLOBAL const Similarity* s, const real* totals, float weight) {
  MomentFit fit = {0.0f, 0.0f, 0.0f, 0.0f};
  const real n = totals[kValid];
  if (n == 0) return fit;
  if (s->kind == kMeanSquares) {
    const real factor = s->factor / (n * s->fixed_scale);
    fit.value = (float)(factor * totals[kSumFF] / s->fixed_scale);
    fit.by_fixed = (float)(-2 * weight * factor);
    return fit;
  }
  if (is_geometric(s->kind)) {
    fit.value = (float)(totals[kSumM] / n);
    fit.constant_term = (float)(weight / n);
    return fit;
  }
  if (s->kind == kKappa) {
    const real areas = totals[kSumF] + totals[kSumM];
    if (areas == 0) return fit;
    const real overlap = 2 * totals[kSumFM] / areas;
    fit.value = (float)(s->factor < 0.0f ? 1 - overlap : overlap);
    fit.constant_term = (float)(-s->factor * weight * overlap / areas);
    fit.by_fixed = (float)(2 * s->factor * weight / areas);
    return fit;
  }
  const real mean_f = s->subtract_mean != 0 ? totals[kSumF] / n : 0;
  const real mean_m = s->subtract_mean != 0 ? totals[kSumM] / n : 0;
  const real ff = totals[kSumFF] - mean_f * totals[kSumF];
  const real mm = totals[kSumMM] - mean_m * totals[kSumM];
  const real fm = totals[kSumFM] - mean_f * totals[kSumM];
  const real noise = 2e-6f;  // All that rounding leaves of the variance of equal samples.
  if (!(ff > noise * totals[kSumFF] && mm > noise * totals[kSumMM])) return fit;
  const real root = sqrt(ff) * sqrt(mm);
  const real by_fixed = -weight * s->moving_scale / root;
  const real by_moving = -by_fixed * fm / mm;
  fit.value = (float)(-fm / root);
  fit.constant_term = (float)(-by_fixed * mean_f - by_moving * mean_m);
  fit.by_fixed = (float)by_fixed;
  fit.by_moving = (float)by_moving;
  return fit;
}

VW_FUNCTION float histogram_position(VW_GLOBAL const HistogramSide* side, float v) {
  const float position = side->first + (v - side->origin) * side->per_unit;
  return position > side->first ? min(position, side->last) : side->first;
}

VW_FUNCTION float fixed_position(VW_GLOBAL const HistogramSide* side, float f) {
  return histogram_position(side, min(max(f, side->lowest - side->margin), side->highest + side->margin));
}

/// Interpolation can overshoot the image's range. Such values approach the margin smoothly, with `slope`.
VW_FUNCTION float moving_position(VW_GLOBAL const HistogramSide* side, float m, float* slope) {
  const float within = min(max(m, side->lowest), side->highest);
  *slope = 1.0f;
  if (within == m) return histogram_position(side, m);
  *slope = side->margin > 0.0f ? exp(-fabs(m - within) / side->margin) : 0.0f;
  return histogram_position(side, within + (m > within ? side->margin : -side->margin) * (1.0f - *slope));
}

typedef struct {
  real fixed, moving, joint;
} Entropies;

VW_FUNCTION float histogram_cost(int kind, Entropies h) {
  if (kind == kMutualInformation) return (float)(h.joint - h.fixed - h.moving);
  return h.joint > 0 ? (float)(-(h.fixed + h.moving) / h.joint) : -1.0f;
}

/// d(cost)/dp of an occupied cell, from the logarithms of p and its marginals, less a constant that cancels.
VW_FUNCTION float histogram_slope(int kind, Entropies h, float log_p, float log_fixed, float log_moving) {
  if (kind == kMutualInformation) return log_moving - log_p;
  return h.joint > 0 ? (histogram_cost(kind, h) * log_p + log_fixed + log_moving) / (float)h.joint : 0.0f;
}

VW_END

#endif
