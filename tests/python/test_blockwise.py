import shutil
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import zarr
from pairs import points_of, texture
from yaozarrs import validate_ome_uri, validate_zarr_store

import voxwarp
from voxwarp import _commands, blockwise
from voxwarp.blockwise._blocks import default_stage
from voxwarp.blockwise._output import new_store
from voxwarp.blockwise._store import all_of, open_pyramid


def store(path, array, spacing, origin, axes=None, unit="micrometer", zarr_format=3):
    """Writes the metadata by hand. `spacing` and `origin` are in the order of the array's last axes."""
    axes = axes or "zyx"[-array.ndim :]
    types, others = {"t": "time", "c": "channel"}, array.ndim - len(spacing)
    steps = [
        {"type": "scale", "scale": [1] * others + list(spacing)},
        {"type": "translation", "translation": [0] * others + list(origin)},
    ]
    multiscale = {
        "axes": [
            {"name": a, "type": types[a]} if a in types else {"name": a, "type": "space", "unit": unit}
            for a in axes
        ],
        "datasets": [{"path": "s0", "coordinateTransformations": steps}],
    }
    ome = {"ome": {"version": "0.5", "multiscales": [multiscale]}}
    attributes = ome if zarr_format == 3 else {"multiscales": [multiscale | {"version": "0.4"}]}
    group = zarr.open_group(path, mode="w", zarr_format=zarr_format, attributes=attributes)
    group.create_array("s0", data=array, chunks=tuple(min(n, 64) for n in array.shape))
    return path


def store_image(path, image):
    return store(path, image.array, image.geometry.spacing[::-1], image.geometry.origin[::-1])


def textured(geometry, through=lambda points: points):
    values = 1000 * texture(through(points_of(geometry)), 14)
    return voxwarp.Image(values.clip(0).astype(np.uint16), geometry.spacing, geometry.origin)


def wavy(points):
    """A turn, a shift, and waves of two voxels that no affine transform follows."""
    turn = np.eye(points.shape[-1])
    turn[:2, :2] = [[0.995, -0.06], [0.07, 1.01]]
    return (points - 30) @ turn.T + 31.5 + 2 * np.sin(np.roll(points, 1, -1) / 14)


def bent(geometry):
    points = points_of(geometry)
    return voxwarp.Transform.from_field(
        voxwarp.Image(wavy(points) - points, geometry.spacing, geometry.origin)
    )


def test_chunks_match_the_whole_warp_and_read_only_their_part(client):
    moving = textured(voxwarp.Geometry((150, 57, 45), (1, 1.1, 1.3), (-3, 2, 1)))
    moving = moving.with_array(moving.array.astype(np.float32))
    transform = bent(voxwarp.Geometry((70, 61, 37), (0.9, 1, 1.5), (2, -4, 3)))
    blockwise.warp(
        transform, store_image("moving.zarr", moving), "out.zarr", chunk=32, outside=-5, scheduler=client
    )
    out, expected = zarr.open_group("out.zarr"), transform.warp(moving, outside=-5).array
    assert (expected == -5).any()
    np.testing.assert_allclose(out["0"][:], expected, atol=0.02)
    assert out.attrs["voxwarp"]["summary"]["voxels_read"] < 12 * moving.array.size / 4

    datasets = validate_ome_uri("out.zarr").attributes.ome.multiscales[0].datasets
    assert [dataset.scale_transform.scale for dataset in datasets] == [
        [1.5, 1, 0.9],
        [3, 2, 1.8],
        [6, 4, 3.6],
    ]
    assert datasets[1].translation_transform.translation == pytest.approx([3.75, -3.5, 2.45])
    means = expected[:36, :60].reshape(18, 2, 30, 2, 35, 2).mean(axis=(1, 3, 5))
    np.testing.assert_allclose(out["1"][:18, :30], means, atol=0.02)


