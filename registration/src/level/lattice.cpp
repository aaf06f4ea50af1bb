#include "level/lattice.h"

#include <fmt/core.h>

#include <cmath>

#include "core/error.h"
#include "core/filter.h"
#include "core/limits.h"
#include "core/portable/basis.h"

namespace voxwarp {
namespace {

/// The voxel centres that bound the image under a chain: the corners will do if it is linear.
std::vector<Point> boundary_of(const Grid& grid, bool corners_only) {
  const Index3& size = grid.size;
  const auto step = [&](int axis, bool ends_only) {
    return ends_only ? std::max<std::int64_t>(1, size[axis] - 1) : 1;
  };
  const Affine to_point = grid.index_to_point();
  std::vector<Point> points;
  for (std::int64_t z = 0; z < size[2]; z += step(2, corners_only)) {
    for (std::int64_t y = 0; y < size[1]; y += step(1, corners_only)) {
      const bool on_face =
          y == 0 || y == size[1] - 1 || (grid.dimension == 3 && (z == 0 || z == size[2] - 1));
      for (std::int64_t x = 0; x < size[0]; x += step(0, corners_only || !on_face)) {
        points.push_back({to_point(to_vector({x, y, z}))});
      }
    }
  }
  return points;
}

struct Term {
  std::int64_t from;
  double weight;
};
/// One output's terms for each position on an axis.
using AxisMap = std::vector<std::vector<Term>>;

/// `size` covers one component; `values` holds all of them.
std::vector<double> apply_along(const AxisMap& map, int axis, Index3& size,
                                const std::vector<double>& values) {
  const std::int64_t inner = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  const std::int64_t length = std::exchange(size[axis], std::ssize(map));
  const std::int64_t outer = std::ssize(values) / (inner * length);
  std::vector<double> result(outer * size[axis] * inner);
  double* to = result.data();
  for (std::int64_t block = 0; block < outer; ++block) {
    for (const std::vector<Term>& terms : map) {
      for (const Term& term : terms) {
        const double* from = &values[(block * length + term.from) * inner];
        for (std::int64_t i = 0; i < inner; ++i) to[i] += term.weight * from[i];
      }
      to += inner;
    }
  }
  return result;
}

/// elastix reads the old coefficients as a cubic spline whatever their order, and as zero off their lattice.
AxisMap evaluation(const Affine& new_to_old, int axis, int old_length, std::int64_t new_length) {
  AxisMap map(new_length);
  for (std::int64_t i = 0; i < new_length; ++i) {
    const double at = new_to_old.matrix(axis, axis) * static_cast<double>(i) + new_to_old.offset[axis];
    if (at < -0.5 || at >= old_length - 0.5) continue;
    const portable::Taps taps = portable::spline_taps(3, at);
    for (int k = 0; k < 4; ++k)
      map[i].push_back({portable::mirror(taps.first + k, old_length), taps.weight[k]});
  }
  return map;
}

AxisMap prefiltering(int order, int length) {
  const std::vector<double> taps = prefilter_taps(order);
  const int radius = static_cast<int>(taps.size() / 2);
  AxisMap map(length);
  for (int i = 0; i < length; ++i) {
    for (int k = -radius; k <= radius; ++k)
      map[i].push_back({portable::mirror(i + k, length), taps[k + radius]});
  }
  return map;
}

}  // namespace

Grid lattice_domain(const Grid& fixed, const Chain& initial, Combination combination) {
  if (initial.empty() || combination == Combination::add) return fixed;
  const Mat3 to_axes = inverse(fixed.direction);
  Bounds bounds{Vec3::Constant(HUGE_VAL), Vec3::Constant(-HUGE_VAL)};
  for (const Point& point : map_points(initial, boundary_of(fixed, is_linear(initial)))) {
    bounds = {bounds.lower.cwiseMin(to_axes * point.mm), bounds.upper.cwiseMax(to_axes * point.mm)};
  }
  Grid domain = fixed;
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const double extent = bounds.upper[axis] - bounds.lower[axis];
    if (fixed.size[axis] == 1) {  // A single slice that was tilted needs room on both sides.
      domain.spacing[axis] += extent;
      bounds.lower[axis] += extent / 2;
    } else {
      domain.spacing[axis] = extent / static_cast<double>(fixed.size[axis] - 1);
    }
    if (!(domain.spacing[axis] > 0 && std::isfinite(domain.spacing[axis]))) {
      throw RegistrationError("the transform before the B-spline stage flattens the fixed image");
    }
  }
  domain.origin = {fixed.direction * bounds.lower};
  return domain;
}

