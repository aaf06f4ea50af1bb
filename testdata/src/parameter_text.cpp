#include "testdata/parameter_text.h"

#include <fmt/core.h>

namespace voxwarp::testdata {
namespace {

constexpr const char* kShared = R"text(
(Optimizer "AdaptiveStochasticGradientDescent")
(MaximumNumberOfIterations 256)
(NumberOfResolutions 4)
(FixedImagePyramid "FixedSmoothingImagePyramid")
(MovingImagePyramid "MovingSmoothingImagePyramid")
(HowToCombineTransforms "Compose")

(ImageSampler "RandomCoordinate")
(NumberOfSpatialSamples 2048)
(NewSamplesEveryIteration "true")
(NumberOfSamplesForExactGradient 4096)
(MaximumNumberOfSamplingAttempts 8)
(Interpolator "LinearInterpolator")

(FinalBSplineInterpolationOrder 3)
(ResultImageFormat "mha")
)text";

}  // namespace

std::string affine_parameters(bool write_result) {
  return fmt::format(R"text(// An affine transform, by mutual information.
(Registration "MultiResolutionRegistration")
(Transform "AffineTransform")
(AutomaticScalesEstimation "true")
(Metric "AdvancedMattesMutualInformation")
(WriteResultImage "{}")
{})text",
                     write_result, kShared);
}

std::string bspline_parameters() {
  return fmt::format(
      R"text(// A B-spline with control points 10 mm apart, by mutual information and bending energy.
(Registration "MultiMetricMultiResolutionRegistration")
(Transform "BSplineTransform")
(FinalGridSpacingInPhysicalUnits 10)
(GridSpacingSchedule 2.828427 2 1.414214 1)
(Metric "AdvancedMattesMutualInformation" "TransformBendingEnergyPenalty")
(Metric0Weight 1)
(Metric1Weight 1)
{})text",
      kShared);
}

}  // namespace voxwarp::testdata
