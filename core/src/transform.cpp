#include "core/transform.h"

#include <algorithm>

#include "core/portable/basis.h"
#include "linear_model.h"

namespace voxwarp {
namespace {

Mat3 matrix_of(const LinearLink& link, int by) {
  const portable::Matrix3 matrix =
      portable::linear_matrix(portable_kind(link), link.dimension, link.parameters.data(), by);
  return Eigen::Map<const Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(&matrix.at[0][0]);
}

}  // namespace

LinearLink LinearLink::identity(LinearKind kind, int dimension) {
  LinearLink link;
  link.kind = kind;
  link.dimension = dimension;
  link.parameters.resize(portable::linear_parameter_count(portable_kind(link), dimension));
  if (kind == LinearKind::similarity) link.parameters[dimension == 2 ? 0 : 6] = 1;
  if (kind == LinearKind::affine) {
    for (int axis = 0; axis < dimension; ++axis) link.parameters[axis * dimension + axis] = 1;
  }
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

std::vector<double>& Link::parameters() {
  return std::visit([](auto& link) -> std::vector<double>& { return link.parameters; }, shape);
}

const std::vector<double>& Link::parameters() const {
  return std::visit([](const auto& link) -> const std::vector<double>& { return link.parameters; }, shape);
}

std::vector<Point> map_points(const Chain& chain, std::vector<Point> points) {
  const std::vector<Point> starts = points;
  for (const Link& link : chain) {
    const auto* spline = std::get_if<SplineLink>(&link.shape);
    const Affine map = spline ? spline->lattice.point_to_index() : std::get<LinearLink>(link.shape).affine();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Vec3 input = link.combination == Combination::compose ? points[i].mm : starts[i].mm;
      points[i].mm += spline ? spline->displacement({map(input)}) : Vec3(map(input) - input);
    }
  }
  return points;
}

Point map_point(const Chain& chain, const Point& point) { return map_points(chain, {point}).front(); }

bool is_linear(const Chain& chain) {
  return std::all_of(chain.begin(), chain.end(),
                     [](const Link& link) { return std::holds_alternative<LinearLink>(link.shape); });
}

}  // namespace voxwarp
