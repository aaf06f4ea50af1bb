#pragma once

#include "commands/commands.h"
#include "core/geometry.h"
#include "row.h"

namespace voxwarp::cli {

/// Repeats until there are `runs` times or 20 s have gone, and at least once.
std::vector<double> repeat_timing(int runs, const std::function<double()>& once);

/// Times "pyramid", "resampler", "iteration", or the ray caster's "forward" or "backward", in this process,
/// on images in memory.
Row time_part(const std::string& part, const Index3& size, int runs, const ComputeArguments& compute);

}  // namespace voxwarp::cli
