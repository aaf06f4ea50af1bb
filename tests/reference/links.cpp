#include "reference/links.h"

#include "reference/raster.h"

namespace voxwarp::reference {
namespace {

Mat3 green(const KernelOptions& options, int dimension, const Vec3& x) {
  const double r = x.norm();
  const Mat3 one = Mat3::Identity();
  if (r == 0) return Mat3::Zero();
  if (dimension == 2) return r * r * std::log(r) * one;
  const double nu = options.poisson_ratio;
  switch (options.kind) {
    case KernelKind::thin_plate: return r * one;
    case KernelKind::volume: return r * r * r * one;
    case KernelKind::elastic_body: return (12 * (1 - nu) - 1) * r * r * r * one - 3 * r * x * x.transpose();
    case KernelKind::elastic_body_reciprocal: break;
  }
  return (8 * (1 - nu) - 1) * r * one - x * x.transpose() / r;
}

/// Gauss-Jordan elimination of rows that end in their right-hand side.
std::vector<double> solved(std::vector<std::vector<double>> rows) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    std::swap(rows[k], *std::max_element(
                           rows.begin() + static_cast<std::ptrdiff_t>(k), rows.end(),
                           [k](const auto& a, const auto& b) { return std::abs(a[k]) < std::abs(b[k]); }));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double factor = i == k ? 0 : rows[i][k] / rows[k][k];
      for (std::size_t j = k; j < rows[i].size(); ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  std::vector<double> answer(rows.size());
  for (std::size_t k = 0; k < rows.size(); ++k) answer[k] = rows[k].back() / rows[k][k];
  return answer;
}

}  // namespace

Displacement field_displacement(const FieldLink& link) {
  return [link](const Vec3& x) {
    const Grid& grid = link.field->grid;
    Vec3 index = grid.to_index({x}).voxels;
    if (link.holds_edge) index = index.cwiseMax(0).cwiseMin(to_vector(grid.size) - Vec3::Ones());
    Vec3 sum = Vec3::Zero();
    Box around{{}, {1, 1, 1}};
    for (int axis = 0; axis < grid.dimension; ++axis) {
      if (index[axis] < -0.5 || index[axis] >= static_cast<double>(grid.size[axis]) - 0.5) return sum;
      around.start[axis] = static_cast<std::int64_t>(std::floor(index[axis] + (link.order == 0 ? 0.5 : 0)));
      around.size[axis] = link.order + 1;
    }
    for_each_voxel(around, [&](Index3 voxel) {
      double weight = 1;
      for (int axis = 0; axis < grid.dimension; ++axis) {
        if (link.order == 1) weight *= 1 - std::abs(index[axis] - static_cast<double>(voxel[axis]));
        voxel[axis] = std::clamp<std::int64_t>(voxel[axis], 0, grid.size[axis] - 1);
      }
      for (int c = 0; c < 3; ++c) sum[c] += weight * link.field->vectors[offset_of(voxel, grid.size)][c];
    });
    return sum;
  };
}

Displacement kernel_displacement(const KernelLink& link) {
  const int d = link.spline->dimension();
  const std::vector<Point>& p = link.spline->landmarks();
  const int bent = d * static_cast<int>(p.size());
  const int unknowns = bent + d * (d + 1);
  // What multiplies an unknown in component c of the displacement at x.
  const auto basis = [link, d, bent](const Vec3& x, int c, int unknown) -> double {
    const std::vector<Point>& landmarks = link.spline->landmarks();
    if (unknown < bent)
      return green(link.spline->options(), d, x - landmarks[unknown / d].mm)(c, unknown % d);
    const int term = (unknown - bent) / d;
    return unknown % d != c ? 0 : term < d ? (x - landmarks[0].mm)[term] : 1;
  };
  std::vector<std::vector<double>> rows(unknowns, std::vector<double>(unknowns + 1));
  for (int i = 0; i < bent; ++i) {
    for (int j = 0; j < unknowns; ++j) rows[i][j] = rows[j][i] = basis(p[i / d].mm, i % d, j);
    rows[i][i] = link.spline->options().relaxation;
    rows[i].back() = link.parameters[i] - p[i / d].mm[i % d];
  }
  return [basis, d, weights = solved(rows)](const Vec3& x) {
    Vec3 sum = Vec3::Zero();
    for (int c = 0; c < d; ++c) {
      for (int j = 0; j < std::ssize(weights); ++j) sum[c] += basis(x, c, j) * weights[j];
    }
    return sum;
  };
}

}  // namespace voxwarp::reference
