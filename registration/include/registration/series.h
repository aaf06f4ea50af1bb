// The registration of a series to its own mean: what Engine::align_series takes, and what comes of it.
#pragma once

#include "core/series.h"
#include "registration/outline.h"
#include "registration/series_options.h"

namespace voxwarp {

struct SeriesGrids {
  PairGrids frame;
  TimeAxis time;
  std::int64_t moving_masks = 0;
};

struct SeriesInput {
  Grid fixed;  ///< Of the aligned frames.
  TimeAxis time;
  Frames frames;
  std::shared_ptr<const Mask> fixed_mask;
  std::vector<std::shared_ptr<const Mask>> moving_masks;  ///< None, one for all frames, or one each.

  SeriesGrids grids() const;
};

/// The stages of the preset for motion: a rigid one, and then one that deforms.
std::vector<SeriesStage> motion_preset(const Grid& frame, const TimeAxis& time);

/// One operation for each section.
std::vector<Operation> outline_sections(const SeriesGrids& grids, const SectionOptions& options);

/// One operation for each level. Throws InputError or SettingError if the options do not suit the series.
std::vector<Operation> outline_series(const SeriesGrids& grids, const StackChain& initial,
                                      std::span<const SeriesStage> stages);

/// How one frame has moved from the aligned position, and how well it fits the others.
struct FrameMotion {
  // Of the chain's linear links.
  Vec3 shift_mm = Vec3::Zero();  ///< Of the grid's centre.
  Vec3 degrees = Vec3::Zero();   ///< Of the nearest rotation Rz Rx Ry.
  // Of the whole chain, over the fixed mask.
  double mean_mm = 0, largest_mm = 0;
  double from_previous_mm = 0;  ///< The mean distance from where the frame before has each point.
  double folded = 0;            ///< The share of points at which the Jacobian's determinant is not positive.
  double correlation_before = 0, correlation_after = 0;  ///< With the mean of the other frames.
};

/// Works on the CPU, at a few thousand points. Sections differ along their stack, so each is correlated with
/// its entry in `partners` instead of the mean.
std::vector<FrameMotion> measure_motion(const SeriesInput& series, const StackChain& chain,
                                        std::span<const std::int64_t> partners = {});

}  // namespace voxwarp
