#include "edges/fourier.h"

#include <cmath>
#include <numbers>

#include "core/portable/base.h"

namespace voxwarp {
namespace {

constexpr std::int64_t kFourierLanes = 4;

struct ComplexLanes {
  Eigen::Array4f real, imaginary;

  ComplexLanes operator+(const ComplexLanes& other) const {
    return {real + other.real, imaginary + other.imaginary};
  }
  ComplexLanes operator-(const ComplexLanes& other) const {
    return {real - other.real, imaginary - other.imaginary};
  }
  ComplexLanes operator*(float factor) const { return {real * factor, imaginary * factor}; }
  ComplexLanes times(float re, float im) const {
    return {real * re - imaginary * im, real * im + imaginary * re};
  }
  ComplexLanes times_minus_i() const { return {imaginary, -real}; }
};

/// The transform of 2 to 5 numbers.
template <std::size_t kRadix>
[[gnu::always_inline]] inline std::array<ComplexLanes, kRadix> butterfly(
    const std::array<ComplexLanes, kRadix>& x) {
  if constexpr (kRadix == 2) {
    return {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (kRadix == 3) {
    const ComplexLanes sum = x[1] + x[2], even = x[0] - sum * 0.5F;
    const ComplexLanes odd = (x[1] - x[2]).times_minus_i() * (std::numbers::sqrt3_v<float> / 2);
    return {x[0] + sum, even + odd, even - odd};
  } else if constexpr (kRadix == 4) {
    const ComplexLanes a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = (x[1] - x[3]).times_minus_i();
    return {a + c, b + d, a - c, b - d};
  } else {
    // Of one and two fifths of a turn.
    constexpr float kCos1 = 0.309016994F, kCos2 = -0.809016994F, kSin1 = 0.951056516F, kSin2 = 0.587785252F;
    const ComplexLanes a = x[1] + x[4], b = x[2] + x[3];
    const ComplexLanes c = (x[1] - x[4]).times_minus_i(), d = (x[2] - x[3]).times_minus_i();
    const ComplexLanes even1 = x[0] + a * kCos1 + b * kCos2, even2 = x[0] + a * kCos2 + b * kCos1;
    const ComplexLanes odd1 = c * kSin1 + d * kSin2, odd2 = c * kSin2 - d * kSin1;
    return {x[0] + a + b, even1 + odd1, even2 + odd2, even2 - odd2, even1 - odd1};
  }
}

/// One pass of Stockham's algorithm over every line of `length` numbers that lie `stride` apart.
template <std::size_t kRadix>
[[gnu::flatten]] void stockham_pass(const ComplexImage& from, ComplexImage& to, const ComplexImage& roots,
                                    std::int64_t length, std::int64_t stride) {
  using Lanes = Eigen::Array4f;
  constexpr auto kCount = static_cast<std::int64_t>(kRadix);
  const std::int64_t part = length / kCount, root_step = std::ssize(roots.real) / length;
  const float *from_real = from.real.data(), *from_imaginary = from.imaginary.data();
  float *to_real = to.real.data(), *to_imaginary = to.imaginary.data();
  for (std::int64_t p = 0; p < part; ++p) {
    std::array<float, kRadix> cosines, sines;
    for (std::int64_t k = 0; k < kCount; ++k) {
      cosines[k] = roots.real[k * p * root_step];
      sines[k] = roots.imaginary[k * p * root_step];
    }
    for (std::int64_t block = 0; block < std::ssize(from.real); block += length * stride) {
      for (std::int64_t lane = block; lane < block + stride; lane += kFourierLanes) {
        std::array<ComplexLanes, kRadix> x;
        VW_UNROLL for (std::int64_t k = 0; k < kCount; ++k) {
          const std::int64_t at = lane + stride * (p + k * part);
          x[k] = {Lanes::Map(from_real + at), Lanes::Map(from_imaginary + at)};
        }
        x = butterfly(x);
        VW_UNROLL for (std::int64_t k = 0; k < kCount; ++k) {
          const ComplexLanes turned = k == 0 ? x[0] : x[k].times(cosines[k], sines[k]);
          const std::int64_t at = lane + stride * (kCount * p + k);
          Lanes::Map(to_real + at) = turned.real;
          Lanes::Map(to_imaginary + at) = turned.imaginary;
        }
      }
    }
  }
}

std::int64_t next_smooth(std::int64_t least, std::int64_t unit) {
  for (std::int64_t length = divide_up(least, unit) * unit;; length += unit) {
    std::int64_t rest = length;
    for (const int prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return length;
  }
}

}  // namespace

Fourier::Fourier(const Index3& least_size)
    : size_{next_smooth(least_size[0], kFourierLanes), next_smooth(least_size[1], kFourierLanes),
            next_smooth(least_size[2], 1)},
      spare_(count()) {
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t k = 0; k < size_[axis]; ++k) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size_[axis]);
      roots_[axis].real.push_back(static_cast<float>(std::cos(angle)));
      roots_[axis].imaginary.push_back(static_cast<float>(std::sin(angle)));
    }
  }
}

void Fourier::along(int axis, std::int64_t stride, ComplexImage& image) {
  for (std::int64_t length = size_[axis]; length > 1;) {
    const int radix = length % 4 == 0 ? 4 : length % 2 == 0 ? 2 : length % 3 == 0 ? 3 : 5;
    constexpr std::array kPasses{stockham_pass<2>, stockham_pass<3>, stockham_pass<4>, stockham_pass<5>};
    kPasses[radix - 2](image, spare_, roots_[axis], length, stride);
    std::swap(image, spare_);
    length /= radix;
    stride *= radix;
  }
}

void Fourier::transpose(std::int64_t columns, ComplexImage& image) {
  using Tile = Eigen::Map<Eigen::Matrix4f, 0, Eigen::OuterStride<>>;
  const std::int64_t rows = count() / columns;
  for (const auto part : {&ComplexImage::real, &ComplexImage::imaginary}) {
    for (std::int64_t row = 0; row < rows; row += kFourierLanes) {
      for (std::int64_t column = 0; column < columns; column += kFourierLanes) {
        Eigen::Matrix4f tile = Tile(&(image.*part)[row * columns + column], Eigen::OuterStride<>(columns));
        tile.transposeInPlace();
        Tile(&(spare_.*part)[column * rows + row], Eigen::OuterStride<>(rows)) = tile;
      }
    }
  }
  std::swap(image, spare_);
}

void Fourier::forward(ComplexImage& image) {
  along(2, size_[0] * size_[1], image);
  along(1, size_[0], image);
  transpose(size_[0], image);
  along(0, size_[1] * size_[2], image);
}

void Fourier::backward(ComplexImage& spectrum) {
  // Exchanging the real and imaginary parts, before and after, reverses the transform.
  std::swap(spectrum.real, spectrum.imaginary);
  along(0, size_[1] * size_[2], spectrum);
  transpose(size_[1] * size_[2], spectrum);
  along(1, size_[0], spectrum);
  along(2, size_[0] * size_[1], spectrum);
  std::swap(spectrum.real, spectrum.imaginary);
}

}  // namespace voxwarp
