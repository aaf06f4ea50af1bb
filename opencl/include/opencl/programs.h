// The text of each OpenCL program. Sizes are never part of it, so that one build serves all images.
#pragma once

#include <string>

#include "core/backend.h"

namespace voxwarp::opencl {

/// What every program knows of the device.
struct Target {
  int group = 64;    ///< The work-group size.
  bool cpu = false;  ///< Prefers wide vectors and few atomics.

  /// The values that a work-item of a filter makes.
  int filter_width() const { return cpu ? 16 : 4; }
  /// The float4 that a work-group takes of a vector.
  int piece() const { return group * (cpu ? 32 : 4); }
};

enum class HistogramPlace { none, local, global };

struct MetricVariant {
  int dimension = 3;
  bool spline = false;
  bool rare_linear = false;  ///< The active link is AffineLog or AffineDTI.
  bool chained = false;      ///< Not all earlier links are linear,
  bool splines_only = true;  ///< but the others are all B-splines.
  int bending = 0;           ///< As in core/portable/metric.h.
  bool similarity = true;
  bool geometric = false;  ///< The similarity reads no image.
  HistogramPlace histogram = HistogramPlace::none;
  int fixed_order = 1;
  Interpolation interpolation;
  bool split = false;  ///< An image is in several buffers.
};

struct ResampleVariant {
  int dimension = 3;
  ResampleOutput output = ResampleOutput::image;
  Interpolation interpolation;
  bool split = false;
  bool splines_only = true;  ///< The chain has no field and no spline kernel.
  bool inverse = false;
};

struct Program {
  std::string defines;
  std::vector<std::string_view> files;

  std::string text() const;
};

Program filter_program(Target target);
Program range_program(Target target, bool split);
Program vector_program(Target target);
Program cast_program(Target target);
Program resample_program(Target target, const ResampleVariant& variant);
Program dense_program(Target target, int dimension);
Program rigidity_program(Target target, int dimension);
Program metric_program(Target target, const MetricVariant& variant);
/// One program serves every measure, so only the links and the interpolation of `variant` count.
Program series_program(Target target, const MetricVariant& variant);

}  // namespace voxwarp::opencl
