// Rays through a slab, one to a work-item, and their adjoints. `bounds` is the slab, and the first plane in
// `voxels`.

/// Rays are numbered by squares of 8 x 8 pixels, so that a work-group reads a narrow beam whichever way it is
/// turned.
VW_FUNCTION int2 pixel_of(__global const Rays* rays, uint id) {
  const uint across = ((uint)rays->width + 7) / 8;
  const uint square = id / 64;
  return (int2)((int)(square % across * 8 + id % 8), (int)(square / across * 8 + id / 8 % 8));
}

/// A ray as a loop over its planes needs it. Pairs are for u and v.
typedef struct {
  float2 point, slope;
  int2 size, stride;
  int2 owned;  ///< The cells along v whose samples count.
  int plane_stride, axis;
  float middle;
  int start, step, count;  ///< The planes, front to back.
} Walk;

VW_FUNCTION Walk walk_of(__global const Rays* rays, const Ray* ray, int4 bounds) {
  const Slab slab = {bounds.x, bounds.y};
  const Planes planes = planes_of(rays, ray, slab);
  const int u = u_axis(ray->axis);
  const int v = v_axis(ray->axis);
  const int row = (int)rays->size.x;
  const int plane = row * (int)rays->size.y;
  Walk walk;
  walk.point = (float2)(lane(ray->point, u) + middle_of(rays, u), lane(ray->point, v) + middle_of(rays, v));
  walk.slope = (float2)(lane(ray->slope, u), lane(ray->slope, v));
  walk.size = (int2)((int)lane(rays->size, u), (int)lane(rays->size, v));
  walk.stride = (int2)(u == 0 ? 1 : row, v == 1 ? row : plane);
  walk.owned = ray->axis == 2 ? (int2)(-1, walk.size.y) : bounds.xy;
  walk.plane_stride = ray->axis == 0 ? 1 : ray->axis == 1 ? row : plane;
  walk.axis = ray->axis;
  walk.middle = middle_of(rays, ray->axis);
  walk.start = ray->rises ? (int)planes.first : (int)planes.end - 1;
  walk.step = ray->rises ? 1 : -1;
  walk.count = (int)(planes.end - planes.first);
  return walk;
}

/// The four voxels around a sample, u fastest.
typedef struct {
  float2 fraction;
  int2 cell;
  int4 on;  ///< All bits set for a voxel that exists, of a sample that the slab owns.
} Corners;

VW_FUNCTION Corners corners_at(const Walk* walk, int plane) {
  const float2 position = walk->slope * ((float)plane - walk->middle) + walk->point;
  Corners corners;
  corners.cell = convert_int2(floor(position));
  corners.fraction = position - convert_float2(corners.cell);
  const int4 u = corners.cell.x + (int4)(0, 1, 0, 1);
  const int4 v = corners.cell.y + (int4)(0, 0, 1, 1);
  const bool owned = corners.cell.y >= walk->owned.x && corners.cell.y < walk->owned.y;
  corners.on = (u >= 0) & (u < walk->size.x) & (v >= 0) & (v < walk->size.y) & (owned ? -1 : 0);
  return corners;
}

/// In an array that starts at plane `first_z`. Voxels that are not on get 0.
VW_FUNCTION int4 offsets_of(const Walk* walk, const Corners* corners, int plane, int first_z) {
  const int offset = corners->cell.x * walk->stride.x +
                     (corners->cell.y - (walk->axis == 2 ? 0 : first_z)) * walk->stride.y +
                     (plane - (walk->axis == 2 ? first_z : 0)) * walk->plane_stride;
  return (offset + (int4)(0, walk->stride.x, walk->stride.y, walk->stride.x + walk->stride.y)) & corners->on;
}

/// The value less the threshold, and its slopes along u and v.
VW_FUNCTION float3 bilinear(__global const float* voxels, int4 at, const Corners* corners, float threshold) {
  const float4 read = (float4)(voxels[at.x], voxels[at.y], voxels[at.z], voxels[at.w]);
  const float4 value = as_float4(as_int4(read - threshold) & corners->on);
  const float2 steps = value.yw - value.xz;
  const float2 rows = value.xz + steps * corners->fraction.x;
  return (float3)(rows.x + (rows.y - rows.x) * corners->fraction.y,
                  steps.x + (steps.y - steps.x) * corners->fraction.y, rows.y - rows.x);
}

