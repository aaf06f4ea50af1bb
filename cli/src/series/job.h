#pragma once

#include "params/series_files.h"
#include "registration/series.h"
#include "series/files.h"

namespace voxwarp::cli {

/// All that can be known of the registration of a series before any voxel is read.
struct SeriesJob {
  SeriesJob(const RegisterArguments& given, Run& run);

  /// The images are loaded once, so the first file decides how.
  const params::ResultSettings& first() const { return files.front().result; }
  bool is_preset() const { return arguments.parameters.empty(); }
  std::optional<DeviceRequest> device() const;
  /// Also loads `source`.
  SeriesInput load(Run& run);

  const RegisterArguments& arguments;
  SeriesGrid fixed;
  WarpSource source;
  std::vector<params::ParameterFile> files;
  std::vector<SeriesStage> stages;
  params::SeriesTransformFile initial;
  SeriesGrids grids;
};

}  // namespace voxwarp::cli
