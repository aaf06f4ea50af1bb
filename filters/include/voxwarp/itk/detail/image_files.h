// Image files, through whichever of ITK's formats the program has registered.
#pragma once

// In a program that includes ITK_USE_FILE, the first two register the formats that it links.
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <itkImageIOFactory.h>

#include "voxwarp/itk/detail/images.h"
#include "voxwarp/itk/detail/keys.h"

namespace voxwarp::detail {

/// Writes `stem` with the ending and compression that `keys` ask for. Returns why it could not, if the
/// program lacks that format. ImageIOBase does what itk::ImageFileWriter would, and is far quicker to
/// compile.
template <class Pixel, unsigned D>
std::optional<std::string> write_image(const itk::Image<Pixel, D>& image, const std::filesystem::path& stem,
                                       const ParameterMap& keys) {
  const std::string file = stem.string() + "." + word_of(keys, "ResultImageFormat", "mhd");
  const itk::ImageIOBase::Pointer io =
      itk::ImageIOFactory::CreateImageIO(file.c_str(), itk::IOFileModeEnum::WriteMode);
  if (!io) return file + " is not written: this program has no ITK module for that ResultImageFormat";

  const ImageView view = view_of(image);
  const Geometry& geometry = view.geometry();
  itk::ImageIORegion region(D);
  io->SetNumberOfDimensions(D);
  for (unsigned axis = 0; axis < D; ++axis) {
    std::vector<double> direction;
    for (unsigned row = 0; row < D; ++row) direction.push_back(geometry.direction[row][axis]);
    io->SetDimensions(axis, geometry.size[axis]);
    io->SetSpacing(axis, geometry.spacing[axis]);
    io->SetOrigin(axis, geometry.origin[axis]);
    io->SetDirection(axis, direction);
    region.SetSize(axis, geometry.size[axis]);
  }
  io->SetPixelTypeInfo(channels_of(image).first);
  io->SetNumberOfComponents(view.channels());
  if (view.channels() > 1) io->SetPixelType(itk::IOPixelEnum::VECTOR);
  io->SetUseCompression(flag_of(keys, "CompressResultImage", false));
  io->SetFileName(file);
  io->SetIORegion(region);
  io->Write(image.GetBufferPointer());
  // Some of ITK's formats fail without a word.
  if (!std::filesystem::is_regular_file(file)) throw OutputError(file + ": cannot be written");
  return {};
}

}  // namespace voxwarp::detail
