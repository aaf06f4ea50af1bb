// Standard and adaptive stochastic gradient descent (Klein et al. 2009).
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/portable/descent.h"

namespace voxwarp::reference {

struct Walk {
  /// `inverse_scales` may be empty, for all ones.
  void step(const portable::DescentRule& rule, std::span<const float> inverse_scales,
            std::span<const float> gradient) {
    const double gain = rule.a / std::pow(rule.offset + (rule.constant_gain != 0 ? 0 : time) + 1, rule.alpha);
    double inner = 0;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const double direction = (inverse_scales.empty() ? 1.0 : inverse_scales[i]) * gradient[i];
      parameters[i] -= gain * direction;
      if (!last_gradient.empty()) inner += direction * last_gradient[i];
    }
    if (rule.adaptive == 0) {
      time += rule.tick;
    } else if (!last_gradient.empty()) {
      time = std::max(0.0, time + sigmoid(rule, -inner));
    }
    last_gradient.assign(gradient.begin(), gradient.end());
  }

  static double sigmoid(const portable::DescentRule& rule, double x) {
    const double high = rule.sigmoid_max;
    const double low = rule.sigmoid_min;
    return low + (high - low) / (1 - high / low * std::exp(-x / rule.sigmoid_scale));
  }

  std::vector<double> parameters;
  double time = 0;
  std::vector<double> last_gradient;
};

}  // namespace voxwarp::reference
