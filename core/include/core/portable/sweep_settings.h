// The numbers that the sweeps of portable/sweeps.h take besides their layers.
#ifndef VOXWARP_PORTABLE_SWEEP_SETTINGS_H
#define VOXWARP_PORTABLE_SWEEP_SETTINGS_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

/// A histogram counts in whole numbers, so that the order of its sums does not matter. A sample adds this.
enum { kCountsPerSample = 65536 };
enum { kMostSweepSums = 12, kMostSweepMaxima = 2 };

/// How a similarity's force on a sample is found.
enum { kForceFromMoments, kForceFromWindow, kForceFromHistogram };

/// An array on a grid of its own.
typedef struct {
  Affine4 from_position;  ///< Takes a position of the sweep, in its voxels, to an index of the array.
  Affine4 from_detour;    ///< Adds what an earlier field, in millimetres, changes of that.
  int size[3];
  int is_present;
} SweepSource;

typedef struct {
  SweepSource image, mask, field;
  Affine4 to_step;  ///< Turns a slope per voxel into a displacement in voxels.
  /// The first and last voxel that count. Those around them are a margin.
  float4 first, last;
  float4 middle;  ///< Positions are taken from here when a force is pulled back.
  /// The force on the moving and on the fixed value is their dot product with (fixed, moving, 1).
  float4 moving_force, fixed_force;
  /// The factor and the offset that take a fixed value, and then a moving one, to its histogram's axis.
  float4 to_bins;
  float4 spacing;  ///< Of the sweep's voxels, in millimetres.

  int is_list;        ///< The shifts are the positions themselves, and the layers have no geometry.
  int is_shifted;     ///< Otherwise, whether there are shifts to add to each voxel's index.
  int needs_overlap;  ///< A position off the image does not count. Otherwise it reads 0.
  /// Whether the fixed and the moving values have a second channel, which is 1 where they count.
  int fixed_weighs, moving_weighs;
  int has_weights;  ///< The same, for a sweep that takes one side alone.
  int has_choice;   ///< Only voxels where the layer `chosen` is not 0 are samples.
  int force;
  int bins;
  float radius;   ///< Of a window.
  float epsilon;  ///< A window is flat unless its sum of squares is larger.
  float factor, own_factor, limit;
  int unused[2];
} SweepSettings;

VW_END

#endif
