// Putting DICOM frames in order, and finding the grid that they form.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/dicom/dicom_module.h"

namespace voxwarp::io {

struct DicomFile {
  std::filesystem::path path;
  DicomDescription description;
};

struct DicomStack {
  std::vector<StatedAxis> axes;
  std::vector<std::vector<std::int64_t>> slice_of;  ///< For each frame of each file; later times follow.
  std::vector<std::string> warnings;
  std::vector<std::string> spacing_warnings;
};

/// `files` are of one series. Throws an InputError that names `path` if their frames form no even grid.
DicomStack stack_frames(const std::filesystem::path& path, const std::vector<DicomFile>& files);

}  // namespace voxwarp::io
