#include "optimisers/link_jacobian.h"

#include "core/portable/basis.h"

namespace voxwarp {
namespace {

void add_spline_columns(const SplineLink& spline, const Vec3& index, std::vector<JacobianColumn>& columns) {
  const Grid& lattice = spline.lattice;
  const double margin = (spline.order - 1) / 2.0;
  std::array<portable::Taps, 3> taps{};
  taps[2].weight[0] = 1;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    if (!(index[axis] >= margin && index[axis] < static_cast<double>(lattice.size[axis] - 1) - margin))
      return;
    taps[axis] = portable::spline_taps(spline.order, index[axis]);
  }
  for (int k = 0; k <= (lattice.dimension == 3 ? spline.order : 0); ++k) {
    for (int j = 0; j <= spline.order; ++j) {
      const std::int64_t row =
          ((taps[2].first + k) * lattice.size[1] + taps[1].first + j) * lattice.size[0] + taps[0].first;
      for (int i = 0; i <= spline.order; ++i) {
        const double weight = taps[0].weight[i] * taps[1].weight[j] * taps[2].weight[k];
        for (int c = 0; c < lattice.dimension; ++c)
          columns.push_back({c * lattice.count() + row + i, weight * Vec3::Unit(c)});
      }
    }
  }
}

}  // namespace

LinkJacobian::LinkJacobian(const Link& link) : link_(link) {
  if (const auto* spline = std::get_if<SplineLink>(&link.shape))
    to_lattice_ = spline->lattice.point_to_index();
  if (const auto* linear = std::get_if<LinearLink>(&link.shape)) {
    for (int p = 0; p < std::ssize(linear->parameters); ++p) derivatives_.push_back(linear->derivative(p));
  }
}

void LinkJacobian::at(const Point& input, std::vector<JacobianColumn>& columns) const {
  columns.clear();
  if (const auto* spline = std::get_if<SplineLink>(&link_.shape))
    return add_spline_columns(*spline, to_lattice_(input.mm), columns);
  if (const auto* linear = std::get_if<LinearLink>(&link_.shape)) {
    for (const Affine& derivative : derivatives_)
      columns.push_back({std::ssize(columns), derivative(input.mm - linear->centre.mm)});
    return;
  }
  const KernelSpline& kernel = *std::get<KernelLink>(link_.shape).spline;
  for (std::int64_t p = 0; p < std::ssize(link_.parameters()); ++p) columns.push_back({p, Vec3::Zero()});
  for (int component = 0; component < kernel.dimension(); ++component) {
    const std::vector<double> row = kernel.jacobian_row(input, component);
    for (JacobianColumn& column : columns) column.slope[component] = row[column.parameter];
  }
}

}  // namespace voxwarp
