// The discrete Fourier transform of small complex images. It runs four lines side by side in SIMD lanes,
// which Eigen's and vnl's transforms do not.
#pragma once

#include <vector>

#include "core/geometry.h"

namespace voxwarp {

struct ComplexImage {
  explicit ComplexImage(std::int64_t count = 0) : real(count), imaginary(count) {}
  std::vector<float> real, imaginary;
};

/// For one thread at a time.
class Fourier {
 public:
  /// Takes the next size up that it can transform.
  explicit Fourier(const Index3& least_size);

  const Index3& size() const { return size_; }
  std::int64_t count() const { return product(size_); }

  /// Both work in place, and neither divides by the count. A spectrum is stored with y fastest and x slowest.
  void forward(ComplexImage& image);
  void backward(ComplexImage& spectrum);

 private:
  void along(int axis, std::int64_t stride, ComplexImage& image);
  void transpose(std::int64_t columns, ComplexImage& image);

  Index3 size_;
  std::array<ComplexImage, 3> roots_;  ///< Of unity, for each axis.
  ComplexImage spare_;
};

}  // namespace voxwarp
