#include "options/components.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/limits.h"
#include "params/series_files.h"
#include "params/spelling.h"

namespace voxwarp::params {
namespace {

using enum Role;

constexpr std::string_view kMattes = "AdvancedMattesMutualInformation";
constexpr std::string_view kSquares = "AdvancedMeanSquares";
constexpr std::string_view kCorrelation = "AdvancedNormalizedCorrelation";
constexpr std::string_view kBending = "TransformBendingEnergyPenalty";
constexpr std::string_view kAdaptive = "AdaptiveStochasticGradientDescent";

constexpr Component kBuilt[] = {
    {registration, "MultiResolutionRegistration", Part::single_metric},
    {registration, "MultiMetricMultiResolutionRegistration", Part::multi_metric},
    {transform, "AffineTransform", LinearKind::affine},
    {transform, "TranslationTransform", LinearKind::translation},
    {transform, "EulerTransform", LinearKind::euler},
    {transform, "SimilarityTransform", LinearKind::similarity},
    {transform, "BSplineTransform", Part::spline},
    {transform, "RecursiveBSplineTransform", Part::recursive_spline},
    {transform, "AffineLogTransform", LinearKind::affine_log},
    {transform, "AffineDTITransform", LinearKind::affine_dti},
    {transform, "SplineKernelTransform", Part::kernel_spline},
    {transform, "DeformationFieldTransform", Part::field},
    {transform, "File", Part::itk_file},
    {metric, kMattes, SimilarityKind::mutual_information},
    {metric, "NormalizedMutualInformation", SimilarityKind::normalized_mutual_information},
    {metric, kSquares, SimilarityKind::mean_squares},
    {metric, kCorrelation, SimilarityKind::correlation},
    {metric, kBending, Part::bending_energy},
    {metric, "AdvancedKappaStatistic", SimilarityKind::kappa},
    {metric, "CorrespondingPointsEuclideanDistanceMetric", SimilarityKind::landmark_distance},
    {metric, "DisplacementMagnitudePenalty", SimilarityKind::displacement},
    {metric, "TransformRigidityPenalty", Part::rigidity},
    {metric, "NormalizedGradientCorrelation", ComparisonKind::gradient_correlation},
    {metric, "GradientDifference", ComparisonKind::gradient_difference},
    {metric, "PatternIntensity", ComparisonKind::pattern_intensity},
    {optimizer, kAdaptive, OptimizerKind::adaptive},
    {optimizer, "StandardGradientDescent", OptimizerKind::standard},
    {optimizer, "PreconditionedStochasticGradientDescent", OptimizerKind::preconditioned},
    {optimizer, "RegularStepGradientDescent", OptimizerKind::regular_step},
    {optimizer, "QuasiNewtonLBFGS", OptimizerKind::lbfgs},
    {optimizer, "ConjugateGradient", OptimizerKind::conjugate_gradient},
    {optimizer, "Powell", OptimizerKind::powell},
    {optimizer, "Simplex", OptimizerKind::simplex},
    {optimizer, "CMAEvolutionStrategy", OptimizerKind::evolution},
    {sampler, "RandomCoordinate", SamplerKind::random_coordinate},
    {sampler, "Random", SamplerKind::random},
    {sampler, "RandomSparseMask", SamplerKind::random_sparse_mask},
    {sampler, "Grid", SamplerKind::grid},
    {sampler, "Full", SamplerKind::full},
    {sampler, "MultiInputRandomCoordinate", Part::multi_input_sampler},
    {interpolator, "BSplineInterpolator", InterpolatorKind::spline},
    {interpolator, "BSplineInterpolatorFloat", InterpolatorKind::spline},
    {interpolator, "LinearInterpolator", InterpolatorKind::linear},
    {interpolator, "RayCastInterpolator", Part::ray_cast},
    {interpolator, "NearestNeighborInterpolator", InterpolatorKind::nearest},
    {fixed_pyramid, "FixedSmoothingImagePyramid", PyramidKind::smoothing},
    {fixed_pyramid, "FixedRecursiveImagePyramid", PyramidKind::recursive},
    {fixed_pyramid, "FixedShrinkingImagePyramid", PyramidKind::shrinking},
    {fixed_pyramid, "FixedGenericImagePyramid", PyramidKind::generic},
    {fixed_pyramid, "OpenCLFixedGenericImagePyramid", PyramidKind::generic},
    {moving_pyramid, "MovingSmoothingImagePyramid", PyramidKind::smoothing},
    {moving_pyramid, "MovingRecursiveImagePyramid", PyramidKind::recursive},
    {moving_pyramid, "MovingShrinkingImagePyramid", PyramidKind::shrinking},
    {moving_pyramid, "MovingGenericImagePyramid", PyramidKind::generic},
    {moving_pyramid, "OpenCLMovingGenericImagePyramid", PyramidKind::generic},
    {resample_interpolator, "FinalBSplineInterpolator", InterpolatorKind::spline},
    {resample_interpolator, "FinalBSplineInterpolatorFloat", InterpolatorKind::spline},
    {resample_interpolator, "FinalLinearInterpolator", InterpolatorKind::linear},
    {resample_interpolator, "FinalRayCastInterpolator", Part::ray_cast},
    {resample_interpolator, "FinalNearestNeighborInterpolator", InterpolatorKind::nearest},
    {resampler, "DefaultResampler", Part::resampler},
    {resampler, "OpenCLResampler", Part::resampler},
};

constexpr UnbuiltComponent kUnbuilt[] = {
    {registration, "MultiResolutionRegistrationWithFeatures", "MultiMetricMultiResolutionRegistration"},
    {transform, "WeightedCombinationTransform", "AffineTransform"},
    {transform, "BSplineTransformWithDiffusion", "BSplineTransform"},
    {transform, "MultiBSplineTransformWithNormal", "BSplineTransform"},
    {metric, "KNNGraphAlphaMutualInformation", kMattes},
    {metric, "MattesMutualInformation", kMattes},
    {metric, "MattesMutualInformationWithRigidityPenalty", "TransformRigidityPenalty"},
    {metric, "Impact", kMattes},
    {metric, "SumSquaredTissueVolumeDifference", kSquares},
    {metric, "PCAMetric", "PCAMetric2"},
    {metric, "SumOfPairwiseCorrelationCoefficientsMetric", "PCAMetric2"},
    {metric, "DistancePreservingRigidityPenalty", "TransformRigidityPenalty"},
    {metric, "MissingStructurePenalty", kBending},
    {metric, "PolydataDummyPenalty", kBending},
    {metric, "StatisticalShapePenalty", kBending},
    {optimizer, "AdaGrad", "PreconditionedStochasticGradientDescent"},
    {optimizer, "AdaptiveStochasticLBFGS", "QuasiNewtonLBFGS"},
    {optimizer, "AdaptiveStochasticVarianceReducedGradient", kAdaptive},
    {optimizer, "ConjugateGradientFRPR", "ConjugateGradient"},
    {optimizer, "FiniteDifferenceGradientDescent", "StandardGradientDescent"},
    {optimizer, "FullSearch", kAdaptive},
    {optimizer, "PreconditionedGradientDescent", "PreconditionedStochasticGradientDescent"},
    {optimizer, "RSGDEachParameterApart", "RegularStepGradientDescent"},
    {optimizer, "SimultaneousPerturbation", "StandardGradientDescent"},
    {resampler, "CUDAResampler", "DefaultResampler"},
};

constexpr SeriesComponent kOfSeries[] = {
    {transform, "TranslationStackTransform", "TranslationTransform"},
    {transform, "EulerStackTransform", "EulerTransform"},
    {transform, "AffineLogStackTransform", "AffineLogTransform"},
    {transform, "BSplineStackTransform", "BSplineTransform"},
    {metric, "VarianceOverLastDimensionMetric", kSquares},
    {metric, "PCAMetric2", kSquares},
    {interpolator, "ReducedDimensionBSplineInterpolator", "BSplineInterpolator"},
    {resample_interpolator, "FinalReducedDimensionBSplineInterpolator", "FinalBSplineInterpolator"},
};

Meaning meaning_of(const Document& document, const Entry& entry, Role role, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Component& component : kBuilt) {
    if (component.role != role) continue;
    if (component.name == name) return component.meaning;
    names.push_back(component.name);
  }
  for (const SeriesComponent& component : kOfSeries) {
    if (component.role != role) continue;
    if (component.name == name) refuse_series(document, entry);
    names.push_back(component.name);
  }
  for (const UnbuiltComponent& component : kUnbuilt) {
    if (component.role == role && component.name == name) {
      document.fail(entry, fmt::format("\"{}\" is not supported; the nearest that works is \"{}\"", name,
                                       component.nearest));
    }
  }
  document.fail(entry, unknown_word(name, names));
}

}  // namespace

