#pragma once

#include "job/point_set.h"
#include "job/registration_plan.h"

namespace voxwarp::library {

/// Landmarks and label images that take no part in a registration, but are warped by it and measure it.
class Scoring {
 public:
  /// Reads the landmarks, and checks the headers of the labels.
  Scoring(const RegistrationPlan& plan, Run& run);

  /// Adds the warping of the labels to the work ahead.
  void outline(const Chain& shapes, std::vector<Operation>& operations) const;
  /// Reads the labels' voxels.
  void load();
  /// Puts the scores in the run's record, and the warped files in its folder.
  void measure(const StackChain& stacks);

 private:
  void read_landmarks();
  WarpSource labels_in(const ImageInput& input) const;
  ImageOutput warped_labels() const;

  const RegistrationPlan& plan_;
  Run& run_;
  std::optional<PointSet> fixed_points_, moving_points_;
  std::optional<WarpSource> fixed_labels_, moving_labels_;
};

}  // namespace voxwarp::library
