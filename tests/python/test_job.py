"""What the library's job brings to Python: scores, folders, several pairs, series and dry runs."""

import io
import json
import pickle
import warnings
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from pairs import QUICK, points_of, texture

import voxwarp


def test_scores_evidence_and_the_report_come_back_and_are_saved(flat_pair):
    pair = flat_pair
    labels = {f"{side}_labels": getattr(pair, side).array > 600 for side in ("fixed", "moving")}
    targets = voxwarp.Transform.affine(pair.matrix).map_points(pair.points)
    result = voxwarp.register(
        pair.fixed,
        pair.moving,
        parameters=QUICK,
        fixed_landmarks=pair.points,
        moving_landmarks=targets,
        report=True,
        **labels,
    )
    assert result.summary.landmarks["after"]["mean"] == pytest.approx(pair.error(result.transform))
    assert result.summary.labels["after"] > max(0.9, result.summary.labels["before"])
    result.save("out")
    saved = json.loads(Path("out/summary.json").read_text())
    assert saved["labels"] == result.summary.labels
    assert saved["evidence"]["overlap"] == result.summary.evidence["overlap"]
    assert "data:image/png" in result.report()
    assert Path("out/report.html").exists()
    assert pair.error(voxwarp.load_transform("out")) < 0.3
    assert pickle.loads(pickle.dumps(result)).report() == result.report()


def test_a_folder_gets_the_programs_files_and_a_dry_run_makes_none(flat_pair):
    plan = voxwarp.register(flat_pair.fixed, flat_pair.moving, parameters=QUICK, out="out", dry_run=True)
    assert [operation.name for operation in plan.operations][:2] == ["stage 0, level 0", "stage 0, level 1"]
    assert plan.obstacle is None
    assert "Host memory" in str(plan)
    assert not Path("out").exists()
    result = voxwarp.register(flat_pair.fixed, flat_pair.moving, "affine", out="out")
    np.testing.assert_array_equal(voxwarp.read_image("out/result.0.nii").array, result.image.array)


def test_each_metric_reads_its_own_pair(flat_pair):
    pair = flat_pair
    decoy = pair.moving.with_array(pair.moving.array[::-1])
    keys = QUICK | {
        "Registration": "MultiMetricMultiResolutionRegistration",
        "Metric": [QUICK["Metric"]] * 2,
        "Metric0Weight": 0,
    }
    with pytest.warns(voxwarp.VoxwarpWarning, match="verdict"):  # It is on the first pair.
        result = voxwarp.register(pair.fixed, [decoy, pair.moving], parameters=keys)
    assert pair.error(result.transform) < 0.3


def test_a_dense_stage_follows_a_linear_one(flat_pair):
    pair = flat_pair
    shift = QUICK | {"Transform": "TranslationTransform"}
    with warnings.catch_warnings(action="ignore", category=voxwarp.VoxwarpWarning):
        errors = [
            pair.error(voxwarp.register(pair.fixed, pair.moving, parameters=stages).transform)
            for stages in ([shift], [shift, voxwarp.DenseStage()])
        ]
    assert errors[1] < errors[0] / 2


def test_stages_of_ants_add_one_link_that_the_folder_holds(flat_pair):
    pair = flat_pair
    affine = voxwarp.AntsStage("affine", sampler="regular", sampled_share=0.5)
    syn = voxwarp.AntsStage("syn", [voxwarp.AntsMetric("local_correlation", radius=3), "mattes"], step=0.2)
    with warnings.catch_warnings(action="ignore", category=voxwarp.VoxwarpWarning):
        linear = voxwarp.register(pair.fixed, pair.moving, parameters=affine).transform
        bent = voxwarp.register(pair.fixed, pair.moving, parameters=[affine, syn], out="out").transform
        resumed = voxwarp.register(pair.fixed, pair.moving, parameters=syn, initial=linear).transform
    assert pair.error(bent) < 0.75 * pair.error(linear)
    assert pair.error(voxwarp.load_transform("out")) == pytest.approx(pair.error(bent), abs=1e-3)
    assert pair.error(resumed) == pytest.approx(pair.error(bent), abs=0.01)
    with pytest.raises(voxwarp.InputError, match="every level"):
        voxwarp.register(pair.fixed, pair.moving, parameters=voxwarp.AntsStage(iterations=[5]))


