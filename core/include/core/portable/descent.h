// The step rule of standard and adaptive gradient descent (Klein et al. 2009), and the state that it keeps.
#ifndef VOXWARP_PORTABLE_DESCENT_H
#define VOXWARP_PORTABLE_DESCENT_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

/// What an evaluation gives besides the gradient.
typedef struct {
  float value;
  float valid_share;
  float similarity, penalty;  ///< The parts of one metric's value, before their weights.
} Outcome;

enum { kRememberedSteps = 256 };

typedef struct {
  float value, time, gain;
  float gradient_norm;  ///< In scaled space.
} StepNote;

/// The weight of a term under UseRelativeWeights, from the squared gradient norms of the first term and
/// itself.
VW_FUNCTION float relative_weight(float weight, real first_square, real own_square) {
  return own_square > 1e-20f ? weight * (float)sqrt(first_square / own_square) : 1.0f;
}

enum { kRunning, kTooFewSamples, kDiverged };

typedef struct {
  int iteration;
  uint draw;    ///< Names the current set of samples.
  int attempt;  ///< The sets that this iteration has rejected.
  int status;
  float time;
  float value;        ///< Of the last step's evaluation.
  float least_share;  ///< The smallest share of valid samples that a step, or the failure, has seen.
} DescentState;

/// The gain is a / (offset + time + 1)^alpha.
typedef struct {
  float a, offset, alpha;
  int constant_gain;  ///< The gain ignores the time.
  int adaptive;  ///< Time moves by a sigmoid of successive gradients' inner product, instead of by `tick`.
  float tick;
  float sigmoid_max, sigmoid_min, sigmoid_scale;
  int renew;             ///< Every step has new samples.
  int attempts;          ///< How often a set with too few valid samples is drawn again.
  float required_share;  ///< What is too few.
  int strict;            ///< Too few after the last attempt is a failure. None at all always is.
} DescentRule;

VW_FUNCTION bool takes_step(VW_GLOBAL const DescentRule* rule, DescentState state, Outcome outcome) {
  if (state.status != kRunning || !(outcome.valid_share > 0.0f) || !isfinite(outcome.value)) return false;
  return outcome.valid_share >= rule->required_share ||
         (rule->strict == 0 && state.attempt >= rule->attempts);
}

VW_FUNCTION float gain_at(VW_GLOBAL const DescentRule* rule, DescentState state) {
  return rule->a / pow(rule->offset + (rule->constant_gain != 0 ? 0.0f : state.time) + 1.0f, rule->alpha);
}

/// The state after an evaluation. `inner` is the product of its gradient and the last step's, in scaled
/// space.
VW_FUNCTION DescentState advance(VW_GLOBAL const DescentRule* rule, DescentState state, Outcome outcome,
                                 real inner) {
  if (state.status != kRunning) return state;
  if (!takes_step(rule, state, outcome)) {
    if (!isfinite(outcome.value)) {
      state.status = kDiverged;
    } else if (state.attempt >= rule->attempts) {
      state.status = kTooFewSamples;
      state.least_share = outcome.valid_share;
    }
    ++state.attempt;
    ++state.draw;
    return state;
  }
  if (rule->adaptive == 0) {
    state.time += rule->tick;
  } else if (state.iteration > 0) {
    const real high = rule->sigmoid_max;
    const real low = rule->sigmoid_min;
    const real growth = exp(min(inner / rule->sigmoid_scale, (real)60));
    state.time = max(0.0f, state.time + (float)(low + (high - low) * low / (low - high * growth)));
  }
  ++state.iteration;
  state.draw += rule->renew != 0 ? 1 : 0;
  state.attempt = 0;
  state.value = outcome.value;
  state.least_share = min(state.least_share, outcome.valid_share);
  return state;
}

VW_END

#endif
