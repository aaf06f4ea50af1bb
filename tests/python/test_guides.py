"""Runs the commands of docs/guides as they stand. VOXWARP_UPDATE_DOCS=1 draws their pictures anew."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy import ndimage

import voxwarp
import voxwarp_program

SOURCE = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    subprocess.run([sys.executable, SOURCE / "examples/study_data.py"], cwd=folder, check=True)
    return folder


@pytest.fixture
def follow(study):
    """Runs a guide in the working folder, and returns a function that takes the panels of its picture."""

    def run(name):
        for file in study.iterdir():
            Path(file.name).symlink_to(file)
        guide = SOURCE / "docs/guides" / name
        commands = "".join(re.findall(r"```sh\n(.*?)```", guide.with_suffix(".md").read_text(), re.DOTALL))
        path = f"{Path(voxwarp_program.path()).parent}:{os.environ['PATH']}"
        subprocess.run(["bash", "-ec", commands], env=os.environ | {"PATH": path}, check=True)
        return lambda *panels: draw(guide.with_suffix(".png"), panels)

    return run


def draw(file, panels):
    if os.environ.get("VOXWARP_UPDATE_DOCS") == "1":
        apart = [np.pad(panel, ((0, 0), (0, 4), (0, 0)), constant_values=1) for panel in panels]
        voxwarp.Image(np.rint(255 * np.hstack(apart)[:, :-4]).astype(np.uint8)).save(file)
    assert file.exists()


def voxels(file):
    return (
        np.asarray(nibabel.load(file).dataobj).T if file.endswith(".nii") else voxwarp.read_image(file).array
    )


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def enlarged(image, order=3):
    plane = image[len(image) // 2] if image.ndim == 3 else image
    return ndimage.zoom(plane.astype(float), 220 / len(plane), order=order)


def grey(image):
    plane = enlarged(image)
    low, high = np.percentile(plane, [1, 99.5])
    return np.repeat(np.clip((plane - low) / (high - low), 0, 1)[..., None], 3, axis=-1)


def overlay(fixed, moving):
    return grey(fixed) * (1, 0, 1) + grey(moving) * (0, 1, 0)


def outlined(image, labels):
    picture = grey(image)
    parts = np.argmax([enlarged(labels == label) for label in range(5)], axis=0)
    picture[ndimage.maximum_filter(parts, 2) != ndimage.minimum_filter(parts, 2)] = 1, 0.7, 0
    return picture


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def test_atlas_labels(follow):
    show = follow("atlas-labels")
    scores, labels, truth = (
        summary("scored")["labels"],
        voxels("labelled/result.nii"),
        voxels("subject_labels.nii"),
    )
    assert scores["before"] < 0.75 < 0.85 < scores["after"]
    assert scores["surface"]["mean"] < 1.5
    assert np.mean(labels == truth) > 0.97
    show(*(outlined(voxels("subject.nii"), each) for each in (voxels("atlas_labels.nii"), labels)))


def test_morphometry(follow):
    show = follow("morphometry")
    logarithms = np.array([voxels(f"volumes/{number}/logJacobian.nii") for number in range(4)])
    difference, parts = logarithms[2:].mean(0) - logarithms[:2].mean(0), voxels("parts/warped_labels.nii")
    assert difference[parts == 3].mean() > 0.1  # The truth is 0.2, in a structure five voxels wide.
    assert abs(difference[parts == 1].mean()) < 0.08
    assert [each["label"] for each in summary("by_structure/3")["label_jacobians"]] == [1, 2, 3, 4]
    share = np.clip(enlarged(difference * (parts > 0)) / 0.25, -1, 1)[..., None]
    template = grey(voxels("study/template.nii"))
    coloured = template * (1 - abs(share)) + abs(share) * np.where(
        share > 0, (0.9, 0.1, 0.1), (0.1, 0.4, 0.9)
    )
    show(grey(voxels("control0.nii")), grey(voxels("patient0.nii")), template, coloured)


def test_fmri(follow):
    show = follow("fmri")
    run, labels = voxels("in_atlas/result.nii"), voxels("atlas_labels.nii")
    expected = np.array([0, 700, 500, 950, 620])[labels]
    assert run.shape == (8, *labels.shape)
    assert min(correlation(frame[labels > 1], expected[labels > 1]) for frame in run) > 0.75
    assert min(correlation(frame, run[0]) for frame in run) > 0.98
    show(grey(voxels("atlas.nii")), grey(voxels("bold.nii").mean(0)), grey(run.mean(0)))


def test_follow_up(follow):
    show = follow("follow-up")
    later = voxwarp.read_image("followup.nii")
    finding = np.loadtxt("measured/outputpoints.csv", delimiter=",", skiprows=1)
    x, y, z = np.rint((finding - later.geometry.origin) / later.geometry.spacing).astype(int)
    assert later.array[z, y, x] > -100
    for lung in summary("measured")["label_jacobians"]:
        assert lung["mean"] == pytest.approx(1 / (0.97 * 0.96 * 0.92), abs=0.08)
    assert np.array_equal(voxels("placed/result.0.nii"), later.array)
    show(*(grey(voxels(file)) for file in ("baseline.nii", "followup.nii", "aligned/result.1.nii")))


def test_channels(follow):
    show = follow("channels")
    first, second, aligned = (voxels(file) for file in ("round1.mha", "round2.mha", "aligned/result.1.mha"))
    for channel in range(3):
        assert correlation(first[6:-6, ..., channel], aligned[6:-6, ..., channel]) > 0.97
    show(overlay(first.sum(-1), second.sum(-1)), overlay(first.sum(-1), aligned.sum(-1)))


def test_doubtful(follow):
    show = follow("doubtful")
    assert summary("first_try")["verdict"] == "doubtful"
    assert "mirror" in " ".join(summary("first_try")["reasons"])
    fixed, first, second = (
        voxels(file) for file in ("section1.mha", "first_try/result.0.mha", "second_try/result.0.mha")
    )
    assert correlation(fixed, second) > 0.98
    show(overlay(fixed, first), overlay(fixed, second))
