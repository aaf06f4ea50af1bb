// Conversions between voxwarp's transforms and ITK's. Both throw itk::ExceptionObject.
#pragma once

#include "voxwarp/itk/detail/errors.h"
#include "voxwarp/itk/detail/to_itk.h"

namespace voxwarp {

/// One of ITK's own transforms, or a composite of them. What ITK cannot hold is sampled at the voxels of
/// `domain`, which needs no pixels.
template <unsigned D>
typename itk::Transform<double, D, D>::Pointer to_itk(const Transform& transform,
                                                      const itk::ImageBase<D>& domain) {
  return detail::with_itk_errors("to_itk", [&] {
    Context context;
    return detail::to_itk<D>(transform, detail::geometry_of(domain), context);
  });
}

/// Copies linear transforms, B-splines, fields and composites of them. Any other is sampled at the voxels of
/// `domain`, which needs no pixels.
template <class Real, unsigned D>
Transform from_itk(const itk::Transform<Real, D, D>& transform, const itk::ImageBase<D>& domain) {
  return detail::with_itk_errors("from_itk",
                                 [&] { return detail::from_itk(transform, detail::geometry_of(domain)); });
}

}  // namespace voxwarp
