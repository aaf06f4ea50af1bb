"""One oblique image through every kind. Each package reads it from a file itself, and writes the result."""

import itk
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from pairs import QUICK, points_of

import voxwarp


def to_itk(image):
    made = itk.image_from_array(sitk.GetArrayFromImage(image))
    made.SetSpacing(image.GetSpacing())
    made.SetOrigin(image.GetOrigin())
    made.SetDirection(itk.matrix_from_array(np.reshape(image.GetDirection(), (image.GetDimension(), -1))))
    return made


def write_itk(image, file):
    made = sitk.GetImageFromArray(itk.array_from_image(image))
    made.SetSpacing(tuple(image.GetSpacing()))
    made.SetOrigin(tuple(image.GetOrigin()))
    made.SetDirection(itk.array_from_matrix(image.GetDirection()).ravel().tolist())
    sitk.WriteImage(made, file)


KINDS = {
    "path": (str, voxwarp.Image.save),
    "voxwarp": (voxwarp.read_image, voxwarp.Image.save),
    "SimpleITK": (sitk.ReadImage, sitk.WriteImage),
    "ITK": (lambda file: to_itk(sitk.ReadImage(file)), write_itk),
    "nibabel": (nibabel.load, nibabel.save),
}


def assert_same_place(a, b):
    assert a.size == b.size
    np.testing.assert_allclose(points_of(a), points_of(b), atol=1e-3)


@pytest.mark.parametrize("fixture", ["pair", "flat_pair"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_true_answer_and_comes_back_in_kind(kind, fixture, request):
    pair, (read, write) = request.getfixturevalue(fixture), KINDS[kind]
    pair.fixed.save("fixed.nii")
    pair.moving.with_array(pair.moving.array.astype(np.int16)).save("moving.nii")
    moving = read("moving.nii")
    result = voxwarp.register(read("fixed.nii"), moving, parameters=QUICK)
    assert pair.error(result.transform) < 0.15
    assert type(result.image) is (voxwarp.Image if kind == "path" else type(moving))

    write(result.image, "result.nii")
    written = voxwarp.read_image("result.nii")
    assert written.array.dtype == np.int16
    assert_same_place(written.geometry, pair.fixed.geometry)
    assert np.abs(written.array - pair.fixed.array).mean() < 3


def test_kinds_mix_and_an_array_mask_follows_its_image(pair):
    pair.fixed.save("fixed.nii")
    pair.moving.save("moving.nii")
    mask = pair.fixed.array > 300
    plain = voxwarp.register(pair.fixed, pair.moving, parameters=QUICK, fixed_mask=mask)
    mixed = voxwarp.register(
        nibabel.load("fixed.nii"), sitk.ReadImage("moving.nii"), parameters=QUICK, fixed_mask=mask.T
    )
    assert isinstance(mixed.image, sitk.Image)
    assert pair.error(mixed.transform) < 0.15
    assert pair.error(plain.transform) < 0.15
    with pytest.raises(voxwarp.InputError, match="fixed_mask has the shape"):
        voxwarp.register(nibabel.load("fixed.nii"), pair.moving, parameters=QUICK, fixed_mask=mask)
    with pytest.raises(voxwarp.InputError, match="order of its axes"):
        voxwarp.register("fixed.nii", pair.moving, parameters=QUICK, fixed_mask=mask)


def test_bare_arrays_count_in_voxels_and_mix_with_nothing(pair):
    array = pair.fixed.array
    result = voxwarp.register(array, np.roll(array, (1, -2, 3), (0, 1, 2)), parameters=QUICK)
    np.testing.assert_allclose(result.transform.map_points([20, 17, 13]), [23, 15, 14], atol=0.1)
    assert type(result.image) is type(result.transform.warp(array)) is np.ndarray
    with pytest.raises(voxwarp.InputError, match="moving is a bare array"):
        voxwarp.register(pair.fixed, array)
    with pytest.raises(voxwarp.InputError, match="bare array"):
        voxwarp.Transform.affine(np.eye(4)).warp(array, like=pair.fixed)


@pytest.mark.parametrize("dtype", ["bool", "int8", ">u2", "int64", "uint64", "float16", "float64"])
def test_any_pixel_type_and_layout_is_kept(dtype):
    top = {"int64": 2**60 + 1, "uint64": 2**64 - 1}.get(dtype, 100)
    array = np.asfortranarray(np.random.default_rng(0).choice(np.array([0, 3, top], dtype), (9, 20, 11)))[
        :, ::2
    ]
    shift = voxwarp.Transform.affine(np.eye(3, 4) + np.eye(3, 4, 3))
    warped = shift.warp(array, like=array, labels=True)
    assert warped.dtype == np.dtype(dtype).newbyteorder("=")
    np.testing.assert_array_equal(warped[..., :-1], array[..., 1:])


def test_large_labels_pass_through_files_exactly(pair):
    labels = pair.moving.with_array((pair.moving.array // 100).astype(np.uint32) + 2**31 + 1)
    labels.save("labels.nrrd")
    warped = voxwarp.Transform.affine(np.eye(4)).warp("labels.nrrd", like="labels.nrrd", labels=True)
    np.testing.assert_array_equal(warped.array, labels.array, strict=True)


def test_colour_is_registered_by_luminance_and_stays_colour(flat_pair):
    fixed, moving = (
        (image.array[..., None] * [0.1, 0.2, 0.25]).astype(np.uint8) for image in (flat_pair.fixed,) * 2
    )
    moving = np.roll(moving, 3, 1)
    voxwarp.Image(fixed).save("fixed.png")
    voxwarp.Image(moving).save("moving.png")
    for given in (
        (fixed, moving),
        ("fixed.png", "moving.png"),
        map(sitk.ReadImage, ("fixed.png", "moving.png")),
    ):
        image = voxwarp.register(*given, parameters=QUICK).image
        array = sitk.GetArrayFromImage(image) if isinstance(image, sitk.Image) else np.asarray(image)
        assert array.dtype == np.uint8
        assert np.abs(array.astype(int) - fixed).mean() < 1


def test_nibabel_frames_units_and_scaling(pair):
    pair.moving.save("moving.nii")
    one = nibabel.load("moving.nii")
    series = nibabel.Nifti1Image(
        one.get_fdata()[..., None] * [1, 2], np.diag([1e3, 1e3, 1e3, 1]) @ one.affine
    )
    series.header.set_xyzt_units("micron", "sec")
    series.header.set_zooms((*series.header.get_zooms()[:3], 2.5))
    series.set_data_dtype(np.int16)
    nibabel.save(series, "series.nii")
    warped = voxwarp.Transform.affine(pair.matrix).warp(nibabel.load("series.nii"), like=pair.fixed)
    assert warped.header.get_zooms()[3] == 2.5
    assert np.abs(warped.get_fdata() - pair.fixed.array.T[..., None] * [1, 2]).mean() < 2


def test_an_itk_region_need_not_start_at_zero(pair):
    pair.moving.save("moving.mha")
    image = to_itk(sitk.ReadImage("moving.mha"))
    region = itk.ImageRegion[3]([5, -3, 2], image.GetBufferedRegion().GetSize())
    image.SetOrigin(image.TransformIndexToPhysicalPoint([-5, 3, -2]))
    image.SetRegions(region)
    warped = voxwarp.Transform.affine(pair.matrix).warp(image, like=pair.fixed)
    assert np.abs(itk.array_from_image(warped) - pair.fixed.array).mean() < 1
