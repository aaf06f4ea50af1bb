// All that stays the same from one evaluation of a metric to the next.
#ifndef VOXWARP_PORTABLE_METRIC_H
#define VOXWARP_PORTABLE_METRIC_H

#ifdef __cplusplus
#include "core/portable/bending.h"
#include "core/portable/chain.h"
#include "core/portable/descent.h"
#include "core/portable/linear.h"
#include "core/portable/sampling.h"
#include "core/portable/similarity.h"
#endif

VW_BEGIN

enum { kNoBending, kFlatBending, kCurvedBending };

/// The adjoints that a sample keeps from one pass to the next: the curves, then the slopes.
VW_FUNCTION int adjoint_count(int bending, int dim) {
  return bending == kNoBending ? 0 : curve_count(dim) + (bending == kCurvedBending ? dim : 0);
}

/// A sample's moving index is base + to_moving d, where d is what the parameters make of the active link's
/// input: a lattice position, or the offset from the centre of a linear link or a spline kernel.
typedef struct {
  Sampling sampling;
  MaskShape fixed_mask, moving_mask, foreground;
  Step active;
  Placement base;
  Placement displaced;  ///< Likewise, T(x) - x is this plus d.
  Affine4 to_moving;
  Affine4 to_physical;  ///< Of the moving image's gradient.
  Affine4 per_mm;       ///< Of the fixed image's indices.
  LinearModel linear;
  Similarity similarity;
  BendingForm bending_form;
  int step_count;  ///< Of the links before the active one.
  int bending;
  float similarity_weight, bending_weight;
} MetricConstants;

/// Kappa's gradient along one axis of the moving image, at an index on it.
VW_FUNCTION float foreground_slope(VW_GLOBAL const MaskShape* foreground, VW_GLOBAL const uint* words,
                                   int axis, float4 at) {
  const float cell = lane(at, axis) + lane(foreground->cell.column[3], axis);
  if (cell < 1.0f || cell >= (float)(foreground->size[axis] - 1)) return 0.0f;
  const float4 step = make4(axis == 0 ? 1.0f : 0.0f, axis == 1 ? 1.0f : 0.0f, axis == 2 ? 1.0f : 0.0f, 0.0f);
  return (in_mask(foreground, words, at + step) ? 1.0f : 0.0f) -
         (in_mask(foreground, words, at - step) ? 1.0f : 0.0f);
}

/// The weighted sum of the terms, and the share of samples on which it rests.
VW_FUNCTION Outcome outcome_of(VW_GLOBAL const MetricConstants* c, const real* totals, float similarity) {
  // A random sample that found no place in the mask counts as lost. A grid point outside it never counted.
  const real wanted = c->sampling.kind == kOnGrid ? totals[kDrawn] : (real)c->sampling.count;
  const real valid = totals[c->similarity.kind == kNoSimilarity ? kBent : kValid];
  const real energy = totals[kBent] > 0 ? totals[kEnergy] / totals[kBent] : 0;
  // Landmarks are no sample of the overlap, so they never count as too few.
  const float share = c->sampling.kind == kListed ? 1.0f : valid > 0 ? (float)(valid / wanted) : 0.0f;
  const Outcome outcome = {c->similarity_weight * similarity + c->bending_weight * (float)energy, share,
                           similarity, (float)energy};
  return outcome;
}

/// What multiplies the adjoints of bending.h in the gradient.
VW_FUNCTION float bending_factor(VW_GLOBAL const MetricConstants* c, const real* totals) {
  return totals[kBent] > 0 ? (float)(2 * c->bending_weight / totals[kBent]) : 0.0f;
}

VW_END

#endif
