#pragma once

#include "library/internals.h"
#include "params/series_files.h"
#include "registration/series.h"

namespace voxwarp {

/// The arguments of Context::align_series, checked and in the engine's terms.
struct SeriesCall {
  SeriesCall(const std::vector<ImageView>& frames, const std::vector<Stage>& given,
             const SeriesSettings& settings, std::vector<std::string>& warnings);

  /// Returns a transform for each frame.
  std::vector<Transform> run(Engine& engine) const;

  Grid stated;  ///< Of each frame.
  SeriesInput series;
  params::SeriesStages plan;
  std::vector<Operation> operations;
};

}  // namespace voxwarp
