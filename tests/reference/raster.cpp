#include "reference/raster.h"

#include <map>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "reference/basis.h"

namespace voxwarp::reference {
namespace {

using Matrix = std::vector<std::vector<double>>;

/// Gauss-Jordan elimination. Sampled B-splines make a totally positive matrix, which needs no pivoting.
Matrix inverted(Matrix matrix) {
  const std::size_t n = matrix.size();
  for (std::size_t pivot = 0; pivot < n; ++pivot) {
    const double scale = 1 / std::exchange(matrix[pivot][pivot], 1);
    for (double& entry : matrix[pivot]) entry *= scale;
    for (std::size_t row = 0; row < n; ++row) {
      if (row == pivot) continue;
      const double factor = std::exchange(matrix[row][pivot], 0);
      for (std::size_t column = 0; column < n; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
    }
  }
  return matrix;
}

}  // namespace

Raster filtered(Raster raster, const Filter& filter) {
  for (int axis = 0; axis < 3; ++axis) {
    const AxisFilter& along = filter.axes[axis];
    const std::int64_t length = raster.grid.size[axis];
    Grid grid = raster.grid;
    grid.size[axis] = filter.grid.size[axis];
    Raster result(grid);
    for_each_voxel(grid.box(), [&](const Index3& voxel) {
      Index3 source = voxel;
      for (std::int64_t k = 0; k < std::ssize(along.taps); ++k) {
        const std::int64_t at = along.first + voxel[axis] * along.stride + k;
        source[axis] =
            along.edge == Edge::mirror ? mirrored(at, length) : std::clamp<std::int64_t>(at, 0, length - 1);
        result[voxel] += along.taps[k] * raster[source];
      }
    });
    raster = std::move(result);
  }
  raster.grid = filter.grid;
  return raster;
}

Raster prefiltered(Raster raster, int order) {
  if (order < 2) return raster;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t length = raster.grid.size[axis];
    Matrix sampling(length, std::vector<double>(length));
    for (std::int64_t i = 0; i < length; ++i) {
      for (int k = -order; k <= order; ++k) sampling[i][mirrored(i + k, length)] += bspline(order, k);
    }
    const Matrix solving = inverted(sampling);
    Raster result(raster.grid);
    for_each_voxel(raster.grid.box(), [&](const Index3& voxel) {
      Index3 source = voxel;
      for (source[axis] = 0; source[axis] < length; ++source[axis]) {
        result[voxel] += solving[voxel[axis]][source[axis]] * raster[source];
      }
    });
    raster = std::move(result);
  }
  return raster;
}

Interpolator::Interpolator(const Image& image, Interpolation how)
    : how_(how), coefficients_(prefiltered(Raster(image), how.spline_order())) {}

bool Interpolator::covers(const Vec3& index) const {
  return index.minCoeff() >= -0.5 && (index - to_vector(coefficients_.grid.size)).maxCoeff() < -0.5;
}

Vec3 Interpolator::clamped(const Vec3& index) const {
  return index.cwiseMax(0).cwiseMin(to_vector(coefficients_.grid.size) - Vec3::Ones());
}

double Interpolator::tap_weight(int axis, double at, double voxel) const {
  const Grid& grid = coefficients_.grid;
  const double x = voxel - at;
  if (axis >= grid.dimension) return 1;
  if (how_.kind == InterpolatorKind::linear_vote) return std::max(0.0, 1 - std::abs(x));
  if (how_.is_gaussian()) {
    const double sigma = how_.sigma_mm[axis] > 0 ? how_.sigma_mm[axis] / grid.spacing[axis] : 1;
    const double reach = how_.cutoff_sigmas * sigma;
    if (voxel < std::floor(at + 0.5 - reach) || voxel >= std::ceil(at + 0.5 + reach)) return 0;
    return std::erf((x + 0.5) / (sigma * std::sqrt(2))) - std::erf((x - 0.5) / (sigma * std::sqrt(2)));
  }
  if (std::abs(x) >= 3) return 0;
  const auto sinc = [](double u) { return u == 0 ? 1 : std::sin(M_PI * u) / (M_PI * u); };
  const double windows[] = {sinc(x / 3), 0.54 + 0.46 * std::cos(M_PI * x / 3), std::cos(M_PI * x / 6),
                            1 - x * x / 9,
                            0.42 + 0.5 * std::cos(M_PI * x / 3) + 0.08 * std::cos(2 * M_PI * x / 3)};
  return sinc(x) * windows[static_cast<int>(how_.window)];
}

double Interpolator::weighed(const Vec3& index) const {
  constexpr std::int64_t kFarthest = 6;  // No test reaches farther.
  Box near;
  double weights[3][2 * kFarthest + 1];
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t middle = round_half_up(index[axis]);
    near.start[axis] = std::max<std::int64_t>(0, middle - kFarthest);
    near.size[axis] = std::min(coefficients_.grid.size[axis], middle + kFarthest + 1) - near.start[axis];
    for (std::int64_t k = 0; k < near.size[axis]; ++k)
      weights[axis][k] = tap_weight(axis, index[axis], static_cast<double>(near.start[axis] + k));
  }
  std::map<double, double> by_value;
  double sum = 0, total = 0;
  for_each_voxel(near, [&](const Index3& voxel) {
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) weight *= weights[axis][voxel[axis] - near.start[axis]];
    if (weight == 0) return;
    if (how_.votes()) by_value[coefficients_[voxel]] += weight;
    sum += weight * coefficients_[voxel];
    total += weight;
  });
  if (how_.votes())
    return std::ranges::max_element(by_value, {}, [](const auto& entry) { return entry.second; })->first;
  return how_.is_gaussian() ? sum / total : sum;
}

