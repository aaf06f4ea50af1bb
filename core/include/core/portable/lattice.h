// B-spline lattices, as kernels see them.
//
// A kernel never holds a physical position. It holds a voxel index i of the output grid and the shift e that
// the lattices have added so far, which is small. Whatever it needs next is an affine function of those two,
// which the host has worked out in double (core/mapping.h).
#ifndef VOXWARP_PORTABLE_LATTICE_H
#define VOXWARP_PORTABLE_LATTICE_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

typedef struct {
  Affine4 from_index;
  Affine4 from_shift;
} Placement;

VW_FUNCTION float4 place(VW_GLOBAL const Placement* placement, float4 index, float4 shift) {
  return map_position(&placement->from_index, index) + map_vector(&placement->from_shift, shift);
}

/// The four weights within a cell, as polynomials: power[n] multiplies t^n. Orders below 3 end in zeros.
typedef struct {
  float4 power[4];
} Window;

VW_FUNCTION float4 window_weights(VW_GLOBAL const Window* w, float t) {
  return w->power[0] + (w->power[1] + (w->power[2] + w->power[3] * t) * t) * t;
}
VW_FUNCTION float4 window_slopes(VW_GLOBAL const Window* w, float t) {
  return w->power[1] + (w->power[2] * 2.0f + w->power[3] * (3.0f * t)) * t;
}
VW_FUNCTION float4 window_curves(VW_GLOBAL const Window* w, float t) {
  return w->power[2] * 2.0f + w->power[3] * (6.0f * t);
}

/// Control points are float4. Every order has four taps, so lower orders get extra points at the far ends.
/// The support of a position u starts at point floor(u), and exists where 0 <= u < size - 3.
typedef struct {
  Window window;
  int size[3];
  uint first;  ///< Where its points start among those of the chain.
} Lattice;

enum { kSplineStep, kNearestFieldStep, kLinearFieldStep, kKernelStep };

/// One link that is not linear: e = carry e + displacement(input(i, e)). chain.h says what the kinds other
/// than B-splines keep in `lattice`.
typedef struct {
  Placement input;
  Affine4 carry;
  Lattice lattice;
  int kind;
  int holds_edge;  ///< As in FieldLink.
  int unused[2];
} Step;

/// A vector with its first and second derivatives. The second ones run xx, yy, xy, zz, xz, yz, so that 2D
/// uses the first three.
typedef struct {
  float4 value;
  float4 slope[3];
  float4 curve[6];
} Jet;

VW_FUNCTION int curve_count(int dim) { return dim == 3 ? 6 : 3; }
VW_FUNCTION int first_axis(int curve) { return curve == 1 || curve == 5 ? 1 : curve == 3 ? 2 : 0; }
VW_FUNCTION int second_axis(int curve) { return curve == 0 ? 0 : curve < 3 ? 1 : 2; }

VW_FUNCTION Jet zero_jet() {
  const float4 o = zero4();
  const Jet jet = {o, {o, o, o}, {o, o, o, o, o, o}};
  return jet;
}

VW_FUNCTION bool has_support(VW_GLOBAL const Lattice* lattice, int dim, float4 u) {
  bool inside = true;
  VW_UNROLL for (int axis = 0; axis < dim; ++axis) {
    inside = inside && lane(u, axis) >= 0.0f && lane(u, axis) < (float)(lattice->size[axis] - 3);
  }
  return inside;
}

/// The four weights on each axis, with their first and second derivatives.
typedef struct {
  float4 weight[3];
  float4 slope[3];
  float4 curve[3];
  int first;
} Support;

VW_FUNCTION Support support_at(VW_GLOBAL const Lattice* lattice, int dim, float4 u) {
  Support support;
  support.weight[2] = make4(1.0f, 0.0f, 0.0f, 0.0f);
  support.slope[2] = support.curve[2] = zero4();
  support.first = 0;
  VW_UNROLL for (int axis = dim - 1; axis >= 0; --axis) {
    const int cell = (int)lane(u, axis);
    const float t = lane(u, axis) - (float)cell;
    support.weight[axis] = window_weights(&lattice->window, t);
    support.slope[axis] = window_slopes(&lattice->window, t);
    support.curve[axis] = window_curves(&lattice->window, t);
    support.first = support.first * lattice->size[axis] + cell;
  }
  return support;
}

VW_FUNCTION float4 blend(float4 a, float4 b, float4 c, float4 d, float4 weights) {
  return (a * lane(weights, 0) + b * lane(weights, 1)) + (c * lane(weights, 2) + d * lane(weights, 3));
}