def test_frames_units_axis_order_and_labels(client):
    labels = np.random.default_rng(0).choice(np.array([1, 7, 2**40 + 1], np.uint64), (2, 2, 20, 17, 9))
    store("moving.zarr", labels, (2000, 1000, 3000), (0, 0, 0), "tcxyz", "nanometer", zarr_format=2)
    flipped = voxwarp.Geometry((40, 17, 9), (2e-3, 1e-3, 3e-3), (78e-3, 0, 0), np.diag([-1, 1, 1]))
    shift = voxwarp.Transform.affine(np.eye(3, 4) + 4e-3 * np.eye(3, 4, 3))
    blockwise.warp(
        shift,
        "moving.zarr",
        "out.zarr",
        like=flipped,
        unit="millimeter",
        labels=True,
        chunk=24,
        scheduler=client,
    )
    out = zarr.open_group("out.zarr")
    assert validate_ome_uri("out.zarr").multiscales[0].axes[-1].unit == "millimeter"
    np.testing.assert_array_equal(out["0"][..., :18], labels[:, :, 2:].swapaxes(2, 4), strict=True)
    assert not out["0"][..., 18:].any()
    assert set(np.unique(out["1"][:]).tolist()) == {0, 1, 7, 2**40 + 1}


def test_a_shrinking_warp_is_made_in_parts_or_from_a_coarser_level(client):
    image = textured(voxwarp.Geometry((1600, 1500), (0.05, 0.05)))
    identity, small = voxwarp.Transform.affine(np.eye(3)), voxwarp.Geometry((39, 37), (2, 2), (1, 1))
    blockwise.warp(identity, store_image("fine.zarr", image), "parts.zarr", like=small, scheduler=client)
    expected = identity.warp(image, like=small).array
    np.testing.assert_allclose(zarr.open_group("parts.zarr")["0"][:], expected, atol=1)
    blockwise.warp(identity, "fine.zarr", "pyramid.zarr", like="fine.zarr", chunk=512, scheduler=client)
    blockwise.warp(identity, "pyramid.zarr", "coarse.zarr", like=small, scheduler=client)
    coarse = zarr.open_group("coarse.zarr")
    assert coarse.attrs["voxwarp"]["summary"]["level"] == "2"
    np.testing.assert_allclose(coarse["0"][:], expected, atol=3)


@pytest.mark.parametrize(("size", "block"), [((80, 72, 64), 48), ((260, 200), 96)])
def test_blocks_match_the_whole_registration_and_leave_no_seam(client, size, block):
    n = len(size)
    geometry = voxwarp.Geometry(size)
    fixed = textured(geometry, wavy)
    moving = textured(voxwarp.Geometry(np.add(size, 50), origin=[-25] * n))
    moving = moving.with_array(1500 - moving.array)
    moving.array.flat[::9973] = 65535  # Another contrast, with hot voxels.
    paths = store_image("fixed.zarr", fixed), store_image("moving.zarr", moving)
    found = blockwise.register(*paths, "found.zarr", block=block, scheduler=client)
    assert found.summary["passes"][-1]["blocks"] == {"ok": 8 if n == 3 else 9}

    affine = voxwarp.Transform.affine(zarr.open_group("found.zarr").attrs["voxwarp"]["affine"])
    moving.array.flat[::9973] = 1000
    store_image("moving.zarr", moving)
    whole = voxwarp.register(
        fixed, moving, parameters=default_stage(geometry, 16, max(size)), initial=affine
    ).transform
    points = points_of(geometry)[(slice(6, -6, 3),) * n]
    blocks, truth = found.map_points(points), wavy(points)
    assert np.linalg.norm(affine.map_points(points) - truth, axis=-1).mean() > 1
    assert np.linalg.norm(blocks - truth, axis=-1).mean() < 0.1
    assert np.linalg.norm(blocks - whole.map_points(points), axis=-1).mean() < 0.1
    for axis in range(n):
        assert np.abs(np.diff(blocks - truth, axis=axis)).max() < 0.15

    loaded = found.load()
    np.testing.assert_allclose(loaded.map_points(points), blocks, atol=1e-9)
    blockwise.warp("found.zarr", "moving.zarr", "out.zarr", chunk=block, scheduler=client)
    np.testing.assert_allclose(
        zarr.open_group("out.zarr")["0"][:], loaded.warp(moving, like=fixed).array, atol=1
    )


