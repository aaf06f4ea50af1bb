// The metrics of a series, and their slopes by finite differences.
#pragma once

#include "core/series_metric.h"

namespace voxwarp::reference {

/// A metric at the parameters of its active stack, on its first set of samples.
class SeriesCost {
 public:
  /// `frames` take the place of the stacked ones, and are not prefiltered.
  SeriesCost(const SeriesMetricSpec& spec, const Frames& frames);

  double value() const { return value_of(spec_.active); }
  double valid_share() const { return valid_share_; }
  /// Along a direction that moves points by about a millimetre. Like Cost, it keeps the valid samples valid.
  double slope(std::span<const double> direction) const;

 private:
  struct Reading {
    int frame;
    Vec3 mapped, gradient;
    double intensity;
  };
  struct Sample {
    Vec3 point;
    std::vector<Reading> readings;  ///< A frame that counts twice is here twice.
  };

  double value_of(const Stack& active) const;

  SeriesMetricSpec spec_;
  std::vector<Sample> samples_;
  double valid_share_ = 0;
};

}  // namespace voxwarp::reference