def moving_frames(dimension):
    geometry = voxwarp.Geometry((44, 40, 30)[:dimension])
    points, shifts = points_of(geometry), [-1.5, 0.5, 1.0]
    frames = []
    for shift in shifts:
        moved = points - shift * np.eye(dimension)[0] - np.array(geometry.size) / 2
        frames.append(texture(moved, 14) / (1 + np.linalg.norm(moved / 13, axis=-1) ** 8))
    return np.array(frames, np.float32), shifts


def as_file(frames):
    sitk.WriteImage(sitk.GetImageFromArray(frames, isVector=False), "series.mha")
    return "series.mha"


@pytest.mark.parametrize(
    ("dimension", "make", "back"),
    [
        (2, lambda frames: frames, lambda image: image),
        (2, lambda frames: voxwarp.Image(frames), lambda image: image.array),
        (2, lambda frames: [voxwarp.Image(frame) for frame in frames], np.array),
        (2, as_file, np.array),
        (
            3,
            lambda frames: nibabel.Nifti1Image(frames.T, np.diag([-1.0, -1, 1, 1])),
            lambda image: image.get_fdata().T,
        ),
        (3, lambda frames: sitk.GetImageFromArray(frames, isVector=False), sitk.GetArrayFromImage),
    ],
)
def test_a_series_of_any_kind_comes_back_aligned_with_its_motion(dimension, make, back):
    frames, shifts = moving_frames(dimension)
    result = voxwarp.register_series(make(frames))
    np.testing.assert_allclose(result.motion["shift_x"], shifts, atol=0.15)
    assert back(result.image).shape == frames.shape
    assert back(result.image).std(axis=0).mean() < frames.std(axis=0).mean() / 5
    result.save("out")
    table = np.genfromtxt("out/motion.csv", delimiter=",", names=True)
    assert table.dtype.names == result.motion.dtype.names
    np.testing.assert_allclose(table["shift_x"], result.motion["shift_x"], atol=1e-3)


def test_simpleitks_transforms_are_taken(flat_pair):
    spline = sitk.BSplineTransformInitializer(sitk.Image((60, 60), sitk.sitkFloat32), (2, 2))
    spline.SetParameters(np.random.default_rng(0).normal(size=spline.GetNumberOfParameters()).tolist())
    given = sitk.CompositeTransform([sitk.Euler2DTransform((3, 4), 0.2, (1, 2)), spline])
    expected = given.TransformPoint((20.0, 30.0))
    np.testing.assert_allclose(voxwarp.load_transform(given).map_points([20, 30]), expected, atol=1e-6)
    chained = voxwarp.Transform.affine(np.eye(3)).then(given)
    np.testing.assert_allclose(chained.map_points([20, 30]), expected, atol=1e-6)

    truth = sitk.AffineTransform(flat_pair.matrix[:2, :2].ravel().tolist(), flat_pair.matrix[:2, 2].tolist())
    still = QUICK | {"MaximumNumberOfIterations": 0}
    assert (
        flat_pair.error(
            voxwarp.register(flat_pair.fixed, flat_pair.moving, parameters=still, initial=truth).transform
        )
        < 1e-6
    )


def test_a_result_that_an_earlier_release_pickled_opens(flat_pair):
    result = voxwarp.register(flat_pair.fixed, flat_pair.moving, parameters=QUICK)
    # These are the fields that the first release had.
    for held, names in (
        (result.summary, {"verdict", "reasons", "device", "fallbacks", "warnings", "stages", "seconds"}),
        (result, {"image", "transform", "summary", "_overlay"}),
    ):
        for name in vars(held).keys() - names:
            del vars(held)[name]
    opened = pickle.loads(pickle.dumps(result))
    assert opened.summary["evidence"] is None
    assert "<img" in opened._repr_html_()


WRONG = [
    object(),
    "no\0such",
    "\ud800",
    b"bytes",
    -1.5,
    2**70,
    [[1], [1, 2]],
    {1: 2},
    np.ones(7),
    1j,
    int,
    io.BytesIO(),
]


