// The sum, count and extremes of the voxels of a region that lie in a mask. A work-group takes `rows_each`
// rows.

KERNEL range(uint first, uint end, uint first_row, uint rows_each, int4 start, int4 size,
             __global const MaskShape* mask, __global const uint* words, __global float4* results,
             VOLUME_ARGUMENTS(image)) {
  __local float4 scratch[GROUP];
  const Volume volume = VOLUME_OF(image);
  const uint group = first + (uint)get_group_id(0);
  const uint begin = first_row + group * rows_each;
  const uint stop = min(begin + rows_each, (uint)size.y * (uint)size.z);
  float4 mine = (float4)(MAXFLOAT, -MAXFLOAT, 0.0f, 0.0f);
  for (uint row = begin; row < stop; ++row) {
    const int y = start.y + (int)(row % (uint)size.y);
    const int z = start.z + (int)(row / (uint)size.y);
    __global const float* voxels = row_of(&volume, y, z);
    for (int x = start.x + item(); x < start.x + size.x; x += GROUP) {
      if (!in_mask(mask, words, (float4)((float)x, (float)y, (float)z, 0.0f))) continue;
      mine = (float4)(min(mine.x, voxels[x]), max(mine.y, voxels[x]), mine.z + voxels[x], mine.w + 1.0f);
    }
  }
  scratch[item()] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item() == 0) {
    for (int i = 1; i < GROUP; ++i) {
      const float4 other = scratch[i];
      mine = (float4)(min(mine.x, other.x), max(mine.y, other.y), mine.zw + other.zw);
    }
    results[group] = mine;
  }
}
