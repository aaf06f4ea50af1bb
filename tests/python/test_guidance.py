"""What steers a preset: further pairs, landmarks, labels, symmetry and locked axes."""

import json
from pathlib import Path

import numpy as np
import pytest
from pairs import points_of, texture
from scipy.spatial import KDTree

import voxwarp

pytestmark = pytest.mark.filterwarnings("ignore:the verdict is")

GRID = voxwarp.Geometry((110, 96), (1, 1.1), (-55, -52))
SITES = np.random.default_rng(0).uniform(-28, 28, (200, 2))
DEVICES = ["cpu", *["opencl"] * bool(voxwarp._core.opencl_devices())]


def turned(points, degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cosine, sine], [-sine, cosine]])


def bent(points):
    return 1.03 * np.add(turned(points, 6), (2, -1)) + 2 * np.sin(points[..., ::-1] / 12)


def tissue(points):
    return 1000 * texture(points, 14) / (1 + (np.linalg.norm(points, axis=-1) / 44) ** 16)


def disc(points):
    """It looks the same however it is turned, and shows nothing of what happens inside it."""
    return 1000 / (1 + (np.linalg.norm(points, axis=-1) / 44) ** 30)


def seen(scene, truth=lambda points: points, grid=GRID, **how):
    return voxwarp.Image(scene(truth(points_of(grid))), grid.spacing, grid.origin, grid.direction, **how)


def error(transform, truth, sites=SITES):
    return np.linalg.norm(transform.map_points(sites) - truth(sites), axis=1).mean()


def halves(points):
    return np.stack([tissue(points) * (points[..., 0] < 0), tissue(points) * (points[..., 0] >= 0)], axis=-1)


def test_each_channel_steers_where_it_shows_something():
    fixed, moving = seen(halves, bent), seen(halves)
    assert error(voxwarp.register(fixed, moving, all_channels=True).transform, bent) < 0.2
    pairs = [[image.with_array(image.array[..., channel]) for channel in (0, 1)] for image in (fixed, moving)]
    assert error(voxwarp.register(*pairs, weights=[2, 1]).transform, bent) < 0.2
    one = voxwarp.register(fixed, moving, weights=[0, 1])
    assert one.image.channels == 2
    assert (
        error(one.transform, bent, SITES[SITES[:, 0] > 5])
        < 0.2
        < error(one.transform, bent, SITES[SITES[:, 0] < -15])
    )


def test_weights_decide_between_pairs_that_disagree():
    fixed = [seen(tissue, lambda points, shift=shift: points + shift) for shift in ((6, 0), (-6, 0))]
    for weights, shift in (([10, 1], 6), ([1, 10], -6)):
        result = voxwarp.register(fixed, [seen(tissue)] * 2, "translation", weights=weights)
        assert result.transform.matrix[:2].ravel() == pytest.approx([1, 0, shift, 0, 1, 0], abs=0.3)


def test_landmarks_give_a_start_that_the_images_cannot():
    def truth(points):
        return np.add(turned(points, 140), (1, 2))

    for count in (2, 5):
        marks = 1.2 * SITES[:count]
        result = voxwarp.register(
            seen(disc, truth), seen(disc), "rigid", fixed_points=marks, moving_points=truth(marks)
        )
        assert error(result.transform, truth) < 0.5


def test_images_mend_what_careless_landmarks_leave():
    def truth(points):
        return np.add(turned(points, -100), (3, 1))

    clicked = truth(SITES[:4]) + np.random.default_rng(1).normal(0, 1.5, (4, 2))
    for count in (1, 4):
        result = voxwarp.register(
            seen(tissue, truth),
            seen(tissue),
            "rigid",
            fixed_points=SITES[:count],
            moving_points=clicked[:count],
        )
        assert error(result.transform, truth) < 0.2


