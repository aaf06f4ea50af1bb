#include "core/inverse.h"

#include <cmath>

#include "core/error.h"
#include "core/parallel.h"

namespace voxwarp {
namespace {

/// Voxels as fine as the chain's finest detail, with their origin where it sends its first link that is not
/// linear.
Grid search_grid(const Chain& chain, int dimension) {
  Grid grid{.dimension = dimension};
  double finest = HUGE_VAL;
  for (auto link = chain.begin(); link != chain.end(); ++link) {
    Point centre;
    double detail = 0;
    if (const auto* spline = std::get_if<SplineLink>(&link->shape)) {
      centre = spline->lattice.centre();
      detail = spline->lattice.spacing.head(dimension).minCoeff() / 8;
    } else if (const auto* field = std::get_if<FieldLink>(&link->shape)) {
      centre = field->field->grid.centre();
      detail = field->field->grid.spacing.head(dimension).minCoeff();
    } else if (const auto* kernel = std::get_if<KernelLink>(&link->shape)) {
      centre = kernel->spline->centre();
      for (const Point& landmark : kernel->spline->landmarks())
        detail = std::max(detail, (landmark.mm - centre.mm).norm() / 100);
    }
    if (detail == 0) continue;
    const Affine before = linear_part({chain.begin(), link});
    const Affine onward =
        link->combination == Combination::add ? linear_part(chain) : linear_part(chain) * before.inverse();
    if (finest == HUGE_VAL) grid.origin.mm = onward(centre.mm);
    finest = std::min(finest, detail * std::pow(std::abs(determinant(onward.matrix)), 1.0 / dimension));
  }
  if (std::isfinite(finest)) grid.spacing.head(dimension).setConstant(finest);
  return grid;
}

}  // namespace

Affine inverse_linear_part(const Chain& chain) {
  const Affine linear = linear_part(chain);
  const double volume =
      linear.matrix.col(0).norm() * linear.matrix.col(1).norm() * linear.matrix.col(2).norm();
  if (!(std::abs(determinant(linear.matrix)) > 1e-9 * volume)) {
    throw InputError("the transform has no inverse: its matrix is singular");
  }
  return linear.inverse();
}

PointInverter::PointInverter(const Chain& chain, int dimension)
    : back_(inverse_linear_part(chain)),
      grid_(search_grid(chain, dimension)),
      to_index_(grid_.point_to_index()),
      to_source_(back_ * grid_.index_to_point()),
      layout_({.grid = grid_, .chain = chain, .output = ResampleOutput::displacement, .inverse = true}),
      forward_(chain) {}

Point PointInverter::operator()(const Point& target) const {
  if (layout_.mapping.steps().empty()) return {back_(target.mm)};
  // The resampler's search, in float, finds the place and the slopes there.
  const auto widened = [](portable::float4 v) { return Vec3(v[0], v[1], v[2]); };
  const portable::Steps steps = layout_.mapping.view(layout_.step_per_mm);
  const Vec3 index = to_index_(target.mm);
  const portable::Jet s =
      portable::invert_chain(&steps, &layout_.inversion, grid_.dimension, 1, to_float4(index));
  Mat3 slopes = back_.matrix;
  for (int axis = 0; axis < 3; ++axis) slopes.col(axis) += to_source_.matrix * widened(s.slope[axis]);

  // Steps along those slopes then take it to double precision.
  constexpr int kRefinements = 5;
  Point trial{to_source_(index + widened(s.value))};
  Point found = trial;
  double least = HUGE_VAL;
  for (int round = 0; round < kRefinements; ++round) {
    const Vec3 miss = forward_(trial).mm - target.mm;
    if (!(miss.norm() < least)) break;
    least = miss.norm();
    found = trial;
    trial.mm -= slopes * miss;
  }
  return found;
}

std::vector<Point> invert_points(const Chain& chain, int dimension, std::vector<Point> targets) {
  const PointInverter inverter(chain, dimension);
  parallel_for(std::ssize(targets), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) targets[i] = inverter(targets[i]);
  });
  return targets;
}

}  // namespace voxwarp
