#pragma once

#include "core/series_metric.h"
#include "series/shape.h"

namespace voxwarp {

/// A level's frames, ready to be read by a metric. They stay on the host, so that any back end can take them.
struct LevelFrames {
  std::shared_ptr<const Image> stacked;
  std::vector<IntensityScale> scales;
};

/// Filters one frame at a time, on whichever back end has room for that.
LevelFrames make_level_frames(const SeriesLevelShape& shape, const Frames& frames, const std::string& name,
                              RunContext& context);

}  // namespace voxwarp
