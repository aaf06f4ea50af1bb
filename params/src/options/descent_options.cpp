#include <cmath>

#include "options/components.h"
#include "options/stage_parts.h"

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

void read_regular_steps(const Lookup& lookup, SearchOptions& options) {
  options.first_step = std::ldexp(16, -lookup.level());
  options.least_step = std::ldexp(0.5, -lookup.level());
  options.gradient_tolerance = 1e-8;
  lookup.read("MaximumStepLength", options.first_step);
  lookup.read("MinimumStepLength", options.least_step);
  lookup.read("MinimumGradientMagnitude", options.gradient_tolerance);
  lookup.read("RelaxationFactor", options.relaxation);
}

void read_line_search(const Lookup& lookup, OptimizerKind kind, SearchOptions& options) {
  lookup.read("StepLength", options.first_step);
  lookup.read("MaximumNumberOfLineSearchIterations", options.line_iterations);
  lookup.read("LineSearchValueTolerance", options.decrease);
  lookup.read("LineSearchGradientTolerance", options.curvature);
  lookup.read("StopIfWolfeNotSatisfied", options.needs_wolfe);
  lookup.read("GradientMagnitudeTolerance", options.gradient_tolerance);
  if (kind == OptimizerKind::lbfgs) return lookup.read("LBFGSUpdateAccuracy", options.memory);
  constexpr Choice<Conjugation> kTypes[] = {
      {"SteepestDescent", Conjugation::steepest},         {"FletcherReeves", Conjugation::fletcher_reeves},
      {"PolakRibiere", Conjugation::polak_ribiere},       {"DaiYuan", Conjugation::dai_yuan},
      {"HestenesStiefel", Conjugation::hestenes_stiefel}, {"DaiYuanHestenesStiefel", Conjugation::hybrid}};
  if (const auto type = lookup.find("ConjugateGradientType")) options.conjugation = type->choose(kTypes);
  lookup.read("ValueTolerance", options.value_tolerance);
}

void read_evolution(const Lookup& lookup, DescentOptions& options) {
  constexpr Choice<Recombination> kWeights[] = {{"equal", Recombination::equal},
                                                {"linear", Recombination::linear},
                                                {"superlinear", Recombination::superlinear}};
  DirectOptions& direct = options.direct;
  lookup.read("StepLength", options.search.first_step);
  lookup.read("PopulationSize", direct.population);
  lookup.read("NumberOfParents", direct.parents);
  if (const auto weights = lookup.find("RecombinationWeightsPreset"))
    direct.recombination = weights->choose(kWeights);
  lookup.read("UseCovarianceMatrixAdaptation", direct.adapts_covariance);
  lookup.read("UpdateBDPeriod", direct.decomposition_period);
  lookup.read("PositionToleranceMin", direct.step_tolerance);
  lookup.read("PositionToleranceMax", direct.largest_growth);
  lookup.read("MinimumDeviation", direct.least_deviation);
  lookup.read("MaximumDeviation", direct.largest_deviation);
  lookup.read("UseDecayingSigma", direct.decays);
  options.gain_offset = 50;
  lookup.read("SP_A", options.gain_offset);
  lookup.read("SP_alpha", options.gain_alpha);
  if (direct.decays && options.gain_offset <= 0)
    lookup.find("SP_A")->fail("ends the search at once; give more than 0");
}

void read_direct(const Lookup& lookup, DescentOptions& options) {
  if (options.kind != OptimizerKind::evolution) options.search.value_tolerance = 1e-8;
  lookup.read("ValueTolerance", options.search.value_tolerance);
  if (options.kind == OptimizerKind::evolution) return read_evolution(lookup, options);
  if (std::exchange(options.new_samples, false))
    lookup.document().warn(*lookup.entry("NewSamplesEveryIteration"),
                           "has no effect with this optimiser, as in elastix");
  if (options.kind == OptimizerKind::simplex) {
    lookup.read("AutomaticInitialSimplex", options.direct.automatic_simplex);
    for (const Value& side : lookup.list("InitialSimplexDelta"))
      options.direct.simplex.push_back(side.real());
    return;
  }
  options.search.first_step = std::ldexp(16, -lookup.level());
  options.direct.step_tolerance = std::ldexp(0.5, -lookup.level());
  lookup.read("MaximumStepLength", options.search.first_step);
  lookup.read("StepTolerance", options.direct.step_tolerance);
}

void read_preconditioning(const Lookup& lookup, DescentOptions& options) {
  enum class Strategy { adaptive, decaying, constant };
  constexpr Choice<Strategy> kStrategies[] = {
      {"Adaptive", Strategy::adaptive}, {"Decaying", Strategy::decaying}, {"Constant", Strategy::constant}};
  if (const auto strategy = lookup.find("StepSizeStrategy")) {
    options.adaptive_steps = strategy->choose(kStrategies) == Strategy::adaptive;
    options.constant_step = strategy->choose(kStrategies) == Strategy::constant;
  }
  if (options.gain_offset <= 0)
    lookup.find("SP_A")->fail("divides the time in this optimiser; give more than 0");
  lookup.read("RegularizationKappa", options.preconditioner.kappa);
  lookup.read("ConditionNumber", options.preconditioner.condition_number);
  lookup.read("NumberOfSamplesForPrecondition", options.preconditioner.samples);
  options.exact_gradient_samples = DescentOptions{}.exact_gradient_samples;
  lookup.read("NumberOfSamplesForNoiseCompensationFactor", options.exact_gradient_samples);
}

void read_stochastic(const Lookup& lookup, DescentOptions& options) {
  lookup.read("MaximumNumberOfSamplingAttempts", options.sampling_attempts);
  if (options.kind == OptimizerKind::standard) options.gain_offset = 50;
  lookup.read("SP_A", options.gain_offset);
  if (options.gain_offset + 1 <= 0)
    lookup.find("SP_A")->fail("makes the first gain infinite; give more than -1");
  if (options.kind == OptimizerKind::standard) return read_gain(lookup, options);

  lookup.read("SigmoidInitialTime", options.initial_time);
  if (lookup.flag("AutomaticParameterEstimation", true)) {
    options.estimation = StepEstimation::original;
    read_estimation(lookup, options);
  } else {
    read_gain(lookup, options);
    read_sigmoid(lookup, options);
  }
  if (options.kind == OptimizerKind::preconditioned) return read_preconditioning(lookup, options);
  lookup.read("UseCruzAcceleration", options.adaptive_steps);
  lookup.read("UseAdaptiveStepSizes", options.adaptive_steps);
  lookup.read("UseConstantStep", options.constant_step);
}

}  // namespace

DescentOptions read_descent_options(const Lookup& lookup) {
  DescentOptions options{.kind = std::get<OptimizerKind>(read_component(lookup.document(), Role::optimizer)),
                         .estimation = StepEstimation::none};
  lookup.read("NewSamplesEveryIteration", options.new_samples);
  if (options.kind == OptimizerKind::regular_step) {
    read_regular_steps(lookup, options.search);
    if (std::exchange(options.new_samples, false)) {
      lookup.document().warn(*lookup.entry("NewSamplesEveryIteration"),
                             "has no effect with RegularStepGradientDescent, as in elastix");
    }
  } else if (options.is_direct()) {
    read_direct(lookup, options);
  } else if (options.is_search()) {
    options.iterations = 100;
    read_line_search(lookup, options.kind, options.search);
  } else {
    read_stochastic(lookup, options);
  }
  lookup.read("MaximumNumberOfIterations", options.iterations);
  return options;
}

}  // namespace voxwarp::params
