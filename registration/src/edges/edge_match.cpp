#include "edges/edge_match.h"

#include <cmath>

#include "constants.h"
#include "edges/shift_search.h"

namespace voxwarp {

EdgeSums edge_sums(const EdgeMap& a, const EdgeMap& b) {
  EdgeSums sums;
  for (std::size_t at = 0; at < a.cells.size(); ++at) sums.add(a.cells[at], b.cells[at]);
  return sums;
}

EdgeMatch match_edges(const EdgeMap& a, const EdgeMap& b) {
  const EdgeSums sums = edge_sums(a, b);
  if (!(sums.tensors.first_square * sums.tensors.second_square > 0)) return {};
  // How strong each map is at each cell: for the tensors, and for contrast.
  Eigen::Array2d strength_a = Eigen::Array2d::Zero(), strength_b = strength_a, together = strength_a;
  for (std::size_t at = 0; at < a.cells.size(); ++at) {
    const auto strength = [](const EdgeCell& cell) {
      return Eigen::Array2d(cell[kEdgeVariance], cell[kEdgeContrast] * cell[kEdgeContrast]);
    };
    strength_a += strength(a.cells[at]);
    strength_b += strength(b.cells[at]);
    together += strength(a.cells[at]) * strength(b.cells[at]);
  }

  // Chance is the mean square of a product over all cyclic shifts, which the power spectra give. Unshifted,
  // the maps have their edges in the same regions more often than they do on average.
  Fourier fourier(a.grid.size);
  const auto count = static_cast<double>(fourier.count());
  const Eigen::Array2d crowding = together / (strength_a * strength_b / count + 1e-30);
  ComplexImage of_a(fourier.count()), of_b(fourier.count());
  const auto chance_of = [&](int first, int parts) {
    transform_parts(a, first, parts, fourier, of_a);
    transform_parts(b, first, parts, fourier, of_b);
    const auto power = [](const ComplexImage& spectrum, std::size_t k) -> double {
      return spectrum.real[k] * spectrum.real[k] + spectrum.imaginary[k] * spectrum.imaginary[k];
    };
    double sum = 0;
    for (std::size_t k = 0; k < of_a.real.size(); ++k) sum += power(of_a, k) * power(of_b, k);
    // Where two parts share a complex image, only the real half of its product counts.
    return crowding[first == kEdgeContrast ? 1 : 0] * sum / (count * count) / parts;
  };
  const auto deviations = [](const ProductSums& of, double chance) {
    // Fisher's transformation: a correlation near 1 is far rarer than a normal distribution would have it.
    const double correlation = std::clamp(std::abs(of.correlation()), 1e-6, 0.999);
    return std::atanh(correlation) / correlation * of.product / std::sqrt(chance + 1e-12);
  };
  double chance = 0;
  for (int part = 0; part < tensor_parts_in(a.grid); part += 2)
    chance += chance_of(part, std::min(2, kTensorParts - part));
  return {sums.tensors.correlation(), std::hypot(std::max(0.0, deviations(sums.tensors, chance)),
                                                 deviations(sums.contrast, chance_of(kEdgeContrast, 1)))};
}

double chance_significance(int thick_axes) { return thick_axes == 3 ? kChance3D : kChance2D; }

EdgePair::EdgePair(EdgePyramid& fixed, EdgePyramid& moving, const Mat3& fixed_to_moving, double cells) {
  // Lengths are those of the fixed image.
  const double scale = mean_scale(fixed_to_moving, fixed.dimension());
  const double fixed_extent = fixed.extent(), moving_extent = moving.extent() / scale;
  probe_is_moving = moving.thick_axes() == fixed.thick_axes() ? moving_extent < fixed_extent
                                                              : moving.thick_axes() < fixed.thick_axes();
  const double largest_target =
      std::max(fixed.thick_axes(), moving.thick_axes()) == 3 ? kLargestTarget3D : kLargestTarget2D;
  const double spacing = std::max({std::min(fixed_extent, moving_extent) / cells,
                                   std::max(fixed_extent, moving_extent) / cells / largest_target,
                                   fixed.voxel(), moving.voxel() / scale});
  probe = &fixed.at(spacing);
  target = &moving.at(probe->grid.spacing[0] * scale);
  if (probe_is_moving) std::swap(probe, target);
}

EdgeMatch EdgePair::match(const Affine& fixed_to_moving) const {
  return match_edges(*probe, seen_through(*target, probe->grid, oriented(fixed_to_moving)));
}

}  // namespace voxwarp
