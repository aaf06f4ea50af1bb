#include "core/transform.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/portable/basis.h"
#include "linear_model.h"

namespace voxwarp {
namespace {

Mat3 matrix_of(const LinearLink& link, int by) {
  const portable::Matrix3 matrix =
      portable::linear_matrix(portable_kind(link), link.dimension, link.parameters.data(), by);
  return Eigen::Map<const Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(&matrix.at[0][0]);
}

/// Each of these gives the function that takes a point to its displacement.
auto displacer(const LinearLink& link) {
  return [map = link.affine()](const Vec3& x) { return Vec3(map(x) - x); };
}
auto displacer(const SplineLink& link) {
  return [&link, map = link.lattice.point_to_index()](const Vec3& x) { return link.displacement({map(x)}); };
}
auto displacer(const FieldLink& link) {
  return
      [&link, map = link.field->grid.point_to_index()](const Vec3& x) { return link.displacement({map(x)}); };
}
auto displacer(const KernelLink& link) {
  return [&link, weights = link.spline->weights(link.displacements())](const Vec3& x) {
    return link.spline->displacement(weights, {x});
  };
}

}  // namespace

LinearLink affine_link(const Affine& map, int dimension, const Point& centre) {
  LinearLink link = LinearLink::identity(LinearKind::affine, dimension);
  link.centre = centre;
  const Vec3 translation = map(centre.mm) - centre.mm;
  for (int row = 0; row < dimension; ++row) {
    for (int column = 0; column < dimension; ++column)
      link.parameters[row * dimension + column] = map.matrix(row, column);
    link.parameters[link.translation_index() + row] = translation[row];
  }
  return link;
}

LinearLink LinearLink::identity(LinearKind kind, int dimension) {
  LinearLink link;
  link.kind = kind;
  link.dimension = dimension;
  link.parameters.resize(portable::linear_parameter_count(portable_kind(link), dimension));
  if (kind == LinearKind::similarity) link.parameters[dimension == 2 ? 0 : 6] = 1;
  if (kind == LinearKind::affine) {
    for (int axis = 0; axis < dimension; ++axis) link.parameters[axis * dimension + axis] = 1;
  }
  if (kind == LinearKind::affine_dti)
    std::fill_n(link.parameters.begin() + link.translation_index() - dimension, dimension, 1);
  return link;
}

int LinearLink::translation_index() const {
  return portable::translation_index(portable_kind(*this), dimension);
}

Affine LinearLink::affine() const {
  const Mat3 matrix = matrix_of(*this, -1);
  Vec3 offset = centre.mm - matrix * centre.mm;
  for (int axis = 0; axis < dimension; ++axis) offset[axis] += parameters[translation_index() + axis];
  return {matrix, offset};
}

Affine LinearLink::derivative(int parameter) const {
  Affine slope{matrix_of(*this, parameter), Vec3::Zero()};
  const int axis = parameter - translation_index();
  if (axis >= 0 && axis < dimension) slope.offset[axis] = 1;
  return slope;
}

Vec3 SplineLink::displacement(const ContinuousIndex& on_lattice) const {
  const Vec3& index = on_lattice.voxels;
  const double margin = (order - 1) / 2.0;
  std::array<portable::Taps, 3> taps{};
  taps[2].weight[0] = 1;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    const double end = static_cast<double>(lattice.size[axis] - 1) - margin;
    if (!(index[axis] >= margin && index[axis] < end)) return Vec3::Zero();
    taps[axis] = portable::spline_taps(order, index[axis]);
  }
  Vec3 sum = Vec3::Zero();
  for (int k = 0; k <= (lattice.dimension == 3 ? order : 0); ++k) {
    for (int j = 0; j <= order; ++j) {
      const std::int64_t row = ((taps[2].first + k) * lattice.size[1] + taps[1].first + j) * lattice.size[0];
      for (int i = 0; i <= order; ++i) {
        const double weight = taps[0].weight[i] * taps[1].weight[j] * taps[2].weight[k];
        for (int c = 0; c < lattice.dimension; ++c) {
          sum[c] += weight * parameters[c * lattice.count() + row + taps[0].first + i];
        }
      }
    }
  }
  return sum;
}

Vec3 FieldLink::displacement(const ContinuousIndex& on_field) const {
  const Index3& size = field->grid.size;
  Index3 cell{0, 0, 0};
  Vec3 fraction = Vec3::Zero();
  for (int axis = 0; axis < field->grid.dimension; ++axis) {
    const double at = on_field.voxels[axis];
    const auto last = static_cast<double>(size[axis] - 1);
    if (holds_edge ? std::isnan(at) : !(at >= -0.5 && at < last + 0.5)) return Vec3::Zero();
    const double held = std::clamp(order == 0 ? std::floor(at + 0.5) : at, 0.0, last);
    cell[axis] = static_cast<std::int64_t>(held);
    fraction[axis] = held - static_cast<double>(cell[axis]);
  }
  Vec3 sum = Vec3::Zero();
  for (int corner = 0; corner < 8; ++corner) {
    double weight = 1;
    std::int64_t voxel = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const int step = corner >> axis & 1;
      weight *= step == 1 ? fraction[axis] : 1 - fraction[axis];
      voxel = voxel * size[axis] + cell[axis] + step;
    }
    if (weight > 0) sum += weight * Eigen::Vector3f(field->vectors[voxel].data()).cast<double>();
  }
  return sum;
}

std::vector<double> KernelLink::displacements() const {
  std::vector<double> result = parameters;
  const std::size_t dimension = spline->dimension();
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] -= spline->landmarks()[i / dimension].mm[static_cast<int>(i % dimension)];
  return result;
}

std::vector<double>& Link::parameters() {
  return std::visit([](auto& link) -> std::vector<double>& { return link.parameters; }, shape);
}

const std::vector<double>& Link::parameters() const {
  return std::visit([](const auto& link) -> const std::vector<double>& { return link.parameters; }, shape);
}

PointMapper::PointMapper(const Chain& chain) : chain_(chain) {
  for (const Link& link : chain)
    std::visit([&](const auto& shape) { displacers_.emplace_back(displacer(shape)); }, link.shape);
}

Point PointMapper::operator()(const Point& point) const {
  Point mapped = point;
  for (std::size_t i = 0; i < chain_.size(); ++i) {
    mapped.mm += displacers_[i](chain_[i].combination == Combination::compose ? mapped.mm : point.mm);
  }
  return mapped;
}

std::vector<Point> map_points(const Chain& chain, std::vector<Point> points) {
  const PointMapper mapper(chain);
  parallel_for(std::ssize(points), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) points[i] = mapper(points[i]);
  });
  return points;
}

Point map_point(const Chain& chain, const Point& point) { return PointMapper(chain)(point); }

bool is_linear(const Chain& chain) { return std::all_of(chain.begin(), chain.end(), is_a<LinearLink>); }

Affine linear_part(const Chain& chain) {
  Affine whole;
  for (const Link& link : chain) {
    if (!is_a<LinearLink>(link)) continue;
    const Affine map = std::get<LinearLink>(link.shape).affine();
    whole = link.combination == Combination::compose
                ? map * whole
                : Affine{whole.matrix + map.matrix - Mat3::Identity(), whole.offset + map.offset};
  }
  return whole;
}

}  // namespace voxwarp
