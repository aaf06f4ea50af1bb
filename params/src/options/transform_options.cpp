#include <fmt/format.h>

#include <cmath>

#include "options/components.h"
#include "options/shared_settings.h"
#include "options/stage_parts.h"
#include "params/spelling.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

/// Published files name methods that elastix does not have, or not for their transform. They ran from the
/// geometrical centre there, so they do here.
Initializer read_initializer(const Lookup& lookup, LinearKind kind) {
  const auto value = lookup.find("AutomaticTransformInitializationMethod");
  if (!value || value->text() == "GeometricalCenter") return Initializer::geometrical_centre;
  const std::string& name = value->text();
  if (name == "CenterOfGravity") return Initializer::centre_of_gravity;
  std::string problem;
  if (name != "Origins" && name != "GeometryTop") {
    constexpr std::string_view kNames[] = {"GeometricalCenter", "CenterOfGravity", "Origins", "GeometryTop"};
    problem = unknown_word(name, kNames);
  } else if (kind != LinearKind::affine) {
    problem = excerpt(name) + " needs AffineTransform";
  } else if (name == "Origins") {
    return Initializer::origins;
  } else if (lookup.dimension() == 3) {
    return Initializer::geometry_top;
  } else {
    value->fail(R"("GeometryTop" needs 3D images; use "GeometricalCenter")");
  }
  lookup.document().warn(value->entry(), problem + " (GeometricalCenter is used, as in elastix)");
  return Initializer::geometrical_centre;
}

std::vector<double> read_scales(const Lookup& lookup, LinearKind kind) {
  const std::vector<Value> values = lookup.list("Scales");
  const std::size_t count = LinearLink::identity(kind, lookup.dimension()).parameters.size();
  const bool estimated = always_estimates_scales(kind);
  const bool partial =
      values.size() > (estimated ? 0 : 1) && values.size() < count && kind != LinearKind::similarity;
  if (partial || values.size() > count) {
    values[0].fail(fmt::format("has {} values; give {}, or {} for the parameters of a {}D {}", values.size(),
                               estimated ? "none" : "1", count, lookup.dimension(),
                               component_name(Role::transform, kind)));
  }
  std::vector<double> scales;
  scales.reserve(values.size());
  for (const Value& value : values) {
    scales.push_back(value.real());
    if (!estimated && scales.back() < 1e-30)
      value.fail(fmt::format("{} is out of range; give at least 1e-30", scales.back()));
  }
  return scales;
}

LinearOptions read_linear(const Lookup& lookup, LinearKind kind) {
  LinearOptions options{.kind = kind};
  lookup.read("AutomaticTransformInitialization", options.initialize);
  options.initializer = read_initializer(lookup, kind);
  if (kind == LinearKind::translation) return options;

  if (kind == LinearKind::euler && lookup.dimension() == 3) lookup.read("ComputeZYX", options.zyx);
  if (ContinuousIndex index; lookup.read_axes("CenterOfRotation", index.voxels)) options.centre_index = index;
  if (Point point; lookup.read_axes("CenterOfRotationPoint", point.mm)) options.centre = point;
  if (kind == LinearKind::affine) {
    lookup.read("NumberOfSamplesForCenteredTransformInitialization", options.gravity_samples);
    if (lookup.flag("CenterOfGravityUsesLowerThreshold", false)) {
      options.gravity_threshold = 500;
      lookup.read("LowerThresholdForCenterGravity", options.gravity_threshold);
    }
  }
  lookup.read("AutomaticScalesEstimation", options.automatic_scales);
  if (!options.automatic_scales || always_estimates_scales(kind)) options.scales = read_scales(lookup, kind);
  return options;
}

SplineOptions read_spline(const Lookup& lookup, bool recursive) {
  if (lookup.flag("UseCyclicTransform", false))
    refuse_series(lookup.document(), *lookup.entry("UseCyclicTransform"));
  SplineOptions options{.recursive = recursive};
  lookup.read("BSplineTransformSplineOrder", options.order);
  const Entry* in_voxels = lookup.entry("FinalGridSpacingInVoxels");
  if (in_voxels != nullptr && lookup.entry("FinalGridSpacingInPhysicalUnits") != nullptr) {
    lookup.document().fail(*in_voxels, "contradicts FinalGridSpacingInPhysicalUnits; remove one of them");
  }
  options.in_voxels = in_voxels != nullptr;
  const std::string_view key =
      options.in_voxels ? "FinalGridSpacingInVoxels" : "FinalGridSpacingInPhysicalUnits";
  for (int axis = 0; axis < lookup.dimension(); ++axis) {
    if (const auto value = lookup.or_first(key, axis)) options.final_spacing[axis] = value->real();
  }
  if (lookup.dimension() == 2) options.final_spacing[2] = 1;
  return options;
}

void read_lattice_levels(const Lookup& lookup, std::vector<LevelOptions>& levels) {
  const int count = static_cast<int>(levels.size());
  const int dimension = lookup.dimension();
  const std::vector<Value> schedule = lookup.list("GridSpacingSchedule");
  const bool per_axis = static_cast<int>(schedule.size()) == count * dimension;
  if (!schedule.empty() && !per_axis && schedule.size() != levels.size()) {
    schedule[0].fail(fmt::format("has {} values; give {}, one a resolution, or {}, one a resolution and axis",
                                 schedule.size(), count, count * dimension));
  }
  for (int level = 0; level < count; ++level) {
    for (int axis = 0; axis < dimension; ++axis) {
      levels[level].grid_spacing_factor[axis] =
          schedule.empty() ? std::ldexp(1.0, count - 1 - level)
                           : schedule[per_axis ? level * dimension + axis : level].real();
    }
    lookup.at_level(level).read("PassiveEdgeWidth", levels[level].passive_edge_width);
  }
}

void warn_of_idle_scales(const Lookup& lookup, const StageOptions& stage) {
  const Entry* scales = lookup.entry("Scales");
  const auto* linear = std::get_if<LinearOptions>(&stage.transform);
  if (scales == nullptr || (linear != nullptr && !linear->scales.empty())) return;
  lookup.document().warn(*scales,
                         linear != nullptr && linear->automatic_scales
                             ? "has no effect while AutomaticScalesEstimation is true"
                             : "has no effect on this transform, as in elastix; to hold an axis still, "
                               "use EulerTransform or AffineTransform");
}

}  // namespace

void read_transform_options(const Lookup& lookup, StageOptions& stage) {
  const Meaning transform = read_component(lookup.document(), Role::transform);
  if (const auto* kind = std::get_if<LinearKind>(&transform)) {
    stage.transform = read_linear(lookup, *kind);
  } else if (transform == Meaning(Part::kernel_spline)) {
    stage.transform = read_kernel_options(lookup);
  } else if (transform == Meaning(Part::field) || transform == Meaning(Part::itk_file)) {
    lookup.find("Transform")
        ->fail(
            R"(names one that has no parameters to optimise; give its file with -t0, and use "BSplineTransform" here)");
  } else {
    stage.transform = read_spline(lookup, transform == Meaning(Part::recursive_spline));
    read_lattice_levels(lookup, stage.levels);
  }
  warn_of_idle_scales(lookup, stage);
}

}  // namespace voxwarp::params
