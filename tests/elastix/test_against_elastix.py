"""The same jobs in voxwarp and in the real elastix, and each one's transforms in the other."""

import re

import numpy as np
import pytest
from head import VOXEL_MM
from programs import ELASTIX, VOXWARP, read

COMMON = {
    "Registration": "MultiResolutionRegistration",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "Interpolator": "LinearInterpolator",
    "ResampleInterpolator": "FinalBSplineInterpolator",
    "Resampler": "DefaultResampler",
    "HowToCombineTransforms": "Compose",
    "UseDirectionCosines": True,
    "NumberOfResolutions": 2,
    "AutomaticScalesEstimation": True,
    "WriteResultImage": False,
    "ResultImageFormat": "nii",
    "ResultImagePixelType": "float",
    "DefaultPixelValue": -7,
}
# No step of these depends on a random number. They are run inside a mask: without one, elastix 5.0.1 can lose
# the last slice of an oblique fixed image to rounding, which changes each step by a few percent.
DETERMINISTIC = COMMON | {
    "ImageSampler": "Full",
    "Optimizer": "StandardGradientDescent",
    "MaximumNumberOfIterations": 8,
}
AFFINE = COMMON | {
    "Transform": "AffineTransform",
    "Metric": "AdvancedMattesMutualInformation",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "ImageSampler": "RandomCoordinate",
    "NewSamplesEveryIteration": True,
    "NumberOfSpatialSamples": 1500,
    "MaximumNumberOfIterations": 100,
}
BSPLINE = AFFINE | {"Transform": "BSplineTransform", "FinalGridSpacingInPhysicalUnits": 40}


def distances(a, b):
    return np.linalg.norm(a - b, axis=1)


@pytest.fixture(scope="module")
def chains(pair):
    """Each program's affine and B-spline transforms, found inside a mask."""
    return {
        each: each.register(pair, [AFFINE, BSPLINE], "-fMask", pair.fixed_mask) for each in (ELASTIX, VOXWARP)
    }


@pytest.fixture(params=[ELASTIX, VOXWARP], ids=lambda program: f"written by {program.name}")
def chain(request, chains):
    return chains[request.param]


@pytest.mark.parametrize(
    ("transform", "metric", "gain"),
    [
        ("EulerTransform", "AdvancedMeanSquares", 0.5),
        ("TranslationTransform", "AdvancedMattesMutualInformation", 200),
        ("AffineTransform", "AdvancedNormalizedCorrelation", 1000),
        ("BSplineTransform", "AdvancedMeanSquares", 50),
    ],
)
def test_a_descent_without_random_numbers_takes_the_same_path(pair, transform, metric, gain):
    keys = DETERMINISTIC | {"Transform": transform, "Metric": metric, "SP_a": gain}
    keys["FinalGridSpacingInPhysicalUnits"] = 50
    files = [each.register(pair, [keys], "-fMask", pair.fixed_mask) for each in (ELASTIX, VOXWARP)]
    theirs, ours = (ELASTIX.map_points(file, pair) for file in files)
    # The descent stops far from its optimum, so another gradient, scale or step would end elsewhere.
    assert distances(theirs, pair.points).mean() > VOXEL_MM / 2
    # voxwarp's single precision can move a sample into the next cell, where the image has another gradient.
    assert distances(theirs, ours).max() < VOXEL_MM / 100


@pytest.mark.parametrize("spacing", [2, 3])
def test_a_grid_in_an_oblique_mask_takes_the_same_samples(pair, spacing):
    keys = DETERMINISTIC | {"Transform": "TranslationTransform", "Metric": "AdvancedMeanSquares", "SP_a": 0.1}
    keys |= {"ImageSampler": "Grid", "SampleGridSpacing": spacing}
    files = [each.register(pair, [keys], "-fMask", pair.fixed_mask) for each in (ELASTIX, VOXWARP)]
    theirs, ours = (ELASTIX.map_points(file, pair) for file in files)
    assert distances(theirs, ours).max() < distances(theirs, pair.points).mean() / 1000


def test_a_stochastic_registration_is_as_accurate(pair, chains):
    theirs, ours = (pair.error_mm(ELASTIX.map_points(chains[each], pair)) for each in (ELASTIX, VOXWARP))
    affine_only = pair.error_mm(
        ELASTIX.map_points(chains[ELASTIX].with_name("TransformParameters.0.txt"), pair)
    )
    assert theirs < affine_only / 2
    # The two draw different samples. Another seed changes the error of either by up to 4%.
    assert ours < 1.15 * theirs


def test_points_are_mapped_alike(pair, chain):
    theirs, ours = (each.map_points(chain, pair) for each in (ELASTIX, VOXWARP))
    assert len(theirs) == len(pair.points)
    # Both work in double precision and print six decimals.
    assert distances(theirs, ours).max() < 1e-5


def test_images_fields_and_jacobians_are_alike(pair, chain):
    theirs, ours = (
        each.transform(chain, "-in", pair.moving, "-def", "all", "-jac", "all") for each in (ELASTIX, VOXWARP)
    )
    # Single precision leaves about 1e-5 of a voxel in a position, and values change by up to 100 a voxel.
    for name, tolerance in {"result": 0.01, "deformationField": 1e-3, "spatialJacobian": 1e-4}.items():
        (expected, expected_affine), (found, affine) = (read(out / f"{name}.nii") for out in (theirs, ours))
        np.testing.assert_allclose(affine, expected_affine, atol=1e-4)
        assert found.shape == expected.shape
        # A voxel that falls on the moving image's very edge may be inside for one and outside for the other.
        assert np.count_nonzero(np.abs(found - expected) > tolerance) <= (2 if name == "result" else 0)
    assert 0.01 < np.mean(read(theirs / "result.nii")[0] == COMMON["DefaultPixelValue"]) < 0.5


def test_labels_are_carried_alike(pair, chain):
    nearest = chain.with_name("Nearest.txt")
    nearest.write_text(re.sub(r"(FinalBSplineInterpolationOrder) 3", r"\1 0", chain.read_text()))
    theirs, ours = (
        read(each.transform(nearest, "-in", pair.moving_labels) / "result.nii")[0]
        for each in (ELASTIX, VOXWARP)
    )
    assert 100 < len(np.unique(theirs)) < 120
    # A position within 1e-5 of half way between two voxels may go to either, which is a few in 100,000.
    assert np.count_nonzero(theirs != ours) <= 5


def test_each_goes_on_from_the_transform_of_the_other(pair, chains):
    keys = DETERMINISTIC | {"Transform": "TranslationTransform", "Metric": "AdvancedMeanSquares", "SP_a": 0.5}
    for first, second in ((ELASTIX, VOXWARP), (VOXWARP, ELASTIX)):
        flags = "-fMask", pair.fixed_mask, "-t0", chains[first].with_name("TransformParameters.0.txt")
        own, other = (first.map_points(each.register(pair, [keys], *flags), pair) for each in (first, second))
        assert distances(own, other).max() < VOXEL_MM / 100