/// The displacement at u, and its derivatives by u up to order `depth`.
VW_FUNCTION Jet walk(VW_GLOBAL const Lattice* lattice, VW_GLOBAL const float4* points, int dim, int depth,
                     float4 u) {
  Jet jet = zero_jet();
  if (!has_support(lattice, dim, u)) return jet;
  const Support s = support_at(lattice, dim, u);
  const int planes = dim == 3 ? 4 : 1;
  VW_UNROLL for (int k = 0; k < planes; ++k) {
    Jet plane = zero_jet();
    VW_UNROLL for (int j = 0; j < 4; ++j) {
      VW_GLOBAL const float4* row = points + (s.first + (k * lattice->size[1] + j) * lattice->size[0]);
      const float4 value = blend(row[0], row[1], row[2], row[3], s.weight[0]);
      plane.value += value * lane(s.weight[1], j);
      if (depth < 1) continue;
      const float4 along_x = blend(row[0], row[1], row[2], row[3], s.slope[0]);
      plane.slope[0] += along_x * lane(s.weight[1], j);
      plane.slope[1] += value * lane(s.slope[1], j);
      if (depth < 2) continue;
      plane.curve[0] += blend(row[0], row[1], row[2], row[3], s.curve[0]) * lane(s.weight[1], j);
      plane.curve[1] += value * lane(s.curve[1], j);
      plane.curve[2] += along_x * lane(s.slope[1], j);
    }
    const float weight = lane(s.weight[2], k);
    const float slope = lane(s.slope[2], k);
    const float curve = lane(s.curve[2], k);
    jet.value += plane.value * weight;
    if (depth < 1) continue;
    jet.slope[0] += plane.slope[0] * weight;
    jet.slope[1] += plane.slope[1] * weight;
    jet.slope[2] += plane.value * slope;
    if (depth < 2) continue;
    VW_UNROLL for (int c = 0; c < 3; ++c) jet.curve[c] += plane.curve[c] * weight;
    jet.curve[3] += plane.value * curve;
    jet.curve[4] += plane.slope[0] * slope;
    jet.curve[5] += plane.slope[1] * slope;
  }
  return jet;
}

VW_FUNCTION Jet map_jet(VW_GLOBAL const Affine4* map, const Jet* jet) {
  Jet result;
  result.value = map_vector(map, jet->value);
  VW_UNROLL for (int a = 0; a < 3; ++a) result.slope[a] = map_vector(map, jet->slope[a]);
  VW_UNROLL for (int c = 0; c < 6; ++c) result.curve[c] = map_vector(map, jet->curve[c]);
  return result;
}

/// place(), with derivatives by the physical position. `per_mm` is the derivative of the index.
VW_FUNCTION Jet place_jet(VW_GLOBAL const Placement* placement, VW_GLOBAL const Affine4* per_mm, float4 index,
                          const Jet* shift) {
  Jet result = map_jet(&placement->from_shift, shift);
  result.value += map_position(&placement->from_index, index);
  VW_UNROLL for (int a = 0; a < 3; ++a) result.slope[a] +=
      map_vector(&placement->from_index, per_mm->column[a]);
  return result;
}

/// d2u(j, k) / dx(a, b), where `by` names the pair (j, k), counted both ways round, and `of` the pair (a, b).
VW_FUNCTION float curve_factor(const Jet* u, int by, int of) {
  const float4 along_a = u->slope[first_axis(of)];
  const float4 along_b = u->slope[second_axis(of)];
  const int j = first_axis(by);
  const int k = second_axis(by);
  return lane(along_a, j) * lane(along_b, k) + (j == k ? 0.0f : lane(along_a, k) * lane(along_b, j));
}

/// The chain rule: adds s(u(x)) to `shift`.
VW_FUNCTION void add_composition(Jet* shift, const Jet* s, const Jet* u, int dim, int depth) {
  shift->value += s->value;
  if (depth < 1) return;
  VW_UNROLL for (int a = 0; a < dim; ++a) {
    VW_UNROLL for (int j = 0; j < dim; ++j) shift->slope[a] += s->slope[j] * lane(u->slope[a], j);
  }
  if (depth < 2) return;
  VW_UNROLL for (int of = 0; of < curve_count(dim); ++of) {
    VW_UNROLL for (int j = 0; j < dim; ++j) shift->curve[of] += s->slope[j] * lane(u->curve[of], j);
    VW_UNROLL for (int by = 0; by < curve_count(dim); ++by) {
      shift->curve[of] += s->curve[by] * curve_factor(u, by, of);
    }
  }
}

VW_END

#endif
