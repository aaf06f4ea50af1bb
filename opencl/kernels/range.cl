// The sum, count and extremes of the voxels of a region that lie in a mask. A work-group takes `rows_each`
// rows.

KERNEL range(uint first, uint end, uint first_row, uint rows_each, int4 start, int4 size,
             __global const MaskShape* mask, __global const uint* words, __global float4* results,
             VOLUME_ARGUMENTS(image)) {
  __local float4 scratch[3 * GROUP];
  const Volume volume = VOLUME_OF(image);
  const uint group = first + (uint)get_group_id(0);
  const uint begin = first_row + group * rows_each;
  const uint stop = min(begin + rows_each, (uint)size.y * (uint)size.z);
  float4 mine = (float4)(0.0f, -MAXFLOAT, -MAXFLOAT, 0.0f);  // The sum, the greatest and minus the least.
  float count = 0.0f;
  // On a CPU a work-item takes whole rows. On a GPU, neighbours read neighbours.
  for (uint row = begin + (CPU_FORM ? item() : 0); row < stop; row += CPU_FORM ? GROUP : 1) {
    const int y = start.y + (int)(row % (uint)size.y);
    const int z = start.z + (int)(row / (uint)size.y);
    __global const float* voxels = row_of(&volume, y, z);
    int x = start.x + (CPU_FORM ? 0 : item());
    if (CPU_FORM && mask->words_per_row == 0) {
      float8 sum = 0.0f, most = -MAXFLOAT, least = MAXFLOAT;
      for (; x + 8 <= start.x + size.x; x += 8) {
        const float8 values = vload8(0, voxels + x);
        sum += values;
        most = values > most ? values : most;
        least = values < least ? values : least;
      }
      const float4 high = max(most.lo, most.hi), low = min(least.lo, least.hi);
      mine = merge(mine,
                   (float4)(sum4(sum.lo + sum.hi), max(max(high.x, high.y), max(high.z, high.w)),
                            -min(min(low.x, low.y), min(low.z, low.w)), 0.0f),
                   true);
      count += (float)(x - start.x);
    }
    for (; x < start.x + size.x; x += CPU_FORM ? 1 : GROUP) {
      if (!in_mask(mask, words, (float4)((float)x, (float)y, (float)z, 0.0f))) continue;
      mine = merge(mine, (float4)(voxels[x], voxels[x], -voxels[x], 0.0f), true);
      count += 1.0f;
    }
  }
  Sums sums = no_sums();
  sums.part[0].x = count;
  sums.part[2] = mine;
  sums = group_sums(sums, true, scratch);
  if (item() == 0) results[group] = (float4)(-sums.part[2].z, sums.part[2].y, sums.part[2].x, sums.part[0].x);
}
