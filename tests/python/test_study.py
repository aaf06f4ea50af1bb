"""Templates, serial sections, a series' reference frame, and one resampling through a list."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from test_guidance import GRID, SITES, bent, error, parcels, seen, tissue, turned

import voxwarp
import voxwarp_program

pytestmark = pytest.mark.filterwarnings("ignore:the verdict is")


def bend(number):
    """They come in opposite pairs, so that the mean shape is about the tissue's own."""
    random = np.random.default_rng(number // 2)
    shift, phases, sign = random.uniform(-3, 3, 2), random.uniform(0, 6, 2), (-1) ** number
    return lambda points: points + sign * (shift + 1.5 * np.sin(points[..., ::-1] / 14 + phases))


def write_cohort(count=4):
    files = [Path(f"subject <{number}>.mha") for number in range(count)]
    for number, file in enumerate(files):
        seen(lambda points, number=number: (1 + number) * tissue(points) + 50 * number, bend(number)).save(
            file
        )
    return files


def reached_in(result):
    return np.array([voxwarp.load_transform(subject.folder).map_points(SITES) for subject in result.subjects])


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in Path(folder).glob("[0-9t]*/*")}


def test_a_template_is_unbiased_sharp_and_the_same_in_any_order():
    files = write_cohort()
    result, other = (
        voxwarp.build_template(files[::step], out, rounds=2) for step, out in ((1, "out"), (-1, "other"))
    )
    template, reached = voxwarp.read_image(result.file).array, reached_in(result)
    assert np.abs(reached.mean(0) - SITES).max() < 0.02
    anatomy = np.array([bend(number)(points) for number, points in enumerate(reached)])
    assert np.linalg.norm(anatomy - anatomy.mean(0), axis=-1).mean() < 0.15
    assert np.corrcoef(template.ravel(), seen(tissue).array.ravel())[0, 1] > 0.99
    assert np.array_equal(template, voxwarp.read_image(other.file).array)
    summaries = [json.loads((subject.folder / "summary.json").read_text()) for subject in result.subjects]
    assert {summary["smoothness"] for summary in summaries} == {result.smoothness}
    assert not result.outliers
    assert sum(file.stat().st_size for file in Path("out/.voxwarp-template").iterdir()) < 200_000
    subprocess.run([voxwarp_program.path(), "report", "out/2"], check=True)


def test_a_rerun_goes_on_where_one_has_stopped():
    def stop(fraction, operation):
        if Path("out/.voxwarp-template/1.reference.mha").exists() and "subject" in operation:
            raise KeyboardInterrupt

    def build(out, **how):
        return voxwarp.build_template(files, out, "affine", rounds=2, **how)

    files, operations = write_cohort(3), set()
    with pytest.raises(KeyboardInterrupt):
        build("out", progress=stop)
    result = build("out", progress=lambda _, operation: operations.add(operation[:7]))
    assert "round 0" not in operations
    assert np.array_equal(reached_in(result), reached_in(build("whole")))
    before = stamps("out")
    build("out")
    assert stamps("out") == before
    seen(tissue, bent).save(files[0])
    build("out")
    assert stamps("out").items().isdisjoint(before.items())


def test_dask_builds_the_same_template(client):
    files = write_cohort()
    shared = voxwarp.build_template(files, "shared", "affine", scheduler=client, device="cpu")
    alone = voxwarp.build_template(files, "alone", "affine", device="cpu")
    assert np.array_equal(reached_in(shared), reached_in(alone))
    assert np.abs(reached_in(shared).mean(0) - SITES).max() < 1e-3


def test_subjects_may_lie_anywhere_and_an_outlier_comes_first():
    files = write_cohort(6)
    far = voxwarp.Geometry((120, 100), (0.9, 1), (500, 300))
    seen(tissue, lambda points: turned(points - (554, 350), 150), far).save(files[1])
    seen(lambda points: np.random.default_rng(0).normal(500, 100, GRID.shape)).save(files[4])
    with pytest.warns(voxwarp.VoxwarpWarning, match="<4>.mha is an outlier"):
        result = voxwarp.build_template(files, "out", "rigid")
    assert result.outliers[0].number == 4
    assert json.loads(Path("out/summary.json").read_text())["subjects"][0]["number"] == 4
    page = Path("out/report.html").read_text()
    assert page.index("subject &#60;4&#62;") < page.index("subject &#60;0&#62;")
    assert all(subject.correlation > 0.8 for subject in result.subjects if subject.number != 4)
    assert all(subject.volume == pytest.approx(1) for subject in result.subjects)


