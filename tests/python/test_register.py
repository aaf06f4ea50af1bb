import base64
import json
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
from pairs import BENT, QUICK, make_pair, write_parameters

import voxwarp


@pytest.mark.parametrize("preset", ["affine", "deformable"])
def test_a_preset_registers(pair, preset):
    result = voxwarp.register(pair.fixed, pair.moving, preset=preset)
    assert pair.error(result.transform) < 0.3
    assert (result.transform.matrix is None) == (preset == "deformable")
    assert result.summary.verdict == result.summary["verdict"] == "ok"
    again = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(again.transform.warp(pair.moving).array, result.image.array)


def test_files_dictionaries_and_the_program_give_the_same_digits(pair):
    pair.fixed.save("fixed.mha")
    pair.moving.save("moving.mha")
    files = [write_parameters(Path(name), keys) for name, keys in (("a.txt", QUICK), ("b.txt", BENT))]
    words = ["-f", "fixed.mha", "-m", "moving.mha", "-p", files[0], "-p", files[1], "-out", "out"]
    subprocess.run(
        [sys.executable, "-c", "import voxwarp_program as p; p.main()", "register", *words], check=True
    )
    expected = voxwarp.load_transform("out").map_points(pair.points)
    for parameters in (files, [QUICK, BENT], [files[0], BENT]):
        result = voxwarp.register(pair.fixed, "moving.mha", parameters=parameters, warp=False, threads=1)
        np.testing.assert_allclose(result.transform.map_points(pair.points), expected, atol=1e-9)
    assert result.image is None
    assert [stage.iterations for stage in result.summary.stages] == [200, 40]
    assert result.summary.verdict == json.loads(Path("out/summary.json").read_text())["verdict"]


def test_an_initial_transform_and_landmarks_are_used(pair):
    truth = voxwarp.Transform.affine(pair.matrix)
    still = QUICK | {"MaximumNumberOfIterations": 0}
    assert (
        pair.error(voxwarp.register(pair.fixed, pair.moving, parameters=still, initial=truth).transform)
        < 1e-6
    )
    guided = QUICK | {
        "Registration": "MultiMetricMultiResolutionRegistration",
        "Metric": [QUICK["Metric"], "CorrespondingPointsEuclideanDistanceMetric"],
        "Metric0Weight": np.float32(0),
    }
    landmarks = {"fixed_points": pair.points, "moving_points": truth.map_points(pair.points)}
    assert (
        pair.error(voxwarp.register(pair.fixed, pair.moving, parameters=guided, **landmarks).transform) < 0.5
    )


def test_a_bad_verdict_and_an_unknown_key_are_warnings(pair):
    noise = pair.moving.with_array(np.random.default_rng(0).random(pair.moving.array.shape))
    with pytest.warns(voxwarp.VoxwarpWarning) as heard:
        result = voxwarp.register(pair.fixed, noise, parameters=QUICK | {"MaximumNumberOfIteration": 3})
    assert result.summary.verdict == "failed"
    assert "MaximumNumberOfIteration" in str(heard[0].message)
    assert result.summary.reasons[0] in str(heard[-1].message)
    assert heard[0].filename == __file__


