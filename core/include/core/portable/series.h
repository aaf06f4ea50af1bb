// What a metric over all frames of a series adds to the constants of each frame's own.
#ifndef VOXWARP_PORTABLE_SERIES_H
#define VOXWARP_PORTABLE_SERIES_H

#ifdef __cplusplus
#include "core/portable/descent.h"
#include "core/portable/sampling.h"
#endif

VW_BEGIN

enum { kVariance, kComponents, kSeriesDisplacement };

typedef struct {
  int measure;
  int frames;
  int knots;
  int quads;   ///< The float4 of one knot's parameters.
  int slots;   ///< The frames that one sample reads.
  int random;  ///< Each sample picks its own. Otherwise slot i is frame i.
  int anchor;  ///< The frame of every sample's first slot, or -1.
  float anchor_weight;
  int blended;  ///< A frame's parameters are a blend of knots, instead of one knot's.
  int subtract_mean;
  uint points_each;      ///< The float4 of one frame's earlier links.
  uint mask_words_each;  ///< Of one frame's moving mask; 0 if all share one.
} SeriesConstants;

typedef struct {
  int knot[4];
  float weight[4];
} Blend;

/// Decides the frames of a sample. It depends on the sample's voxel, because back ends number samples
/// differently.
VW_FUNCTION Random4 pick_key(VW_GLOBAL const Sampling* sampling, uint draw, int iteration, float4 index) {
  return random4((uint)(int)lane(index, 0), (uint)(int)lane(index, 1) + (sampling->key << 12),
                 (uint)(int)lane(index, 2) + (sampling->key & 0xFFF00000U), draw + ((uint)iteration << 16));
}

/// The frame in one slot of a sample; no two slots get the same. It follows a keyed permutation of the next
/// power of two until that lands on a frame.
VW_FUNCTION int picked_frame(VW_GLOBAL const SeriesConstants* s, Random4 key, int slot) {
  if (s->random == 0) return slot;
  const int anchors = s->anchor >= 0 ? 1 : 0;
  if (slot < anchors) return s->anchor;
  const uint pool = (uint)(s->frames - anchors);
  uint bits = 2;
  while (1U << bits < pool) ++bits;
  const uint mask = (1U << bits) - 1;
  uint x = (uint)(slot - anchors);
  do {
    x = (x * (key.x >> 8 | 1U) + (key.y >> 8)) & mask;
    x ^= x >> (bits / 2);
    x = (x * (key.z >> 8 | 1U) + (key.y >> 20)) & mask;
    x ^= x >> 1;
  } while (x >= pool);
  x += mul_hi(key.w, pool);
  const int frame = (int)(x >= pool ? x - pool : x);
  return anchors == 1 && frame >= s->anchor ? frame + 1 : frame;
}

/// How often a frame counts among those of a sample.
VW_FUNCTION float frame_weight(VW_GLOBAL const SeriesConstants* s, int frame) {
  return frame == s->anchor ? s->anchor_weight : 1.0f;
}

/// `valid` counts the samples on which `cost` rests. A grid point outside the mask never counted.
VW_FUNCTION Outcome series_outcome(VW_GLOBAL const Sampling* sampling, real drawn, real valid, real cost) {
  const real wanted = sampling->kind == kOnGrid ? drawn : (real)sampling->count;
  const Outcome outcome = {(float)cost, valid > 0 ? (float)(valid / wanted) : 0.0f, (float)cost, 0.0f};
  return outcome;
}

VW_END

#endif