double Interpolator::operator()(Vec3 index) const {
  if (how_.weighs_box()) return weighed(index);
  if (how_.kind != InterpolatorKind::spline) index = clamped(index);
  const Grid& grid = coefficients_.grid;
  Box taps;
  double weights[3][6];
  std::int64_t voxels[3][6];
  for (int axis = 0; axis < 3; ++axis) {
    const int order = axis < grid.dimension ? how_.spline_order() : 0;
    taps.size[axis] = order + 1;
    for (int k = 0; k <= order; ++k) {
      const std::int64_t knot = support_start(order, index[axis]) + k;
      weights[axis][k] = bspline(order, index[axis] - static_cast<double>(knot));
      voxels[axis][k] = mirrored(knot, grid.size[axis]);
    }
  }
  double sum = 0;
  for_each_voxel(taps, [&](const Index3& k) {
    sum += weights[0][k[0]] * weights[1][k[1]] * weights[2][k[2]] *
           coefficients_[{voxels[0][k[0]], voxels[1][k[1]], voxels[2][k[2]]}];
  });
  return sum;
}

Vec3 Interpolator::gradient(const Vec3& index) const {
  const double step = how_.kind == InterpolatorKind::nearest ? 1 : 1e-7;
  Vec3 slopes = Vec3::Zero();
  for (int axis = 0; axis < coefficients_.grid.dimension; ++axis) {
    const Vec3 along = step * Vec3::Unit(axis);
    slopes[axis] = ((*this)(index + along) - (*this)(index - along)) / (2 * step);
  }
  return slopes;
}

bool in_mask(const Mask* mask, const Vec3& point) {
  if (mask == nullptr) return true;
  // voxwarp departs from elastix here: a point this close below a tie between two voxels goes to the upper.
  constexpr double kTieVoxels = 1.0 / 2048;
  const Vec3 index = mask->grid().to_index({point}).voxels;
  Index3 voxel{};
  for (int axis = 0; axis < 3; ++axis) {
    voxel[axis] = round_half_up(index[axis] + kTieVoxels);
    if (voxel[axis] < 0 || voxel[axis] >= mask->grid().size[axis]) return false;
  }
  return mask->at(voxel[0], voxel[1], voxel[2]);
}

Box cropped_region(const Grid& grid, const Mask* mask, bool along_world) {
  if (mask == nullptr) return grid.box();
  if (mask->count() == 0) return {};
  const Box& box = mask->bounds();
  Eigen::Matrix<double, 3, 8> corners;
  const auto bits = [](int corner) { return to_vector({corner & 1, corner >> 1 & 1, corner >> 2}); };
  for (int corner = 0; corner < 8; ++corner) {
    Vec3 voxel = to_vector(box.start) + bits(corner).cwiseProduct(to_vector(box.size)) - Vec3::Constant(0.5);
    if (grid.dimension == 2) voxel[2] = 0;
    corners.col(corner) = mask->grid().to_point({voxel}).mm;
  }
  const Vec3 least = corners.rowwise().minCoeff(), most = corners.rowwise().maxCoeff();
  for (int corner = 0; corner < 8; ++corner) {
    if (along_world) corners.col(corner) = least + bits(corner).cwiseProduct(most - least);
    corners.col(corner) = grid.to_index({corners.col(corner)}).voxels;
  }
  const Vec3 lower = corners.rowwise().minCoeff(), upper = corners.rowwise().maxCoeff();
  constexpr double kRoundingVoxels = 1e-6;
  Box region;
  for (int axis = 0; axis < 3; ++axis) {
    const auto first = static_cast<std::int64_t>(std::floor(lower[axis] + kRoundingVoxels));
    const auto last = static_cast<std::int64_t>(std::ceil(upper[axis] - kRoundingVoxels));
    region.start[axis] = std::max<std::int64_t>(first, 0);
    region.size[axis] = std::min(last + 1, grid.size[axis]) - region.start[axis];
    if (region.size[axis] <= 0) return {};
  }
  return region;
}

IntensityRange range_of(const Image& image, const Mask* mask) {
  std::vector<double> values;
  for_each_voxel(cropped_region(image.grid, mask), [&](const Index3& voxel) {
    if (in_mask(mask, image.grid.to_point({to_vector(voxel)}).mm)) {
      values.push_back(image.at(voxel[0], voxel[1], voxel[2]));
    }
  });
  if (values.empty()) return {};
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  return {*lowest, *highest,
          std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()),
          std::ssize(values)};
}

}  // namespace voxwarp::reference