def test_blocks_of_noise_or_of_nothing_are_not_fitted(client, monkeypatch, capsys):
    geometry, random = voxwarp.Geometry((384, 96)), np.random.default_rng(0)
    for name in ("fixed", "moving"):
        array = textured(geometry).array
        array[:, 110:] = random.integers(90, 110, (96, 274))
        array[:, 270:] = 100
        store(f"{name}.zarr", np.stack([0 * array, array])[:, None], (1, 1, 1), (0, 0, 0), "czyx")
    voxwarp.Transform.affine(np.eye(3)).save("start.tfm")
    words = (
        "register -f fixed.zarr -m moving.zarr --out found.zarr -t0 start.tfm --block 96 --fixed-channel 1"
    )
    monkeypatch.setattr(_commands.signal, "signal", lambda *_: None)
    monkeypatch.setattr(_commands.warnings, "formatwarning", _commands.warnings.formatwarning)
    monkeypatch.setattr(sys, "argv", ["", *words.split(), "--scheduler", client.scheduler.address])
    assert _commands.blockwise() == 1
    assert "give moving_channel from 0 to 1" in capsys.readouterr().err
    sys.argv += ["--moving-channel", "1"]
    with pytest.warns(voxwarp.VoxwarpWarning, match="1 of 4 blocks failed in pass 2 of 2"):
        assert _commands.blockwise() == 0
    assert "2 ok, 1 " in capsys.readouterr().out
    found, points = blockwise.StoredTransform("found.zarr"), points_of(geometry)
    assert found.summary["passes"][-1]["blocks"] == {"ok": 2, "failed": 1, "blank": 1}
    ((x, y),) = found.summary["passes"][-1]["failed_at"]
    assert 192 < x < 288
    assert y == pytest.approx(47.5)
    shifts = found.map_points(points) - points
    assert np.abs(shifts[:, :100]).max() < 0.3
    assert np.abs(np.diff(shifts[:, 210:], axis=1)).max() < 0.03


def test_bad_stores_are_named_and_nothing_is_lost(client, pair):
    image = textured(voxwarp.Geometry((20, 18)))
    identity = voxwarp.Transform.affine(np.eye(3))
    store_image("in.zarr", image)
    zarr.open_group("empty.zarr", mode="w")
    Path("folder").mkdir()
    Path("folder/thesis.txt").touch()
    for moving, out, like, text in [
        ("absent.zarr", "out.zarr", image, "no OME-Zarr image"),
        ("empty.zarr", "out.zarr", image, "no multiscales"),
        ("in.zarr", "out.zarr", pair.fixed, "oblique"),
        ("in.zarr", "out.zarr", voxwarp.Geometry((5, 5, 5)), "the result 3D"),
        ("in.zarr", "in.zarr", image, "exists"),
        ("in.zarr", "folder", image, "exists"),
    ]:
        with pytest.raises(voxwarp.Error, match=text):
            blockwise.warp(identity, moving, out, like=like, scheduler=client)
    assert Path("folder/thesis.txt").exists()

    Path("in.zarr/s0/c/0/0").write_text("damaged")
    with pytest.raises(voxwarp.InputError, match="cannot be read"):
        blockwise.warp(identity, "in.zarr", "out.zarr", like=image, scheduler=client)
    with pytest.raises(voxwarp.InputError, match="unfinished"):
        blockwise.warp(identity, "out.zarr", "other.zarr", like=image, scheduler=client)
    blockwise.warp(identity, store_image("in.zarr", image), "out.zarr", like=image, scheduler=client)
    np.testing.assert_array_equal(zarr.open_group("out.zarr")["0"][:], image.array)


IDENTITY = voxwarp.Transform.affine(np.eye(3))


