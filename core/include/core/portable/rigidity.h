// The rigidity penalty of Staring et al. (2007), with elastix's filters for the derivatives. Those are not
// the true second derivatives, and run along the lattice's axes whatever its direction, but published weights
// rest on them.
#ifndef VOXWARP_PORTABLE_RIGIDITY_H
#define VOXWARP_PORTABLE_RIGIDITY_H

#ifdef __cplusplus
#include "core/portable/chain.h"
#include "core/portable/descent.h"
#endif

VW_BEGIN

typedef struct {
  Lattice lattice;
  Placement
      to_moving;  ///< From a control point and its displacement to the moving image's index, plus a half.
  float4 per_spacing;
  int size[3];         ///< Of the lattice, without its padding.
  float first_input;   ///< The input of walk() at control point 0.
  int moving_size[3];  ///< Zeros if there is no moving image.
  float weight;
  float linearity, orthonormality, properness;
  int unused;
} Rigidity;

/// What a control point keeps between the passes: the slopes' adjoints, then the curves'. The w of the first
/// is how rigid the point is.
VW_FUNCTION int rigidity_adjoints(int dim) { return dim + curve_count(dim); }

/// Lanes 0 to 2 are one tap of the filters that smooth, take a difference, and take a second difference.
VW_FUNCTION float4 rigidity_tap(int tap) {
  return tap == 1 ? make4(4.0f / 6.0f, 0.0f, -2.0f, 0.0f) : make4(1.0f / 6.0f, (float)(tap - 1), 1.0f, 0.0f);
}

/// Which of those filters an axis has in a slope or curve, counted as rigidity_adjoints() does.
VW_FUNCTION int rigidity_filter(int dim, int derivative, int axis) {
  if (derivative < dim) return derivative == axis ? 1 : 0;
  return (first_axis(derivative - dim) == axis ? 1 : 0) + (second_axis(derivative - dim) == axis ? 1 : 0);
}

VW_FUNCTION float rigidity_factor(VW_GLOBAL const Rigidity* r, int dim, int derivative) {
  if (derivative < dim) return 0.5f * lane(r->per_spacing, derivative);
  const int a = first_axis(derivative - dim);
  const int b = second_axis(derivative - dim);
  const float half_of_it = 0.5f * lane(r->per_spacing, a) * lane(r->per_spacing, b);
  return a == b ? half_of_it : half_of_it * half_of_it;
}

VW_FUNCTION float rigidity_at(VW_GLOBAL const Rigidity* r, VW_GLOBAL const float4* points,
                              VW_GLOBAL const float* moving, int dim, float4 index, float fixed) {
  if (r->moving_size[0] == 0) return fixed;
  const float4 u = index + make4(r->first_input, r->first_input, r->first_input, 0.0f);
  const float4 at = place(&r->to_moving, index, walk(&r->lattice, points, dim, 0, u).value);
  size_t voxel = 0;
  VW_UNROLL for (int axis = dim - 1; axis >= 0; --axis) {
    if (!(lane(at, axis) >= 0.0f && lane(at, axis) < (float)r->moving_size[axis])) return fixed;
    voxel = voxel * (size_t)r->moving_size[axis] + (size_t)(int)lane(at, axis);
  }
  return max(fixed, moving[voxel]);
}

