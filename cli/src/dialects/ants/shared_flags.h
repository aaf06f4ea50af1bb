// The flags and variables that mean the same to several programs of ANTs.
#pragma once

#include "console.h"
#include "dialects/ants/command_line.h"

namespace voxwarp::cli::ants {

/// 2 or 3.
int dimension_of(const Value& value);

/// Of --interpolation, whose default is linear.
WarpSettings warp_settings(const CommandLine& line);

/// `file`, `[file,invert]`, or `Identity`, which gives an empty input.
AppliedTransform listed_transform(const Value& value);

Transform identity_in(int dimension);
/// Those of --transform, in their order, without identities.
std::vector<Transform> loaded_transforms(const CommandLine& line, int dimension);

/// A file that is read as ITK reads it into an image of this dimension.
ImageInput image_named(const std::string& file, int dimension);

/// A whole number from the environment, if the variable is set and not empty.
std::optional<int> integer_variable(const char* name);

/// With the threads that ITK's variables ask for, and voxwarp's own flags and variables for the device.
Context make_context(const CommandLine& line);

}  // namespace voxwarp::cli::ants
