#include "core/resample_layout.h"

#include <fmt/core.h>

#include <numbers>

#include "core/error.h"
#include "core/inverse.h"
#include "core/limits.h"

namespace voxwarp {
namespace {

/// The grid on whose indices the chain runs. An inverse's need not have perpendicular axes.
Grid source_grid(const ResampleSpec& spec) {
  if (!spec.inverse) return spec.grid;
  const Affine back = inverse_linear_part(spec.chain);
  Grid grid = spec.grid;
  grid.origin.mm = back(grid.origin.mm);
  grid.direction = back.matrix * grid.direction;
  return grid;
}

Vec3 sigma_voxels(const Interpolation& interpolation, const Grid& image) {
  Vec3 sigma = Vec3::Ones();
  for (int axis = 0; axis < image.dimension; ++axis) {
    if (interpolation.sigma_mm[axis] > 0) sigma[axis] = interpolation.sigma_mm[axis] / image.spacing[axis];
  }
  return sigma;
}

}  // namespace

Vec3 reach_of_taps(const Interpolation& interpolation, const Grid& image) {
  if (!interpolation.is_gaussian())
    return Vec3::Constant(interpolation.kind == InterpolatorKind::sinc ? 2.5 : 0.5);
  Vec3 reach = interpolation.cutoff_sigmas * sigma_voxels(interpolation, image);
  if (image.dimension == 2) reach[2] = 0.5;
  if (reach.maxCoeff() <= kMaxTapReach) return reach;
  throw InputError(
      fmt::format("the Gaussian interpolator would reach {:g} voxels, and the limit is {}; give a "
                  "smaller sigma",
                  reach.maxCoeff(), kMaxTapReach));
}

ResampleLayout::ResampleLayout(const ResampleSpec& spec)
    : mapping(source_grid(spec), spec.chain),
      per_mm(to_affine4(spec.grid.point_to_index())),
      step_per_mm(per_mm) {
  const bool displacement = spec.output == ResampleOutput::displacement;
  const Affine onto = spec.output == ResampleOutput::image ? spec.moving->grid().point_to_index() : Affine{};
  if (const Interpolation& how = spec.interpolation; spec.moving && how.weighs_box()) {
    tap_reach = to_float4(reach_of_taps(how, spec.moving->grid()));
    tap_scale = to_float4((std::numbers::sqrt2 * sigma_voxels(how, spec.moving->grid())).cwiseInverse());
    tap_scale[3] = static_cast<float>(how.window);
  }
  if (!spec.inverse) {
    output = displacement ? mapping.place_displacement() : mapping.place(onto);
    return;
  }
  step_per_mm = to_affine4({});
  inversion = {mapping.place(spec.grid.point_to_index()).from_shift, per_mm};
  const Affine source = onto * source_grid(spec).index_to_point();
  const Affine own = displacement ? spec.grid.index_to_point() : Affine{Mat3::Zero()};
  output = {to_affine4({source.matrix - own.matrix, source.offset - own.offset}),
            to_affine4({source.matrix})};
}

}  // namespace voxwarp
