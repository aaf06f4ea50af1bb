import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from pairs import BENT, QUICK, points_of

import voxwarp


@pytest.fixture(scope="module")
def bent(pair):
    return voxwarp.register(pair.fixed, pair.moving, parameters=[QUICK, BENT]).transform


def test_points_keep_their_shape_and_are_not_changed(pair):
    transform = voxwarp.Transform.affine(pair.matrix)
    np.testing.assert_allclose(transform.matrix, pair.matrix, atol=1e-13)
    points = pair.points.copy()
    for given in (points, points[0], points.reshape(5, 10, 3), points[:0], points.tolist()):
        np.testing.assert_allclose(
            transform.map_points(given), given @ pair.matrix[:3, :3].T + pair.matrix[:3, 3]
        )
    np.testing.assert_array_equal(points, pair.points)
    for bad in (points.T, [1, 2, np.nan], 3):
        with pytest.raises(voxwarp.InputError, match="points has"):
            transform.map_points(bad)


def test_a_pickle_is_exact_for_splines_fields_and_inverses(pair, bent):
    field = voxwarp.Transform.from_field(bent.displacement())
    for transform in (bent, bent.inverse(), field, field.inverse(), field.then(bent)):
        for again in (pickle.loads(pickle.dumps(transform)), copy.deepcopy(transform)):
            assert again.geometry == transform.geometry
            assert again.inverse().geometry == transform.inverse().geometry
            np.testing.assert_array_equal(again.map_points(pair.points), transform.map_points(pair.points))


def test_an_inverse_brings_points_and_images_back(pair, bent):
    back = bent.inverse()
    np.testing.assert_allclose(back.map_points(bent.map_points(pair.points)), pair.points, atol=1e-6)
    warped = back.warp(pair.fixed)
    assert warped.geometry == pair.moving.geometry
    assert np.abs(warped.array - pair.moving.array).mean() < 3


def test_fields_are_physical(pair, bent):
    points = points_of(pair.fixed.geometry)
    np.testing.assert_allclose(points + bent.displacement().array, bent.map_points(points), atol=1e-3)
    volumes = voxwarp.Transform.affine(pair.matrix).jacobian_determinant(like=pair.fixed).array
    np.testing.assert_allclose(volumes, 1.02**3, rtol=1e-5)


def test_a_folder_has_elastixs_names_and_can_move(pair, bent):
    bent.save("new/subject 1.2")
    moved = Path("new/subject 1.2").rename("moved")
    assert sorted(file.name for file in moved.iterdir()) == [f"TransformParameters.{n}.txt" for n in (0, 1)]
    for path in (moved, moved / "TransformParameters.1.txt"):
        np.testing.assert_array_equal(
            voxwarp.load_transform(path).map_points(pair.points), bent.map_points(pair.points)
        )
    with pytest.raises(voxwarp.OutputError, match=r"TransformParameters\.1\.txt would pass"):
        voxwarp.Transform.affine(pair.matrix).save(moved)
    with pytest.raises(voxwarp.InputError, match="has no TransformParameters"):
        voxwarp.load_transform("new")
    with pytest.raises(voxwarp.OutputError):
        bent.save(moved / "TransformParameters.0.txt/inside")


def test_itk_reads_what_is_saved(pair, bent):
    bent.save("bent.h5")
    theirs = [sitk.ReadTransform("bent.h5").TransformPoint(point) for point in pair.points[:3]]
    np.testing.assert_allclose(theirs, bent.map_points(pair.points[:3]), atol=1e-6)
    with pytest.raises(voxwarp.InputError, match="like="):
        voxwarp.load_transform("bent.h5").warp(pair.moving)


def test_the_settings_of_a_warp_are_heeded():
    half = voxwarp.Transform.affine([[1, 0, 0.5], [0, 1, 1]])
    ramp = np.tile(np.arange(9, dtype=np.uint8), (5, 1))
    warped = half.warp(ramp, like=ramp, interpolation="linear", outside=-1, dtype=float)
    np.testing.assert_array_equal(warped[0, :8], np.arange(8) + 0.5)
    assert (warped[-1] == -1).all()
    with pytest.raises(voxwarp.InputError, match="nearest"):
        half.warp(ramp, like=ramp, labels=True, interpolation="cubic")
