#include "inspect.h"

#include "codecs.h"
#include "itk_io.h"
#include "refuse.h"
#include "tiff_structure.h"
#include "words.h"

namespace voxwarp::io {
namespace {

bool looks_like_dicom(const InputFile& file) {
  constexpr std::int64_t kPreambleBytes = 128;
  return lower_case(file.path().extension().string()) == ".dcm" || file.text(kPreambleBytes, 4) == "DICM";
}

Inspection inspect_picture(const InputFile& file,
                           StatedHeader (*codec)(const InputFile&, std::span<std::byte>)) {
  const ImageHeader header = checked_header(file.path(), codec(file, {}));
  return {header, decoded_by(header.pixel_type, [codec, path = file.path()](std::span<std::byte> pixels) {
            codec(InputFile(path), pixels);
          })};
}

Inspection inspect_format(const InputFile& file, const Ending& ending) {
  switch (ending.format) {
    case Format::meta: return inspect_meta(file);
    case Format::nifti: return inspect_nifti(file, ending);
    case Format::nrrd: return inspect_nrrd(file);
    case Format::gipl: return inspect_gipl(file);
    case Format::png: return inspect_picture(file, decode_png);
    case Format::jpeg: return inspect_picture(file, decode_jpeg);
    case Format::tiff: break;
  }
  check_tiff(file);
  const ImageHeader header = checked_header(file.path(), itk_read_header(file.path(), Format::tiff));
  return {header, decoded_by(header.pixel_type, [path = file.path()](std::span<std::byte> pixels) {
            itk_read_pixels(path, Format::tiff, pixels);
          })};
}

}  // namespace

Inspection inspect(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    refuse_input(path, "is a folder; DICOM series are not read, so convert it to one nii.gz or mha file");
  }
  const InputFile file(path);
  const std::optional<Ending> ending = ending_of(path);
  if (!ending && looks_like_dicom(file)) refuse_input(path, "DICOM is not read; convert it to nii.gz or mha");
  if (!ending) refuse_input(path, "has an unknown ending; images end in {}", kEndings);
  if (file.size() == 0) refuse_input(path, "is truncated: it is empty");

  Inspection found = inspect_format(file, *ending);
  check_length(found.storage, found.header.grid.count() * found.header.channels);
  return found;
}

}  // namespace voxwarp::io
