// Runs the steps of a chain at one point, forward or backward.
#ifndef VOXWARP_PORTABLE_CHAIN_H
#define VOXWARP_PORTABLE_CHAIN_H

#ifdef __cplusplus
#include "core/portable/lattice.h"
#endif

VW_BEGIN

/// A field's displacement. `u` is its index plus a half. The slopes are those of linear interpolation,
/// whatever `nearest` says, and the curves are zero.
VW_FUNCTION Jet read_field(VW_GLOBAL const Lattice* field, VW_GLOBAL const float4* vectors, int dim,
                           int depth, bool nearest, float4 u) {
  Jet jet = zero_jet();
  size_t stride[3] = {0, 0, 0};  // From a vector to the next on each axis; 0 in the outer half voxel.
  float t[3] = {0.0f, 0.0f, 0.0f};
  size_t pitch = 1;
  size_t closest = 0;
  VW_GLOBAL const float4* corner = vectors;
  VW_UNROLL for (int axis = 0; axis < dim; ++axis) {
    const int size = field->size[axis];
    if (!(lane(u, axis) >= 0.0f && lane(u, axis) < (float)size)) return jet;
    const float at = max(lane(u, axis) - 0.5f, 0.0f);
    const int cell = (int)at;
    t[axis] = at - (float)cell;
    stride[axis] = lane(u, axis) >= 0.5f && cell + 1 < size ? pitch : 0;
    corner += (size_t)cell * pitch;
    closest += (size_t)(int)lane(u, axis) * pitch;
    pitch *= (size_t)size;
  }
  if (!nearest || depth > 0) {
    VW_UNROLL for (int k = 0; k < dim - 1; ++k, corner += stride[2]) {
      const float4 near_x = corner[stride[0]] - corner[0];
      const float4 far_x = corner[stride[1] + stride[0]] - corner[stride[1]];
      const float4 near_row = corner[0] + near_x * t[0];
      const float4 along_y = corner[stride[1]] + far_x * t[0] - near_row;
      const float4 value = near_row + along_y * t[1];
      const float share = k == 0 ? 1.0f : t[2];
      if (k == 1) jet.slope[2] = value - jet.value;
      jet.value += (value - jet.value) * share;
      jet.slope[0] += (near_x + (far_x - near_x) * t[1] - jet.slope[0]) * share;
      jet.slope[1] += (along_y - jet.slope[1]) * share;
    }
  }
  if (nearest) jet.value = vectors[closest];
  return jet;
}

/// A spline kernel's displacement at an offset `u` from its centre; the curves are left zero. The points are
/// each landmark and its weight, then the columns of the affine part. size[0] counts the landmarks, and the
/// window's first entry is the Form of core/kernel_spline.h.
VW_FUNCTION Jet read_kernel(VW_GLOBAL const Lattice* kernel_shape, VW_GLOBAL const float4* points, int dim,
                            int depth, float4 u) {
  const float along = lane(kernel_shape->window.power[0], 0);
  const float across = lane(kernel_shape->window.power[0], 1);
  const float power = lane(kernel_shape->window.power[0], 2);
  Jet jet = zero_jet();
  for (int i = 0; i < kernel_shape->size[0]; ++i, points += 2) {
    const float4 d = u - points[0];
    const float4 w = points[1];
    const float square = max(dot3(d, d), 1e-30f);
    if (dim == 2) {
      const float logarithm = log(square);
      jet.value += w * (0.5f * square * logarithm);
      if (depth < 1) continue;
      VW_UNROLL for (int a = 0; a < 2; ++a) jet.slope[a] += w * (lane(d, a) * (logarithm + 1.0f));
      continue;
    }
    const float radius = sqrt(square);
    const float4 unit = d * (1.0f / radius);
    const float toward = across * dot3(unit, w);
    const float lowered = power > 2.0f ? square : 1.0f;  // radius^(power - 1)
    jet.value += (w * along - unit * toward) * (lowered * radius);
    if (depth < 1) continue;
    VW_UNROLL for (int a = 0; a < 3; ++a) {
      const float4 axis = make4(a == 0 ? 1.0f : 0.0f, a == 1 ? 1.0f : 0.0f, a == 2 ? 1.0f : 0.0f, 0.0f);
      jet.slope[a] += ((w * (along * power) - unit * (toward * (power - 2.0f))) * lane(unit, a) -
                       unit * (across * lane(w, a)) - axis * toward) *
                      lowered;
    }
  }
  jet.value += points[3];
  VW_UNROLL for (int a = 0; a < dim; ++a) {
    jet.value += points[a] * lane(u, a);
    jet.slope[a] += points[a];
  }
  return jet;
}