def test_a_second_job_leaves_a_live_store_alone(client):
    image = textured(voxwarp.Geometry((40, 36)))
    source = open_pyramid(store_image("in.zarr", image))
    Path("link.zarr").symlink_to("out.zarr")
    with new_store("out.zarr", source, []) as first:
        level = first.create("0", image.geometry, [], np.uint16, (16, 16))
        level.write(all_of(level), (), image.array)
        for out in ("out.zarr", "link.zarr"):
            with pytest.raises(voxwarp.OutputError, match="another job"):
                blockwise.warp(IDENTITY, "in.zarr", out, like=image, scheduler=client)
        with pytest.raises(voxwarp.OutputError, match="another job"):
            blockwise.register("in.zarr", "in.zarr", "out.zarr", scheduler=client)
        with pytest.raises(voxwarp.OutputError, match="unfinished store"):
            blockwise.warp(IDENTITY, "in.zarr", "out.zarr/1", like=image, scheduler=client)
        first.finish([level], [], None, {})
    np.testing.assert_array_equal(zarr.open_group("out.zarr")["0"][:], image.array)
    assert sorted(entry.name for entry in Path("out.zarr").iterdir()) == ["0", "zarr.json"]


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_task_that_outlives_its_job_cannot_write(zarr_format):
    ones = np.ones((8, 8), np.uint8)
    source = open_pyramid(store("in.zarr", ones, (1, 1), (0, 0), zarr_format=zarr_format))
    geometry = source.levels[0].geometry
    with new_store("out.zarr", source, []) as ended:
        stale = ended.create("0", geometry, [], np.uint8, (8, 8))
        stale.write(all_of(stale), (), ones)
    with new_store("out.zarr", source, []) as rerun:
        level = rerun.create("0", geometry, [], np.uint8, (8, 8))
        with pytest.raises(voxwarp.OutputError, match="replaced"):
            stale.write(all_of(stale), (), ones)
        assert not level.array[:].any()
        shutil.rmtree("out.zarr")
        with pytest.raises(voxwarp.OutputError, match="deleted"):
            rerun.finish([level], [], None, {})


def test_a_rerun_destroys_no_input_and_no_file_of_the_user(client):
    image = textured(voxwarp.Geometry((20, 18)))
    with new_store("out.zarr", open_pyramid(store_image("in.zarr", image)), []):
        store_image("out.zarr/work", image)
    Path("link.zarr").symlink_to("out.zarr/work")
    for moving, like in [("out.zarr/work", image), ("in.zarr", "link.zarr")]:
        with pytest.raises(voxwarp.OutputError, match="holds the input"):
            blockwise.warp(IDENTITY, moving, "out.zarr", like=like, scheduler=client)
    with pytest.raises(voxwarp.OutputError, match="chunks of an array"):
        blockwise.warp(IDENTITY, "in.zarr", "in.zarr/s0/c/1", like=image, scheduler=client)
    Path("out.zarr/notes.txt").touch()
    with pytest.raises(voxwarp.OutputError, match="exists"):
        blockwise.warp(IDENTITY, "in.zarr", "out.zarr", like=image, scheduler=client)
    assert Path("out.zarr/notes.txt").exists()
    np.testing.assert_array_equal(zarr.open_group("link.zarr")["s0"][:], image.array)


def test_an_image_in_millimetres_gives_the_grid_for_a_store_in_micrometres(client):
    array = textured(voxwarp.Geometry((40, 36, 10))).array
    store("in.zarr", array, (25, 25, 25), (0, 0, 100))
    in_millimetres = voxwarp.Image(array, [0.025] * 3, (0.1, 0, 0))
    for name in ("atlas.nii.gz", "atlas.mha"):
        in_millimetres.save(name)
    voxwarp.Image(array, [25] * 3, (100, 0, 0)).save("micrometres.mha")

    def check(name, shift, result_unit, spacing, **keywords):
        transform = voxwarp.Transform.affine(np.eye(3, 4) + shift * np.eye(3, 4, 3))
        blockwise.warp(transform, "in.zarr", name, scheduler=client, **keywords)
        out = open_pyramid(name)
        assert (out.unit, out.levels[0].geometry.spacing[0]) == (result_unit, pytest.approx(spacing))
        np.testing.assert_allclose(out.levels[0].array[..., :-2], array[..., 2:], atol=1)

    check("file.zarr", 0.05, "millimeter", 0.025, like="atlas.nii.gz")
    check("nibabel.zarr", 0.05, "millimeter", 0.025, like=nibabel.load("atlas.nii.gz"))
    check("stated.zarr", 50, "micrometer", 25, like="atlas.nii.gz", unit="um")
    check("unitless.zarr", 50, "micrometer", 25, like="micrometres.mha")
    with pytest.warns(voxwarp.VoxwarpWarning, match="taken to be in millimetres"):
        check("inferred.zarr", 0.05, "millimeter", 0.025, like="atlas.mha")


