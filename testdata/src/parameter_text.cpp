#include "testdata/parameter_text.h"

#include <fmt/core.h>

namespace voxwarp::testdata {
namespace {

std::string shared_keys(const ParameterChoices& choices) {
  return fmt::format(R"text(
(Optimizer "AdaptiveStochasticGradientDescent")
(MaximumNumberOfIterations {0})
(NumberOfResolutions 4)
(FixedImagePyramid "Fixed{1}ImagePyramid")
(MovingImagePyramid "Moving{1}ImagePyramid")
(HowToCombineTransforms "Compose")

(ImageSampler "RandomCoordinate")
(NumberOfSpatialSamples 2048)
(NewSamplesEveryIteration "true")
(NumberOfSamplesForExactGradient 4096)
(MaximumNumberOfSamplingAttempts 8)
(Interpolator "LinearInterpolator")

(FinalBSplineInterpolationOrder 3)
(ResultImageFormat "mha")
)text",
                     choices.iterations, choices.recursive_pyramids ? "Recursive" : "Smoothing");
}

}  // namespace

std::string affine_parameters(const ParameterChoices& choices, bool write_result) {
  return fmt::format(R"text(// An affine transform, by mutual information.
(Registration "MultiResolutionRegistration")
(Transform "AffineTransform")
(AutomaticScalesEstimation "true")
(Metric "AdvancedMattesMutualInformation")
(WriteResultImage "{}")
{})text",
                     write_result, shared_keys(choices));
}

std::string bspline_parameters(const ParameterChoices& choices) {
  return fmt::format(
      R"text(// A B-spline with control points {0} mm apart, by mutual information and bending energy.
(Registration "MultiMetricMultiResolutionRegistration")
(Transform "BSplineTransform")
(FinalGridSpacingInPhysicalUnits {0})
(GridSpacingSchedule 2.828427 2 1.414214 1)
(Metric "AdvancedMattesMutualInformation" "TransformBendingEnergyPenalty")
(Metric0Weight 1)
(Metric1Weight 1)
{1})text",
      choices.grid_mm, shared_keys(choices));
}

}  // namespace voxwarp::testdata
