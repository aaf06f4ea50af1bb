// From the parameters of a linear transform to its matrix, and the derivatives of that.
#ifndef VOXWARP_PORTABLE_LINEAR_H
#define VOXWARP_PORTABLE_LINEAR_H

#ifdef __cplusplus
#include "core/portable/base.h"
#endif

VW_BEGIN

enum { kTranslation, kEuler, kSimilarity, kAffine, kEulerZyx, kAffineLog, kAffineDti };
enum { kMaxLinearParameters = 12 };

typedef struct {
  real at[3][3];
} Matrix3;

VW_FUNCTION int translation_index(int kind, int dim) {
  if (kind == kTranslation) return 0;
  if (kind == kAffine || kind == kAffineLog) return dim * dim;
  if (kind == kAffineDti) return dim == 3 ? 9 : 5;
  return dim == 3 ? 3 : kind == kSimilarity ? 2 : 1;
}

VW_FUNCTION int linear_parameter_count(int kind, int dim) {
  return translation_index(kind, dim) + dim + (kind == kSimilarity && dim == 3 ? 1 : 0);
}

VW_FUNCTION Matrix3 diagonal(real x, real y, real z) {
  const Matrix3 result = {{{x, 0, 0}, {0, y, 0}, {0, 0, z}}};
  return result;
}

VW_FUNCTION Matrix3 multiply(Matrix3 a, Matrix3 b) {
  Matrix3 result;
  VW_UNROLL for (int i = 0; i < 3; ++i) {
    VW_UNROLL for (int j = 0; j < 3; ++j) {
      result.at[i][j] = a.at[i][0] * b.at[0][j] + a.at[i][1] * b.at[1][j] + a.at[i][2] * b.at[2][j];
    }
  }
  return result;
}

/// A right-handed rotation about a coordinate axis, or its derivative by the angle.
VW_FUNCTION Matrix3 rotation(int axis, real angle, bool derive) {
  const real c = derive ? -sin(angle) : cos(angle);
  const real s = derive ? cos(angle) : sin(angle);
  const real k = derive ? 0 : 1;
  const Matrix3 about_x = {{{k, 0, 0}, {0, c, -s}, {0, s, c}}};
  const Matrix3 about_y = {{{c, 0, s}, {0, k, 0}, {-s, 0, c}}};
  const Matrix3 about_z = {{{c, -s, 0}, {s, c, 0}, {0, 0, k}}};
  if (axis == 0) return about_x;
  if (axis == 1) return about_y;
  return about_z;
}

/// The rotation of the unit quaternion with vector part p[0..2], or its derivative by p[by].
VW_FUNCTION Matrix3 versor(const real* p, int by) {
  // R = I + 2 w V + 2 V V, where V is the cross-product matrix of the vector part.
  const real w = sqrt(max(1 - p[0] * p[0] - p[1] * p[1] - p[2] * p[2], (real)1e-20f));
  const real x = by == 0 ? 1 : 0;
  const real y = by == 1 ? 1 : 0;
  const real z = by == 2 ? 1 : 0;
  const real dw = -(x * p[0] + y * p[1] + z * p[2]) / w;
  const Matrix3 v = {{{0, -p[2], p[1]}, {p[2], 0, -p[0]}, {-p[1], p[0], 0}}};
  const Matrix3 dv = {{{0, -z, y}, {z, 0, -x}, {-y, x, 0}}};
  const Matrix3 v_v = multiply(v, v);
  const Matrix3 dv_v = multiply(dv, v);
  Matrix3 result;
  VW_UNROLL for (int i = 0; i < 3; ++i) {
    VW_UNROLL for (int j = 0; j < 3; ++j) {
      result.at[i][j] = by < 0 ? (i == j ? 1 : 0) + 2 * (w * v.at[i][j] + v_v.at[i][j])
                               : 2 * (dw * v.at[i][j] + w * dv.at[i][j] + dv_v.at[i][j] + dv_v.at[j][i]);
    }
  }
  return result;
}

