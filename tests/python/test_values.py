"""What a file says of its values holds for its path, for read_image and for its nibabel image."""

import pickle

import nibabel
import numpy as np
import pytest

import voxwarp

LPS = np.diag([-1.0, -1, 1, 1])
QUARTER_TURN = voxwarp.Transform.affine([[0, -1, 0, 7], [1, 0, 0, 0], [0, 0, 1, 0]])
READERS = [str, nibabel.load, lambda file: pickle.loads(pickle.dumps(voxwarp.read_image(file)))]


def saved(array, *intent, affine=LPS, name=""):
    image = nibabel.Nifti1Image(array, affine)
    image.header.set_intent(*intent, name=name)
    nibabel.save(image, "saved.nii")
    return "saved.nii"


def values_of(image):
    return image.array if isinstance(image, voxwarp.Image) else np.asarray(image.dataobj)


@pytest.mark.parametrize("read", READERS)
def test_tensors_turn_with_the_image(read):
    file = saved(np.tile(np.float32([17, 0, 3, 0, 0, 5]), (8, 8, 8, 1, 1)), "symmetric matrix", (3,))
    turned = values_of(QUARTER_TURN.warp(read(file), like=file))
    assert turned[4, 4, 4].ravel() == pytest.approx([3, 0, 17, 0, 0, 5], abs=1e-3)


@pytest.mark.parametrize("read", READERS)
def test_marked_labels_keep_their_values(read):
    file = saved(np.random.default_rng(0).choice(np.int16([5, 70, 900]), (8, 8, 8)), "label")
    shift = voxwarp.Transform.affine(np.eye(4) + 1.4 * np.eye(4, k=3))
    assert set(np.unique(values_of(shift.warp(read(file), like=file)))) == {0, 5, 70, 900}


def test_spms_positions_become_displacements():
    positions = np.stack(np.indices((8, 8, 8)), -1) * 2.0 + [3, -2, 1]
    file = saved(
        positions[:, :, :, None].astype("f4"), "vector", affine=np.diag([2.0, 2, 2, 1]), name="Mapping"
    )
    for transform in voxwarp.load_transform(file), voxwarp.Transform.from_field(voxwarp.read_image(file)):
        assert transform.map_points([-5, -5, 5]) == pytest.approx([-8, -3, 6], abs=1e-4)


def test_a_mask_keeps_its_area():
    disc = (np.hypot(*(np.indices((32, 32)) - 16)) < 10).astype(np.uint8)
    shift = voxwarp.Transform.affine([[1, 0, 0.4], [0, 1, 0.3]])
    assert shift.warp(voxwarp.Image(disc), like=voxwarp.Image(disc)).array.sum() == pytest.approx(
        disc.sum(), rel=0.05
    )
