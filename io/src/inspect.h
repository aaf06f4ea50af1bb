// Reading headers. ITK gives the geometry; each format's own code first makes sure that ITK will not print
// complaints about the header, and finds the voxels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checked_header.h"
#include "format.h"
#include "input_file.h"
#include "io/image_file.h"
#include "storage.h"

namespace voxwarp::io {

struct Inspection {
  ImageHeader header;
  std::optional<Storage> storage;  ///< Nothing where a library has to decode the voxels.
  std::vector<std::string> warnings;
};

Inspection inspect_meta(const InputFile& file);
Inspection inspect_nifti(const InputFile& file, const Ending& ending);
Inspection inspect_nrrd(const InputFile& file);

}  // namespace voxwarp::io
