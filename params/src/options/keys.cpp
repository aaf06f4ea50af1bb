#include "options/keys.h"

#include "core/limits.h"

namespace voxwarp::params {
namespace {

constexpr Range between(double lowest, double highest) { return {lowest, highest}; }

// Kernels work in float, so these leave room for products and squares.
constexpr Range kLength = between(1e-12, 1e12);
constexpr Range kSigma = between(0, 1e12);
constexpr Range kCoordinate = between(-1e15, 1e15);
constexpr Range kPositive = between(1e-30, 1e30);
constexpr Range kNotNegative = between(0, 1e30);
constexpr Range kReal = between(-1e30, 1e30);

constexpr Range kSamples = between(1, kMaxSamples);
constexpr Range kFactor = between(0, kMaxPyramidFactor);
constexpr Range kIndex = between(-1e9, 1e9);
/// A cubic kernel needs a bin of padding at each end, and two between them.
constexpr Range kBins = between(4, kMaxHistogramBins);

KeyGroup general() {
  return {
      "General",
      Effect::read,
      std::nullopt,
      {{"Registration", "MultiResolutionRegistration"},
       {"Transform", "required", {}, "DeformationFieldTransform and File are for transform files only."},
       {"Metric", "required", {}, "Several need MultiMetricMultiResolutionRegistration."},
       {"Optimizer", "required"},
       {"ImageSampler", "required", {}, "One, whose samples all metrics share, or one a metric."},
       {"Interpolator", "BSplineInterpolator", {}, "One, or one a metric."},
       {"FixedImagePyramid", "FixedSmoothingImagePyramid", {}, "One, or one a metric."},
       {"MovingImagePyramid", "MovingSmoothingImagePyramid", {}, "One, or one a metric."},
       {"ResampleInterpolator", "FinalBSplineInterpolator"},
       {"Resampler", "DefaultResampler"},
       {"NumberOfResolutions", "3", between(1, kMaxLevels)},
       {"FixedImageDimension", "the images'", between(2, 4), "A series counts its time axis."},
       {"MovingImageDimension", "the images'", between(2, 4)},
       {"FixedInternalImagePixelType", "float"},
       {"MovingInternalImagePixelType", "float"},
       {"UseDirectionCosines", "true"},
       {"RandomSeed", "121212", between(0, 4294967295)},
       {"ErodeMask", "true", {}, "Per level."},
       {"ErodeFixedMask", "ErodeMask", {}, "Per level."},
       {"ErodeMovingMask", "ErodeMask", {}, "Per level."},
       {"ErodeFixedMask<i>", "ErodeFixedMask", {}, "Per level."},
       {"ErodeMovingMask<i>", "ErodeMovingMask", {}, "Per level."},
       {"OpenCLDeviceType", "any", {}, "GPU, CPU, Accelerator or All. Asks for OpenCL."},
       {"OpenCLDeviceID", "the best", kIndex, "Among that type; negative is the best. Asks for OpenCL."}}};
}

KeyGroup pyramids() {
  return {"Pyramids",
          Effect::read,
          std::nullopt,
          {{"ImagePyramidSchedule", "..., 4, 2, 1", kFactor, "Per level and axis. Fractions are truncated."},
           {"FixedImagePyramidSchedule", "ImagePyramidSchedule", kFactor},
           {"MovingImagePyramidSchedule", "ImagePyramidSchedule", kFactor},
           {"FixedImagePyramid<i>Schedule", "FixedImagePyramidSchedule", kFactor},
           {"MovingImagePyramid<i>Schedule", "MovingImagePyramidSchedule", kFactor},
           {"ImagePyramidRescaleSchedule", "", kFactor, "Generic: a weaker name for each schedule above."},
           {"FixedImagePyramidRescaleSchedule", "", kFactor},
           {"MovingImagePyramidRescaleSchedule", "", kFactor},
           {"FixedImagePyramid<i>RescaleSchedule", "", kFactor},
           {"MovingImagePyramid<i>RescaleSchedule", "", kFactor},
           {"ImagePyramidSmoothingSchedule", "factor x spacing / 2", kSigma,
            "Generic: sigmas in physical units, per level and axis."},
           {"FixedImagePyramidSmoothingSchedule", "ImagePyramidSmoothingSchedule", kSigma},
           {"MovingImagePyramidSmoothingSchedule", "ImagePyramidSmoothingSchedule", kSigma},
           {"FixedImagePyramid<i>SmoothingSchedule", "FixedImagePyramidSmoothingSchedule", kSigma},
           {"MovingImagePyramid<i>SmoothingSchedule", "MovingImagePyramidSmoothingSchedule", kSigma},
           {"ImagePyramidUseShrinkImageFilter", "false", {}, "Generic."}}};
}

KeyGroup transforms() {
  return {
      "Transforms",
      Effect::read,
      Role::transform,
      {{"HowToCombineTransforms", "Compose", {}, "Or Add."},
       {"AutomaticTransformInitialization", "false"},
       {"AutomaticTransformInitializationMethod",
        "GeometricalCenter",
        {},
        "Or CenterOfGravity; for affine also Origins and, in 3D, GeometryTop."},
       {"NumberOfSamplesForCenteredTransformInitialization", "10000", kSamples, "Affine."},
       {"CenterOfGravityUsesLowerThreshold", "false", {}, "Affine."},
       {"LowerThresholdForCenterGravity", "500", kReal, "Affine."},
       {"CenterOfRotation", "by that method", kIndex, "A voxel index."},
       {"CenterOfRotationPoint", "by that method", kCoordinate},
       {"ComputeZYX", "false", {}, "Euler in 3D."},
       {"AutomaticScalesEstimation", "false"},
       {"Scales", "100000 for rotations", between(-1e39, 1e39),
        "One, or one a parameter; for similarity, up to that. AffineLog and AffineDTI estimate those not "
        "above 0."},
       {"BSplineTransformSplineOrder", "3", between(1, 3)},
       {"FinalGridSpacingInPhysicalUnits", "8", kLength, "Per axis."},
       {"FinalGridSpacingInVoxels", "", kLength, "Per axis; in place of the key above."},
       {"GridSpacingSchedule", "..., 4, 2, 1", kLength, "Per level, or per level and axis."},
       {"UseCyclicTransform", "false", {}, "BSplineTransform of a series: the first frame follows the last."},
       {"AutomaticScalesEstimationStackTransform", "false", {}, "Stacks: AutomaticScalesEstimation."},
       {"PassiveEdgeWidth", "0", between(0, kMaxAxisVoxels), "Per level."},
       {"SplineKernelType",
        "ThinPlateSpline",
        {},
        "Or VolumeSpline, ElasticBodySpline, ElasticBodyReciprocalSpline; 2D has one kernel."},
       {"SplineRelaxationFactor", "0", kNotNegative},
       {"SplinePoissonRatio", "0.3", between(-1, 0.5), "Elastic-body kernels."}}};
}

KeyGroup metrics() {
  return {
      "Metrics, per level",
      Effect::read,
      Role::metric,
      {{"Metric<i>Weight", "1 / number of metrics", kReal},
       {"Metric<i>RelativeWeight", "1 / number of metrics", kReal},
       {"Metric<i>Use", "true"},
       {"UseRelativeWeights", "false"},
       {"CheckNumberOfSamples", "true"},
       {"RequiredRatioOfValidSamples", "a warning under 0.25", between(0, 1), "The strictest metric counts."},
       {"UseNormalization", "false", {}, "Mean squares."},
       {"SubtractMean", "true", {}, "Correlation. For a series: the frames' mean transform stays put."},
       {"UseForegroundValue", "true", {}, "Kappa. Without it, any value above 0.001 is foreground."},
       {"ForegroundValue", "1", kReal, "Kappa."},
       {"UseComplement", "true", {}, "Kappa."},
       {"Sigma", "100", kLength, "Pattern intensity."},
       {"OptimizeNormalizationFactor", "false", {}, "Pattern intensity."},
       {"NumberOfHistogramBins", "32", kBins},
       {"NumberOfFixedHistogramBins", "NumberOfHistogramBins", kBins},
       {"NumberOfMovingHistogramBins", "NumberOfHistogramBins", kBins},
       {"FixedKernelBSplineOrder", "0", between(0, 3)},
       {"MovingKernelBSplineOrder", "3", between(0, 3)},
       {"FixedLimitRangeRatio", "0.01", between(0, 1000)},
       {"MovingLimitRangeRatio", "0.01", between(0, 1000)},
       {"MovingImageDerivativeScales", "1", kCoordinate, "Per axis, not per level."},
       {"ScaleGradientWithRespectToMovingImageOrientation", "false"}}};
}

KeyGroup rigidity() {
  return {"Rigidity penalty, per level",
          Effect::read,
          Role::metric,
          {{"LinearityConditionWeight", "1", kNotNegative},
           {"OrthonormalityConditionWeight", "1", kNotNegative},
           {"PropernessConditionWeight", "1", kNotNegative},
           {"UseLinearityCondition", "true"},
           {"UseOrthonormalityCondition", "true"},
           {"UsePropernessCondition", "true"},
           {"FixedRigidityImageName", "none", {}, "Not per level. With neither image, everything is rigid."},
           {"MovingRigidityImageName", "none", {}, "Not per level."},
           {"DilateRigidityImages", "true"},
           {"DilationRadiusMultiplier", "1", between(0, 1e6),
            "Times the grid's physical spacing, taken as voxels."}}};
}

KeyGroup series_metrics() {
  return {
      "Metrics of a series, per level",
      Effect::read,
      Role::metric,
      {{"UseZeroAverageDisplacementConstraint", "SubtractMean", {}, "The newer name of that key; it wins."},
       {"SampleLastDimensionRandomly", "false", {}, "Variance: each sample reads only some frames."},
       {"NumSamplesLastDimension", "10", between(1, kMaxAxisVoxels), "How many."},
       {"NumAdditionalSamplesFixed", "0", between(0, kMaxAxisVoxels),
        "How often it also reads one fixed frame."},
       {"ReducedDimensionIndex", "0", between(0, kMaxAxisVoxels), "That frame."}}};
}

KeyGroup searches() {
  return {"Regular steps, L-BFGS and conjugate gradients, per level",
          Effect::read,
          Role::optimizer,
          {{"MinimumStepLength", "0.5 / 2^level", kNotNegative,
            "Regular steps, which start at MaximumStepLength, 16 / 2^level."},
           {"MinimumGradientMagnitude", "1e-8", kNotNegative, "Regular steps."},
           {"RelaxationFactor", "0.5", between(0, 1), "Regular steps."},
           {"StepLength", "1", kPositive, "The first that a line search tries."},
           {"MaximumNumberOfLineSearchIterations", "20", between(1, 1e6)},
           {"LineSearchValueTolerance", "1e-4", between(0, 1)},
           {"LineSearchGradientTolerance", "0.9", kNotNegative},
           {"StopIfWolfeNotSatisfied", "true"},
           {"GradientMagnitudeTolerance", "1e-6", kNotNegative},
           {"LBFGSUpdateAccuracy", "5", between(0, 1e6), "The steps that L-BFGS remembers."},
           {"ConjugateGradientType",
            "DaiYuanHestenesStiefel",
            {},
            "Or SteepestDescent, FletcherReeves, PolakRibiere, DaiYuan, HestenesStiefel."},
           {"ValueTolerance", "1e-5", kNotNegative,
            "Conjugate gradients and evolution; for Powell and simplex, 1e-8."}}};
}

KeyGroup direct_searches() {
  return {"Powell, simplex and evolution, per level",
          Effect::read,
          Role::optimizer,
          {{"StepTolerance", "0.5 / 2^level", kPositive,
            "Powell, whose lines start at MaximumStepLength, 16 / 2^level."},
           {"InitialSimplexDelta", "1", kReal, "Simplex: per parameter, times its scale; not per level."},
           {"AutomaticInitialSimplex", "false", {}, "Simplex: 5% of each parameter."},
           {"PopulationSize", "0, 4 + 3 ln parameters", between(0, 1e4),
            "Evolution, as are the rest. Its sigma starts at StepLength."},
           {"NumberOfParents", "0, half of them", between(0, 1e4)},
           {"RecombinationWeightsPreset", "superlinear", {}, "Or linear, equal."},
           {"UseCovarianceMatrixAdaptation", "true"},
           {"UpdateBDPeriod", "0, automatic", between(0, kMaxIterations)},
           {"UseDecayingSigma", "false", {}, "By SP_A, 50, and SP_alpha."},
           {"PositionToleranceMin", "1e-8", kNotNegative},
           {"PositionToleranceMax", "1e8", kPositive},
           {"MinimumDeviation", "0", kNotNegative},
           {"MaximumDeviation", "none", kPositive}}};
}

KeyGroup ray_casting() {
  return {"Ray casting",
          Effect::read,
          Role::interpolator,
          {{"FocalPoint", "required", kCoordinate,
            "The source. These keys take the prefix ResampleInterpolator too."},
           {"PreParameters", "0 0 0 0 0 0", kCoordinate,
            "An Euler transform that moves the source and the detector."},
           {"Threshold", "0", kReal, "Per level. Rays add up what lies above it."},
           {"UseVolumeGeometry", "false", {}, "Not in elastix. The volume lies where its header says."}},
          Role::resample_interpolator};
}

KeyGroup preconditioning() {
  return {"Preconditioned descent, per level",
          Effect::read,
          Role::optimizer,
          {{"StepSizeStrategy", "Adaptive", {}, "Or Decaying, Constant."},
           {"RegularizationKappa", "0.8", between(0, 1)},
           {"ConditionNumber", "2", between(1, 1e30)},
           {"NumberOfSamplesForPrecondition", "max(1000, parameters)", kSamples},
           {"NumberOfSamplesForNoiseCompensationFactor", "100000", kSamples}}};
}

KeyGroup samplers() {
  return {"Samplers, per level",
          Effect::read,
          Role::sampler,
          {{"NumberOfSpatialSamples", "5000", kSamples},
           {"SampleGridSpacing", "2", between(1, kMaxAxisVoxels), "Grid: per level and axis."},
           {"FixedImageBSplineInterpolationOrder", "1", between(0, 5), "RandomCoordinate."},
           {"UseRandomSampleRegion", "false", {}, "RandomCoordinate."},
           {"SampleRegionSize", "a third of the longest side", kLength, "Physical; per level and axis."}}};
}

KeyGroup optimizers() {
  return {"Optimisers, per level",
          Effect::read,
          Role::optimizer,
          {{"MaximumNumberOfIterations", "500; with a line search 100", between(0, kMaxIterations)},
           {"NewSamplesEveryIteration", "false"},
           {"MaximumNumberOfSamplingAttempts", "0", between(0, 1e6)},
           {"SP_a", "400", kNotNegative, "The gain is a / (A + t + 1)^alpha."},
           {"SP_A", "20; standard descent 50", between(-1, 1e30), "Above -1."},
           {"SP_alpha", "0.602", between(0, 100)},
           {"AutomaticParameterEstimation",
            "true",
            {},
            "Adaptive and preconditioned descent. Replaces SP_a, SP_alpha and the sigmoid's shape."},
           {"ASGDParameterEstimationMethod",
            "Original",
            {},
            "Or OriginalButSigmoidToDefault, DisplacementDistribution."},
           {"MaximumStepLength", "from the spacing", kPositive, "Physical."},
           {"MaximumStepLengthRatio", "1", kPositive},
           {"NumberOfGradientMeasurements", "0, automatic", between(0, 1e6)},
           {"NumberOfJacobianMeasurements", "max(1000, parameters)", kSamples},
           {"NumberOfSamplesForExactGradient", "100000", kSamples},
           {"NoiseCompensation", "true"},
           {"UseAdaptiveStepSizes", "true"},
           {"UseCruzAcceleration", "", {}, "The older name of the key above."},
           {"UseConstantStep", "false"},
           {"SigmoidInitialTime", "0", kNotNegative},
           {"SigmoidMax", "1", kPositive},
           {"SigmoidMin", "-0.8", between(-1e30, -1e-30)},
           {"SigmoidScale", "1e-8", kPositive},
           {"SigmoidScaleFactor", "0.1", kNotNegative}}};
}

KeyGroup results() {
  return {"Results",
          Effect::read,
          Role::resample_interpolator,
          {{"FinalBSplineInterpolationOrder", "3", between(0, 5)},
           {"DefaultPixelValue", "0", Range{}},
           {"ResultImagePixelType",
            "short",
            {},
            "If short does not hold the moving image exactly, its own type."},
           {"ResultImageFormat", "mhd"},
           {"ResultImageName", "result"},
           {"CompressResultImage", "false"},
           {"WriteResultImage", "true"},
           {"WriteFinalTransformParameters", "true"},
           {"WriteIterationInfo", "true as elastix, else false"},
           {"WriteTransformParametersEachResolution", "false", {}, "Per level, as are the next four."},
           {"WriteTransformParametersEachIteration", "false"},
           {"WriteResultImageAfterEachResolution", "false"},
           {"WriteResultImageAfterEachIteration", "false"},
           {"WritePyramidImagesAfterEachResolution", "false"},
           {"OutputTransformParameterFileFormat", "txt", {}, "Or TOML."},
           {"ITKTransformOutputFileNameExtension",
            "none",
            {},
            "tfm or h5: the transform goes into a file of ITK's."},
           {"WriteITKCompositeTransform", "false", {}, "With the key above: the whole chain too."}}};
}

KeyGroup transform_files() {
  return {
      "Transform files",
      Effect::transform_file,
      std::nullopt,
      {{"TransformParameters", "required"},
       {"NumberOfParameters", "as the transform needs", between(0, 16 * kMaxControlPoints)},
       {"UseBinaryFormatForTransformationParameters", "false", {}, "TransformParameters names raw doubles."},
       {"InitialTransformParametersFileName", "NoInitialTransform"},
       {"InitialTransformParameterFileName", "", {}, "The newer name of the key above; it wins."},
       {"Size", "no output grid", between(0, kMaxAxisVoxels)},
       {"Index", "0", kIndex},
       {"Spacing", "1", kLength},
       {"Origin", "0", kCoordinate},
       {"Direction", "identity", between(-1e6, 1e6), "Column by column."},
       {"FixedImageUnit", "none", kLength, "In millimetres: the unit that results state."},
       {"FixedImageSpaceCodes", "1 1", between(0, 32767), "The qform_code and sform_code of results."},
       {"MovingImageSize", "unknown", between(1, kMaxAxisVoxels),
        "With the next six: the inverse's output grid."},
       {"MovingImageIndex", "0", kIndex},
       {"MovingImageSpacing", "1", kLength},
       {"MovingImageOrigin", "0", kCoordinate},
       {"MovingImageDirection", "identity", between(-1e6, 1e6)},
       {"MovingImageUnit", "none", kLength},
       {"MovingImageSpaceCodes", "1 1", between(0, 32767)},
       {"MovingImageBackground", "none", Range{},
        "While DefaultPixelValue equals it, each image is filled with its own background."},
       {"GridSize", "required", between(0, kMaxAxisVoxels), "B-splines; above the spline order."},
       {"GridIndex", "0", kIndex},
       {"GridSpacing", "1", kLength},
       {"GridOrigin", "0", kCoordinate},
       {"GridDirection", "identity", between(-1e6, 1e6), "Column by column."},
       {"NumberOfSubTransforms", "required", between(1, kMaxAxisVoxels), "Stacks."},
       {"StackOrigin", "0", kCoordinate},
       {"StackSpacing", "1", kLength},
       {"FixedImageLandmarks", "required", kCoordinate, "Spline kernels; point by point."},
       {"DeformationFieldFileName", "required", {}, "Deformation fields."},
       {"DeformationFieldInterpolationOrder", "0", between(0, 1)},
       {"TransformFileName", "required", {}, "File: a transform file of ITK's, composite or not."}}};
}

/// A group of the space-separated `names`.
KeyGroup without_effect(std::string_view title, std::string_view names) {
  KeyGroup group{title, Effect::none};
  while (!names.empty()) {
    const std::size_t space = names.find(' ');
    group.keys.push_back({names.substr(0, space)});
    names.remove_prefix(space == std::string_view::npos ? names.size() : space + 1);
  }
  return group;
}

constexpr std::string_view kHousekeeping =
    "CalculateLinearityCondition CalculateOrthonormalityCondition CalculatePropernessCondition "
    "ComputePyramidImagesPerResolution DefaultOutputPrecision ExactMetricEveryXIterations "
    "ExactMetricSampleGridSpacing GenerateLineSearchIterations MatrixTranslation MaxBandCovSize "
    "MaximumDisplacementEstimationMethod NumberOfBandStructureSamples "
    "OpenCLFixedGenericImagePyramidUseOpenCL OpenCLMovingGenericImagePyramidUseOpenCL "
    "OpenCLResamplerUseOpenCL PrintErrorMessages ReleaseMemoryBeforeResampling ShowExactMetricValue "
    "ShowMetricValues ShowProgressPercentage TPSMatrixInversionMethod UseFastAndLowMemoryVersion "
    "UseMultiThreadingForMetrics UseMultiThreadingForSamplers UseOpenMP";

constexpr std::string_view kOfOtherComponents =
    "AirValue Alpha AutomaticLBFGSstepsizeEstimation "
    "AvoidDivisionBy BucketSize CurvatureSampler ErrorBound FixedImageInterpolatorBSplineOrder "
    "FullSearchSpace<i> KNearestNeighbours LBFGSMemory MaximumNumberOfInnerLoopIterations "
    "NumEigenValues NumberOfInnerLoopSamples "
    "NumberOfPerturbations "
    "SP_beta SP_c SP_gamma SegmentedImageName "
    "ShrinkingRule SplittingRule SquaredSearchRadius "
    "TissueValue TreeSearchType TreeType UseAdaptiveLBFGSStepSizes "
    "WriteOptimizationSurfaceEachResolution";

}  // namespace

const std::vector<KeyGroup>& key_groups() {
  static const std::vector<KeyGroup> groups{
      general(),
      pyramids(),
      transforms(),
      metrics(),
      rigidity(),
      series_metrics(),
      samplers(),
      {"Interpolators, per level",
       Effect::read,
       Role::interpolator,
       {{"BSplineInterpolationOrder", "1", between(0, 5)}}},
      optimizers(),
      preconditioning(),
      searches(),
      direct_searches(),
      ray_casting(),
      results(),
      transform_files(),
      {"Metric variants that are not supported: an error when switched on",
       Effect::unbuilt,
       Role::metric,
       {{"UseJacobianPreconditioning", "false", {}, "", "Mattes"},
        {"FiniteDifferenceDerivative", "false", {}, "", "Mattes"}}},
      {"Optimiser variants that are not supported: an error when switched on",
       Effect::unbuilt,
       Role::optimizer,
       {{"JacobiTypePreconditioner", "false", {}, "", "PreconditionedStochastic"}}},
      without_effect("Keys that pass quietly: elastix's memory, threads and log", kHousekeeping),
      without_effect("Keys that pass quietly: those of components that are not supported",
                     kOfOtherComponents)};
  return groups;
}

}  // namespace voxwarp::params
