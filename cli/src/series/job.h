#pragma once

#include "params/series_files.h"
#include "registration/series.h"
#include "series/files.h"

namespace voxwarp::cli {

/// All that can be known of the registration of a series before any voxel is read.
struct SeriesJob {
  SeriesJob(const RegisterArguments& given, Run& run);

  bool is_preset() const { return arguments.parameters.empty(); }
  /// Also loads `source`.
  SeriesInput load(Run& run);

  const RegisterArguments& arguments;
  params::SeriesStages plan;
  SeriesGrid fixed;
  WarpSource source;
  params::SeriesTransformFile initial;
  SeriesGrids grids;
};

}  // namespace voxwarp::cli
