#include "core/resample_layout.h"

#include "core/inverse.h"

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

}  // namespace

ResampleLayout::ResampleLayout(const ResampleSpec& spec)
    : mapping(source_grid(spec), spec.chain),
      per_mm(to_affine4(spec.grid.point_to_index())),
      step_per_mm(per_mm) {
  const bool displacement = spec.output == ResampleOutput::displacement;
  const Affine onto = spec.output == ResampleOutput::image ? spec.moving->grid().point_to_index() : Affine{};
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