/// Moves a step's input to the nearest place at which the step displaces anything.
VW_FUNCTION void hold_inside(VW_GLOBAL const Step* step, int dim, Jet* u) {
  if (step->kind == kKernelStep) return;
  float held[3] = {0.0f, 0.0f, 0.0f};
  float moves[3] = {0.0f, 0.0f, 0.0f};
  VW_UNROLL for (int axis = 0; axis < dim; ++axis) {
    const float end = (float)(step->lattice.size[axis] - (step->kind == kSplineStep ? 3 : 0)) * 0.9999999f;
    held[axis] = min(max(lane(u->value, axis), 0.0f), end);
    moves[axis] = held[axis] == lane(u->value, axis) ? 1.0f : 0.0f;
  }
  u->value = make4(held[0], held[1], held[2], 0.0f);
  VW_UNROLL for (int a = 0; a < dim; ++a) u->slope[a] *= make4(moves[0], moves[1], moves[2], 0.0f);
}

/// The steps of a chain. On a device their points lie in one buffer; on the host each step has its own.
typedef struct {
  VW_GLOBAL const Step* steps;
  int count;
#ifdef __cplusplus
  const float4* const* points;
#else
  VW_GLOBAL const float4* points;
#endif
  VW_GLOBAL const Affine4* per_mm;  ///< The derivative of the index by whatever slopes are taken by.
  bool splines_only;                ///< A constant on a device, which spares it the code of the other kinds.
} Steps;

VW_FUNCTION VW_GLOBAL const float4* points_of(const Steps* chain, int step) {
#ifdef __cplusplus
  return chain->points[step];
#else
  return chain->points + chain->steps[step].lattice.first;
#endif
}

/// The shift after all steps, with its derivatives up to order `depth`. With `extended`, a displacement goes
/// on unchanged beyond its lattice or field, instead of dropping to zero.
VW_FUNCTION Jet chain_shift(const Steps* chain, int dim, int depth, bool extended, float4 index) {
  Jet shift = zero_jet();
  for (int number = 0; number < chain->count; ++number) {
    VW_GLOBAL const Step* step = chain->steps + number;
    VW_GLOBAL const float4* points = points_of(chain, number);
    Jet u = place_jet(&step->input, chain->per_mm, index, &shift);
    if (extended || (!chain->splines_only && step->holds_edge != 0)) hold_inside(step, dim, &u);
    Jet s;
    if (chain->splines_only || step->kind == kSplineStep) {
      s = walk(&step->lattice, points, dim, depth, u.value);
    } else if (step->kind == kKernelStep) {
      s = read_kernel(&step->lattice, points, dim, depth, u.value);
    } else {
      s = read_field(&step->lattice, points, dim, depth, step->kind == kNearestFieldStep, u.value);
    }
    shift = map_jet(&step->carry, &shift);
    add_composition(&shift, &s, &u, dim, depth);
  }
  return shift;
}

VW_FUNCTION float4 cross3(float4 a, float4 b) {
  return make4(lane(a, 1) * lane(b, 2) - lane(a, 2) * lane(b, 1),
               lane(a, 2) * lane(b, 0) - lane(a, 0) * lane(b, 2),
               lane(a, 0) * lane(b, 1) - lane(a, 1) * lane(b, 0), 0.0f);
}

