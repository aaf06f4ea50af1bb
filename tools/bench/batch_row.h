// A batch as `voxwarp-batch` runs it, without Dask: several workers at once, which share the device.
#pragma once

#include "commands/commands.h"
#include "row.h"

namespace voxwarp::cli {

/// Runs `command`, a `register` without -out and -threads, several times in each of the workers. The row's
/// time is that of the whole batch, with the workers' start, for each pair.
Row batch_row(const std::string& program, const std::vector<std::string>& command, const fs::path& folder);

int pairs_in_batch();

}  // namespace voxwarp::cli
