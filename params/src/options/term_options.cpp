#include <fmt/format.h>

#include <algorithm>

#include "options/components.h"
#include "options/stage_parts.h"

namespace voxwarp::params {
namespace {

void read_histogram(const Lookup& lookup, SimilarityOptions& options) {
  lookup.read("NumberOfHistogramBins", options.fixed_axis.bins);
  lookup.read("NumberOfHistogramBins", options.moving_axis.bins);
  lookup.read("NumberOfFixedHistogramBins", options.fixed_axis.bins);
  lookup.read("NumberOfMovingHistogramBins", options.moving_axis.bins);
  lookup.read("FixedKernelBSplineOrder", options.fixed_axis.kernel_order);
  lookup.read("MovingKernelBSplineOrder", options.moving_axis.kernel_order);
  lookup.read("FixedLimitRangeRatio", options.fixed_axis.limit_range_ratio);
  lookup.read("MovingLimitRangeRatio", options.moving_axis.limit_range_ratio);
}

void read_derivative_scales(const Lookup& lookup, SimilarityOptions& options) {
  const Entry* entry = lookup.entry("MovingImageDerivativeScales");
  if (entry == nullptr) return;
  for (int axis = 0; axis < lookup.dimension(); ++axis) {
    const auto scale = lookup.exactly("MovingImageDerivativeScales", axis);
    if (!scale)
      lookup.document().fail(*entry, fmt::format("needs {} values, one an axis", lookup.dimension()));
    options.derivative_scales[axis] = scale->real();
  }
  lookup.read("ScaleGradientWithRespectToMovingImageOrientation", options.scale_along_moving_axes);
}

SimilarityOptions read_similarity(const Lookup& lookup, SimilarityKind kind) {
  SimilarityOptions options{.kind = kind};
  if (kind == SimilarityKind::mean_squares) lookup.read("UseNormalization", options.normalize);
  if (kind == SimilarityKind::correlation) lookup.read("SubtractMean", options.subtract_mean);
  if (kind == SimilarityKind::kappa) {
    lookup.read("ForegroundValue", options.foreground);
    if (!lookup.flag("UseForegroundValue", true)) options.foreground.reset();
    lookup.read("UseComplement", options.complement);
  }
  if (options.has_histogram()) read_histogram(lookup, options);
  if (options.reads_images()) read_derivative_scales(lookup, options);
  return options;
}

/// All but the images.
RigidityOptions read_rigidity(const Lookup& lookup) {
  RigidityOptions options;
  const auto read_condition = [&](const std::string& name, double& weight) {
    lookup.read(name + "ConditionWeight", weight);
    if (!lookup.flag("Use" + name + "Condition", true)) weight = 0;
  };
  read_condition("Linearity", options.conditions.linearity);
  read_condition("Orthonormality", options.conditions.orthonormality);
  read_condition("Properness", options.conditions.properness);
  lookup.read("DilationRadiusMultiplier", options.dilation);
  if (!lookup.flag("DilateRigidityImages", true)) options.dilation = 0;
  return options;
}

SamplerOptions read_sampler(const Lookup& lookup, SamplerKind kind) {
  SamplerOptions options{.kind = kind};
  const int first = lookup.level() * lookup.dimension();
  if (options.is_random()) lookup.read("NumberOfSpatialSamples", options.count);
  if (lookup.dimension() == 2) options.grid_spacing[2] = 1;
  if (kind == SamplerKind::grid) {
    for (int axis = 0; axis < lookup.dimension(); ++axis) {
      if (const auto value = lookup.exactly("SampleGridSpacing", first + axis)) {
        options.grid_spacing[axis] = value->integer();
      } else if (const Entry* entry = lookup.entry("SampleGridSpacing")) {
        lookup.document().warn(*entry,
                               "lacks a value for some resolution or axis; 2 is used there, as in elastix");
      }
    }
  }
  if (kind == SamplerKind::random_coordinate) {
    lookup.read("FixedImageBSplineInterpolationOrder", options.fixed_order);
    lookup.read("UseRandomSampleRegion", options.random_region);
  }
  if (options.random_region && lookup.entry("SampleRegionSize") != nullptr) {
    Vec3& size = options.region_size_mm.emplace(Vec3::Zero());
    for (int axis = 0; axis < lookup.dimension(); ++axis) {
      size[axis] = lookup.or_first("SampleRegionSize", first + axis)->real();
    }
  }
  return options;
}

Interpolation read_interpolation(const Lookup& lookup, InterpolatorKind kind) {
  Interpolation interpolation{.kind = kind};
  if (kind == InterpolatorKind::spline) lookup.read("BSplineInterpolationOrder", interpolation.order);
  interpolation.order = interpolation.spline_order();
  return interpolation;
}

/// The samplers or interpolators. A metric that has none of its own takes the first.
std::vector<Meaning> read_helpers(Document& document, Role role, std::size_t metrics) {
  std::vector<Meaning> helpers = read_components(document, role);
  if (helpers.size() > metrics) {
    document.warn(*document.find(role_key(role)),
                  fmt::format("names {} components, but Metric only {}; the rest have no effect",
                              helpers.size(), metrics));
  }
  return helpers;
}

/// The strictest that any term asks for.
std::optional<double> read_required_share(const Lookup& lookup, const std::vector<TermOptions>& terms) {
  std::optional<double> strictest;
  bool checked = false;
  for (int number = 0; number < std::ssize(terms); ++number) {
    const Lookup metric = lookup.of_component(number);
    if (!metric.flag("CheckNumberOfSamples", true)) continue;
    checked = checked || terms[number].reads_images();
    std::optional<double> share;
    metric.read("RequiredRatioOfValidSamples", share);
    strictest = std::max(strictest, share);
  }
  return checked || strictest ? strictest : 0.0;
}

}  // namespace

void read_term_options(const Lookup& lookup, LevelOptions& level) {
  Document& document = lookup.document();
  const bool multi_metric = read_component(document, Role::registration) == Meaning(Part::multi_metric);
  const std::vector<Meaning> metrics = read_components(document, Role::metric);
  const bool samples = document.find(role_key(Role::sampler)) != nullptr ||
                       std::any_of(metrics.begin(), metrics.end(), [](const Meaning& metric) {
                         return metric != Meaning(Part::rigidity) &&
                                metric != Meaning(SimilarityKind::landmark_distance) &&
                                !std::holds_alternative<ComparisonKind>(metric);
                       });
  const std::vector<Meaning> samplers = samples ? read_helpers(document, Role::sampler, metrics.size())
                                                : std::vector<Meaning>{SamplerKind::full};
  const std::vector<Meaning> interpolators = read_helpers(document, Role::interpolator, metrics.size());
  if (!multi_metric && metrics.size() > 1) {
    document.fail(
        *document.find("Metric"),
        R"(names several metrics, which needs (Registration "MultiMetricMultiResolutionRegistration"))");
  }
  if (multi_metric) lookup.read("UseRelativeWeights", level.relative_weights);

  for (int number = 0; number < std::ssize(metrics); ++number) {
    const Lookup metric = lookup.of_component(number);
    TermOptions term;
    if (const auto* kind = std::get_if<SimilarityKind>(&metrics[number])) {
      term.similarity = read_similarity(metric, *kind);
    } else if (metrics[number] == Meaning(Part::rigidity)) {
      term.rigidity = read_rigidity(metric);
    }
    for (const std::string_view key : {"ErodeMask", "ErodeFixedMask", "ErodeFixedMask<i>"})
      metric.read(key, term.erode_fixed_mask);
    for (const std::string_view key : {"ErodeMask", "ErodeMovingMask", "ErodeMovingMask<i>"})
      metric.read(key, term.erode_moving_mask);
    if (multi_metric) {
      term.weight = 1 / static_cast<double>(metrics.size());
      metric.read(level.relative_weights ? "Metric<i>RelativeWeight" : "Metric<i>Weight", term.weight);
      metric.read("Metric<i>Use", term.use);
    }
    term.sampler_number = number < std::ssize(samplers) ? number : 0;
    term.within_all_inputs = samplers[term.sampler_number] == Meaning(Part::multi_input_sampler);
    term.sampler =
        read_sampler(lookup.of_component(term.sampler_number),
                     term.within_all_inputs ? SamplerKind::random_coordinate
                                            : std::get<SamplerKind>(samplers[term.sampler_number]));
    const int interpolator = number < std::ssize(interpolators) ? number : 0;
    if (const auto* kind = std::get_if<InterpolatorKind>(&interpolators[interpolator]))
      term.interpolation = read_interpolation(lookup.of_component(interpolator), *kind);
    read_projection(lookup, metrics, interpolators, number, term);
    level.terms.push_back(term);
  }
  if (std::none_of(level.terms.begin(), level.terms.end(),
                   [](const TermOptions& term) { return term.use; })) {
    lookup.find("Metric<i>Use")
        ->fail(fmt::format("leaves resolution {} without a metric; switch one on", lookup.level()));
  }
  level.descent.required_valid_share = read_required_share(lookup, level.terms);
}

}  // namespace voxwarp::params
