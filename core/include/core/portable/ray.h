// One ray through a volume, by Joseph's method (1982), which is elastix's too: it is sampled on each voxel
// plane across its steepest index axis, bilinearly, and the volume fades to nothing over one voxel beyond its
// faces.
#ifndef VOXWARP_PORTABLE_RAY_H
#define VOXWARP_PORTABLE_RAY_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

/// The rays of a camera at one pose. Positions are voxel indices, counted from the volume's middle.
///
/// A ray is held as its direction d and its moment, point x d. Both are affine in the pixel, and neither
/// grows with the distance of the source, so float suffices for a beam that is all but parallel.
typedef struct {
  float4 direction[3], moment[3];  ///< For a step in x, a step in y, and at the detector's middle.
  float4 source;
  float4 size;       ///< Of the volume.
  float4 metric[3];  ///< The squared physical length of an index vector q is q . metric q.
  int width, height;
  float threshold, least;  ///< A sample counts as max(least, value - threshold),
  float scale;             ///< times this, times the length of a step.
  float opaque;            ///< The line integral at which a ray stops.
  int transmits;           ///< The signal is exp(-integral), not the integral.
  int unused;
} Rays;

/// A part of a volume. It owns the samples whose z, rounded down, is in [lower, upper); a whole volume has
/// [-1, size). It holds the planes that those read, and so shares one with the next slab.
typedef struct {
  int lower, upper;
} Slab;

VW_FUNCTION int first_plane(Slab slab) { return max(slab.lower, 0); }
VW_FUNCTION int last_plane(Slab slab, int planes) { return min(slab.upper, planes - 1); }

/// On plane k of `axis`, the ray is at point + (k - middle) slope.
typedef struct {
  float4 point, slope;
  int axis;
  bool rises;    ///< It meets the planes in the order of their indices.
  float length;  ///< Of a step, in physical units.
} Ray;

/// The other two axes. u is x, whose voxels are neighbours in memory, and v is z, wherever they can be.
VW_FUNCTION int u_axis(int axis) { return axis == 0 ? 1 : 0; }
VW_FUNCTION int v_axis(int axis) { return axis == 2 ? 1 : 2; }
VW_FUNCTION float middle_of(VW_GLOBAL const Rays* rays, int axis) {
  return 0.5f * (lane(rays->size, axis) - 1.0f);
}

VW_FUNCTION float4 metric_times(VW_GLOBAL const Rays* rays, float4 q) {
  return rays->metric[0] * lane(q, 0) + rays->metric[1] * lane(q, 1) + rays->metric[2] * lane(q, 2);
}

VW_FUNCTION Ray ray_at(VW_GLOBAL const Rays* rays, int column, int row) {
  const float x = (float)column - 0.5f * (float)(rays->width - 1);
  const float y = (float)row - 0.5f * (float)(rays->height - 1);
  const float4 d = rays->direction[0] * x + rays->direction[1] * y + rays->direction[2];
  const float4 m = rays->moment[0] * x + rays->moment[1] * y + rays->moment[2];
  const float across = max(fabs(lane(d, 0)), fabs(lane(d, 1)));
  Ray ray;
  ray.axis = fabs(lane(d, 2)) >= across ? 2 : fabs(lane(d, 1)) >= across ? 1 : 0;
  const float along = lane(d, ray.axis);
  const float inverse = 1.0f / along;
  ray.rises = along > 0.0f;
  ray.slope = d * inverse;
  ray.point = (ray.axis == 0   ? make4(0.0f, -lane(m, 2), lane(m, 1), 0.0f)
               : ray.axis == 1 ? make4(lane(m, 2), 0.0f, -lane(m, 0), 0.0f)
                               : make4(-lane(m, 1), lane(m, 0), 0.0f, 0.0f)) *
              inverse;
  ray.length = sqrt(dot3(ray.slope, metric_times(rays, ray.slope)));
  return ray;
}

/// The planes in [first, end).
typedef struct {
  float first, end;
} Planes;

/// Keeps the planes on which the ray's index along `axis` may be in [lower, upper], whatever the rounding.
VW_FUNCTION Planes clip_planes(VW_GLOBAL const Rays* rays, const Ray* ray, int axis, float lower, float upper,
                               Planes planes) {
  const float margin = 1e-6f * (lane(rays->size, axis) + lane(rays->size, ray->axis));
  const float slope = lane(ray->slope, axis);
  const float inverse = 1.0f / (fabs(slope) > 1e-12f ? slope : 1e-12f);
  const float at = lane(ray->point, axis) + middle_of(rays, axis);
  const float one = (lower - margin - at) * inverse + middle_of(rays, ray->axis);
  const float other = (upper + margin - at) * inverse + middle_of(rays, ray->axis);
  planes.first = max(planes.first, min(one, other));
  planes.end = min(planes.end, max(one, other) + 1.0f);
  return planes;
}

