#include "itk_io.h"

#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>

#include <mutex>
#include <stdexcept>

#include "core/text.h"
#include "files/pending_file.h"

namespace voxwarp::io {
namespace {

/// One thread's turn at ITK, with its warnings off. The NIfTI and NRRD readers keep state in static
/// variables.
class Turn {
 public:
  Turn() { itk::Object::GlobalWarningDisplayOff(); }
  ~Turn() { itk::Object::SetGlobalWarningDisplay(warned_); }

 private:
  static inline std::mutex mutex_;
  std::scoped_lock<std::mutex> lock_{mutex_};
  bool warned_ = itk::Object::GetGlobalWarningDisplay();
};

itk::ImageIOBase::Pointer make_io(Format format) {
  switch (format) {
    case Format::meta: return itk::MetaImageIO::New().GetPointer();
    case Format::nifti: return itk::NiftiImageIO::New().GetPointer();
    case Format::nrrd: return itk::NrrdImageIO::New().GetPointer();
    default: throw std::logic_error("this format does not go through ITK");
  }
}

/// The last line of ITK's description, which is the most specific, without the names of classes and
/// functions.
std::string reason_of(const itk::ExceptionObject& exception) {
  std::string_view text = trimmed(exception.GetDescription());
  text.remove_prefix(text.rfind('\n') + 1);
  const std::size_t label = text.starts_with("[nrrd]") ? text.find(": ") : text.find("): ");
  if (label != std::string_view::npos) text.remove_prefix(text.find(' ', label));
  return std::string(trimmed(text));
}

PixelType pixel_type_of(const std::filesystem::path& file, itk::IOComponentEnum component) {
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
    default: throw ItkRefusal(file, "has an unknown pixel type");
  }
}

itk::ImageIOBase::Pointer open_to_read(const std::filesystem::path& file, Format format) {
  const auto io = make_io(format);
  io->SetFileName(file.string());
  try {
    io->ReadImageInformation();
  } catch (const itk::ExceptionObject& exception) {
    throw ItkRefusal(file, "has a bad " + std::string(name_of(format)) + " header: " + reason_of(exception));
  }
  return io;
}

void select_whole_image(itk::ImageIOBase& io) {
  itk::ImageIORegion region(io.GetNumberOfDimensions());
  for (unsigned a = 0; a < io.GetNumberOfDimensions(); ++a) region.SetSize(a, io.GetDimensions(a));
  io.SetIORegion(region);
}

}  // namespace

StatedHeader itk_read_header(const std::filesystem::path& file, Format format) {
  const Turn turn;
  const auto io = open_to_read(file, format);
  StatedHeader stated{
      .pixel_type = pixel_type_of(file, io->GetComponentType()),
      .channels = static_cast<int>(io->GetNumberOfComponents()),
      .colour = io->GetPixelType() == itk::IOPixelEnum::RGB || io->GetPixelType() == itk::IOPixelEnum::RGBA};
  for (unsigned a = 0; a < io->GetNumberOfDimensions(); ++a) {
    stated.axes.push_back({static_cast<std::int64_t>(io->GetDimensions(a)), io->GetSpacing(a),
                           io->GetOrigin(a), io->GetDirection(a)});
  }
  return stated;
}

StatedHeader itk_read_copy(const std::filesystem::path& file, Format format, std::string_view ending,
                           std::string_view header) {
  try {
    PendingFile copy(std::filesystem::temp_directory_path() / file.filename(), ending);
    copy.append(header);
    return itk_read_header(copy.hidden_path(), format);
  } catch (const ItkRefusal& refusal) {
    throw ItkRefusal(file, refusal.reason());
  } catch (const std::runtime_error& error) {
    throw ItkRefusal(file,
                     std::string("needs a copy of its header in the temporary folder: ") + error.what());
  }
}

void itk_read_pixels(const std::filesystem::path& file, Format format, std::span<std::byte> pixels) {
  const Turn turn;
  const auto io = open_to_read(file, format);
  if (static_cast<std::size_t>(io->GetImageSizeInBytes()) != pixels.size()) {
    throw ItkRefusal(file, "changed while it was being read");
  }
  select_whole_image(*io);
  try {
    io->Read(pixels.data());
  } catch (const itk::ExceptionObject& exception) {
    throw ItkRefusal(file, "is truncated or corrupt: " + reason_of(exception));
  }
}

}  // namespace voxwarp::io
