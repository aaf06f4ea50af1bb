// An OpenCL device takes seconds to build a program, and needs one for each variant of a metric. It therefore
// runs only the cases of a few variants, in which every choice appears. The CPU runs all cases, and so does a
// device if VOXWARP_TEST_EVERY_PROGRAM is set.
#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <set>
#include <string>

#include "core/metric_layout.h"
#include "reference/metric.h"

namespace voxwarp::testing {

/// Empty for a metric that no device takes.
inline std::string program_of(const reference::MetricProblem& problem) {
  const MetricSpec& spec = problem.spec;
  if (is_a<KernelLink>(spec.active)) return "";
  const bool spline = is_a<SplineLink>(spec.active);
  std::string name = fmt::format("{}D {}", problem.fixed->grid.dimension, spline ? "spline" : "linear");
  if (!spline && std::get<LinearLink>(spec.active.shape).kind >= LinearKind::affine_log) name += " rare";
  if (!is_linear(spec.initial)) name += " chained";
  if (!Mapping(problem.fixed->grid, spec.initial).has_only_splines()) name += " to others";
  if (spline && spec.bending_weight) name += " bending";
  if (!spec.similarity) return name;
  if (!spec.similarity->reads_images()) return name + " geometric";
  if (spec.similarity->has_histogram() && spec.similarity->fixed_axis.bins > 100) name += " large";
  return fmt::format("{} {}, orders {} and {}{}", name,
                     spec.similarity->has_histogram() ? "histogram" : "moments",
                     fixed_interpolation_of(spec.sampler).order, spec.interpolation.spline_order(),
                     spec.interpolation.kind == InterpolatorKind::nearest ? " nearest" : "");
}

inline bool is_worth_building(const std::string& program) {
  static const std::set<std::string> kChosen{
      "2D linear moments, orders 0 and 1",
      "2D linear moments, orders 1 and 1",
      "2D linear moments, orders 1 and 5",
      "2D linear histogram, orders 3 and 3",
      "2D linear large histogram, orders 1 and 1",
      "2D spline histogram, orders 0 and 1",
      "2D spline histogram, orders 1 and 1",
      "2D spline bending",
      "2D spline chained bending moments, orders 1 and 2",
      "3D linear moments, orders 1 and 0 nearest",
      "3D linear moments, orders 1 and 1",
      "3D linear rare moments, orders 1 and 1",
      "3D spline chained to others geometric",
      "3D linear chained moments, orders 1 and 1",
      "3D spline moments, orders 0 and 1",
      "3D spline moments, orders 1 and 1",
      "3D spline bending histogram, orders 1 and 3",
      "3D spline chained bending histogram, orders 1 and 1",
  };
  return kChosen.contains(program) ||
         (!program.empty() && std::getenv("VOXWARP_TEST_EVERY_PROGRAM") != nullptr);
}

}  // namespace voxwarp::testing
