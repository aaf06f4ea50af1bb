// What a file's name says of the job that wrote it.
#pragma once

#include <string>

namespace voxwarp::library {

/// Whether only a registration writes such a file, as TransformParameters.0.txt or result.1.nii.
bool is_registration_name(const std::string& name);
/// Whether it is what applying a transform gives, as result.nii or outputpoints.txt.
bool is_applied_name(const std::string& name);
/// Whether it is NAME.N.FORMAT, as a stage's result is under any ResultImageName.
bool is_numbered_name(const std::string& name);

}  // namespace voxwarp::library
