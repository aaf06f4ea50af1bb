// Bending energy at one sample: the sum of the squares of all second derivatives of the whole transform.
// Both functions also give half the energy's derivative by each derivative of the active lattice.
#ifndef VOXWARP_PORTABLE_BENDING_H
#define VOXWARP_PORTABLE_BENDING_H

#ifdef __cplusplus
#include "core/portable/lattice.h"
#endif

VW_BEGIN

/// Where all earlier links are linear, the energy is one quadratic form of the lattice's second derivatives.
typedef struct {
  float at[6][6];
} BendingForm;

VW_FUNCTION float flat_bending(VW_GLOBAL const BendingForm* form, const Jet* s, int dim, Jet* adjoint) {
  float4 energy = zero4();
  VW_UNROLL for (int p = 0; p < curve_count(dim); ++p) {
    float4 sum = zero4();
    VW_UNROLL for (int q = 0; q < curve_count(dim); ++q) sum += s->curve[q] * form->at[p][q];
    adjoint->curve[p] = sum;
    energy += sum * s->curve[p];
  }
  return lane(energy, 0) + lane(energy, 1) + lane(energy, 2);
}

/// The general case, in which earlier lattices have bent both the active lattice's input `u` and `shift`.
VW_FUNCTION float curved_bending(Jet shift, const Jet* s, const Jet* u, int dim, Jet* adjoint) {
  add_composition(&shift, s, u, dim, 2);
  *adjoint = zero_jet();
  float energy = 0.0f;
  VW_UNROLL for (int of = 0; of < curve_count(dim); ++of) {
    const float4 counted = shift.curve[of] * (first_axis(of) == second_axis(of) ? 1.0f : 2.0f);
    energy += dot3(counted, shift.curve[of]);
    VW_UNROLL for (int j = 0; j < dim; ++j) adjoint->slope[j] += counted * lane(u->curve[of], j);
    VW_UNROLL for (int by = 0; by < curve_count(dim); ++by) {
      adjoint->curve[by] += counted * curve_factor(u, by, of);
    }
  }
  return energy;
}

VW_END

#endif
