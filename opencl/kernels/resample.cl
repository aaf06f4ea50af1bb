// One voxel of a warped image, a displacement field or a Jacobian. OUTPUT counts as ResampleOutput does.

enum { kImage, kDisplacement, kDeterminant, kJacobian };

/// The codes of a voxel that lies outside the image, and of a value that 16 bits cannot carry.
enum { kOutsideCode = 65534, kUnpackedCode = 65535 };

/// Applies an IntensityWindow, whose centre, scale and limit are followed by the step to which values are
/// rounded.
VW_FUNCTION float windowed(float4 window, float default_value, float value) {
  const float scaled = min(max((value - window.x) * window.y, -window.z), window.z);
  const float rounded = rint(scaled / window.w) * window.w;
  return rounded == default_value ? rounded + window.w : rounded;
}

/// With `packs`, an image's voxels are given as 16-bit codes that count from `least_packed`: in whole
/// numbers, or in the steps of the window. If `whole.w` is set, results also go to their place in `mirror`,
/// which holds a whole image or field of that size. A window of zeros is none.
KERNEL resample(uint first, uint end, int4 start, int4 size, int packs, float least_packed, int4 whole,
                __global float* mirror, __global const Placement* output, __global const Affine4* per_mm,
                __global const Inversion* inversion, __global const Step* steps, int step_count,
                __global const float4* restrict points, float default_value, float4 window, float4 tap_reach,
                float4 tap_scale, __global float* out, VOLUME_ARGUMENTS(moving)) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const uint row = id / (uint)size.x;
  const uint plane = row / (uint)size.y;
  const int4 voxel =
      start + (int4)((int)(id - row * (uint)size.x), (int)(row - plane * (uint)size.y), (int)plane, 0);
  const uint place = ((uint)voxel.z * (uint)whole.y + (uint)voxel.y) * (uint)whole.x + (uint)voxel.x;
  const float4 index = convert_float4(voxel);
  const Steps chain = {steps, step_count, points, per_mm, false};
  const int depth = OUTPUT >= kDeterminant ? 1 : 0;
  const Jet shift = INVERSE ? invert_chain(&chain, inversion, DIM, depth, index)
                            : chain_shift(&chain, DIM, depth, false, index);
  const Jet mapped = place_jet(output, INVERSE ? &inversion->per_mm : per_mm, index, &shift);

  if (OUTPUT == kImage) {
    const Volume volume = VOLUME_OF(moving);
    float value = default_value;
    const bool inside = on_volume(&volume, mapped.value);
    if (inside) {
      const float4 held = min(max(mapped.value, 0.0f), convert_float4(volume.shape.size - 1));
      value = WEIGHTED != 0 ? weighted_value(&volume, mapped.value, tap_reach, tap_scale)
                            : interpolate(&volume, DIM, ORDER, HOLD_EDGE ? held : mapped.value).w;
      if (window.w != 0.0f) value = windowed(window, default_value, value);
    }
    if (packs != 0) {
      const float code =
          (window.w != 0.0f ? rint(value / window.w) : trunc(value + copysign(0.49999997f, value))) -
          least_packed;
      ((__global ushort*)out)[id] = (ushort)(!inside                                      ? kOutsideCode
                                             : code >= 0.0f && code < (float)kOutsideCode ? (int)code
                                                                                          : kUnpackedCode);
    } else {
      out[id] = value;
    }
    if (whole.w != 0) mirror[place] = value;
  } else if (OUTPUT == kDeterminant) {
    out[id] = slope_determinant(&mapped, DIM);
  } else {
    if (OUTPUT == kDisplacement && whole.w != 0)
      ((__global float4*)mirror)[place] = (float4)(mapped.value.xy, DIM == 3 ? mapped.value.z : 0.0f, 0.0f);
    VW_UNROLL for (int i = 0; i < DIM; ++i) {
      if (OUTPUT == kDisplacement) {
        out[id * DIM + i] = lane(mapped.value, i);
      } else {
        VW_UNROLL for (int j = 0; j < DIM; ++j) out[(id * DIM + i) * DIM + j] = lane(mapped.slope[j], i);
      }
    }
  }
}
