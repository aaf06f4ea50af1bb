// The headers of this folder are written in the subset that C++ and OpenCL C 1.2 share, so that both back
// ends compute from one text. Their structs hold only 4-byte scalars and float4, and so have one layout.
#ifndef VOXWARP_PORTABLE_BASE_H
#define VOXWARP_PORTABLE_BASE_H

#ifndef __cplusplus

#define VW_BEGIN
#define VW_END
#define VW_FUNCTION static inline __attribute__((always_inline))
#define VW_GLOBAL __global
#define VW_UNROLL _Pragma("unroll")
// For loops whose loads, if all were issued at once, would not fit in a GPU's registers.
#define VW_ROLLED _Pragma("unroll 1")

typedef float real;

VW_FUNCTION float4 make4(float x, float y, float z, float w) { return (float4)(x, y, z, w); }
/// By masks: a choice among the lanes becomes an index, and a GPU then puts the vector on its stack.
VW_FUNCTION float lane(float4 v, int i) {
  const int4 bits = as_int4(v);
  return as_float((bits.x & -(i == 0)) | (bits.y & -(i == 1)) | (bits.z & -(i == 2)) | (bits.w & -(i == 3)));
}

#else

#include <algorithm>
#include <cmath>
#include <cstdint>

#define VW_BEGIN namespace voxwarp::portable {
#define VW_END }
#define VW_FUNCTION inline __attribute__((always_inline))
#define VW_GLOBAL
#define VW_UNROLL _Pragma("GCC unroll 16")
#define VW_ROLLED VW_UNROLL

namespace voxwarp::portable {

using real = double;  ///< The best precision at hand, for work that is done once an iteration.
using std::size_t;
using uint = std::uint32_t;
using float4 = float __attribute__((vector_size(16)));
using std::cos, std::exp, std::fabs, std::floor, std::isfinite, std::log, std::max, std::min, std::pow,
    std::sin, std::sqrt;

inline float4 make4(float x, float y, float z, float w) { return float4{x, y, z, w}; }
inline float lane(float4 v, int i) { return v[i]; }
inline uint mul_hi(uint a, uint b) { return static_cast<uint>(std::uint64_t{a} * b >> 32); }

}  // namespace voxwarp::portable

#endif

VW_BEGIN

/// An affine map of the first three lanes: three columns of a matrix, then the offset.
typedef struct {
  float4 column[4];
} Affine4;

VW_FUNCTION float4 zero4() { return make4(0.0f, 0.0f, 0.0f, 0.0f); }
VW_FUNCTION float dot3(float4 a, float4 b) {
  const float4 product = a * b;
  return lane(product, 0) + lane(product, 1) + lane(product, 2);
}

VW_FUNCTION float4 map_vector(VW_GLOBAL const Affine4* map, float4 v) {
  return map->column[0] * lane(v, 0) + map->column[1] * lane(v, 1) + map->column[2] * lane(v, 2);
}
VW_FUNCTION float4 map_position(VW_GLOBAL const Affine4* map, float4 p) {
  return map_vector(map, p) + map->column[3];
}

VW_END

#endif
