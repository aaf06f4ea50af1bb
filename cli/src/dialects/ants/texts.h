// What the stand-ins for ANTs say of themselves.
#pragma once

#include <string>
#include <string_view>

namespace voxwarp::cli::ants {

extern const std::string_view kRegistrationHelp, kApplyHelp, kPointsHelp, kPrintHeaderHelp;

/// Callers such as nipype choose their flags by the version of ANTs on its first line.
std::string version_lines();

}  // namespace voxwarp::cli::ants
