// What steers a preset besides its first pair of images.
#pragma once

#include "job/image_reading.h"

namespace voxwarp::library {

/// If a preset asks for each channel of the job's one pair, gives the job a pair for each of them.
void split_channels(Job& job, HeaderCache& headers);

/// Refuses landmarks that a preset cannot pair.
void check_guide_landmarks(const Job& job, const Landmarks& landmarks);

/// The label images that steer a preset.
class GuideLabelFiles {
 public:
  /// Checks their headers.
  GuideLabelFiles(const Job& job, const FrameLayout& fixed);

  PairGrids grids() const { return {fixed_.layout.frame, moving_.layout.frame}; }
  /// Numbers the values that both have. Throws InputError if there is none.
  Warnings load(Guidance& guidance) const;

 private:
  WarpSource fixed_, moving_;
};

}  // namespace voxwarp::library
