// The centred B-spline of any order up to 5, for interpolators, lattices and histogram windows.
#ifndef VOXWARP_PORTABLE_BASIS_H
#define VOXWARP_PORTABLE_BASIS_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

enum { kMaxTaps = 6 };

/// The order + 1 integers within reach of a position, with their weights and the slopes of those.
typedef struct {
  int first;
  real weight[kMaxTaps];
  real slope[kMaxTaps];
} Taps;

VW_FUNCTION Taps spline_taps(int order, real position) {
  const real shifted = position - (real)(order - 1) / 2;
  const real cell = floor(shifted);
  const real t = shifted - cell;
  Taps taps;  // Filled by element, because Mesa 22.3 crashes on an aggregate initialiser here.
  taps.first = (int)cell;
  VW_UNROLL for (int j = 0; j < kMaxTaps; ++j) {
    taps.weight[j] = j == 0 ? 1 : 0;
    taps.slope[j] = 0;
  }
  // The Cox-de Boor recurrence on unit knots. A slope is the difference of two weights of the order below.
  VW_UNROLL for (int n = 1; n < kMaxTaps; ++n) {
    if (n > order) break;
    VW_UNROLL for (int j = n; j >= 0; --j) {
      const real left = j > 0 ? taps.weight[j > 0 ? j - 1 : 0] : 0;
      const real right = taps.weight[j];
      taps.slope[j] = left - right;
      taps.weight[j] = ((t + (real)(n - j)) * left + ((real)(j + 1) - t) * right) * (1 / (real)n);
    }
  }
  return taps;
}

/// Reflects an index about the centres of the first and last voxel until it lies on the axis.
VW_FUNCTION int mirror(int index, int length) {
  if (index >= 0 && index < length) return index;
  if (length == 1) return 0;
  const int period = 2 * length - 2;
  const int rest = index % period;  // Not of an absolute value, for which Oclgrind lacks the intrinsic.
  const int folded = rest < 0 ? rest + period : rest;
  return folded < length ? folded : period - folded;
}

VW_END

#endif
