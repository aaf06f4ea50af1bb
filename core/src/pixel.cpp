#include "core/pixel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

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
void narrow(const float* __restrict values, std::byte* __restrict pixels, std::size_t count, float snap) {
  for (std::size_t i = 0; i < count; ++i) {
    Pixel pixel;
    if constexpr (std::is_integral_v<Pixel>) {
      pixel = saturate<Pixel>(values[i] + std::copysign(snap, values[i]));
    } else {
      pixel = values[i];
    }
    std::memcpy(pixels + i * sizeof pixel, &pixel, sizeof pixel);
  }
}

}  // namespace

std::size_t to_float(PixelType type, const std::byte* pixels, std::span<float> values) {
  return with_pixel_type(
      type, [&](auto zero) { return widen<decltype(zero)>(pixels, values.data(), values.size()); });
}

void from_float(std::span<const float> values, PixelType type, std::byte* pixels, float snap) {
  with_pixel_type(type,
                  [&](auto zero) { narrow<decltype(zero)>(values.data(), pixels, values.size(), snap); });
}

}  // namespace voxwarp