/// The determinant of the matrix whose columns are the slopes of a jet.
VW_FUNCTION float slope_determinant(const Jet* jet, int dim) {
  const float4 normal = cross3(jet->slope[0], jet->slope[1]);
  return dim == 3 ? dot3(normal, jet->slope[2]) : lane(normal, 2);
}

/// Solves S x = v, where the columns of S are the slopes of a jet. Gives v where S is singular.
VW_FUNCTION float4 solve_slopes(const Jet* jet, int dim, float4 v) {
  const float4 a = jet->slope[0];
  const float4 b = jet->slope[1];
  const float4 c = dim == 3 ? jet->slope[2] : make4(0.0f, 0.0f, 1.0f, 0.0f);
  const float volume = dot3(cross3(a, b), c);
  if (!(fabs(volume) > 1e-6f)) return v;
  return make4(dot3(cross3(b, c), v), dot3(cross3(c, a), v), dot3(cross3(a, b), v), 0.0f) * (1.0f / volume);
}

/// A chain that is run backward. Its indices are those of a grid that its linear part maps onto the output's,
/// so voxel i comes from the index i + s at which s + carry e(i + s) = 0. Slopes are by index.
typedef struct {
  Affine4 carry;
  Affine4 per_mm;  ///< Of the output's index.
} Inversion;

/// s + carry e, with its slopes.
VW_FUNCTION Jet inversion_miss(const Steps* chain, VW_GLOBAL const Inversion* inversion, int dim,
                               bool extended, float4 index, float4 s) {
  const Jet shift = chain_shift(chain, dim, 1, extended, index + s);
  Jet miss = map_jet(&inversion->carry, &shift);
  miss.value += s;
  VW_UNROLL for (int a = 0; a < 3; ++a) miss.slope[a] += chain->per_mm->column[a];
  return miss;
}

/// Finds s by Newton's method, halving a step that does not help. Returns it with its derivatives by the
/// physical position, if `depth` asks for them.
///
/// Near the edge of a lattice two points can share an image: one that is displaced, and one that lies outside
/// and is not. The first is the one that was meant, so the search starts on the extended chain, and begins
/// again on the true one only if that answer does not hold there.
VW_FUNCTION Jet invert_chain(const Steps* chain, VW_GLOBAL const Inversion* inversion, int dim, int depth,
                             float4 index) {
  const int most_steps = 40;
  const float enough =
      1e-8f + 1e-13f * dot3(index, index);  // Squared voxels, and above the rounding of i + s.
  Jet found = zero_jet();
  Jet slopes = zero_jet();
  float found_miss = 3e38f;
  for (int round = 0; round < 3 && found_miss > 4.0f * enough; ++round) {
    const bool extended = round == 0;
    float4 s = round == 1 ? found.value : zero4();
    float4 step = zero4();
    float least = 3e38f;
    for (int n = 0; n < (round == 1 ? 1 : most_steps) && least > enough; ++n) {
      const Jet miss = inversion_miss(chain, inversion, dim, extended, index, s - step);
      const float square = dot3(miss.value, miss.value);
      if (!(square < least)) {
        step *= 0.5f;
        if (dot3(step, step) < enough) break;
        continue;
      }
      least = square;
      s -= step;
      step = solve_slopes(&miss, dim, miss.value);
      if (extended || square < found_miss) {
        found.value = s;
        slopes = miss;
        if (!extended) found_miss = square;
      }
    }
  }
  if (depth < 1) return found;
  VW_UNROLL for (int a = 0; a < dim; ++a) {
    found.slope[a] = solve_slopes(&slopes, dim, inversion->per_mm.column[a]) - inversion->per_mm.column[a];
  }
  return found;
}

VW_END

#endif
