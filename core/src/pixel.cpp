#include "core/pixel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

// The conversions take half the time with wider vectors, and give the same values. ThreadSanitizer gets one
// copy only, since it crashes in the code that chooses among several while the program loads.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VOXWARP_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define VOXWARP_ALSO_FOR_AVX2
#endif

namespace voxwarp {
namespace {

template <class Pixel>
std::size_t widen(const std::byte* __restrict pixels, float* __restrict values, std::size_t count) {
  std::size_t not_finite = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Pixel pixel;
    std::memcpy(&pixel, pixels + i * sizeof pixel, sizeof pixel);
    if constexpr (std::is_floating_point_v<Pixel>) {
      const bool finite = std::abs(pixel) <= std::numeric_limits<float>::max();
      not_finite += finite ? 0 : 1;
      pixel = finite ? pixel : 0;
    }
    values[i] = static_cast<float>(pixel);
  }
  return not_finite;
}

template <class Pixel>
Pixel saturate(float value) {
  using Range = std::numeric_limits<Pixel>;
  constexpr auto kLowest = static_cast<float>(Range::lowest());
  constexpr auto kHighest = static_cast<float>(Range::max());  // Rounds up to a power of two from 32 bits on.
  const float above_lowest = value > kLowest ? value : kLowest;
  if constexpr (sizeof(Pixel) < sizeof(float)) {
    return static_cast<Pixel>(above_lowest < kHighest ? above_lowest : kHighest);
  } else {
    return above_lowest < kHighest ? static_cast<Pixel>(above_lowest) : Range::max();
  }
}

template <class Pixel>
std::size_t narrow(const float* __restrict values, std::byte* __restrict pixels, std::size_t count) {
  // Adding a full half would carry the float just below it up to 1, and large odd numbers to the next.
  constexpr float kHalf = 0.49999997F;
  std::uint32_t clipped = 0;  // A wider count would halve the vectors' lanes.
  for (std::size_t i = 0; i < count; ++i) {
    Pixel pixel;
    if constexpr (std::is_integral_v<Pixel>) {
      using Range = std::numeric_limits<Pixel>;
      constexpr float kAbove = static_cast<float>(Range::max()) + 0.5F;
      constexpr float kBelow = static_cast<float>(Range::lowest()) - 0.5F;
      pixel = saturate<Pixel>(values[i] + std::copysign(kHalf, values[i]));
      clipped += static_cast<int>(values[i] > kAbove) | static_cast<int>(values[i] < kBelow);
    } else {
      pixel = values[i];
    }
    std::memcpy(pixels + i * sizeof pixel, &pixel, sizeof pixel);
  }
  return clipped;
}

}  // namespace

VOXWARP_ALSO_FOR_AVX2 std::size_t to_float(PixelType type, const std::byte* pixels, std::span<float> values) {
  return with_pixel_type(
      type, [&](auto zero) { return widen<decltype(zero)>(pixels, values.data(), values.size()); });
}

VOXWARP_ALSO_FOR_AVX2 std::size_t from_float(std::span<const float> values, PixelType type,
                                             std::byte* pixels) {
  constexpr std::size_t kMostCounted = std::size_t{1} << 31;
  std::size_t clipped = 0;
  for (std::size_t at = 0; at < values.size(); at += kMostCounted) {
    clipped += with_pixel_type(type, [&](auto zero) {
      return narrow<decltype(zero)>(&values[at], pixels + at * sizeof zero,
                                    std::min(kMostCounted, values.size() - at));
    });
  }
  return clipped;
}

std::string_view name_of(PixelType type) {
  switch (type) {
    case PixelType::int8: return "char";
    case PixelType::uint8: return "unsigned char";
    case PixelType::int16: return "short";
    case PixelType::uint16: return "unsigned short";
    case PixelType::int32: return "int";
    case PixelType::uint32: return "unsigned int";
    case PixelType::int64: return "long";
    case PixelType::uint64: return "unsigned long";
    case PixelType::float32: return "float";
    case PixelType::float64: break;
  }
  return "double";
}

}  // namespace voxwarp
