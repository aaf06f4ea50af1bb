"""nipype's five elastix interfaces, on NIfTI files that nibabel writes and reads."""

import re
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
from nipype.interfaces import elastix
from scenes import blobs, inner, voxels

SHAPE = (40, 44, 36)
TO_RAS = np.array([[-1.5, 0, 0, 30], [0, -1.5, 0, 20], [0, 0, 2, -10], [0, 0, 0, 1]])
SHIFT_VOXELS = np.array([2, -1, 1])
SHIFT_LPS = np.array([3, -1.5, 2])

STAGE = """(Registration "MultiResolutionRegistration")
(Transform "{transform}")
(Metric "AdvancedMeanSquares")
(Optimizer "AdaptiveStochasticGradientDescent")
(ImageSampler "RandomCoordinate")
(NewSamplesEveryIteration "true")
(NumberOfResolutions 2)
(MaximumNumberOfIterations 200)
{more}
(WriteResultImage "true")
(ResultImageFormat "nii.gz")
(ResultImagePixelType "float")
"""


def save(file, data, affine=TO_RAS):
    image = nibabel.Nifti1Image(data.astype("f4"), affine)
    image.set_qform(affine, code=1)
    image.set_sform(affine, code=1)
    nibabel.save(image, file)
    return str(file)


def load(file):
    return nibabel.load(file).get_fdata()


@pytest.fixture(scope="module")
def registered(tmp_path_factory, programs):
    folder = tmp_path_factory.mktemp("registration")
    shift, bend = folder / "shift.txt", folder / "bend.txt"
    shift.write_text(STAGE.format(transform="TranslationTransform", more=""))
    more = "(FinalGridSpacingInPhysicalUnits 30)\n(MaximumStepLength 0.2)"
    bend.write_text(STAGE.format(transform="BSplineTransform", more=more))
    fixed = save(folder / "fixed.nii.gz", blobs(voxels(SHAPE) + SHIFT_VOXELS, SHAPE))
    moving = save(folder / "moving.nii.gz", blobs(voxels(SHAPE), SHAPE))
    mask = save(folder / "mask.nii.gz", np.pad(np.ones(np.subtract(SHAPE, 6)), 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        registration = elastix.Registration(
            fixed_image=fixed, moving_image=moving, fixed_mask=mask, parameters=[str(shift), str(bend)]
        )
        outputs = registration.run().outputs
    return SimpleNamespace(fixed=fixed, moving=moving, outputs=outputs, transform=outputs.transform[-1])


def test_registration_aligns_the_images(registered):
    assert len(registered.outputs.transform) == 2
    assert registered.outputs.warped_files_flags == [True, True]
    warped = nibabel.load(registered.outputs.warped_file)
    np.testing.assert_allclose(warped.affine, TO_RAS)
    assert inner(abs(warped.get_fdata() - load(registered.fixed)), 3).mean() < 1


def test_registration_fails_on_a_mistake_and_shows_its_cause(registered):
    Path("bad.txt").write_text(STAGE.format(transform="EulerTransfrom", more=""))
    registration = elastix.Registration(
        fixed_image=registered.fixed,
        moving_image=registered.moving,
        parameters=["bad.txt"],
        ignore_exception=True,
    )
    runtime = registration.run().runtime
    assert runtime.returncode == 1
    assert 'did you mean "EulerTransform"' in runtime.stdout


def test_apply_warp_repeats_the_result(registered):
    outputs = (
        elastix.ApplyWarp(moving_image=registered.moving, transform_file=registered.transform).run().outputs
    )
    np.testing.assert_allclose(load(outputs.warped_file), load(registered.outputs.warped_file), atol=0.01)


def test_analyze_warp_gives_the_field_and_its_jacobians(registered):
    outputs = elastix.AnalyzeWarp(transform_file=registered.transform).run().outputs
    field, matrices = (inner(load(file), 3).squeeze() for file in (outputs.disp_field, outputs.jacmat_map))
    assert abs(field - SHIFT_LPS).max() < 0.2
    assert abs(matrices - np.eye(3).ravel()).max() < 0.05
    determinants = np.linalg.det(matrices.reshape(*matrices.shape[:3], 3, 3))
    np.testing.assert_allclose(inner(load(outputs.jacdet_map), 3), determinants, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "pattern"),
    [
        ("points.txt", "point\n1\n0 10 25\n", r"OutputPoint = \[(.*?)\]"),
        ("points.csv", "x,y,z\n0,10,25\n", r"x,y,z\n(.*)"),
        (
            "points.vtk",
            "# vtk DataFile Version 3.0\none point\nASCII\nDATASET POLYDATA\nPOINTS 1 float\n0 10 25\n",
            r"POINTS 1 \w+\n(.*)",
        ),
    ],
    ids=["text", "csv", "vtk"],
)
def test_points_warp_answers_in_the_form_of_its_input(registered, name, text, pattern):
    Path(name).write_text(text)
    outputs = elastix.PointsWarp(points_file=name, transform_file=registered.transform).run().outputs
    numbers = re.search(pattern, Path(outputs.warped_file).read_text())[1].replace(",", " ").split()
    assert [float(number) for number in numbers] == pytest.approx(np.add(SHIFT_LPS, [0, 10, 25]), abs=0.2)


class Python2Text(str):
    """EditTransform calls decode() on its patterns, which fails on Python 3 whatever the transform file."""

    def __mod__(self, values):
        return Python2Text(str(self) % values)

    def decode(self, _codec):
        return str(self)


def test_edit_transform_changes_the_grid_type_and_interpolation(registered, monkeypatch):
    monkeypatch.setattr(elastix.EditTransform, "_pattern", Python2Text(elastix.EditTransform._pattern))
    coarse = TO_RAS @ [[2, 0, 0, 8], [0, 2, 0, 8], [0, 0, 2, 8], [0, 0, 0, 1]]
    edit = elastix.EditTransform(
        transform_file=registered.transform,
        reference_image=save("reference.nii.gz", np.zeros((12, 13, 10)), coarse),
        interpolation="nearest",
        output_type="unsigned char",
        output_format="nii.gz",
    )

    apply = elastix.ApplyWarp(moving_image=registered.moving, transform_file=edit.run().outputs.output_file)
    warped = nibabel.load(apply.run().outputs.warped_file)

    assert warped.get_data_dtype() == "uint8"
    np.testing.assert_allclose(warped.affine, coarse)
    np.testing.assert_array_equal(
        warped.get_fdata(), np.round(load(registered.fixed)[8:32:2, 8:34:2, 8:28:2])
    )
