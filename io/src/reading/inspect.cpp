#include "reading/inspect.h"

#include <algorithm>

#include "codecs.h"
#include "formats/dicom/dicom_structure.h"
#include "refuse.h"

namespace voxwarp::io {
namespace {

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
    case Format::tiff: return inspect_tiff(file);
    case Format::dicom: break;
  }
  return inspect_dicom(file.path());
}

}  // namespace

Inspection inspect(const std::filesystem::path& path, Frames4D frames) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return inspect_dicom(path);
  const InputFile file(path);
  const std::optional<Ending> ending = ending_of(path);
  if (!ending && starts_as_dicom(file)) return inspect_dicom(path);
  if (!ending) refuse_input(path, "has an unknown ending; images end in {}", kEndings);
  if (file.size() == 0) refuse_input(path, "is truncated: it is empty");

  Inspection found = inspect_format(file, *ending);
  if (found.header.time && frames == Frames4D::refused) {
    refuse_input(
        path,
        "is a 4D image, where a 2D or 3D one is needed. The program aligns a series by voxwarp register "
        "--preset motion, and warps one by voxwarp transform");
  }
  check_length(found.storage, found.header.voxel_count() * found.header.channels);
  return found;
}

std::vector<std::filesystem::path> files_of(const std::filesystem::path& image) {
  std::vector<std::filesystem::path> files{image};
  try {
    if (std::filesystem::is_directory(image)) {
      for (const auto& entry : std::filesystem::directory_iterator(image)) {
        if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
          files.push_back(entry.path());
      }
      std::ranges::sort(files);
    } else if (const std::optional<Ending> ending = ending_of(image); ending && !is_picture(ending->format)) {
      if (ending->text == ".img") files.push_back(sibling(image, ".hdr"));
      for (const auto& data : inspect_format(InputFile(image), *ending).storage.files) {
        if (data != image) files.push_back(data);
      }
    }
  } catch (const std::exception&) {
    // Whoever reads the image will hear what is wrong with it.
  }
  return files;
}

Inspection inspect_piled(const std::filesystem::path& path, Frames4D frames) {
  Inspection found = inspect(path, frames);
  found.header.grid.size[2] *= found.header.frames();
  found.header.time.reset();
  return found;
}

}  // namespace voxwarp::io
