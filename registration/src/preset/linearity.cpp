#include "preset/linearity.h"

#include "core/sampler.h"
#include "warp/rasters.h"

namespace voxwarp::preset {

Linearity linearity_of(const PreparedImage& fixed, const PreparedImage& moving, const Chain& chain) {
  constexpr int kPoints = 4000, kBins = 16;
  const Grid &from = fixed.image->grid, &onto = moving.image->grid;
  std::vector<std::pair<double, double>> pairs;
  const auto read = [&](const Index3& voxel) {
    const Vec3 at = onto.to_index(map_point(chain, from.to_point({to_vector(voxel)}))).voxels;
    if ((at.array() >= -0.5).all() && (at.array() <= to_vector(onto.size).array() - 0.5).all()) {
      const Eigen::Vector3f near = at.cast<float>();
      pairs.emplace_back(fixed.image->at(voxel[0], voxel[1], voxel[2]),
                         read_linear(*moving.image, near[0], near[1], near[2]));
    }
    return true;
  };
  for_each_grid_point(grid_of_about(kPoints, fixed.statistics.object, from.dimension), from, fixed.mask.get(),
                      read);

  const auto count = static_cast<double>(pairs.size());
  double mean_f = 0, mean_m = 0, ff = 0, fm = 0, mm = 0;
  for (const auto& [f, m] : pairs) {
    mean_f += f / count;
    mean_m += m / count;
  }
  for (const auto& [f, m] : pairs) {
    ff += (f - mean_f) * (f - mean_f);
    fm += (f - mean_f) * (m - mean_m);
    mm += (m - mean_m) * (m - mean_m);
  }
  if (!(ff * mm > 0) || !(fixed.statistics.high > fixed.statistics.low)) return {};

  std::array<double, kBins> residuals{}, sizes{};
  for (const auto& [f, m] : pairs) {
    const double place = (f - fixed.statistics.low) / (fixed.statistics.high - fixed.statistics.low);
    const auto bin = static_cast<std::size_t>(std::clamp(place * kBins, 0.0, kBins - 1.0));
    residuals[bin] += m - mean_m - fm / ff * (f - mean_f);
    ++sizes[bin];
  }
  Linearity found{fm * fm / (ff * mm)};
  for (int bin = 0; bin < kBins; ++bin)
    found.curved += residuals[bin] * residuals[bin] / std::max(sizes[bin], 1.0) / mm;
  return found;
}

}  // namespace voxwarp::preset
