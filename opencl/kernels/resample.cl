// One voxel of a warped image, a displacement field or a Jacobian. OUTPUT counts as ResampleOutput does.

enum { kImage, kDisplacement, kDeterminant, kJacobian };

KERNEL resample(uint first, uint end, int4 start, int4 size, __global const Placement* output,
                __global const Affine4* per_mm, __global const Inversion* inversion,
                __global const Step* steps, int step_count, __global const float4* points,
                float default_value, __global float* out, VOLUME_ARGUMENTS(moving)) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const uint row = id / (uint)size.x;
  const uint plane = row / (uint)size.y;
  const float4 index = convert_float4(
      start + (int4)((int)(id - row * (uint)size.x), (int)(row - plane * (uint)size.y), (int)plane, 0));
  const Steps chain = {steps, step_count, points, per_mm, SPLINES_ONLY};
  const int depth = OUTPUT >= kDeterminant ? 1 : 0;
  const Jet shift = INVERSE ? invert_chain(&chain, inversion, DIM, depth, index)
                            : chain_shift(&chain, DIM, depth, false, index);
  const Jet mapped = place_jet(output, INVERSE ? &inversion->per_mm : per_mm, index, &shift);

  if (OUTPUT == kImage) {
    const Volume volume = VOLUME_OF(moving);
    float value = default_value;
    if (on_volume(&volume, mapped.value)) {
      const float4 held = min(max(mapped.value, 0.0f), convert_float4(volume.shape.size - 1));
      value = interpolate(&volume, DIM, ORDER, HOLD_EDGE ? held : mapped.value).w;
    }
    out[id] = value;
  } else if (OUTPUT == kDeterminant) {
    out[id] = slope_determinant(&mapped, DIM);
  } else {
    VW_UNROLL for (int i = 0; i < DIM; ++i) {
      if (OUTPUT == kDisplacement) {
        out[id * DIM + i] = lane(mapped.value, i);
      } else {
        VW_UNROLL for (int j = 0; j < DIM; ++j) out[(id * DIM + i) * DIM + j] = lane(mapped.slope[j], i);
      }
    }
  }
}