def calls_of(pair):
    """Each public call, with arguments that are right."""
    transform, image = voxwarp.Transform.affine(np.eye(3)), pair.fixed
    options = dict.fromkeys(["threads", "progress"]) | {
        "device": "cpu",
        "allow_fallback": True,
        "device_memory": 0,
    }
    kinds = ("mask", "points", "landmarks", "labels")
    optional = [f"{side}_{kind}" for side in ("fixed", "moving") for kind in kinds]
    pairs = {"fixed": image, "moving": image, "dry_run": True, "warp": True, "report": False}
    return [
        (voxwarp.register, pairs | options | dict.fromkeys([*optional, "initial", "out", "parameters"])),
        (voxwarp.register, pairs | dict.fromkeys(["preset", "quality", "smoothness", "allow_mirror"])),
        (
            voxwarp.register_series,
            {"series": [image, image], "dry_run": True, "mask": None, "parameters": None},
        ),
        (
            lambda **dense: voxwarp.register(**pairs, parameters=voxwarp.DenseStage(**dense)),
            vars(voxwarp.DenseStage()),
        ),
        (
            lambda **ants: voxwarp.register(**pairs, parameters=voxwarp.AntsStage(**ants)),
            vars(voxwarp.AntsStage()),
        ),
        (
            transform.warp,
            {
                "image": image,
                "like": image,
                "labels": False,
                "interpolation": None,
                "outside": None,
                "dtype": None,
            },
        ),
        (
            voxwarp.register,
            pairs
            | dict.fromkeys(
                ["symmetric", "restrict", "weights", "all_channels", "guide_labels", "header_only"]
            ),
        ),
        (
            voxwarp.register_series,
            {"series": [image, image], "dry_run": True}
            | dict.fromkeys(["preset", "motion", "reference", "quality", "report"]),
        ),
        (
            voxwarp.apply_transforms,
            {"transforms": [transform], "image": image, "like": image}
            | dict.fromkeys(["inverse", "labels", "interpolation", "outside", "dtype", "crop", "mean"]),
        ),
        (voxwarp.score_labels, {"transforms": transform, "fixed_labels": image, "moving_labels": None}),
        (
            voxwarp.build_template,
            {"images": ["absent.mha"] * 2, "out": "out", "preset": "rigid", "rounds": 2, "format": ""}
            | dict.fromkeys(["quality", "smoothness", "allow_mirror", "spacing", "channel", "workers"]),
        ),
        (voxwarp.load_transform, {"path": "absent.mat", "tool": "fsl", "fixed": image, "moving": image}),
        (transform.displacement, {"like": image}),
        (transform.map_points, {"points": [0, 0]}),
        (transform.then, {"other": transform}),
        (transform.save, {"path": "out"}),
        (voxwarp.Transform.affine, {"matrix": np.eye(3)}),
        (voxwarp.Transform.from_field, {"displacements": image}),
        (voxwarp.load_transform, {"path": "out"}),
        (voxwarp.read_image, {"file": "image.mha"}),
        (image.save, {"file": "image.mha"}),
        (image.with_array, {"array": image.array}),
        (voxwarp.Image, {"array": image.array, "spacing": None, "origin": None, "direction": None}),
        (voxwarp.Geometry, {"size": (3, 4), "spacing": None, "origin": None, "direction": None}),
        (image.geometry.to_points, {"indices": [0, 0]}),
        (image.geometry.to_indices, {"points": [0, 0]}),
    ]


def test_no_wrong_argument_draws_a_foreign_exception(flat_pair):
    foreign = []
    for call, arguments in calls_of(flat_pair):
        for name, wrong in ((name, wrong) for name in arguments for wrong in WRONG):
            if name == "progress" and callable(wrong):
                continue  # What a callback raises is the caller's own.
            try:
                with warnings.catch_warnings(action="ignore"):
                    call(**arguments | {name: wrong})
            except voxwarp.Error:
                pass
            except Exception as error:
                foreign.append(f"{call.__name__}({name}={wrong!r:.20}): {error!r:.100}")
    assert not foreign, "\n".join(foreign)
