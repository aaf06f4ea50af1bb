#include "components.h"
#include "stage_parts.h"

namespace voxwarp::params {
namespace {

void read_gain(const Lookup& lookup, DescentOptions& options) {
  lookup.read("SP_a", options.gain_a);
  lookup.read("SP_alpha", options.gain_alpha);
}

void read_sigmoid(const Lookup& lookup, DescentOptions& options) {
  lookup.read("SigmoidMax", options.sigmoid_max);
  lookup.read("SigmoidMin", options.sigmoid_min);
  lookup.read("SigmoidScale", options.sigmoid_scale);
}

void read_estimation(const Lookup& lookup, DescentOptions& options) {
  constexpr Choice<StepEstimation> kMethods[] = {
      {"Original", StepEstimation::original},
      {"OriginalButSigmoidToDefault", StepEstimation::original_with_default_sigmoid},
      {"DisplacementDistribution", StepEstimation::displacement_distribution}};
  if (const auto method = lookup.find("ASGDParameterEstimationMethod")) {
    options.estimation = method->choose(kMethods);
  }
  lookup.read("MaximumStepLength", options.max_step_mm);
  lookup.read("MaximumStepLengthRatio", options.max_step_ratio);
  lookup.read("SigmoidScaleFactor", options.sigmoid_scale_factor);
  lookup.read("NoiseCompensation", options.noise_compensation);
  lookup.read("NumberOfGradientMeasurements", options.gradient_measurements);
  lookup.read("NumberOfJacobianMeasurements", options.jacobian_measurements);
  lookup.read("NumberOfSamplesForExactGradient", options.exact_gradient_samples);
}

}  // namespace

DescentOptions read_descent_options(const Lookup& lookup) {
  DescentOptions options;
  options.adaptive_optimizer =
      read_component(lookup.document(), Role::optimizer) == Meaning(Part::adaptive_descent);
  lookup.read("MaximumNumberOfIterations", options.iterations);
  lookup.read("NewSamplesEveryIteration", options.new_samples);
  lookup.read("MaximumNumberOfSamplingAttempts", options.sampling_attempts);
  if (!options.adaptive_optimizer) options.gain_offset = 50;
  lookup.read("SP_A", options.gain_offset);
  if (options.gain_offset + 1 <= 0)
    lookup.find("SP_A")->fail("makes the first gain infinite; give more than -1");

  if (!options.adaptive_optimizer) {
    options.estimation = StepEstimation::none;
    read_gain(lookup, options);
    return options;
  }
  lookup.read("UseCruzAcceleration", options.adaptive_steps);
  lookup.read("UseAdaptiveStepSizes", options.adaptive_steps);
  lookup.read("UseConstantStep", options.constant_step);
  lookup.read("SigmoidInitialTime", options.initial_time);
  if (lookup.flag("AutomaticParameterEstimation", true)) {
    read_estimation(lookup, options);
  } else {
    options.estimation = StepEstimation::none;
    read_gain(lookup, options);
    read_sigmoid(lookup, options);
  }
  return options;
}

}  // namespace voxwarp::params