def test_a_template_refuses_what_it_cannot_do():
    files = write_cohort(2)
    Path("out/0").mkdir(parents=True)
    seen(tissue).save("out/0/result.1.mha")
    seen(lambda points: 0 * tissue(points)).save("blank.mha")
    for images, how, message in (
        (files[:1], {}, "2 to 100000 images"),
        (files, {"format": "png"}, "cannot hold"),
        (files, {"rounds": 1}, "2 to 20 rounds"),
        ([*files, "out/0/result.1.mha"], {}, "could overwrite"),
        ([*files, "blank.mha"], {}, "blank.mha: is blank"),
    ):
        with pytest.raises(voxwarp.InputError, match=message):
            voxwarp.build_template(images, "out", **how)


def test_sections_are_stacked_past_blank_and_torn_ones():
    random = np.random.default_rng(0)
    poses = [(0, 0) if z == 3 else (random.uniform(-180, 180), random.uniform(-4, 4, 2)) for z in range(9)]

    def section(z):
        def cut(points):
            if z == 6:  # One side has come away.
                points = points - (points[..., :1] > 8) * np.array([7, 5])
            return tissue(np.concatenate([points, np.full_like(points[..., :1], z / 4)], axis=-1))

        laid = seen(cut, lambda points: turned(points - poses[z][1], -poses[z][0]))
        return laid.with_array(laid.array * (z != 1) + random.normal(0, 5, GRID.shape))

    result = voxwarp.register_series(
        [section(z) for z in range(9)], preset="sections", reference=3, report=True
    )
    for z in (0, 2, 3, 4, 5, 7, 8):
        assert (
            error(result.transforms[z], lambda points, z=z: turned(points, poses[z][0]) + poses[z][1]) < 1
        ), z
    for z in (1, 3):
        assert result.transforms[z].matrix == pytest.approx(np.eye(3))
    assert all(np.linalg.det(transform.matrix) == pytest.approx(1) for transform in result.transforms)
    assert "Blank, and left in place: section 1." in result.summary.notes
    assert '"cuts"' in result.report()
    with pytest.raises(voxwarp.InputError, match="section 1 is blank"):
        voxwarp.register_series([section(z) for z in range(3)], preset="sections", reference=1)


@pytest.mark.parametrize("motion", ["auto", "rigid"])
def test_a_series_is_aligned_to_its_reference(motion):
    frames = [seen(tissue, bend(number)) for number in range(5)]
    result = voxwarp.register_series(frames, motion=motion, reference=2, out="out", report=True)
    assert error(result.transforms[2], lambda points: points) < 1e-6
    assert Path("out/TransformParameters.1.txt").exists() == (motion == "auto")
    for number, transform in enumerate(result.transforms):
        apart = bend(number)(transform.map_points(SITES)) - bend(2)(SITES)
        assert np.linalg.norm(apart, axis=1).mean() < (0.2 if motion == "auto" else 3)


def test_a_series_goes_through_a_list_in_one_resampling():
    def shift(x, y):
        return voxwarp.Transform.affine([[1, 0, x], [0, 1, y]])

    frames = [seen(tissue, lambda points, x=x: points - (x, 0)) for x in (0.5, 1.5, 2.5)]
    motion = [shift(x, 0) for x in (0, 1, 2)]
    result = voxwarp.apply_transforms([shift(0.5, 0), motion], frames, like=GRID, interpolation="linear")
    for frame, own, x in zip(result, frames, (0.5, 1.5, 2.5), strict=True):
        once = shift(x, 0).warp(own, like=GRID, interpolation="linear")
        assert frame.array == pytest.approx(once.array, abs=1e-3)
    mean = voxwarp.apply_transforms(
        [shift(0.5, 0), motion], frames, like=GRID, interpolation="linear", mean=True
    )
    assert mean.array == pytest.approx(np.mean(result, axis=0), abs=1e-3)
    whole = voxwarp.apply_transforms(
        [shift(10, 0), shift(0, 11).inverse()], frames[0], like=GRID, crop=False, dtype="int16", outside=-7
    )
    assert (whole.geometry.size, whole.array.dtype, whole.array[0, -1]) == ((120, 106), np.int16, -7)


def test_labels_are_scored_by_surfaces_and_volumes():
    grown = voxwarp.Transform.affine([[1.1, 0, 0], [0, 1.1, 0]])
    scores = voxwarp.score_labels(grown, seen(parcels(3), lambda points: 1.1 * points), seen(parcels(3)))
    assert scores["labels"]["after"] > 0.97
    assert scores["labels"]["surface"]["mean"] < 0.4
    assert [label["mean"] for label in scores["label_jacobians"]] == pytest.approx([1.21] * 3)
    assert grown.log_jacobian(GRID).array == pytest.approx(np.log(1.21), abs=1e-5)
    assert grown.log_jacobian(GRID, linear=False).array == pytest.approx(0, abs=1e-5)


def test_a_matrix_in_text_is_read_as_its_tool_means_it():
    np.savetxt("greedy.mat", [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]])
    assert voxwarp.load_transform("greedy.mat", tool="greedy").map_points([0, 0, 0]) == pytest.approx(
        [-1, -2, 3]
    )
