#include "formats/itk/itk_module.h"

#include <itkBMPImageIO.h>
#include <itkJPEG2000ImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaDataObject.h>
#include <itkVTKImageIO.h>

#include <algorithm>
#include <stdexcept>

namespace voxwarp::io {
namespace {

itk::ImageIOBase::Pointer make_reader(ItkReader reader) {
  switch (reader) {
    case ItkReader::bmp: return itk::BMPImageIO::New().GetPointer();
    case ItkReader::jpeg2000: return itk::JPEG2000ImageIO::New().GetPointer();
    case ItkReader::minc: return itk::MINCImageIO::New().GetPointer();
    case ItkReader::mrc: return itk::MRCImageIO::New().GetPointer();
    case ItkReader::vtk: break;
  }
  return itk::VTKImageIO::New().GetPointer();
}

PixelType pixel_type_of(itk::IOComponentEnum component) {
  using Component = itk::IOComponentEnum;
  switch (component) {
    case Component::CHAR: return PixelType::int8;
    case Component::UCHAR: return PixelType::uint8;
    case Component::SHORT: return PixelType::int16;
    case Component::USHORT: return PixelType::uint16;
    case Component::INT: return PixelType::int32;
    case Component::UINT: return PixelType::uint32;
    case Component::LONG: return sizeof(long) == 8 ? PixelType::int64 : PixelType::int32;
    case Component::ULONG: return sizeof(long) == 8 ? PixelType::uint64 : PixelType::uint32;
    case Component::LONGLONG: return PixelType::int64;
    case Component::ULONGLONG: return PixelType::uint64;
    case Component::FLOAT: return PixelType::float32;
    case Component::DOUBLE: return PixelType::float64;
    default: throw std::runtime_error("is truncated or corrupt: it has no known pixel type");
  }
}

ItkDescription describe(const itk::ImageIOBase& io) {
  using Pixel = itk::IOPixelEnum;
  ItkDescription found{{.pixel_type = pixel_type_of(io.GetComponentType()),
                        .channels = static_cast<int>(io.GetNumberOfComponents()),
                        .colour = io.GetPixelType() == Pixel::RGB || io.GetPixelType() == Pixel::RGBA},
                       io.GetPixelType() == Pixel::SYMMETRICSECONDRANKTENSOR};
  for (unsigned a = 0; a < io.GetNumberOfDimensions(); ++a) {
    StatedAxis axis{static_cast<std::int64_t>(io.GetDimensions(a)), io.GetSpacing(a), io.GetOrigin(a)};
    const std::vector<double> direction = io.GetDirection(a);
    std::copy_n(direction.begin(), std::min(direction.size(), axis.direction.size()), axis.direction.begin());
    found.header.axes.push_back(axis);
  }
  std::string history;
  found.has_history = itk::ExposeMetaData(io.GetMetaDataDictionary(), "history", history) && !history.empty();
  return found;
}

ItkDescription read(ItkReader reader, const std::string& file, std::span<std::byte> pixels) {
  try {
    const itk::ImageIOBase::Pointer io = make_reader(reader);
    io->SetFileName(file);
    io->ReadImageInformation();
    ItkDescription found = describe(*io);
    if (pixels.empty()) return found;
    if (io->GetImageSizeInBytes() != static_cast<itk::ImageIOBase::SizeType>(pixels.size()))
      throw std::runtime_error("changed while it was being read");
    itk::ImageIORegion whole(io->GetNumberOfDimensions());
    for (unsigned a = 0; a < io->GetNumberOfDimensions(); ++a) whole.SetSize(a, io->GetDimensions(a));
    io->SetIORegion(whole);
    io->Read(pixels.data());
    return found;
  } catch (const itk::ExceptionObject&) {
    throw std::runtime_error("is truncated or corrupt, or of a kind that ITK does not read");
  }
}

}  // namespace

extern "C" const ItkModule* voxwarp_itk() {
  static constexpr ItkModule kTable{read};
  return &kTable;
}

}  // namespace voxwarp::io
