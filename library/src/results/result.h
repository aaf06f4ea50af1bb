#pragma once

#include "report/planes.h"
#include "results/record.h"
#include "results/transform_files.h"

namespace voxwarp {

/// All that a job has to show, apart from its images.
struct Result::Contents {
  /// Adds the motion table, the report and the summary to what is staged, and commits the folder. Returns the
  /// warnings that are new.
  Warnings commit(library::ResultsFolder& folder);

  /// Those of a registration, with its inverse if it has one.
  Warnings stage_transforms(library::ResultsFolder& folder);

  library::Record record;
  std::optional<library::Pictures> pictures;
  // These are of a registration.
  std::optional<library::TransformFiles> transform_files;
  StackChain stacks;
  std::optional<TransformData> inverse;
  library::FilesRead inputs;
};

}  // namespace voxwarp
