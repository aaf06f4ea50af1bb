#include "itk_judge.h"

#include <itkBMPImageIO.h>
#include <itkGDCMImageIO.h>
#include <itkGiplImageIO.h>
#include <itkImageFileReader.h>
#include <itkJPEG2000ImageIO.h>
#include <itkJPEGImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <itkPNGImageIO.h>
#include <itkTIFFImageIO.h>
#include <itkVTKImageIO.h>
#include <itkVectorImage.h>

namespace voxwarp::testing {
namespace {

itk::ImageIOBase::Pointer io_for(const std::filesystem::path& file) {
  const std::string extension = file.extension();
  if (extension == ".mha" || extension == ".mhd") return itk::MetaImageIO::New().GetPointer();
  if (extension == ".nrrd" || extension == ".nhdr") return itk::NrrdImageIO::New().GetPointer();
  if (extension == ".gipl" || file.stem().extension() == ".gipl") return itk::GiplImageIO::New().GetPointer();
  if (extension == ".dcm") return itk::GDCMImageIO::New().GetPointer();
  if (extension == ".tif") return itk::TIFFImageIO::New().GetPointer();
  if (extension == ".png") return itk::PNGImageIO::New().GetPointer();
  if (extension == ".jpg") return itk::JPEGImageIO::New().GetPointer();
  if (extension == ".bmp") return itk::BMPImageIO::New().GetPointer();
  if (extension == ".jp2" || extension == ".j2k") return itk::JPEG2000ImageIO::New().GetPointer();
  if (extension == ".mnc") return itk::MINCImageIO::New().GetPointer();
  if (extension == ".mrc") return itk::MRCImageIO::New().GetPointer();
  if (extension == ".vtk") return itk::VTKImageIO::New().GetPointer();
  return itk::NiftiImageIO::New().GetPointer();
}

template <class Pixel>
void write_pixels(const std::filesystem::path& file, const ItkImage& image, unsigned dimension,
                  const Pixel* pixels, bool compress) {
  const auto io = io_for(file);
  io->SetFileName(file.string());
  io->SetNumberOfDimensions(dimension);
  itk::ImageIORegion region(dimension);
  for (unsigned a = 0; a < dimension; ++a) {
    region.SetSize(a, image.size[a]);
    io->SetDimensions(a, image.size[a]);
    io->SetSpacing(a, image.spacing[a]);
    io->SetOrigin(a, image.origin[a]);
    io->SetDirection(a, std::vector{image.direction[a], image.direction[3 + a], image.direction[6 + a]});
  }
  io->SetPixelTypeInfo(pixels);
  if (image.channels > 1) io->SetPixelType(itk::IOPixelEnum::VECTOR);
  io->SetNumberOfComponents(image.channels);
  io->SetUseCompression(compress);
  io->SetIORegion(region);
  io->Write(pixels);
}

}  // namespace

ItkImage read_with_itk(const std::filesystem::path& file) {
  itk::Object::GlobalWarningDisplayOff();
  const auto reader = itk::ImageFileReader<itk::VectorImage<float, 3>>::New();
  reader->SetImageIO(io_for(file));
  reader->SetFileName(file.string());
  reader->Update();
  const auto& read = *reader->GetOutput();

  ItkImage image{.channels = static_cast<int>(read.GetNumberOfComponentsPerPixel())};
  for (unsigned a = 0; a < 3; ++a) {
    image.size[a] = static_cast<std::int64_t>(read.GetLargestPossibleRegion().GetSize(a));
    image.spacing[a] = read.GetSpacing()[a];
    image.origin[a] = read.GetOrigin()[a];
    for (unsigned row = 0; row < 3; ++row) image.direction[3 * row + a] = read.GetDirection()(row, a);
  }
  image.values.assign(read.GetBufferPointer(), read.GetBufferPointer() + read.GetPixelContainer()->Size());
  return image;
}

void write_with_itk(const std::filesystem::path& file, const ItkImage& image, bool compress) {
  write_pixels(file, image, 3, image.values.data(), compress);
}

void write_bytes_with_itk(const std::filesystem::path& file, const ItkImage& image) {
  const std::vector<unsigned char> bytes(image.values.begin(), image.values.end());
  write_pixels(file, image, image.size[2] > 1 ? 3 : 2, bytes.data(), false);
}

}  // namespace voxwarp::testing
