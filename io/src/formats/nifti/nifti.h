#pragma once

#include "formats/format.h"
#include "formats/nifti/nifti_fields.h"

namespace voxwarp::io {

/// Of one file that holds both a NIfTI-1 header and its voxels.
bool starts_as_nifti(std::string_view start);

Inspection inspect_nifti(const InputFile& file, const ReadOptions& options);

/// Fills in the header's grid and space from the qform or the sform, and adds any doubts about them.
/// `stated` has all but its axes.
void place_nifti(const std::filesystem::path& file, const NiftiFields& raw, StatedHeader stated,
                 Inspection& found);

constexpr int kNiftiTimeAxis = 3, kNiftiVectorAxis = 4;

}  // namespace voxwarp::io
