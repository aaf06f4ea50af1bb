#include "core/inverse.h"

#include <cmath>

#include "core/error.h"
#include "core/parallel.h"
#include "core/resample_layout.h"

namespace voxwarp {
namespace {

/// The shortest length over which a chain's displacement changes.
double finest_detail(const Chain& chain, int dimension) {
  double finest = std::numeric_limits<double>::max();
  for (const Link& link : chain) {
    if (const auto* spline = std::get_if<SplineLink>(&link.shape)) {
      finest = std::min(finest, spline->lattice.spacing.head(dimension).minCoeff() / 8);
    } else if (const auto* field = std::get_if<FieldLink>(&link.shape)) {
      finest = std::min(finest, field->field->grid.spacing.head(dimension).minCoeff());
    } else if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
      double reach = 0;
      for (const Point& landmark : kernel->spline->landmarks())
        reach = std::max(reach, (landmark.mm - kernel->spline->centre().mm).norm());
      finest = std::min(finest, reach > 0 ? reach / 100 : 1);
    }
  }
  return finest;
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

std::vector<Point> invert_points(const Chain& chain, int dimension, const std::vector<Point>& targets) {
  const Affine back = inverse_linear_part(chain);
  std::vector<Point> found = targets;
  if (is_linear(chain) || targets.empty()) {
    for (Point& point : found) point.mm = back(point.mm);
    return found;
  }

  // The resampler's search, in float, finds the place and the slopes there.
  ResampleSpec spec{.grid = {.dimension = dimension, .origin = targets[targets.size() / 2]},
                    .chain = chain,
                    .output = ResampleOutput::displacement,
                    .inverse = true};
  spec.grid.spacing.head(dimension).setConstant(finest_detail(chain, dimension) *
                                                std::cbrt(std::abs(1 / determinant(back.matrix))));
  const ResampleLayout layout(spec);
  const portable::Steps steps = layout.mapping.view(layout.step_per_mm);
  const Affine to_index = spec.grid.point_to_index();
  const Affine to_point = back * spec.grid.index_to_point();
  std::vector<Mat3> slopes(targets.size());
  parallel_for(std::ssize(targets), [&](std::int64_t begin, std::int64_t end) {
    const auto widened = [](portable::float4 v) { return Vec3(v[0], v[1], v[2]); };
    for (std::int64_t i = begin; i < end; ++i) {
      const Vec3 index = to_index(targets[i].mm);
      const portable::Jet s =
          portable::invert_chain(&steps, &layout.inversion, dimension, 1, to_float4(index));
      found[i].mm = to_point(index + widened(s.value));
      for (int axis = 0; axis < 3; ++axis)
        slopes[i].col(axis) = back.matrix.col(axis) + to_point.matrix * widened(s.slope[axis]);
    }
  });

  // Steps along those slopes then take it to double precision.
  constexpr int kRefinements = 5;
  std::vector<double> least(targets.size(), std::numeric_limits<double>::max());
  std::vector<Point> trial = found;
  for (int round = 0; round < kRefinements; ++round) {
    const std::vector<Point> mapped = map_points(chain, trial);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const Vec3 miss = mapped[i].mm - targets[i].mm;
      if (!(miss.norm() < least[i])) continue;
      least[i] = miss.norm();
      found[i] = trial[i];
      trial[i].mm -= slopes[i] * miss;
    }
  }
  return found;
}

}  // namespace voxwarp
