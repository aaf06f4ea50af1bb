#pragma once

#include "point_set.h"
#include "register/job.h"

namespace voxwarp::cli {

/// Landmarks and label images that take no part in a registration, but are warped by it and measure it.
class Scoring {
 public:
  /// Reads the landmarks, and checks the headers of the labels.
  Scoring(const RegistrationJob& job, Run& run);

  /// Adds the warping of the labels to the work ahead.
  void outline(const Chain& shapes, std::vector<Operation>& operations) const;
  /// Reads the labels' voxels.
  void load();
  /// Writes the warped files, and puts the scores in the run's report.
  void write(const Chain& chain);

 private:
  void read_landmarks();
  WarpSource labels_in(const fs::path& file) const;
  ImageOutput warped_labels() const;

  const RegistrationJob& job_;
  Run& run_;
  std::optional<PointSet> fixed_points_, moving_points_;
  std::optional<WarpSource> fixed_labels_, moving_labels_;
};

}  // namespace voxwarp::cli