@pytest.mark.parametrize("preset", ["similarity", "affine"])
def test_a_few_careless_landmarks_do_not_stretch_a_clear_match(preset):
    def truth(points):
        return np.add(turned(points, 70), (3, 1))

    marks = np.array([[-25, -20], [25, -20], [20, 25], [-22, 22]])
    for seed in range(3):
        clicked = truth(marks) + np.random.default_rng(seed).normal(0, 2, (4, 2))
        result = voxwarp.register(
            seen(tissue, truth), seen(tissue), preset, fixed_points=marks, moving_points=clicked
        )
        assert error(result.transform, truth) < 0.2


def test_an_exchanged_pair_of_landmarks_is_overruled_and_named():
    def truth(points):
        return np.add(turned(points, 70), (3, 1))

    marks = np.array([turned(np.array([30, 0]), 45 * number) for number in range(8)])
    exchanged = truth(marks)[[4, 1, 2, 3, 0, 5, 6, 7]]
    with pytest.warns(voxwarp.VoxwarpWarning, match="1, 5; check that both lists"):
        result = voxwarp.register(
            seen(disc, truth), seen(disc), "rigid", fixed_points=marks, moving_points=exchanged
        )
    assert error(result.transform, truth) < 0.5


@pytest.mark.parametrize("symmetric", [False, True])
def test_landmarks_bend_where_the_images_show_nothing(symmetric):
    def swirl(points):
        return points + 4 * np.exp(-np.sum(points**2, axis=-1, keepdims=True) / 500) * (1, -0.5)

    marks = SITES[:40]
    result = voxwarp.register(
        seen(disc), seen(disc), fixed_points=marks, moving_points=swirl(marks), symmetric=symmetric
    )
    assert error(result.transform, swirl, marks) < 0.35
    assert error(result.transform, swirl, SITES[40:]) < 0.7
    assert result.transform.jacobian_determinant().array.min() > 0


def parcels(count):
    centres = KDTree(np.random.default_rng(count).uniform(-40, 40, (count, 2)))
    return lambda points: (1000 + 7 * centres.query(points)[1]) * (np.linalg.norm(points, axis=-1) < 40)


@pytest.mark.parametrize(("count", "device"), [(3, "cpu"), *((150, device) for device in DEVICES)])
def test_any_number_of_labels_steers(count, device):
    labels = seen(parcels(count), bent), seen(parcels(count))
    result = voxwarp.register(
        seen(disc, bent), seen(disc), guide_labels=labels, device=device, allow_fallback=False
    )
    inside = labels[0].array > 0
    assert (
        np.mean(result.transform.warp(labels[1], labels=True).array[inside] == labels[0].array[inside]) > 0.88
    )
    assert count == 3 or error(result.transform, bent) < 0.4
    assert result.transform.jacobian_determinant().array.min() > 0


def test_labels_give_a_linear_preset_its_pose():
    def truth(points):
        return np.add(turned(points, 170), (2, 1))

    labels = seen(parcels(12), truth), seen(parcels(12))
    assert (
        error(voxwarp.register(seen(disc, truth), seen(disc), "rigid", guide_labels=labels).transform, truth)
        < 0.3
    )


@pytest.mark.parametrize("preset", ["rigid", "affine", "deformable"])
def test_exchanging_the_images_gives_the_inverse(preset):
    other = voxwarp.Geometry((90, 100), (1.2, 1.1), (-30, -70), turned(np.eye(2), -20))
    a, b = seen(tissue, bent), seen(tissue, grid=other)
    there, back = (
        voxwarp.register(a, b, preset, symmetric=True, out="there"),
        voxwarp.register(b, a, preset, symmetric=True),
    )
    reached = there.transform.map_points(SITES)
    saved = voxwarp.load_transform(max(Path("there").glob("InverseTransformParameters.?.txt")))
    for inverse in (back.transform, there.inverse, saved):
        assert np.abs(inverse.map_points(reached) - SITES).max() < (0.05 if preset == "deformable" else 1e-4)
    assert saved.geometry.size == other.size
    assert preset != "deformable" or error(there.transform, bent) < 0.2
    voxwarp.register(a, b, "rigid", out="there")
    assert not list(Path("there").glob("Inverse*"))


