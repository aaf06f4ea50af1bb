#pragma once

#include <cmath>
#include <cstdint>

namespace voxwarp::reference {

/// The centred B-spline of order n, or its d-th derivative, by truncated powers (Unser 1999):
///
///   sum over k of (-1)^k C(n + 1, k) (x + (n + 1) / 2 - k)_+^(n - d) / (n - d)!
///
/// At a jump it takes the value on the right.
inline double bspline(int n, double x, int d = 0) {
  const double from_left = x + (n + 1) / 2.0;
  if (d > n || from_left >= n + 1) return 0;
  double sum = 0;
  double binomial = 1;
  for (int k = 0; k <= from_left; ++k) {
    double term = binomial;
    for (int power = 1; power <= n - d; ++power) term *= (from_left - k) / power;
    sum += term;
    binomial *= -(n + 1.0 - k) / (k + 1);
  }
  return sum;
}

inline std::int64_t round_half_up(double x) { return static_cast<std::int64_t>(std::floor(x + 0.5)); }

/// The first of the order + 1 integers whose B-splines reach x.
inline std::int64_t support_start(int order, double x) {
  return (order % 2 == 1 ? static_cast<std::int64_t>(std::floor(x)) : round_half_up(x)) - order / 2;
}

/// Index -1 stands for index 1, and likewise at the far end.
inline std::int64_t mirrored(std::int64_t index, std::int64_t length) {
  if (length == 1) return 0;
  while (index < 0 || index >= length) index = index < 0 ? -index : 2 * (length - 1) - index;
  return index;
}

}  // namespace voxwarp::reference
