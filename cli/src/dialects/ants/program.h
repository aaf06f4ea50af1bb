// voxwarp under the names of ANTs' programs. docs/ants.md is their guide.
#pragma once

#include "console.h"

namespace voxwarp::cli::ants {

using Words = std::vector<std::string>;

/// Returns the exit status, or nothing if `name` is none of those programs.
std::optional<int> run_stand_in(const std::string& name, const Words& words);

// Each program. They throw what goes wrong.
void register_images(const Words& words, Console& console);
void apply_transforms(const Words& words, Console& console);
void apply_transforms_to_points(const Words& words, Console& console);

}  // namespace voxwarp::cli::ants
