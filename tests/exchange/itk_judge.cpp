#include "itk_judge.h"

#include <itkBSplineTransform.h>
#include <itkHDF5TransformIOFactory.h>
#include <itkMatlabTransformIOFactory.h>
#include <itkThinPlateSplineKernelTransform.h>
#include <itkTransformFactory.h>
#include <itkTransformFileReader.h>
#include <itkTransformFileWriter.h>
#include <itkTxtTransformIOFactory.h>

namespace voxwarp::testing {
namespace {

template <class Number>
auto read_first(const std::filesystem::path& file) {
  [[maybe_unused]] static const bool registered = [] {
    itk::TxtTransformIOFactory::RegisterOneFactory();
    itk::HDF5TransformIOFactory::RegisterOneFactory();
    itk::MatlabTransformIOFactory::RegisterOneFactory();
    // As SimpleITK and 3D Slicer do.
    itk::TransformFactory<itk::BSplineTransform<double, 2, 2>>::RegisterTransform();
    itk::TransformFactory<itk::ThinPlateSplineKernelTransform<double, 3>>::RegisterTransform();
    return true;
  }();
  const auto reader = itk::TransformFileReaderTemplate<Number>::New();
  reader->SetFileName(file.string());
  reader->Update();
  return typename itk::TransformBaseTemplate<Number>::Pointer(reader->GetTransformList()->front());
}

template <unsigned N>
void map_in(const itk::TransformBase& base, std::vector<std::array<double, 3>>& points) {
  const auto& transform = dynamic_cast<const itk::Transform<double, N, N>&>(base);
  for (std::array<double, 3>& point : points) {
    const itk::Point<double, N> mapped = transform.TransformPoint(itk::Point<double, N>(point.data()));
    std::copy_n(mapped.GetDataPointer(), N, point.begin());
  }
}

template <class Number>
void copy_as(const std::filesystem::path& from, const std::filesystem::path& to) {
  const auto writer = itk::TransformFileWriterTemplate<Number>::New();
  const auto transform = read_first<double>(from);
  writer->SetInput(transform);
  writer->SetFileName(to.string());
  writer->SetUseCompression(transform->GetNumberOfParameters() > 0);
  writer->Update();
}

}  // namespace

std::vector<std::array<double, 3>> map_with_itk(const std::filesystem::path& file,
                                                std::vector<std::array<double, 3>> points) {
  const auto transform = read_first<double>(file);
  transform->GetInputSpaceDimension() == 2 ? map_in<2>(*transform, points) : map_in<3>(*transform, points);
  return points;
}

void copy_with_itk(const std::filesystem::path& from, const std::filesystem::path& to, bool single) {
  single ? copy_as<float>(from, to) : copy_as<double>(from, to);
}

}  // namespace voxwarp::testing