/// The first pass, for control point `point` of `count`. Stores its adjoints, and returns how rigid it is and
/// its share of the energy.
VW_FUNCTION float4 measure_rigidity(VW_GLOBAL const Rigidity* r, VW_GLOBAL const float4* points,
                                    VW_GLOBAL const float* fixed, VW_GLOBAL const float* moving, int dim,
                                    int point, int count, VW_GLOBAL float4* adjoints) {
  const int x = point % r->size[0];
  const int y = point / r->size[0] % r->size[1];
  const int z = point / r->size[0] / r->size[1];
  const float rigid =
      rigidity_at(r, points, moving, dim, make4((float)x, (float)y, (float)z, 0.0f), fixed[point]);
  adjoints[point] = zero4();
  if (rigid == 0.0f) return zero4();

  float4 d[9];
  VW_UNROLL for (int n = 0; n < 9; ++n) d[n] = zero4();
  const int planes = dim == 3 ? 3 : 1;
  VW_ROLLED for (int k = 0; k < planes; ++k) {
    const int plane = min(max(z + k - 1, 0), r->size[2] - 1);
    const float4 along_z = dim == 3 ? rigidity_tap(k) : make4(1.0f, 0.0f, 0.0f, 0.0f);
    VW_UNROLL for (int j = 0; j < 3; ++j) {
      VW_GLOBAL const float4* row =
          points + (plane * r->lattice.size[1] + min(max(y + j - 1, 0), r->size[1] - 1)) * r->lattice.size[0];
      const float4 before = row[max(x - 1, 0)];
      const float4 after = row[min(x + 1, r->size[0] - 1)];
      const float4 along_x[3] = {(before + after) * (1.0f / 6.0f) + row[x] * (4.0f / 6.0f), after - before,
                                 (before - row[x]) + (after - row[x])};
      VW_UNROLL for (int n = 0; n < rigidity_adjoints(dim); ++n) {
        d[n] += along_x[rigidity_filter(dim, n, 0)] * (lane(rigidity_tap(j), rigidity_filter(dim, n, 1)) *
                                                       lane(along_z, rigidity_filter(dim, n, 2)));
      }
    }
  }
  VW_UNROLL for (int n = 0; n < rigidity_adjoints(dim); ++n) d[n] *= rigidity_factor(r, dim, n);

  // The columns of A = I + D. Both conditions are written in D, so that float keeps a small departure.
  const float4 unit[3] = {make4(1.0f, 0.0f, 0.0f, 0.0f), make4(0.0f, 1.0f, 0.0f, 0.0f),
                          make4(0.0f, 0.0f, 1.0f, 0.0f)};
  const float4 third = dim == 3 ? d[2] : zero4();
  const float4 a[3] = {unit[0] + d[0], unit[1] + d[1], unit[2] + third};
  const float swelling = lane(d[0], 0) + lane(d[1], 1) + lane(third, 2) + lane(cross3(d[0], d[1]), 2) +
                         lane(cross3(d[1], third), 0) + lane(cross3(third, d[0]), 1) +
                         dot3(cross3(d[0], d[1]), third);
  float energy = r->properness * swelling * swelling;
  float4 pull[3];
  VW_UNROLL for (int i = 0; i < dim; ++i) pull[i] =
      cross3(a[(i + 1) % 3], a[(i + 2) % 3]) * (r->properness * swelling);
  VW_UNROLL for (int i = 0; i < dim; ++i) {
    VW_UNROLL for (int j = i; j < dim; ++j) {
      const float strain = lane(d[i], j) + lane(d[j], i) + dot3(d[i], d[j]);
      energy += r->orthonormality * strain * strain;
      pull[i] += a[j] * (r->orthonormality * strain);
      pull[j] += a[i] * (r->orthonormality * strain);
    }
  }
  VW_UNROLL for (int n = 0; n < rigidity_adjoints(dim); ++n) {
    if (n >= dim) energy += r->linearity * dot3(d[n], d[n]);
    const float4 own =
        (n < dim ? pull[n % 3] : d[n] * r->linearity) * (2.0f * rigid * rigidity_factor(r, dim, n));
    adjoints[(size_t)n * (size_t)count + (size_t)point] =
        make4(lane(own, 0), lane(own, 1), lane(own, 2), n == 0 ? rigid : 0.0f);
  }
  return make4(rigid, rigid * energy, 0.0f, 0.0f);
}

/// From the sums of what measure_rigidity() returns.
VW_FUNCTION Outcome rigidity_outcome(VW_GLOBAL const Rigidity* r, real rigid, real energy) {
  const float mean = rigid > 1e-14f ? (float)(energy / rigid) : 0.0f;
  const Outcome outcome = {r->weight * mean, 1.0f, 0.0f, mean};
  return outcome;
}
VW_FUNCTION float rigidity_scale(VW_GLOBAL const Rigidity* r, real rigid) {
  return rigid > 1e-14f ? (float)(r->weight / rigid) : 0.0f;
}

/// What the filters at `at` + `offset` take of the point at `at`. An edge point also stands in for those
/// beyond.
VW_FUNCTION float4 rigidity_share(int at, int offset, int size) {
  float4 share = rigidity_tap(1 - offset);
  if (offset == 0 && at == 0) share += rigidity_tap(0);
  if (offset == 0 && at == size - 1) share += rigidity_tap(2);
  return share;
}

/// The second pass: the gradient at a point of the padded lattice, before rigidity_scale().
VW_FUNCTION float4 gather_rigidity(VW_GLOBAL const Rigidity* r, VW_GLOBAL const float4* adjoints, int dim,
                                   int padded_point, int count) {
  const int x = padded_point % r->lattice.size[0];
  const int y = padded_point / r->lattice.size[0] % r->lattice.size[1];
  const int z = padded_point / r->lattice.size[0] / r->lattice.size[1];
  if (x >= r->size[0] || y >= r->size[1] || z >= r->size[2]) return zero4();
  float4 sum = zero4();
  for (int k = max(z - 1, 0); k <= min(z + 1, r->size[2] - 1); ++k) {
    const float4 along_z = rigidity_share(z, k - z, r->size[2]);
    for (int j = max(y - 1, 0); j <= min(y + 1, r->size[1] - 1); ++j) {
      const float4 along_y = rigidity_share(y, j - y, r->size[1]);
      for (int i = max(x - 1, 0); i <= min(x + 1, r->size[0] - 1); ++i) {
        VW_GLOBAL const float4* own = adjoints + ((k * r->size[1] + j) * r->size[0] + i);
        if (lane(own[0], 3) == 0.0f) continue;
        const float4 along_x = rigidity_share(x, i - x, r->size[0]);
        float4 part = zero4();
        VW_UNROLL for (int n = 0; n < rigidity_adjoints(dim); ++n) {
          part += own[(size_t)n * (size_t)count] *
                  (lane(along_x, rigidity_filter(dim, n, 0)) *
                   (lane(along_y, rigidity_filter(dim, n, 1)) * lane(along_z, rigidity_filter(dim, n, 2))));
        }
        sum += part;
      }
    }
  }
  return make4(lane(sum, 0), lane(sum, 1), lane(sum, 2), 0.0f);
}

VW_END

#endif
