// The measures of dense registration, window by window. Edges are held.
#pragma once

#include "reference/raster.h"

namespace voxwarp::reference {

double held(const Raster& raster, Index3 voxel);
/// Central differences.
Vec3 slope_at(const Raster& raster, const Index3& voxel);

/// The weighted sum of covariance^2 / ((variance + floor) (variance + floor)) over boxes of five voxels a
/// side.
double local_correlation(const Raster& fixed, const Raster& moving, const Raster& weight, double floor);

/// The self-similarity descriptor of one voxel, with patches of a single voxel, in rising order.
std::vector<double> descriptor_at(const Raster& raster, const Index3& voxel, int reach, double floor);

}  // namespace voxwarp::reference
