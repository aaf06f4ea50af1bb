// Reading headers. Where ITK gives the geometry, each format's own code first makes sure that ITK will not
// print complaints about the header, and finds the voxels.
#pragma once

#include <string>
#include <vector>

#include "reading/checked_header.h"
#include "format.h"
#include "files/input_file.h"
#include "io/image_file.h"
#include "reading/storage.h"

namespace voxwarp::io {

struct Inspection {
  ImageHeader header;
  Storage storage;
  std::vector<std::string> warnings;
  bool ras_vectors = false;  ///< As a displacement field, its x and y run the other way from ITK's.
  std::vector<std::string> field_warnings;  ///< Those that matter only to a displacement field.
};

/// Of an image file in any format, or a folder of DICOM slices.
Inspection inspect(const std::filesystem::path& path, Frames4D frames = Frames4D::refused);
/// The same, with any frames counted among the planes.
Inspection inspect_piled(const std::filesystem::path& path, Frames4D frames);

Inspection inspect_meta(const InputFile& file);
Inspection inspect_nifti(const InputFile& file, const Ending& ending);
Inspection inspect_nrrd(const InputFile& file);
Inspection inspect_gipl(const InputFile& file);
Inspection inspect_tiff(const InputFile& file);
/// Of one file, or a folder of them.
Inspection inspect_dicom(const std::filesystem::path& path);

}  // namespace voxwarp::io
