#include "format.h"

#include <array>
#include <string>

#include "core/text.h"

namespace voxwarp::io {

std::optional<Ending> ending_of(const std::filesystem::path& file) {
  static constexpr std::array<Ending, 16> kKnown{{{".mha", Format::meta},
                                                  {".mhd", Format::meta, true},
                                                  {".nii", Format::nifti},
                                                  {".nii.gz", Format::nifti},
                                                  {".hdr", Format::nifti, true},
                                                  {".img", Format::nifti, true},
                                                  {".nrrd", Format::nrrd},
                                                  {".nhdr", Format::nrrd, true},
                                                  {".gipl", Format::gipl},
                                                  {".gipl.gz", Format::gipl},
                                                  {".dcm", Format::dicom},
                                                  {".tif", Format::tiff},
                                                  {".tiff", Format::tiff},
                                                  {".png", Format::png},
                                                  {".jpg", Format::jpeg},
                                                  {".jpeg", Format::jpeg}}};
  const std::string name = lower_case(file.filename().string());
  for (const Ending& ending : kKnown) {
    if (name.ends_with(ending.text)) return ending;
  }
  return std::nullopt;
}

std::filesystem::path sibling(const std::filesystem::path& file, std::string_view extension) {
  const std::string own = file.extension().string();
  return std::filesystem::path(file).replace_extension(own == upper_case(own) ? upper_case(extension)
                                                                              : std::string(extension));
}

std::string_view name_of(Format format) {
  switch (format) {
    case Format::meta: return "MetaImage";
    case Format::nifti: return "NIfTI";
    case Format::nrrd: return "NRRD";
    case Format::gipl: return "GIPL";
    case Format::dicom: return "DICOM";
    case Format::tiff: return "TIFF";
    case Format::png: return "PNG";
    case Format::jpeg: break;
  }
  return "JPEG";
}

}  // namespace voxwarp::io
