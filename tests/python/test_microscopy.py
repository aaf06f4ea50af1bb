import nibabel
import numpy as np
import pytest
from scipy import ndimage

import voxwarp


@pytest.fixture
def stacks():
    """The third of four channels shows cells, 4 pixels apart, and the fourth would pass for alpha."""
    rng = np.random.default_rng(0)
    cells = np.maximum(ndimage.gaussian_filter(rng.normal(size=(96, 100)), 4), 0) * 20000
    noise = rng.poisson(50, (2, 96, 96))
    return [
        np.stack([noise[i], noise[i].T, cells[:, start : start + 96], np.zeros((96, 96))], -1).astype("u2")
        for i, start in enumerate((4, 0))
    ]


def test_channels_are_no_colours_unless_a_file_says_so(stacks, tmp_path):
    files = [tmp_path / "fixed.ome.tif", tmp_path / "moving.ome.tif"]
    for stack, file in zip(stacks, files, strict=True):
        voxwarp.Image(stack, (0.002, 0.002), colour=False).save(file)
    images = [voxwarp.read_image(file) for file in files]
    assert not images[0].colour
    assert images[0].geometry.spacing == pytest.approx((0.002, 0.002))
    for pair, keywords in ((files, {}), (images, {}), (images, {"fixed_channel": 2, "moving_channel": 2})):
        result = voxwarp.register(*pair, "rigid", **keywords)
        assert result.transform.map_points([0.1, 0.1]) == pytest.approx([0.108, 0.1], abs=5e-4)
        assert result.image.channels == 4
        assert not result.image.colour


def test_a_spacing_replaces_a_files(stacks, tmp_path):
    files = [tmp_path / "fixed.png", tmp_path / "moving.png"]
    for stack, file in zip(stacks, files, strict=True):
        voxwarp.Image(stack[..., 2]).save(file)
    assert voxwarp.read_image(files[0], spacing=(2, 3)).geometry.spacing == (2, 3)
    result = voxwarp.register(*files, "rigid", fixed_spacing=0.5, moving_spacing=0.5)
    assert result.transform.map_points([20, 20]) == pytest.approx([22, 20], abs=0.1)
    assert np.array_equal(result.transform.warp(files[1]).array, result.image.array)
    with pytest.raises(voxwarp.InputError, match="its own geometry"):
        voxwarp.register(stacks[0], stacks[1], fixed_spacing=2)


def test_a_transform_that_counts_pixels_still_fits(stacks, tmp_path):
    voxwarp.Image(stacks[1][..., 2], (0.002, 0.002)).save(tmp_path / "a.ome.tif")
    # Without resolution tags, ITK takes the spacing for 1.
    tagged = (tmp_path / "a.ome.tif").read_bytes()
    (tmp_path / "a.ome.tif").write_bytes(tagged.replace(b"\x28\1\3\0\1\0\0\0\3\0", b"\x28\1\3\0\1\0\0\0\1\0"))
    (tmp_path / "old.txt").write_text(
        '(Transform "TranslationTransform")\n(NumberOfParameters 2)\n(TransformParameters 4 0)\n'
        "(FixedImageDimension 2)\n(MovingImageDimension 2)\n(Size 96 96)\n(Spacing 1 1)\n(Origin 0 0)\n"
    )
    with pytest.warns(match="passed over, as in ITK"):
        warped = voxwarp.load_transform(tmp_path / "old.txt").warp(tmp_path / "a.ome.tif", labels=True)
    assert np.array_equal(warped.array[:, :92], stacks[0][:, :92, 2])


@pytest.mark.filterwarnings("ignore:.*qform and sform disagree")
@pytest.mark.parametrize("codes", [(1, 1), (1, 2), (0, 4), (1, 0), (0, 0)])
def test_a_nifti_file_has_one_geometry(codes, tmp_path):
    image = nibabel.Nifti1Image(np.zeros((4, 5, 6), "u1"), None)
    image.header.set_qform(np.diag([2.0, 2, 3, 1]) + 5 * np.eye(4, k=3), codes[0])
    image.header.set_sform(np.diag([-2.0, 2, 3, 1]) - 7 * np.eye(4, k=3), codes[1])
    nibabel.save(image, file := tmp_path / "a.nii")
    identity = voxwarp.Transform.affine(np.eye(4))
    by_path, loaded = (identity.displacement(each).geometry for each in (file, nibabel.load(file)))
    for part in ("spacing", "origin", "direction"):
        assert np.allclose(getattr(by_path, part), getattr(loaded, part), atol=1e-6)


def test_an_image_that_nibabel_cannot_write_comes_back_as_nifti():
    voxels = np.arange(120, dtype="f4").reshape(4, 5, 6)
    minc = nibabel.Minc1Image(voxels, np.diag([2.0, 2, 3, 1]))
    warped = voxwarp.Transform.affine(np.eye(4)).warp(minc, like=minc, labels=True)
    assert isinstance(warped, nibabel.Nifti1Image)
    assert np.array_equal(warped.get_fdata(), voxels)
    assert np.allclose(warped.affine, minc.affine)
