// What elastix and transformix say of themselves.
#pragma once

#include "dialects/elastix/program.h"

namespace voxwarp::cli {

std::string version_text(DropIn program);
std::string extended_version_text(DropIn program);
std::string help_text(DropIn program);

}  // namespace voxwarp::cli