SplineLink spline_shape(const SplineOptions& options, const Vec3& factor, const Grid& fixed,
                        const Grid& domain) {
  SplineLink link{.lattice = domain, .order = options.order, .recursive = options.recursive};
  Vec3 first = Vec3::Zero();
  double points = 1;
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const auto voxels = static_cast<double>(fixed.size[axis]);
    const double spacing =
        options.final_spacing[axis] * (options.in_voxels ? fixed.spacing[axis] : 1) * factor[axis];
    const double count = std::ceil(voxels * fixed.spacing[axis] / spacing) + options.order;
    points *= count;
    if (!(points <= static_cast<double>(kMaxControlPoints) && count <= static_cast<double>(kMaxAxisVoxels))) {
      throw SettingError(
          options.in_voxels ? "FinalGridSpacingInVoxels" : "FinalGridSpacingInPhysicalUnits",
          fmt::format("is too small for this fixed image: it gives more than the limit of {} control points",
                      kMaxControlPoints));
    }
    const double voxels_each = spacing / fixed.spacing[axis];
    link.lattice.size[axis] = static_cast<std::int64_t>(count);
    link.lattice.spacing[axis] = voxels_each * domain.spacing[axis];
    first[axis] = -((count - 1) * voxels_each - (voxels - 1)) / 2;
  }
  link.lattice.origin = domain.to_point({first});
  return link;
}

std::vector<double> starting_points(const SplineLink& finer, const SplineLink* coarser) {
  const Grid& lattice = finer.lattice;
  if (coarser == nullptr) return std::vector<double>(lattice.count() * lattice.dimension);
  if (same_voxels(lattice, coarser->lattice)) return coarser->parameters;
  const Affine new_to_old = index_to_index(lattice, coarser->lattice);
  std::vector<double> values = coarser->parameters;
  Index3 size = coarser->lattice.size;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    values = apply_along(evaluation(new_to_old, axis, static_cast<int>(size[axis]), lattice.size[axis]), axis,
                         size, values);
    values = apply_along(prefiltering(finer.order, static_cast<int>(size[axis])), axis, size, values);
  }
  return values;
}

void check_passive_edge(const Grid& lattice, int width) {
  const std::int64_t shortest =
      *std::min_element(lattice.size.begin(), lattice.size.begin() + lattice.dimension);
  if (2 * std::int64_t{width} >= shortest) {
    throw SettingError("PassiveEdgeWidth",
                       fmt::format("{} leaves no free control point on an axis of {}", width, shortest));
  }
}

std::vector<double> passive_edge_scales(const Grid& lattice, int width) {
  constexpr double kPassiveScale = 10000;
  if (width == 0) return {};
  const auto passive = [&](int axis, std::int64_t at) {
    return axis < lattice.dimension && (at < width || at >= lattice.size[axis] - width);
  };
  std::vector<double> inverse_scales;
  for (int component = 0; component < lattice.dimension; ++component) {
    for (std::int64_t z = 0; z < lattice.size[2]; ++z) {
      for (std::int64_t y = 0; y < lattice.size[1]; ++y) {
        for (std::int64_t x = 0; x < lattice.size[0]; ++x) {
          inverse_scales.push_back(passive(0, x) || passive(1, y) || passive(2, z) ? 1 / kPassiveScale : 1);
        }
      }
    }
  }
  return inverse_scales;
}

}  // namespace voxwarp