std::span<const Component> built_components() { return kBuilt; }
std::span<const UnbuiltComponent> unbuilt_components() { return kUnbuilt; }

std::span<const SeriesComponent> series_components() { return kOfSeries; }

void refuse_series(const Document& document, const Entry& entry) {
  document.fail(
      entry, fmt::format("\"{}\" is for a series, and not supported for a pair of images", entry.values[0]));
}

std::vector<Meaning> read_components(const Document& document, Role role) {
  const Component& first =
      *std::find_if(std::begin(kBuilt), std::end(kBuilt),
                    [role](const Component& component) { return component.role == role; });
  const bool required = role == transform || role == metric || role == optimizer || role == sampler;
  if (!required && document.find(role_key(role)) == nullptr) return {first.meaning};

  const Entry& entry = document.require(role_key(role), fmt::format("\"{}\"", first.name));
  if (entry.values.size() > kMaxTerms)
    document.fail(entry, fmt::format("names over {} components", kMaxTerms));
  std::vector<Meaning> meanings;
  meanings.reserve(entry.values.size());
  for (const std::string& name : entry.values) meanings.push_back(meaning_of(document, entry, role, name));
  return meanings;
}

Meaning read_component(const Document& document, Role role) {
  const std::vector<Meaning> meanings = read_components(document, role);
  for (const Meaning& meaning : meanings) {
    if (meaning != meanings[0]) {
      document.fail(*document.find(role_key(role)), "names different components; give one");
    }
  }
  return meanings[0];
}

std::string_view component_name(Role role, const Meaning& meaning) {
  return std::find_if(std::begin(kBuilt), std::end(kBuilt),
                      [&](const Component& component) {
                        return component.role == role && component.meaning == meaning;
                      })
      ->name;
}

}  // namespace voxwarp::params
