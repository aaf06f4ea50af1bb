// Where a level of an ANTs stage compares its images.
#pragma once

#include "core/host_array.h"
#include "core/sweeper.h"
#include "voxwarp/ants_stage.h"

namespace voxwarp::ants {

/// The fixed image's grid, shrunk about its centre, within a margin of at least one voxel. The margin lets a
/// filter that repeats edges read either zeros or copies of the edge, and makes each row whole vectors.
struct LevelGrid {
  LevelGrid(const Grid& fixed, int shrink);

  /// The settings that depend on the grid alone.
  portable::SweepSettings settings() const;

  Grid voxels;  ///< Without the margin.
  Grid padded;
  Box inner;  ///< Where `voxels` lies in `padded`.
};

std::int64_t sample_count(const AntsStage& stage, const LevelGrid& grid);

/// The size of an Algebra whose layers hold a list of this many samples.
Index3 list_size(std::int64_t samples);

/// The stage's samples, each moved from its voxel's centre by normal noise: all x on the padded grid, then
/// all y, then all z. Each of those fills a layer of list_size(), with positions far outside any image.
HostArray<float> listed_samples(const AntsStage& stage, const LevelGrid& grid, std::uint32_t key);

/// The padded grid, with 1 at each voxel that the stage's sampler takes and 0 elsewhere.
HostArray<float> chosen_voxels(const AntsStage& stage, const LevelGrid& grid, std::uint32_t key);

}  // namespace voxwarp::ants
