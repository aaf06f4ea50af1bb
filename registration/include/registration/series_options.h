// One stage of the registration of a series to its own mean, as plain data.
#pragma once

#include "core/group_options.h"
#include "registration/options.h"

namespace voxwarp {

struct SeriesLevel {
  GroupOptions group;
  double time_sigma = 0;    ///< In frames: the last entry of a smoothing pyramid's schedule, halved.
  double knot_spacing = 0;  ///< Of a B-spline that is smooth in time.
};

struct SeriesStage {
  /// As for one frame. Of its single term, the sampler, interpolation, masks and derivative scales count.
  StageOptions frame;
  std::vector<SeriesLevel> levels;
  bool smooth_in_time = false;  ///< BSplineTransform, instead of a stack with a link for each frame.
  bool cyclic = false;          ///< UseCyclicTransform

  // No parameter file sets these.
  bool measures_every_frame = false;  ///< For the gain, which then does not shrink as frames are added.
  /// Wild voxels are clipped, and the variance is taken after each frame's brightness and contrast are
  /// removed.
  bool standardize = false;
  /// If above 0, the stage is left out unless it takes this share off the cost's excess over a perfect match.
  double least_gain = 0;
  /// The frame whose link is the identity. Default: the mean of the links is. Only for Euler links, and for
  /// B-splines that are not smooth in time.
  std::optional<std::int64_t> reference;
};

/// Of the preset for serial sections.
struct SectionOptions {
  /// The section that stays as it is. Default: the one nearest the middle that is not blank.
  std::optional<std::int64_t> reference;
  bool best = false;
};

}  // namespace voxwarp
