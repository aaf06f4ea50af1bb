// X-ray images and their comparisons, one sample at a time in double.
#pragma once

#include "core/ray_caster.h"

namespace voxwarp::reference {

std::vector<double> project(const Image& volume, const RayCamera& camera, const Affine& pose,
                            const Attenuation& attenuation);

/// An image of `width` columns, and which of its pixels count.
struct Radiograph {
  int width;
  std::vector<double> pixels;
  std::vector<bool> inside;
};

// Each is without elastix's division by a power of ten.
double gradient_correlation(const Radiograph& fixed, const std::vector<double>& simulated);
double gradient_difference(const Radiograph& fixed, const std::vector<double>& simulated);
double pattern_intensity(const Radiograph& fixed, const std::vector<double>& simulated, double sigma,
                         double factor);

}  // namespace voxwarp::reference
