// The maps that elastix's library offers by name.
#pragma once

#include "voxwarp/itk/detail/keys.h"

namespace voxwarp::detail {

inline ParameterMap default_map(const std::string& name, unsigned levels, double grid_spacing) {
  ParameterMap map;
  const std::pair<const char*, const char*> common[] = {
      {"AutomaticParameterEstimation", "true"},
      {"CheckNumberOfSamples", "true"},
      {"DefaultPixelValue", "0"},
      {"FinalBSplineInterpolationOrder", "3"},
      {"FixedImagePyramid", "FixedSmoothingImagePyramid"},
      {"ImageSampler", "RandomCoordinate"},
      {"Interpolator", "LinearInterpolator"},
      {"MaximumNumberOfIterations", "256"},
      {"MaximumNumberOfSamplingAttempts", "8"},
      {"Metric", "AdvancedMattesMutualInformation"},
      {"MovingImagePyramid", "MovingSmoothingImagePyramid"},
      {"NewSamplesEveryIteration", "true"},
      {"NumberOfSamplesForExactGradient", "4096"},
      {"NumberOfSpatialSamples", "2048"},
      {"Optimizer", "AdaptiveStochasticGradientDescent"},
      {"Registration", "MultiResolutionRegistration"},
      {"ResampleInterpolator", "FinalBSplineInterpolator"},
      {"Resampler", "DefaultResampler"},
      {"ResultImageFormat", "nii"},
      {"WriteIterationInfo", "false"},
      {"WriteResultImage", "true"},
  };
  const auto put = [&](const char* key, const std::string& value) { map[key].assign(1, value); };
  for (const auto& entry : common) put(entry.first, entry.second);
  put("NumberOfResolutions", std::to_string(levels));

  if (name == "translation") {
    put("Transform", "TranslationTransform");
    put("AutomaticTransformInitialization", "true");
  } else if (name == "rigid" || name == "affine") {
    put("Transform", name == "rigid" ? "EulerTransform" : "AffineTransform");
    put("AutomaticScalesEstimation", "true");
  } else if (name == "bspline") {
    put("Transform", "BSplineTransform");
    put("Registration", "MultiMetricMultiResolutionRegistration");
    map["Metric"].emplace_back("TransformBendingEnergyPenalty");
    put("Metric0Weight", "1.0");
    put("Metric1Weight", "1.0");
  } else if (name == "spline") {
    put("Transform", "SplineKernelTransform");
  } else if (name == "groupwise") {
    put("Transform", "BSplineStackTransform");
    put("Metric", "VarianceOverLastDimensionMetric");
    put("Interpolator", "ReducedDimensionBSplineInterpolator");
    put("ResampleInterpolator", "FinalReducedDimensionBSplineInterpolator");
  } else {
    throw InputError("no default map is called \"" + name +
                     "\"; choose translation, rigid, affine, bspline, spline or groupwise");
  }

  if (name == "bspline" || name == "groupwise") {
    put("FinalGridSpacingInPhysicalUnits", decimal(grid_spacing));
    for (unsigned level = levels; level-- > 0;)
      map["GridSpacingSchedule"].push_back(decimal(std::exp2(level / 2.0)));
  }
  return map;
}

}  // namespace voxwarp::detail
