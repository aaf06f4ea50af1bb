// `register` and `transform`, for a series.
#pragma once

#include "commands.h"
#include "core/series.h"

namespace voxwarp::cli {

/// Whether the preset or any parameter file is for a series.
bool is_series_job(const RegisterArguments& arguments);
/// Returns the whole chain, which is empty after a dry run.
StackChain register_series(const RegisterArguments& arguments, Console& console, ElastixLog* log);

/// For a transform file with a time axis.
void transform_series(const TransformArguments& arguments, Console& console);

}  // namespace voxwarp::cli
