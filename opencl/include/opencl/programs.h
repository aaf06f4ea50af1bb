// The text of each OpenCL program. Sizes are never part of it, so that one build serves all images.
#pragma once

#include <string>
#include <variant>

#include "core/backend.h"

namespace voxwarp::opencl {

/// What every program knows of the device.
struct Target {
  int group = 64;    ///< The work-group size.
  bool cpu = false;  ///< Prefers wide vectors and few atomics, and gains nothing from local memory.
  bool wide_atomics = false;
  std::int64_t local_memory = 32 << 10;

  /// A work-item of a filter makes this many outputs of this many adjacent lines.
  int filter_run() const { return cpu ? 4 : 8; }
  int filter_width() const { return cpu ? 16 : 1; }
  /// The floats of one line that a filter holds at once: in local memory or, on a CPU, on the stack.
  int filter_stage() const { return cpu ? 1024 : 16 * group; }
  /// The float4 that a work-group takes of a vector.
  int piece() const { return group * (cpu ? 32 : 4); }
};

enum class HistogramPlace { none, local, global };
/// Where a metric counts a joint histogram of this many cells.
HistogramPlace histogram_place(Target target, std::int64_t cells);

/// Filters, ranges and passes over vectors, which nearly every job needs.
struct BasicVariant {
  bool split = false;
};

struct DenseVariant {
  int dimension = 3;
};

struct SweepVariant {
  int dimension = 3;
};

struct MetricVariant {
  int dimension = 3;
  bool spline = false;
  bool rare_linear = false;  ///< The active link is AffineLog or AffineDTI.
  bool chained = false;      ///< Not all earlier links are linear,
  bool splines_only = true;  ///< but the others are all B-splines.
  int bending = 0;           ///< As in core/portable/metric.h.
  bool similarity = true;
  bool geometric = false;  ///< The similarity reads no image.
  std::int64_t histogram_cells = 0;
  int fixed_order = 1;
  Interpolation interpolation;
  bool split = false;  ///< An image is in several buffers.
};

struct ResampleVariant {
  int dimension = 3;
  ResampleOutput output = ResampleOutput::image;
  Interpolation interpolation;
  bool split = false;
  bool inverse = false;
};

/// The variant that a metric gets, but for `split`. It needs neither images nor parameters.
MetricVariant metric_variant(int dimension, const MetricSpec& spec);

using ProgramVariant = std::variant<BasicVariant, MetricVariant, ResampleVariant, DenseVariant, SweepVariant>;

struct Program {
  std::string defines;
  std::vector<std::string_view> files;

  /// Tells it from all other programs.
  std::string key() const { return defines + std::string(files.back()); }
  std::string text() const;
};

Program program_of(Target target, const ProgramVariant& variant);
Program basic_program(Target target, BasicVariant variant = {});
Program cast_program(Target target);
Program resample_program(Target target, const ResampleVariant& variant);
Program dense_program(Target target, int dimension);
Program sweep_program(Target target, int dimension);
Program rigidity_program(Target target, int dimension);
Program metric_program(Target target, const MetricVariant& variant);
/// One program serves every measure, so only the links and the interpolation of `variant` count.
Program series_program(Target target, const MetricVariant& variant);

}  // namespace voxwarp::opencl