// A device builds these two only for the programs that need them.
#if defined(__cplusplus) || RARE_LINEAR

/// a + factor b.
VW_FUNCTION Matrix3 add_scaled_matrix(Matrix3 a, real factor, Matrix3 b) {
  VW_UNROLL for (int i = 0; i < 3; ++i) {
    VW_UNROLL for (int j = 0; j < 3; ++j) a.at[i][j] += factor * b.at[i][j];
  }
  return a;
}

/// exp(L) or its derivative by an entry of L, by scaling and squaring. It works on E = exp(L) - I, so that
/// float keeps a small change.
VW_FUNCTION Matrix3 exponential(int dim, const real* p, int by) {
  const int squarings = 5;
  const int terms = 12;
  const real scale = (real)1 / (real)(1 << squarings);
  const Matrix3 none = diagonal(0, 0, 0);
  Matrix3 l = none;
  Matrix3 dl = none;
  VW_UNROLL for (int i = 0; i < dim; ++i) {
    VW_UNROLL for (int j = 0; j < dim; ++j) {
      l.at[i][j] = scale * p[i * dim + j];
      dl.at[i][j] = by == i * dim + j ? scale : 0;
    }
  }
  Matrix3 e = none;
  Matrix3 de = none;
  for (int n = terms; n > 0; --n) {  // Horner's rule: E = L (I + E) / n.
    const Matrix3 whole = add_scaled_matrix(e, 1, diagonal(1, 1, 1));
    de = add_scaled_matrix(none, 1 / (real)n, add_scaled_matrix(multiply(dl, whole), 1, multiply(l, de)));
    e = add_scaled_matrix(none, 1 / (real)n, multiply(l, whole));
  }
  for (int n = 0; n < squarings; ++n) {  // (I + E)^2 = I + 2 E + E E.
    de = add_scaled_matrix(add_scaled_matrix(multiply(de, e), 1, multiply(e, de)), 2, de);
    e = add_scaled_matrix(multiply(e, e), 2, e);
  }
  if (by >= 0) return de;
  return add_scaled_matrix(e, 1, diagonal(1, 1, 1));
}

/// The identity with one more entry, or its derivative by that.
VW_FUNCTION Matrix3 shear(int row, int column, real entry, bool derive) {
  const real one = derive ? 0 : 1;
  Matrix3 result = diagonal(one, one, one);
  result.at[row][column] = derive ? 1 : entry;
  return result;
}

/// Rotations by the opposite angles, then shears, then scales, from left to right.
VW_FUNCTION Matrix3 dti_matrix(int dim, const real* p, int by) {
  const int shears = dim == 3 ? 3 : 1;
  const int scales = shears + dim;
  const real sign = by >= 0 && by < shears ? -1 : 1;
  Matrix3 result = diagonal(sign, sign, sign);
  VW_UNROLL for (int i = 0; i < shears; ++i) result =
      multiply(result, rotation(dim == 3 ? i : 2, -p[i], by == i));
  VW_UNROLL for (int i = 0; i < dim; ++i) {
    result = multiply(result, shear(i, (i + dim - 1) % dim, p[shears + i], by == shears + i));
  }
  Matrix3 stretch = diagonal(0, 0, by < scales ? 1 : 0);
  VW_UNROLL for (int i = 0; i < dim; ++i) stretch.at[i][i] = by < scales        ? p[scales + i]
                                                             : by == scales + i ? 1
                                                                                : 0;
  return multiply(result, stretch);
}

#endif

