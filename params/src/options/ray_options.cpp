#include <fmt/format.h>

#include "options/components.h"
#include "options/stage_parts.h"

namespace voxwarp::params {
namespace {

std::optional<ComparisonOptions> read_comparison(const Lookup& lookup, const Meaning& metric,
                                                 const TermOptions& term) {
  if (const auto* kind = std::get_if<ComparisonKind>(&metric)) {
    ComparisonOptions options{*kind};
    if (*kind != ComparisonKind::pattern_intensity) return options;
    lookup.read("Sigma", options.sigma);
    lookup.read("OptimizeNormalizationFactor", options.seeks_factor);
    return options;
  }
  if (metric == Meaning(SimilarityKind::correlation))
    return ComparisonOptions{.kind = ComparisonKind::correlation,
                             .subtract_mean = term.similarity->subtract_mean};
  if (metric == Meaning(SimilarityKind::mean_squares))
    return ComparisonOptions{.kind = ComparisonKind::mean_squares, .normalize = term.similarity->normalize};
  return std::nullopt;
}

}  // namespace

RayOptions read_ray_options(const Lookup& component, Role role) {
  const Lookup lookup = component.in_role(role);
  Document& document = lookup.document();
  const auto fail = [&](std::string_view problem) {
    document.fail(*document.find(role_key(role)),
                  fmt::format("\"{}\" {}", component_name(role, Part::ray_cast), problem));
  };
  if (lookup.dimension() != 3)
    fail(
        "needs the X-ray as a 3D image of one slice, whose origin says where the detector stands; this one "
        "is 2D");
  RayOptions options;
  if (!lookup.read_axes("FocalPoint", options.source.mm))
    fail(fmt::format("needs the place of the X-ray source: (FocalPoint x y z), or {}<i>FocalPoint for each",
                     role_key(role)));
  const std::vector<Value> view = lookup.list("PreParameters", 6);
  for (std::size_t i = 0; i < view.size(); ++i) options.view.parameters[i] = view[i].real();
  // transformix turns the view about the transform's centre, and elastix's metrics about the origin.
  if (document.find("Metric") == nullptr)
    component.read_axes("CenterOfRotationPoint", options.view.centre.mm);
  lookup.read("Threshold", options.threshold);
  lookup.read("UseVolumeGeometry", options.uses_geometry);
  return options;
}

void read_projection(const Lookup& lookup, const std::vector<Meaning>& metrics,
                     const std::vector<Meaning>& interpolators, int number, TermOptions& term) {
  Document& document = lookup.document();
  const auto casts = std::count(interpolators.begin(), interpolators.end(), Meaning(Part::ray_cast));
  const auto fail = [&](std::string_view problem) {
    document.fail(*document.find("Metric"),
                  fmt::format("\"{}\" {}", component_name(Role::metric, metrics[number]), problem));
  };
  if (casts == 0) {
    if (std::holds_alternative<ComparisonKind>(metrics[number]))
      fail(R"(compares X-ray images, and needs (Interpolator "RayCastInterpolator"))");
    return;
  }
  if (casts < std::ssize(interpolators))
    document.fail(*document.find("Interpolator"),
                  R"(mixes "RayCastInterpolator" with others; give it for every metric)");
  const auto comparison = read_comparison(lookup.of_component(number), metrics[number], term);
  if (!comparison) {
    fail(
        "cannot compare X-ray images; use NormalizedGradientCorrelation, GradientDifference, "
        "PatternIntensity, "
        "AdvancedNormalizedCorrelation or AdvancedMeanSquares");
  }
  term.projection = {read_ray_options(lookup.of_component(number < casts ? number : 0), Role::interpolator),
                     *comparison};
  term.similarity = term.similarity.value_or(SimilarityOptions{});
  term.sampler = {.kind = SamplerKind::full};
  term.within_all_inputs = false;
}

}  // namespace voxwarp::params
