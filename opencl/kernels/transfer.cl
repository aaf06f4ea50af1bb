// The device's side of transfers that save bytes.

/// Fills the voxels from `start` on from whole numbers of 8 or 16 bits, which lie at voxel `source`.
KERNEL widen(uint first, uint end, uint start, uint source, int in_bytes, float least,
             __global float* voxels) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const uint code = in_bytes != 0 ? ((__global const uchar*)(voxels + source))[id]
                                  : ((__global const ushort*)(voxels + source))[id];
  voxels[start + id] = least + (float)code;
}

/// Each change is the bits of a vector, and then its place in the field.
KERNEL amend_field(uint first, uint end, __global const uint4* changes, __global float4* field) {
  const uint id = first + (uint)get_global_id(0);
  if (id < end) field[changes[id].w] = as_float4((uint4)(changes[id].xyz, 0));
}