/// The matrix for parameters `p` if `by` is negative, else its derivative by p[by].
VW_FUNCTION Matrix3 linear_matrix(int kind, int dim, const real* p, int by) {
  const int translation = translation_index(kind, dim);
  if (by >= translation && by < translation + dim) return diagonal(0, 0, 0);
  if (kind == kTranslation) return diagonal(1, 1, 1);
#if defined(__cplusplus) || RARE_LINEAR
  if (kind == kAffineLog) return exponential(dim, p, by);
  if (kind == kAffineDti) return dti_matrix(dim, p, by);
#endif
  if (kind == kAffine) {
    Matrix3 result = diagonal(0, 0, by < 0 ? 1 : 0);
    VW_UNROLL for (int i = 0; i < dim; ++i) {
      VW_UNROLL for (int j = 0; j < dim; ++j) {
        result.at[i][j] = by < 0 ? p[i * dim + j] : by == i * dim + j ? 1 : 0;
      }
    }
    return result;
  }
  if (kind == kSimilarity && dim == 2) {
    const real scale = by == 0 ? 1 : p[0];
    return multiply(diagonal(scale, scale, by < 0 ? 1 : 0), rotation(2, p[1], by == 1));
  }
  if (kind == kSimilarity) {
    const real scale = by == 6 ? 1 : p[6];
    return multiply(diagonal(scale, scale, scale), versor(p, by == 6 ? -1 : by));
  }
  if (dim == 2) return rotation(2, p[0], by == 0);
  const Matrix3 x = rotation(0, p[0], by == 0);
  const Matrix3 y = rotation(1, p[1], by == 1);
  const Matrix3 z = rotation(2, p[2], by == 2);
  if (kind == kEulerZyx) return multiply(z, multiply(y, x));
  return multiply(z, multiply(x, y));
}

/// A linear link under optimisation. Back ends hold only the change from `start`, whose transform the host
/// has folded into the geometry, so that a translation of 10^6 mm costs no precision.
typedef struct {
  float start[kMaxLinearParameters];
  int kind;
  int unused[3];
} LinearModel;

/// What `change` adds to the displacement, as a map of x - centre.
VW_FUNCTION Affine4 linear_change(VW_GLOBAL const LinearModel* model, int dim,
                                  VW_GLOBAL const float* change) {
  real before[kMaxLinearParameters];
  real after[kMaxLinearParameters];
  VW_UNROLL for (int i = 0; i < kMaxLinearParameters; ++i) {
    before[i] = model->start[i];
    after[i] = before[i] + change[i];
  }
  const Matrix3 from = linear_matrix(model->kind, dim, before, -1);
  const Matrix3 to = linear_matrix(model->kind, dim, after, -1);
  Affine4 result;
  VW_UNROLL for (int j = 0; j < 3; ++j) {
    result.column[j] = make4((float)(to.at[0][j] - from.at[0][j]), (float)(to.at[1][j] - from.at[1][j]),
                             (float)(to.at[2][j] - from.at[2][j]), 0.0f);
  }
  VW_GLOBAL const float* t = change + translation_index(model->kind, dim);
  result.column[3] = make4(t[0], t[1], dim == 3 ? t[2] : 0.0f, 0.0f);
  return result;
}

/// The chain rule: the cost's derivative by one parameter, from its derivative by each entry of the map.
VW_FUNCTION float linear_gradient(VW_GLOBAL const LinearModel* model, int dim, VW_GLOBAL const float* change,
                                  const Affine4* by_entry, int parameter) {
  if (parameter >= linear_parameter_count(model->kind, dim)) return 0.0f;
  const int along = parameter - translation_index(model->kind, dim);
  if (along >= 0 && along < dim) return lane(by_entry->column[3], along);
  real now[kMaxLinearParameters];
  VW_UNROLL for (int i = 0; i < kMaxLinearParameters; ++i) now[i] = (real)model->start[i] + change[i];
  const Matrix3 slope = linear_matrix(model->kind, dim, now, parameter);
  real sum = 0;
  VW_UNROLL for (int i = 0; i < dim; ++i) {
    VW_UNROLL for (int j = 0; j < dim; ++j) sum += slope.at[i][j] * lane(by_entry->column[j], i);
  }
  return (float)sum;
}

VW_END

#endif