/// Goes on from the sums of the slabs before, unless `bounds.w` says that this is the first.
KERNEL cast(uint first, uint end, int4 bounds, __global const float* voxels, int for_pose,
            __global const Rays* rays, __global float* sums, __global float4* slopes, __global float* image) {
  const uint id = first + (uint)get_global_id(0);
  const int2 at = pixel_of(rays, id);
  if (id >= end || at.x >= rays->width || at.y >= rays->height) return;
  const int pixel = at.y * rays->width + at.x;
  const Ray ray = ray_at(rays, at.x, at.y);
  const Walk walk = walk_of(rays, &ray, bounds);
  const float limit = opaque_sum(rays, &ray);
  const float threshold = rays->threshold;
  const float least = rays->least;
  float sum = bounds.w != 0 ? 0.0f : sums[pixel];
  float4 sloped = bounds.w != 0 || for_pose == 0 ? zero4() : slopes[pixel];
  for (int i = 0, plane = walk.start; i < walk.count && sum <= limit; ++i, plane += walk.step) {
    const Corners corners = corners_at(&walk, plane);
    const float3 sample = bilinear(voxels, offsets_of(&walk, &corners, plane, bounds.z), &corners, threshold);
    if (sample.x < least) continue;
    sum += sample.x;
    sloped += (float4)(sample.yz, sample.yz * ((float)plane - walk.middle));
  }
  sums[pixel] = sum;
  if (for_pose != 0) slopes[pixel] = sloped;
  image[pixel] = signal_of(rays, &ray, sum);
}

/// Each work-group leaves the sums of its pixels, which are counted row by row from `before` on.
KERNEL pull_pose(uint first, uint end, uint before, __global const Rays* rays, __global const float* sums,
                 __global const float4* slopes, __global const float* by_pixel, __global Sums* slots) {
  __local float4 scratch[3 * GROUP];
  const uint id = first + (uint)get_global_id(0);
  Sums mine = no_sums();
  if (id < end) {
    const uint pixel = before + id;
    const Ray ray = ray_at(rays, (int)(pixel % (uint)rays->width), (int)(pixel / (uint)rays->width));
    const RayPull pull = pull_ray(rays, &ray, sums[pixel], slopes[pixel], by_pixel[pixel]);
    VW_UNROLL for (int r = 0; r < 3; ++r) mine.part[r] = pull.row[r];
  }
  const Sums total = group_sums(mine, false, scratch);
  if (item() == 0) slots[id / GROUP] = total;
}

/// Adds to a sum of two signed words, low + 2^32 high. Whole numbers give one result in any order.
VW_FUNCTION void add_quanta(__global int* words, int quanta) {
  if (quanta == 0) return;
  const int before = atomic_add(words, quanta);
  const int after = as_int(as_uint(before) + as_uint(quanta));
  if (((before ^ after) & (quanta ^ after)) < 0) atomic_add(words + 1, quanta < 0 ? -1 : 1);
}

/// `totals` has two words for each voxel from plane `bounds.w` on.
KERNEL spread(uint first, uint end, int4 bounds, __global const float* voxels, float quanta_per_unit,
              __global const Rays* rays, __global const float* sums, __global const float* by_pixel,
              __global int* totals) {
  const uint id = first + (uint)get_global_id(0);
  const int2 at = pixel_of(rays, id);
  if (id >= end || at.x >= rays->width || at.y >= rays->height) return;
  const int pixel = at.y * rays->width + at.x;
  const Ray ray = ray_at(rays, at.x, at.y);
  const float weight = by_pixel[pixel] * signal_slope(rays, &ray, sums[pixel]) * ray.length * quanta_per_unit;
  if (weight == 0.0f) return;
  const Walk walk = walk_of(rays, &ray, bounds);
  const float threshold = rays->threshold;
  const bool clamps = rays->least == 0.0f;
  for (int i = 0, plane = walk.start; i < walk.count; ++i, plane += walk.step) {
    const Corners corners = corners_at(&walk, plane);
    if (clamps &&
        bilinear(voxels, offsets_of(&walk, &corners, plane, bounds.z), &corners, threshold).x < 0.0f)
      continue;
    const float2 t = corners.fraction;
    const float4 shares =
        (float4)(1.0f - t.x, t.x, 1.0f - t.x, t.x) * (float4)(1.0f - t.y, 1.0f - t.y, t.y, t.y);
    const int4 quanta = convert_int4(rint(shares * weight)) & corners.on;
    const int4 words = 2 * offsets_of(&walk, &corners, plane, bounds.w);
    add_quanta(totals + words.x, quanta.x);
    add_quanta(totals + words.y, quanta.y);
    add_quanta(totals + words.z, quanta.z);
    add_quanta(totals + words.w, quanta.w);
  }
}

/// Turns the totals into floats, and clears them.
KERNEL settle(uint first, uint end, float quantum, __global int2* totals, __global float* by_voxel) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const float2 words = convert_float2(totals[id]);
  by_voxel[id] = (words.y * 4294967296.0f + words.x) * quantum;
  totals[id] = (int2)(0, 0);
}
