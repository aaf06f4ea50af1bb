// The interpolators that weigh a box of voxels: windowed sincs, the Gaussian, and votes among labels.
// WEIGHTED counts as InterpolatorKind does, or is 0 for any other. Weights are found as they are needed,
// since a table of them would not fit in registers.

enum { kSinc = 3, kGaussian, kGaussianVote, kLinearVote };
enum { kLanczos, kHamming, kCosine, kWelch, kBlackman };

typedef struct {
  float4 at, scale;
  int4 first, end;
} TapBox;

VW_FUNCTION TapBox box_around(const Volume* v, float4 at, float4 reach, float4 scale) {
  const int4 first = clamp(convert_int4(floor(at + 0.5f - reach)), (int4)(0), max(v->shape.size - 1, 0));
  const TapBox box = {at, scale, first,
                      max(min(convert_int4(ceil(at + 0.5f + reach)), v->shape.size), first + 1)};
  return box;
}

VW_FUNCTION float windowed_sinc(int window, float x) {
  // On a voxel, the weights are exactly one and zeros.
  if (x == floor(x)) return x == 0.0f ? 1.0f : 0.0f;
  const float cosine = cospi(window == kCosine ? x / 6.0f : x / 3.0f);
  const float taper = window == kLanczos   ? sinpi(x / 3.0f) / (M_PI_F * x / 3.0f)
                      : window == kHamming ? 0.54f + 0.46f * cosine
                      : window == kCosine  ? cosine
                      : window == kWelch   ? 1.0f - x * x / 9.0f
                                           : 0.34f + (0.5f + 0.16f * cosine) * cosine;
  return sinpi(x) / (M_PI_F * x) * taper;
}

VW_FUNCTION float sinc_sum(const Volume* v, const TapBox* box, int window) {
  float across[kMaxTaps], down[kMaxTaps];
  VW_UNROLL for (int i = 0; i < kMaxTaps; ++i) {
    across[i] = windowed_sinc(window, (float)(box->first.x + i) - box->at.x);
    down[i] = windowed_sinc(window, (float)(box->first.y + i) - box->at.y);
  }
  float sum = 0.0f;
  VW_ROLLED for (int z = box->first.z; z < box->end.z; ++z) {
    float plane = 0.0f;
    VW_UNROLL for (int j = 0; j < kMaxTaps; ++j) {
      if (box->first.y + j >= box->end.y) break;
      __global const float* row = row_of(v, box->first.y + j, z) + (box->first.x - v->shape.start.x);
      VW_UNROLL for (int i = 0; i < kMaxTaps; ++i) {
        if (box->first.x + i < box->end.x) plane += row[i] * across[i] * down[j];
      }
    }
    sum += DIM == 3 ? plane * windowed_sinc(window, (float)z - box->at.z) : plane;
  }
  return sum;
}

/// The weight of the voxels from `first` to before `end` on one axis.
VW_FUNCTION float run_weight(const TapBox* box, int axis, int first, int end) {
  if (axis >= DIM) return 1.0f;
  const float from = (float)first - lane(box->at, axis);
  const float to = (float)end - lane(box->at, axis);
  if (WEIGHTED == kLinearVote) return end - first == 1 ? 1.0f - fabs(from) : 1.0f;
  return erf((to - 0.5f) * lane(box->scale, axis)) - erf((from - 0.5f) * lane(box->scale, axis));
}

VW_FUNCTION float total_weight(const TapBox* box) {
  return run_weight(box, 0, box->first.x, box->end.x) * run_weight(box, 1, box->first.y, box->end.y) *
         run_weight(box, 2, box->first.z, box->end.z);
}

/// The weighted sum of the voxels or, in a vote, the weight of `label`. `next` is lowered to the smallest
/// larger label. Equal neighbours are weighed together.
VW_FUNCTION float weigh_box(const Volume* v, const TapBox* box, float label, float* next) {
  const float whole_row = run_weight(box, 0, box->first.x, box->end.x);
  float sum = 0.0f;
  for (int z = box->first.z; z < box->end.z; ++z) {
    float plane = 0.0f;
    for (int y = box->first.y; y < box->end.y; ++y) {
      __global const float* row = row_of(v, y, z);
      float along = 0.0f;
      for (int x = box->first.x; x < box->end.x;) {
        const int start = x;
        const float value = row[x - v->shape.start.x];
        while (++x < box->end.x && row[x - v->shape.start.x] == value) {
        }
        if (value > label) *next = min(*next, value);
        const float term = WEIGHTED == kGaussian ? value : value == label ? 1.0f : 0.0f;
        if (term != 0.0f)
          along += term * (x - start == box->end.x - box->first.x ? whole_row : run_weight(box, 0, start, x));
      }
      if (along != 0.0f) plane += along * run_weight(box, 1, y, y + 1);
    }
    sum += plane * run_weight(box, 2, z, z + 1);
  }
  return sum;
}

/// The label with the most weight, and the smallest of those on a tie. Each pass weighs one label.
VW_FUNCTION float vote(const Volume* v, const TapBox* box) {
  float winner = nearest(v, false, box->at).w;
  float most = 0.0f;
  float left = total_weight(box);
  for (float label = -INFINITY; label < INFINITY && left > most;) {
    float next = INFINITY;
    const float weight = weigh_box(v, box, label, &next);
    if (weight > most) winner = label;
    most = max(most, weight);
    left -= weight;
    label = next;
  }
  return winner;
}

/// The window of a sinc is the last lane of `scale`.
VW_FUNCTION float weighted_value(const Volume* v, float4 at, float4 reach, float4 scale) {
  const TapBox box = box_around(v, at, reach, scale);
  if (WEIGHTED == kSinc) return sinc_sum(v, &box, (int)scale.w);
  float unused = 0.0f;
  return WEIGHTED == kGaussian ? weigh_box(v, &box, 0.0f, &unused) / total_weight(&box) : vote(v, &box);
}