/// The planes beyond the source on which a ray may have a sample that the slab owns. Both ends are whole.
VW_FUNCTION Planes planes_of(VW_GLOBAL const Rays* rays, const Ray* ray, Slab slab) {
  const float count = lane(rays->size, ray->axis);
  const float source = lane(rays->source, ray->axis) + middle_of(rays, ray->axis);
  Planes planes = {ray->rises ? max(source, 0.0f) : 0.0f, ray->rises ? count : min(source + 1.0f, count)};
  planes = clip_planes(rays, ray, u_axis(ray->axis), -1.0f, lane(rays->size, u_axis(ray->axis)), planes);
  if (ray->axis == 2) {
    planes = clip_planes(rays, ray, 1, -1.0f, lane(rays->size, 1), planes);
    planes.first = max(planes.first, (float)slab.lower);
    planes.end = min(planes.end, (float)slab.upper);
  } else {
    planes = clip_planes(rays, ray, 2, (float)slab.lower, (float)slab.upper, planes);
  }
  if (!(planes.first < planes.end)) planes.first = planes.end = 0.0f;
  const int before = (int)planes.first;
  planes.first = (float)(before + ((float)before < planes.first ? 1 : 0));
  planes.end = (float)(int)planes.end;
  return planes;
}

/// The sum of samples past which a ray is opaque.
VW_FUNCTION float opaque_sum(VW_GLOBAL const Rays* rays, const Ray* ray) {
  return rays->opaque / (rays->scale * ray->length);
}

/// A pixel, from the sum of its ray's samples.
VW_FUNCTION float signal_of(VW_GLOBAL const Rays* rays, const Ray* ray, float sum) {
  const float integral = rays->scale * ray->length * sum;
  return rays->transmits == 0 ? integral : sum > opaque_sum(rays, ray) ? 0.0f : exp(-integral);
}

/// The derivative of a pixel by length times sum.
VW_FUNCTION float signal_slope(VW_GLOBAL const Rays* rays, const Ray* ray, float sum) {
  return rays->transmits == 0 ? rays->scale : -rays->scale * signal_of(rays, ray, sum);
}

/// The derivatives by [A | b], row by row, where all rays move by x -> x + A x + b.
typedef struct {
  float4 row[3];
} RayPull;

/// The gradient of a sample that stays on its plane, by a move of the ray, from its slopes along u and v.
VW_FUNCTION float4 on_plane(const Ray* ray, float u, float v) {
  const float along = -(u * lane(ray->slope, u_axis(ray->axis)) + v * lane(ray->slope, v_axis(ray->axis)));
  return ray->axis == 0   ? make4(along, u, v, 0.0f)
         : ray->axis == 1 ? make4(u, along, v, 0.0f)
                          : make4(u, v, along, 0.0f);
}

/// One ray's share. A move is affine along the ray, so four sums stand for all its samples: `slopes` has
/// those of their slopes along u and v, and of the same times k - middle. A turn also changes the length of a
/// step.
VW_FUNCTION RayPull pull_ray(VW_GLOBAL const Rays* rays, const Ray* ray, float sum, float4 slopes,
                             float by_pixel) {
  const float weight = by_pixel * signal_slope(rays, ray, sum) * ray->length;
  const float4 unit =
      make4(ray->axis == 0 ? 1.0f : 0.0f, ray->axis == 1 ? 1.0f : 0.0f, ray->axis == 2 ? 1.0f : 0.0f, 0.0f);
  const float4 by_point = on_plane(ray, lane(slopes, 0), lane(slopes, 1)) * weight;
  const float4 by_slope = (on_plane(ray, lane(slopes, 2), lane(slopes, 3)) +
                           (metric_times(rays, ray->slope) / (ray->length * ray->length) - unit) * sum) *
                          weight;
  const float4 point = ray->point + make4(0.0f, 0.0f, 0.0f, 1.0f);
  RayPull pull;
  VW_UNROLL for (int r = 0; r < 3; ++r) pull.row[r] =
      point * lane(by_point, r) + ray->slope * lane(by_slope, r);
  return pull;
}

VW_END

#endif
