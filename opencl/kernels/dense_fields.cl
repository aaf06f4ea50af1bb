// Between a field in millimetres and the three layers of a displacement in voxels.

/// `step` is the field, as the only step of a chain on the layers' grid.
KERNEL write_field(uint first, uint end, int4 size, __global const Step* step, __global const float4* vectors,
                   __global const Affine4* to_voxels, Output layers) {
  const uint at = first + (uint)get_global_id(0);
  if (at >= end) return;
  const VoxelBatch s = batch_at(size, at);
  Jet u = zero_jet();
  u.value = map_position(&step->input.from_index, (float4)((float)s.x, (float)s.y, (float)s.z, 0.0f));
  hold_inside(step, DIM, &u);
  const float4 shift =
      map_vector(to_voxels, read_field(&step->lattice, vectors, DIM, 0, false, u.value).value);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) put(s, layers, axis, lane(shift, axis));
}

/// With the same roundings as map_vector() on the host, so that a field and its mirror have the same digits.
VW_FUNCTION float4 map_vector_unfused(__global const Affine4* map, float4 v) {
#pragma OPENCL FP_CONTRACT OFF
  return map->column[0] * v.x + map->column[1] * v.y + map->column[2] * v.z;
}

/// Gives each vector twice: as a field holds it, and as three numbers for the host. If `steps` is 0, those
/// are floats in millimetres. Otherwise the displacement is rounded to that many steps a voxel, which they
/// count in 16 bits; the least number says that it did not fit.
KERNEL read_field_out(uint first, uint end, float steps, int4 size, Input layers,
                      __global const Affine4* to_mm, __global float4* vectors, __global float* triples) {
  const uint at = first + (uint)get_global_id(0);
  if (at >= end) return;
  const VoxelBatch s = batch_at(size, at);
  float4 shift = (float4)(get(s, layers, 0), get(s, layers, 1), DIM == 3 ? get(s, layers, 2) : 0.0f, 0.0f);
  if (steps != 0.0f) {
    const float4 counts = rint(shift * steps);
    VW_UNROLL for (int axis = 0; axis < 3; ++axis)((__global short*)triples)[3 * at + axis] =
        (short)(int)(fabs(lane(counts, axis)) <= 32767.0f ? lane(counts, axis) : -32768.0f);
    shift = counts / steps;
  }
  const float4 vector = map_vector_unfused(to_mm, shift);
  vectors[at] = vector;
  if (steps == 0.0f) vstore3(vector.xyz, at, triples);
}
