// How ANTs prepares an image's values for a metric. Its quantiles come from coarse histograms, and these are
// the same ones, so that the metrics' values can be compared with its own.
#pragma once

#include "warp/rasters.h"

namespace voxwarp::ants {

/// Maps the two quantiles to 0 and 1, and clamps. The image must not be constant.
std::shared_ptr<Image> winsorized(const Image& image, const std::array<double, 2>& quantiles);

/// Gives `image` the lowest value and the mean of `reference`, and its quantiles above the mean.
void match_histogram(Image& image, const Image& reference);

}  // namespace voxwarp::ants