def test_linear_presets_keep_to_their_kind():
    def truth(points):
        return 1.15 * np.add(turned(points, 50), (2, -1))

    matrix = voxwarp.register(seen(tissue, truth), seen(tissue), "similarity").transform.matrix[:2, :2]
    assert matrix @ matrix.T == pytest.approx(np.eye(2) * np.linalg.det(matrix), abs=1e-5)
    assert np.linalg.det(matrix) == pytest.approx(1.15**2, abs=0.01)
    voxwarp.register(seen(tissue, bent), seen(tissue), "translation", out="out")
    assert '"TranslationTransform"' in Path("out/TransformParameters.0.txt").read_text()


@pytest.mark.parametrize(
    ("axis", "symmetric", "device"), [("y", False, "cpu"), *(("j", True, device) for device in DEVICES)]
)
def test_points_move_only_along_the_free_axes(axis, symmetric, device):
    grid = voxwarp.Geometry((110, 104), (1, 1), turned(np.array([-55, -52]), 30), turned(np.eye(2), -30))
    free = np.array(grid.direction)[:, 1] if axis == "j" else np.array([0, 1])

    def truth(points):
        return points + (2 + 2 * np.sin(points[..., :1] / 14)) * free

    how = {"restrict": axis, "symmetric": symmetric, "device": device, "allow_fallback": False}
    assert (
        error(voxwarp.register(seen(tissue, truth, grid), seen(tissue, grid=grid), **how).transform, truth)
        < 0.15
    )
    shifts = (
        voxwarp.register(seen(tissue, bent, grid), seen(tissue, grid=grid), **how)
        .transform.displacement()
        .array
    )
    assert np.abs(shifts @ (free[1], -free[0])).max() < 1e-3


def test_a_rigid_volume_turns_within_two_free_axes(pair):
    matrix = voxwarp.register(pair.fixed, pair.moving, "rigid", restrict="xy").transform.matrix
    assert matrix[2] == pytest.approx([0, 0, 1, 0], abs=1e-6)
    assert matrix[1, 0] == pytest.approx(pair.matrix[1, 0], abs=0.03)


def test_only_the_header_of_a_linear_result_changes(flat_pair):
    result = voxwarp.register(flat_pair.fixed, flat_pair.moving, "similarity", header_only=True, out="out")
    placed = voxwarp.read_image(Path("out", json.loads(Path("out/summary.json").read_text())["files"][-1]))
    assert np.array_equal(placed.array, flat_pair.moving.array)
    corner = result.transform.map_points(placed.geometry.to_points([5, 60]))
    assert corner == pytest.approx(flat_pair.moving.geometry.to_points([5, 60]), abs=1e-3)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"fixed_points": SITES[:3]}, "both -fp and -mp"),
        ({"fixed_points": SITES[:3], "moving_points": SITES[:4]}, "-fp has 3 and -mp has 4"),
        ({"weights": [1, 1]}, "2 numbers, and the images have 1 channel"),
        ({"weights": [float("nan")]}, "must be from 0"),
        ({"restrict": "xz"}, "some of xy"),
        ({"restrict": "xj"}, "is unknown"),
        ({"preset": "similarity", "restrict": "x"}, "cannot lock"),
        ({"header_only": True, "out": "out"}, "needs a linear result"),
        ({"guide_labels": (np.ones(GRID.shape), np.full(GRID.shape, 2))}, "no label in common"),
        ({"guide_labels": np.ones(GRID.shape)}, "as a pair"),
    ],
)
def test_mistakes_are_named(how, message):
    with pytest.raises(voxwarp.InputError, match=message):
        voxwarp.register(seen(tissue), seen(tissue), **how)
