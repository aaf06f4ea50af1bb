// voxwarp's transforms as ITK's.
#pragma once

#include <itkAffineTransform.h>
#include <itkEuler2DTransform.h>
#include <itkEuler3DTransform.h>
#include <itkSimilarity2DTransform.h>
#include <itkSimilarity3DTransform.h>
#include <itkTranslationTransform.h>

#include "voxwarp/context.h"
#include "voxwarp/itk/detail/from_itk.h"

namespace voxwarp::detail {

template <unsigned D>
using ItkLink = typename itk::Transform<double, D, D>::Pointer;

/// None, if the transform holds a field that no file does.
inline std::vector<ParameterMap> maps_of(const Transform& transform) {
  try {
    return transform.to_maps();
  } catch (const InputError&) {
    return {};
  }
}

template <unsigned D>
void set_numbers(itk::Transform<double, D, D>& link, const std::vector<double>& fixed,
                 const std::vector<double>& parameters) {
  const auto array = [](const std::vector<double>& numbers) {
    itk::OptimizerParameters<double> copy(numbers.size());
    std::copy(numbers.begin(), numbers.end(), copy.begin());
    return copy;
  };
  if (!fixed.empty()) link.SetFixedParameters(array(fixed));
  link.SetParametersByValue(array(parameters));
}

template <unsigned D>
ItkLink<D> affine_link(const Transform& linear) {
  const auto probed = probe_linear(D, [&](const Coordinates& point) { return linear.map(point); });
  std::vector<double> parameters;
  for (unsigned i = 0; i < D * D; ++i) parameters.push_back(probed.first[i / D][i % D]);
  parameters.insert(parameters.end(), probed.second.begin(), probed.second.begin() + D);
  const ItkLink<D> link = itk::AffineTransform<double, D>::New().GetPointer();
  set_numbers<D>(*link, {}, parameters);
  return link;
}

template <unsigned D>
ItkLink<D> field_link(const Transform& transform, const Geometry& domain, Context& context) {
  using Link = itk::DisplacementFieldTransform<double, D>;
  const auto field = Link::DisplacementFieldType::New();
  set_geometry<D>(*field, domain);
  field->SetRequestedRegionToLargestPossibleRegion();
  context.sample(transform, Quantity::displacement, target_in(*field));
  const auto link = Link::New();
  link->SetDisplacementField(field);
  return link.GetPointer();
}

/// The link of ITK's that maps as one of Transform::to_maps does, or null.
template <unsigned D>
ItkLink<D> link_from_map(ParameterMap map) {
  using Euler = std::conditional_t<D == 2, itk::Euler2DTransform<double>, itk::Euler3DTransform<double>>;
  using Similarity =
      std::conditional_t<D == 2, itk::Similarity2DTransform<double>, itk::Similarity3DTransform<double>>;
  const std::string name = word_of(map, "Transform");
  std::vector<double> fixed = numbers_of(map, "CenterOfRotationPoint");
  ItkLink<D> link;
  if (name == "TranslationTransform") {
    link = itk::TranslationTransform<double, D>::New();
  } else if (name == "EulerTransform") {
    link = Euler::New();
    if (D == 3) fixed.push_back(flag_of(map, "ComputeZYX", false) ? 1 : 0);
  } else if (name == "SimilarityTransform") {
    link = Similarity::New();
  } else if (name == "AffineTransform") {
    link = itk::AffineTransform<double, D>::New();
  } else if (name == "AffineLogTransform" || name == "AffineDTITransform") {
    put_link(map, "NoInitialTransform");
    return affine_link<D>(Transform::from_maps({map}));
  } else if ((name == "BSplineTransform" || name == "RecursiveBSplineTransform") &&
             word_of(map, "BSplineTransformSplineOrder") == "3") {  // ITK 5.2 reads any order back as cubic.
    link = itk::BSplineTransform<double, D, 3>::New();
    for (const char* key : {"GridSize", "GridOrigin", "GridSpacing"}) {
      for (const double number : numbers_of(map, key)) fixed.push_back(number);
    }
    const std::vector<double> columns = numbers_of(map, "GridDirection");
    for (unsigned i = 0; i < D * D; ++i) fixed.push_back(columns.at(i % D * D + i / D));
  } else {
    return nullptr;
  }
  set_numbers<D>(*link, fixed, numbers_of(map, "TransformParameters"));
  return link;
}

/// `maps` is maps_of(transform). What ITK cannot hold becomes one link with all that comes before it.
template <unsigned D>
typename itk::CompositeTransform<double, D>::Pointer to_composite(const Transform& transform,
                                                                  std::vector<ParameterMap> maps,
                                                                  const Geometry& domain, Context& context) {
  const auto composite = itk::CompositeTransform<double, D>::New();  // Its last link applies first.
  const std::size_t count = maps.size();
  for (; !maps.empty(); maps.pop_back()) {
    if (maps.size() > 1 && word_of(maps.back(), "HowToCombineTransforms") == "Add") break;
    const ItkLink<D> link = link_from_map<D>(maps.back());
    if (!link) break;
    composite->AddTransform(link);
  }
  if (count > 0 && maps.empty()) return composite;
  const Transform rest = maps.size() == count ? transform : Transform::from_maps(maps);
  composite->AddTransform(rest.is_linear() ? affine_link<D>(rest) : field_link<D>(rest, domain, context));
  return composite;
}

template <unsigned D>
ItkLink<D> to_itk(const Transform& transform, const Geometry& domain, Context& context) {
  if (transform.dimension() != D)
    throw InputError("the transform is " + std::to_string(transform.dimension()) + "D, and the image is not");
  const auto composite = to_composite<D>(transform, maps_of(transform), domain, context);
  if (composite->GetNumberOfTransforms() == 1) return composite->GetNthTransform(0);
  return composite.GetPointer();
}

}  // namespace voxwarp::detail
