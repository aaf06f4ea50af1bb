// voxwarp under the names elastix and transformix.
#pragma once

#include <string>
#include <vector>

namespace voxwarp::cli {

enum class DropIn { elastix, transformix };

inline const char* program_name(DropIn program) {
  return program == DropIn::elastix ? "elastix" : "transformix";
}

/// Returns the exit status.
int run_drop_in(DropIn program, const std::vector<std::string>& words);

}  // namespace voxwarp::cli
