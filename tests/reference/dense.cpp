#include "reference/dense.h"

#include <cmath>
#include <numeric>

namespace voxwarp::reference {
namespace {

double beside(const Raster& raster, Index3 voxel, int axis, int by) {
  voxel[axis] += by;
  return held(raster, voxel);
}

}  // namespace

double held(const Raster& raster, Index3 voxel) {
  for (int axis = 0; axis < 3; ++axis)
    voxel[axis] = std::clamp<std::int64_t>(voxel[axis], 0, raster.grid.size[axis] - 1);
  return raster[voxel];
}

Vec3 slope_at(const Raster& raster, const Index3& voxel) {
  Vec3 slope;
  for (int axis = 0; axis < 3; ++axis)
    slope[axis] = (beside(raster, voxel, axis, 1) - beside(raster, voxel, axis, -1)) / 2;
  return slope;
}

double local_correlation(const Raster& fixed, const Raster& moving, const Raster& weight, double floor) {
  double total = 0;
  for_each_voxel(fixed.grid.box(), [&](const Index3& centre) {
    const auto mean = [&](auto of) {
      double sum = 0;
      for_each_voxel({{centre[0] - 2, centre[1] - 2, centre[2] - 2}, {5, 5, 5}},
                     [&](const Index3& at) { sum += of(held(fixed, at), held(moving, at)); });
      return sum / 125;
    };
    const double f0 = mean([](double f, double) { return f; }), m0 = mean([](double, double m) { return m; });
    total += weight[centre] * std::pow(mean([&](double f, double m) { return (f - f0) * (m - m0); }), 2) /
             (mean([&](double f, double) { return (f - f0) * (f - f0); }) + floor) /
             (mean([&](double, double m) { return (m - m0) * (m - m0); }) + floor);
  });
  return total;
}

std::vector<double> descriptor_at(const Raster& raster, const Index3& voxel, int reach, double floor) {
  const int dimension = raster.grid.dimension;
  std::vector<double> distances;
  const auto compare = [&](int axis, int by, int other, int other_by) {
    distances.push_back(
        std::pow(beside(raster, voxel, axis, by) - beside(raster, voxel, other, other_by), 2));
  };
  for (int axis = 0; axis < dimension; ++axis) {
    if (dimension == 2) compare(axis, reach, axis, -reach);
    for (int other = 0; other < axis; ++other) {
      for (const int by : {-reach, reach}) {
        compare(axis, by, other, -reach);
        compare(axis, by, other, reach);
      }
    }
  }
  const double least = *std::min_element(distances.begin(), distances.end());
  const double mean =
      std::accumulate(distances.begin(), distances.end(), 0.0) / static_cast<double>(distances.size());
  for (double& distance : distances) distance = std::exp((least - distance) / (mean - least + floor));
  std::sort(distances.begin(), distances.end());
  return distances;
}

}  // namespace voxwarp::reference
