// ITK's transforms as voxwarp's.
#pragma once

#include <itkBSplineTransform.h>
#include <itkCompositeTransform.h>
#include <itkDisplacementFieldTransform.h>
#include <itkMultiThreaderBase.h>
#include <itkVectorLinearInterpolateImageFunction.h>

#include "voxwarp/itk/detail/images.h"
#include "voxwarp/itk/detail/keys.h"
#include "voxwarp/transform.h"

namespace voxwarp::detail {

/// With composites opened, the first to apply first.
template <class Real, unsigned D>
std::vector<const itk::Transform<Real, D, D>*> links_of(const itk::Transform<Real, D, D>& transform) {
  const auto* composite = dynamic_cast<const itk::CompositeTransform<Real, D>*>(&transform);
  if (composite == nullptr) return {&transform};
  std::vector<const itk::Transform<Real, D, D>*> links;
  for (auto i = composite->GetNumberOfTransforms(); i-- > 0;) {
    if (const auto* part = composite->GetNthTransformConstPointer(i)) {
      for (const auto* link : links_of(*part)) links.push_back(link);
    }
  }
  return links;
}

/// ITK's own time stamp misses a change to a part of a composite, or to the image behind a field.
template <unsigned D>
itk::ModifiedTimeType last_change(const itk::Transform<double, D, D>& transform) {
  itk::ModifiedTimeType time = transform.GetMTime();
  if (const auto* composite = dynamic_cast<const itk::CompositeTransform<double, D>*>(&transform)) {
    for (const auto& part : composite->GetTransformQueue()) {
      if (part) time = std::max(time, last_change(*part));
    }
  } else if (const auto* field =
                 dynamic_cast<const itk::DisplacementFieldTransform<double, D>*>(&transform)) {
    if (field->GetDisplacementField()) time = std::max(time, field->GetDisplacementField()->GetMTime());
  }
  return time;
}

/// The matrix and offset of a linear `map` from Coordinates to Coordinates.
template <class Map>
std::pair<Matrix, Coordinates> probe_linear(int dimension, const Map& map) {
  constexpr double kFar = 1 << 20;  // So that the offset's rounding does not reach the matrix.
  const Coordinates offset = map(Coordinates{});
  Matrix matrix = Geometry().direction;
  for (int axis = 0; axis < dimension; ++axis) {
    Coordinates point{};
    point[axis] = kFar;
    point = map(point);
    for (int row = 0; row < dimension; ++row) matrix[row][axis] = (point[row] - offset[row]) / kFar;
  }
  return {matrix, offset};
}

template <class Real, unsigned D>
Coordinates map_through(const itk::Transform<Real, D, D>& transform, Coordinates point) {
  itk::Point<Real, D> moved;
  for (unsigned axis = 0; axis < D; ++axis) moved[axis] = static_cast<Real>(point[axis]);
  moved = transform.TransformPoint(moved);
  for (unsigned axis = 0; axis < D; ++axis) point[axis] = moved[axis];
  return point;
}

template <unsigned Order, class Real, unsigned D>
std::optional<Transform> from_spline(const itk::Transform<Real, D, D>& transform) {
  const auto* spline = dynamic_cast<const itk::BSplineTransform<Real, D, Order>*>(&transform);
  if (spline == nullptr) return {};
  const auto coefficients = spline->GetCoefficientImages();
  if (coefficients[0]->GetBufferPointer() == nullptr)
    throw InputError("a B-spline transform has no coefficients; call its SetParameters");
  Geometry lattice = geometry_of<D>(*coefficients[0]);

  // ITK's B-spline applies on the upper faces of its domain, where its users put an image's last voxels;
  // elastix's stops just short. Growing the lattice by more than float's rounding takes them in.
  constexpr double kGrowth = 2e-6;
  Coordinates corner{};
  for (unsigned axis = 0; axis < D; ++axis)
    corner[axis] = -kGrowth * static_cast<double>(lattice.size[axis] - 1) / 2;
  lattice.origin = point_at(lattice, corner);
  for (double& spacing : lattice.spacing) spacing *= 1 + kGrowth;

  ParameterMap map{{"Transform", {"BSplineTransform"}},
                   {"BSplineTransformSplineOrder", {std::to_string(Order)}}};
  put_dimension(map, D);
  put_grid(map, "Grid", lattice);
  std::vector<std::string>& parameters = map["TransformParameters"];
  for (unsigned axis = 0; axis < D; ++axis) {
    const Real* values = coefficients[axis]->GetBufferPointer();
    for (std::size_t i = 0; i < lattice.voxel_count(); ++i) parameters.push_back(decimal(values[i]));
  }
  return Transform::from_maps({map});
}

/// Nothing, if voxwarp has no link that maps the same points.
template <class Real, unsigned D>
std::optional<Transform> from_link(const itk::Transform<Real, D, D>& link) {
  if (link.IsLinear()) {
    const auto linear = probe_linear(D, [&](const Coordinates& point) { return map_through(link, point); });
    return Transform::affine(D, linear.first, linear.second);
  }
  using Field = itk::DisplacementFieldTransform<Real, D>;
  if (const auto* field = dynamic_cast<const Field*>(&link)) {
    if (!field->GetDisplacementField()) throw InputError("a displacement field transform has no field");
    using Linear = itk::VectorLinearInterpolateImageFunction<typename Field::DisplacementFieldType, Real>;
    if (dynamic_cast<const Linear*>(field->GetInterpolator()) == nullptr) return {};
    return Transform::from_field(view_of(*field->GetDisplacementField()));
  }
  if (auto cubic = from_spline<3>(link)) return cubic;
  if (auto quadratic = from_spline<2>(link)) return quadratic;
  return from_spline<1>(link);
}

template <class Real, unsigned D>
Transform sample_links(const std::vector<const itk::Transform<Real, D, D>*>& links, const Geometry& domain) {
  std::vector<float> field(D * domain.voxel_count());
  const auto width = static_cast<std::size_t>(domain.size[0]),
             height = static_cast<std::size_t>(domain.size[1]);
  const auto sample_row = [&](itk::SizeValueType row) {
    const std::size_t y = row % height, z = row / height;
    for (std::size_t x = 0; x < width; ++x) {
      const Coordinates from =
          point_at(domain, {static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)});
      Coordinates to = from;
      for (const auto* link : links) to = map_through(*link, to);
      for (unsigned axis = 0; axis < D; ++axis)
        field[D * (row * width + x) + axis] = static_cast<float>(to[axis] - from[axis]);
    }
  };
  itk::MultiThreaderBase::New()->ParallelizeArray(0, domain.voxel_count() / width, sample_row, nullptr);
  return Transform::from_field({field.data(), domain, D});
}

template <class Real, unsigned D>
Transform from_itk(const itk::Transform<Real, D, D>& transform, const Geometry& domain) {
  // Only the first link sees the domain's voxels, so a link that must be sampled takes those before it along.
  auto links = links_of(transform);
  std::optional<Transform> chain;
  for (; !links.empty(); links.pop_back()) {
    std::optional<Transform> link = from_link(*links.back());
    const bool sampled = !link;
    if (sampled && domain.voxel_count() == 0)
      throw InputError(std::string(links.back()->GetNameOfClass()) +
                       " must be sampled, but the grid is empty");
    if (sampled) link = sample_links(links, domain);
    chain = chain ? link->then(*chain) : *link;
    if (sampled) break;
  }
  return chain ? *chain : Transform::affine(D, Geometry().direction, {});
}

}  // namespace voxwarp::detail