@pytest.mark.parametrize(
    ("given", "error", "text"),
    [
        ({"moving": "absent\udcff.mha"}, voxwarp.InputError, "absent"),
        ({"moving": {1, 2}}, TypeError, "moving is a set"),
        ({"moving": voxwarp.Image(np.ones((9, 9)))}, ValueError, "moving is 2D"),
        ({"moving": voxwarp.Image(np.ones((9, 9, 9, 2))), "moving_channel": 2}, ValueError, "no channel 2"),
        ({"preset": "elastic"}, ValueError, "rigid, affine, deformable"),
        ({"preset": "rigid", "parameters": QUICK}, ValueError, "either"),
        ({"parameters": []}, ValueError, "at least one stage"),
        ({"parameters": QUICK | {"Metric": "MatesMI"}}, ValueError, "MatesMI"),
        ({"parameters": QUICK | {"Metric": None}}, ValueError, "Metric is None"),
        ({"smoothness": -1}, ValueError, "smoothness"),
        ({"device": "gpu"}, ValueError, "opencl:N"),
        ({"device": "opencl:99", "allow_fallback": False}, voxwarp.DeviceError, "OpenCL"),
        ({"threads": 0}, ValueError, "threads is 0"),
        ({"thread": 1}, TypeError, "'thread'"),
        ({"parameters": QUICK, "initial": voxwarp.Transform.affine(np.eye(3, 4) + 900 * np.eye(3, 4, 3))},
         voxwarp.RegistrationError, "sample"),
    ],
)  # fmt: skip
def test_errors_name_their_cause(pair, given, error, text):
    with pytest.raises(error, match=re.escape(text)) as raised:
        voxwarp.register(**{"fixed": pair.fixed, "moving": pair.moving} | given)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.parametrize(
    "arguments",
    [
        (np.ones(5),),
        (np.ones((0, 5)),),
        (np.ones((5, 5), complex),),
        (np.ones((5, 5)), (1, 1, 1)),
        (np.ones((5, 5)), (1, -1)),
        (np.ones((5, 5)), None, (0, np.nan)),
        (np.ones((5, 5, 5)), 2.0),
    ],
)
def test_an_impossible_image_is_refused(arguments):
    with pytest.raises(voxwarp.InputError):
        voxwarp.Image(*arguments)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_notebook_shows_the_overlay_closing(dimension):
    pair = make_pair(dimension)
    result = voxwarp.register(pair.fixed, pair.moving, parameters=QUICK)
    page = replace(result, summary=replace(result.summary, reasons=["<script>"]))._repr_html_()
    assert "<script>" not in page
    tints = []
    for picture in re.findall(r"base64,([^\"]+)", page):
        Path("overlay.png").write_bytes(base64.b64decode(picture))
        pixels = voxwarp.read_image("overlay.png").array.astype(int)
        assert pixels.max() == 255
        tints.append(np.abs(pixels[..., 0] - pixels[..., 1]).mean())
    assert tints[0] > 4 * tints[1]


def test_the_frames_of_a_series_are_not_taken_for_colours():
    series = nibabel.Nifti1Image(np.ones((9, 8, 7, 3), np.float32), np.eye(4))
    with pytest.raises(voxwarp.InputError, match="moving is a series"):
        voxwarp.register(series.slicer[..., 0], series)


def test_a_folder_gives_its_last_run(pair):
    pair.fixed.save("fixed.mha")
    pair.moving.save("moving.mha")
    for preset in ("deformable", "rigid"):
        words = f"register -f fixed.mha -m moving.mha --preset {preset} -out out".split()
        subprocess.run([Path(voxwarp.__file__).parent / "bin/voxwarp", *words], check=True)
    assert not Path("out/TransformParameters.1.txt").exists()
    assert voxwarp.load_transform("out").matrix is not None


def test_an_x_ray_comes_back_in_float(pair):
    pair.moving.with_array((20 * pair.moving.array).astype(np.int16)).save("volume.mha")
    words = ["project", "-in", "volume.mha", "--raw", "--size", "40", "--source", "40,-900,60", "-out", "."]
    subprocess.run([Path(voxwarp.__file__).parent / "bin/voxwarp", *words], check=True)
    keys = {
        "Transform": "TranslationTransform",
        "Metric": "AdvancedNormalizedCorrelation",
        "Optimizer": "QuasiNewtonLBFGS",
        "NumberOfResolutions": 1,
        "ImageSampler": "Full",
        "Interpolator": "RayCastInterpolator",
        "ResampleInterpolator": "FinalRayCastInterpolator",
        "FocalPoint": [40, -900, 60],
        "UseVolumeGeometry": True,
    }
    result = voxwarp.register("projection.mha", "volume.mha", parameters=keys)
    xray = voxwarp.read_image("projection.mha").array
    assert xray.max() > 2**15
    for image in (result.image, result.transform.warp("volume.mha")):
        np.testing.assert_allclose(image.array, xray, atol=0.02 * xray.max())
    assert result._repr_html_().count("<img") == 1
    with pytest.raises(voxwarp.InputError, match="X-ray"):
        result.transform.warp("volume.mha", labels=True)
