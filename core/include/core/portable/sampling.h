// Where samples lie, in voxels of the fixed image. A sample is a pure function of its counters, so every back
// end draws the same ones, in any order, and a run can resume anywhere.
#ifndef VOXWARP_PORTABLE_SAMPLING_H
#define VOXWARP_PORTABLE_SAMPLING_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

typedef struct {
  uint x, y, z, w;
} Random4;

/// The pcg4d hash of Jarzynski and Olano, "Hash Functions for GPU Rendering" (2020).
VW_FUNCTION Random4 random4(uint a, uint b, uint c, uint d) {
  Random4 r = {a * 1664525U + 1013904223U, b * 1664525U + 1013904223U, c * 1664525U + 1013904223U,
               d * 1664525U + 1013904223U};
  VW_UNROLL for (int round = 0; round < 2; ++round) {
    r.x += r.y * r.w;
    r.y += r.z * r.x;
    r.z += r.x * r.y;
    r.w += r.y * r.z;
    if (round == 1) break;
    r.x ^= r.x >> 16;
    r.y ^= r.y >> 16;
    r.z ^= r.z >> 16;
    r.w ^= r.w >> 16;
  }
  return r;
}

/// Uniform on [0, 1).
VW_FUNCTION float unit_float(uint bits) { return (float)(int)(bits >> 8) * (1.0f / 16777216.0f); }

/// Listed samples are the first `count` cells. The next `count` are the displacements that they should get.
enum { kOnGrid, kAtVoxels, kAnywhere, kListed };

typedef struct {
  float4 lower;    ///< The first voxel of the sampled region,
  float4 extent;   ///< and the distance from it to the last.
  float4 window;   ///< The size of the box that one set comes from: `extent`, unless regions are random.
  Affine4 jitter;  ///< Spreads a sample over its cell, where there is a list of cells.
  int grid_first[3];
  int grid_step[3];
  uint grid_count[3];
  int kind;
  uint count;
  uint cell_count;  ///< A mask too sparse to hit by chance comes with a list of its cells' centres.
  uint key;
  int attempts;  ///< A sample that misses the mask is drawn again, this many times at most.
  int unused[2];
} Sampling;

VW_FUNCTION bool is_random(VW_GLOBAL const Sampling* s) {
  return s->kind == kAtVoxels || s->kind == kAnywhere;
}

VW_FUNCTION float4 grid_sample(VW_GLOBAL const Sampling* s, uint sample) {
  const uint row = sample / s->grid_count[0];
  const uint plane = row / s->grid_count[1];
  return make4((float)(s->grid_first[0] + (int)(sample - row * s->grid_count[0]) * s->grid_step[0]),
               (float)(s->grid_first[1] + (int)(row - plane * s->grid_count[1]) * s->grid_step[1]),
               (float)(s->grid_first[2] + (int)plane * s->grid_step[2]), 0.0f);
}

VW_FUNCTION float4 unit_floats(Random4 r) {
  return make4(unit_float(r.x), unit_float(r.y), unit_float(r.z), 0.0f);
}

/// The first corner of the box that the set `draw` comes from.
VW_FUNCTION float4 window_corner(VW_GLOBAL const Sampling* s, uint draw) {
  return s->lower + unit_floats(random4(0xFFFFFFFFU, 0, draw, s->key)) * (s->extent - s->window);
}

VW_FUNCTION float box_coordinate(int kind, float corner, float window, uint bits) {
  const float u = unit_float(bits);
  return corner + (kind == kAtVoxels ? min((float)(int)(u * (window + 1.0f)), window) : u * window);
}

VW_FUNCTION float4 box_sample(VW_GLOBAL const Sampling* s, float4 corner, Random4 r) {
  return make4(box_coordinate(s->kind, lane(corner, 0), lane(s->window, 0), r.x),
               box_coordinate(s->kind, lane(corner, 1), lane(s->window, 1), r.y),
               box_coordinate(s->kind, lane(corner, 2), lane(s->window, 2), r.z), 0.0f);
}

VW_FUNCTION float4 cell_sample(VW_GLOBAL const Sampling* s, VW_GLOBAL const float4* cells, Random4 r) {
  return cells[mul_hi(r.w, s->cell_count)] + map_position(&s->jitter, unit_floats(r));
}

VW_FUNCTION bool in_region(VW_GLOBAL const Sampling* s, float4 index) {
  bool inside = true;
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) {
    const float along = lane(index - s->lower, axis);
    inside = inside && along >= 0.0f && along <= lane(s->extent, axis);
  }
  return inside;
}

/// A mask as seen from an image: `cell` maps the image's indices to the mask's, plus a half.
typedef struct {
  Affine4 cell;
  int size[3];
  int words_per_row;  ///< 0 where there is no mask.
} MaskShape;

VW_FUNCTION bool in_mask(VW_GLOBAL const MaskShape* mask, VW_GLOBAL const uint* words, float4 index) {
  if (mask->words_per_row == 0) return true;
  const float4 at = map_position(&mask->cell, index);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) {
    if (!(lane(at, axis) >= 0.0f && lane(at, axis) < (float)mask->size[axis])) return false;
  }
  const int x = (int)lane(at, 0);
  const size_t row = (size_t)lane(at, 2) * (size_t)mask->size[1] + (size_t)lane(at, 1);
  return ((words[row * (size_t)mask->words_per_row + (size_t)(x >> 5)] >> (x & 31)) & 1U) != 0;
}

/// Draws one sample. Returns false if it has no place in the mask.
VW_FUNCTION bool draw_sample(VW_GLOBAL const Sampling* s, VW_GLOBAL const float4* cells,
                             VW_GLOBAL const MaskShape* mask, VW_GLOBAL const uint* words, uint draw,
                             uint sample, float4* index) {
  if (s->kind == kOnGrid) {
    *index = grid_sample(s, sample);
    return in_mask(mask, words, *index);
  }
  if (s->kind == kListed) {
    *index = cells[sample];
    return true;
  }
  const float4 corner = window_corner(s, draw);
  for (int attempt = 0; attempt < s->attempts; ++attempt) {
    const Random4 r = random4(sample, (uint)attempt, draw, s->key);
    *index = s->cell_count == 0 ? box_sample(s, corner, r) : cell_sample(s, cells, r);
    if (s->cell_count == 0 ? in_mask(mask, words, *index) : in_region(s, *index)) return true;
  }
  return false;
}

VW_END

#endif