def test_a_blockwise_transform_converts_a_nifti_grid_to_its_own_unit(client):
    array = textured(voxwarp.Geometry((64, 60))).array
    store("in.zarr", array, (25, 25), (0, 100))
    voxwarp.Image(array, [0.025] * 2, (0.1, 0)).save("atlas.nii")
    found = blockwise.register("in.zarr", "in.zarr", "found.zarr", initial=IDENTITY, scheduler=client)
    blockwise.warp(found, "in.zarr", "out.zarr", like="atlas.nii", scheduler=client)
    blockwise.warp(found, "in.zarr", "own.zarr", scheduler=client)
    out, own = open_pyramid("out.zarr"), open_pyramid("own.zarr")
    assert (out.unit, out.levels[0].geometry.origin[0]) == ("micrometer", pytest.approx(100))
    np.testing.assert_allclose(out.levels[0].array[:], own.levels[0].array[:], atol=1)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_the_labels_of_a_store_go_with_it(client, zarr_format):
    image = textured(voxwarp.Geometry((40, 36)))
    cells = np.random.default_rng(0).choice(np.array([0, 7, 2**31 + 1], np.uint32), (18, 20))
    store("in.zarr", image.array, (1, 1), (0, 0), zarr_format=zarr_format)
    store("in.zarr/labels/cells", cells, (2, 2), (0.5, 0.5), unit=None, zarr_format=zarr_format)
    listing = {"labels": ["cells", "../../in.zarr"]}
    group = zarr.open_group("in.zarr/labels", mode="a", zarr_format=zarr_format)
    group.attrs.put({"ome": listing | {"version": "0.5"}} if zarr_format == 3 else listing)

    shift = voxwarp.Transform.affine([[1, 0, 0.0022], [0, 1, 0]])
    keywords = {"like": voxwarp.Geometry((40, 36), (1e-3, 1e-3)), "chunk": 24, "scheduler": client}
    with pytest.warns(voxwarp.VoxwarpWarning, match="'../../in.zarr' are left out"):
        blockwise.warp(shift, "in.zarr", "out.zarr", unit="mm", outside=9, **keywords)
    expected = np.pad(cells.repeat(2, 0).repeat(2, 1)[:, 2:], ((0, 0), (0, 2)))
    out = zarr.open_group("out.zarr")
    np.testing.assert_array_equal(out["labels/cells/0"][:], expected, strict=True)
    np.testing.assert_array_equal(out["labels/cells/1"][:], expected[::2, ::2])
    assert out["labels"].attrs.get("ome", out["labels"].attrs)["labels"] == ["cells"]
    validate_zarr_store("out.zarr")

    # A label image that is warped alone is known by the list above it, or by its own mark.
    shutil.copytree("out.zarr/labels/cells", "marked.zarr")
    shift = voxwarp.Transform.affine([[1, 0, 0.0004], [0, 1, 0]])
    for moving, name in [("in.zarr/labels/cells", "listed.zarr"), ("marked.zarr", "again.zarr")]:
        like = moving if name == "listed.zarr" else keywords["like"]
        blockwise.warp(shift, moving, name, like=like, scheduler=client)
        assert set(np.unique(zarr.open_group(name)["0"][:]).tolist()) == {0, 7, 2**31 + 1}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64])
def test_coarser_levels_round_and_stay_in_range(client, dtype):
    array = np.full((16, 16), np.iinfo(dtype).max, dtype)
    array[:2, :2] = [[1, 1], [1, 0]]
    store("in.zarr", array, (1, 1), (0, 0))
    blockwise.warp(
        IDENTITY, "in.zarr", "out.zarr", like="in.zarr", interpolation="nearest", chunk=8, scheduler=client
    )
    coarse = zarr.open_group("out.zarr")["1"][:]
    assert coarse[0, 0] == 1
    # Doubles lie 1024 apart just below 2^63.
    assert np.iinfo(dtype).max - coarse[1:].min() <= (1023 if dtype == np.int64 else 0)
