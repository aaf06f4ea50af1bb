"""What `voxwarp transform` leaves in a NIfTI file, as nibabel reads it."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
from ants_scene import pair, read, run, save
from scipy import ndimage
from scipy.spatial.transform import Rotation

CORONAL = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def place_of_last_section(file):
    image = nibabel.load(file)
    last = image.shape[2] - 1
    bright = image.get_fdata()[..., last]
    return nibabel.affines.apply_affine(
        image.affine, [*ndimage.center_of_mass(bright > bright.max() / 2), last]
    )


@pytest.mark.parametrize(
    "axes", [np.diag([1, -1, -1]), CORONAL, Rotation.from_euler("xy", [20, 30], degrees=True).as_matrix()]
)
def test_uncropped_sections_stay_where_they_are_in_a_turned_stack(axes):
    section = pair()["moving"][:, :, 18]
    stack = np.stack([ndimage.shift(section, (z, -z / 2), order=1) for z in range(4)], axis=-1)
    save("stack.nii", stack.astype("f4"), nibabel.affines.from_matvec(axes * [1, 2, 1.5], [-8, 5, 3]))
    run("voxwarp register -f stack.nii --preset sections --reference 0 -out out")
    run("voxwarp transform -tp out -in stack.nii --no-crop -out whole")
    whole = nibabel.load("whole/result.nii")
    assert whole.shape[0] > stack.shape[0]
    assert whole.affine[:3, :3] == pytest.approx(axes * [1, 2, 1.5], abs=1e-4)
    assert place_of_last_section("whole/result.nii") == pytest.approx(
        place_of_last_section("out/result.nii"), abs=0.1
    )


def test_a_series_keeps_its_own_repetition_time():
    frames = np.stack([np.roll(pair()["moving"], t, axis=0) for t in range(3)], axis=-1).astype("f4")
    image = nibabel.load(save("fitted.nii", frames))
    image.header["pixdim"][4] = 2.5
    nibabel.save(image, "corrected.nii")
    run("voxwarp register -f fitted.nii --preset motion --motion rigid -out out")
    run("voxwarp transform -tp out -in corrected.nii -out again")
    assert nibabel.load("again/result.nii").header["pixdim"][4] == 2.5
    np.testing.assert_allclose(read("again/result.nii"), read("out/result.nii"), atol=1e-3 * frames.max())
    save("volume.nii", frames[..., 0])
    assert "is one volume" in run("voxwarp transform -tp out -in volume.nii -out other", status=1).stderr


@pytest.mark.parametrize("flag", ["--header-only", "--interpolation nearest"])
@pytest.mark.parametrize("kind", ["i4", "u4", "f8"])
def test_copied_values_keep_the_digits_that_float_lacks(flag, kind):
    labels = (614454270 + np.arange(6 * 5 * 4).reshape(6, 5, 4)).astype(kind)
    run(f"voxwarp transform --like {save('labels.nii', labels)} -in labels.nii {flag} -out out")
    assert np.array_equal(read("out/result.nii"), labels)


@pytest.mark.parametrize(("kind", "scale", "internal"), [("i4", 2e9, "float"), ("f4", 300, "short")])
def test_a_registration_that_changes_only_the_header_keeps_every_value(kind, scale, internal):
    moving = (pair()["moving"] / pair()["moving"].max() * scale).astype(kind)
    Path("p.txt").write_text(f"""
        (Transform "TranslationTransform")
        (Metric "AdvancedNormalizedCorrelation")
        (Optimizer "AdaptiveStochasticGradientDescent")
        (ImageSampler "Random")
        (NumberOfResolutions 1)
        (MaximumNumberOfIterations 5)
        (FixedInternalImagePixelType "{internal}")
        (MovingInternalImagePixelType "{internal}")
        (ResultImageFormat "nii")
    """)
    run(f"voxwarp register -f {save('moving.nii', moving)} -m moving.nii -p p.txt --header-only -out out")
    assert np.array_equal(read("out/result.0.nii"), moving)
