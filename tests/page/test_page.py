"""The report, and the scores of landmarks and labels, as a user meets them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

SHIFT = 4  # Along x, in voxels of 2 mm.
STAGE = """(Registration "MultiResolutionRegistration")
(Transform "TranslationTransform")
(Metric "AdvancedMeanSquares")
(Optimizer "AdaptiveStochasticGradientDescent")
(ImageSampler "RandomCoordinate")
(NewSamplesEveryIteration "true")
(NumberOfResolutions 2)
(MaximumNumberOfIterations 150)
(HowToCombineTransforms "Compose")
(UseDirectionCosines "true")
(WriteResultImage "false")
"""
JOB = ["register", "-f", "fixed.mha", "-m", "moving.mha", "-p", "stage.txt", "-out", "out", "--device", "cpu"]
LABELS = ["--fixed-labels", "fixed_labels.mha", "--moving-labels", "moving_labels.mha"]
LANDMARKS = ["--fixed-landmarks", "fixed.csv", "--moving-landmarks", "moving.csv"]
PIXELS = """
const pixels = (image) => {
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  canvas.drawImage(image, 0, 0);
  return canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight).data;
};
const differences = all("#comparison .plane").map((plane) => {
  const [fixed, moving] = [...plane.querySelectorAll("img")].map(pixels);
  return fixed.reduce((sum, value, i) => sum + Math.abs(value - moving[i]), 0) / fixed.length;
});
"""


def write_image(name, voxels, origin=0):
    axes = voxels.ndim
    kind = {"float32": "MET_FLOAT", "int64": "MET_LONG_LONG"}[voxels.dtype.name]
    header = (
        f"ObjectType = Image\nNDims = {axes}\nDimSize = {' '.join(map(str, voxels.shape[::-1]))}\n"
        f"ElementSpacing ={' 2' * axes}\nOffset ={f' {origin}' * axes}\n"
        f"ElementType = {kind}\nElementDataFile = LOCAL\n"
    )
    Path(name).write_bytes(header.encode() + voxels.tobytes())


def write_pair(shape=(70, 90)):
    """Blobs and two boxes of labels, which lie SHIFT farther along in the moving images."""
    random = np.random.default_rng(1)
    at = np.stack(np.indices(shape), axis=-1)
    centres = random.uniform(0.3, 0.7, (12, len(shape))) * shape
    blobs = sum(np.exp(-((at - centre) ** 2).sum(axis=-1) / 14) for centre in centres).astype("f4")
    labels = np.zeros(shape, "i8")
    labels[..., 5:15, 10:18], labels[..., 20:30, 10:26] = 2**60 + 1, -3
    for role, shift in (("fixed", 0), ("moving", SHIFT)):
        write_image(f"{role}.mha", 100 * np.roll(blobs, shift, -1))
        write_image(f"{role}_labels.mha", np.roll(labels, shift, -1))
        Path(f"{role}.csv").write_text(f"x,y\n{50 + 2 * shift},60\n{70 + 2 * shift},40\n")
    Path("stage.txt").write_text(STAGE)


def summary():
    return json.loads(Path("out/summary.json").read_text())


def test_landmarks_and_labels_are_warped_and_scored(voxwarp):
    write_pair()
    said = voxwarp(*JOB, *LABELS, *LANDMARKS)
    assert "mean error 8 before" in said
    assert "mean Dice 0.625 before and 1.000 after, over 2 labels" in said
    touching = {"mean": 0, "percentile_95": 0}
    assert summary()["labels"]["each"] == [
        {"label": -3, "before": 0.75, "after": 1, "surface": touching},
        {"label": 2**60 + 1, "before": 0.5, "after": 1, "surface": touching},
    ]
    assert summary()["landmarks"]["before"] == {"mean": 8, "median": 8, "largest": 8}
    assert summary()["landmarks"]["after"]["largest"] < 0.1
    voxels = [
        Path(name).read_bytes().partition(b"LOCAL\n")[2] for name in (LABELS[1], "out/warped_labels.mha")
    ]
    assert voxels[0] == voxels[1]
    mapped = np.loadtxt("out/outputpoints.csv", delimiter=",", skiprows=1)
    assert mapped == pytest.approx(np.array([[58, 60], [78, 40]]), abs=0.1)
    assert not Path("out/report.html").exists()

    # The fixed labels may lie on a grid of their own, and the landmarks may be uneven.
    write_image("fixed_labels.mha", np.full((10, 10), -3, "i8"), origin=40)
    Path("moving.csv").write_text("x,y\n58,60\n")
    assert "only the first 1 are paired" in voxwarp(*JOB, *LABELS, *LANDMARKS)
    assert summary()["labels"]["each"] == [{"label": -3, "before": 1, "after": 2 * 60 / 160, "surface": None}]


def test_bad_landmarks_and_labels_are_refused_before_the_run(voxwarp):
    write_pair()
    assert "needs --moving-labels" in voxwarp(*JOB, *LABELS[:2], status=2)
    assert "needs --fixed-landmarks" in voxwarp(*JOB, *LANDMARKS[2:], status=2)
    write_image("fixed_labels.mha", np.zeros((9, 9), "i8"))
    assert "fixed_labels.mha: holds no labels" in voxwarp(*JOB, *LABELS, status=1)
    write_image("fixed_labels.mha", np.arange(400 * 400).reshape(400, 400))
    assert "labels have at most 100000" in voxwarp(*JOB, *LABELS, status=1)
    write_image("moving_labels.mha", np.ones((9, 9, 9), "i8"))
    assert "the labels are 3D" in voxwarp(*JOB, *LABELS, status=1)
    os.remove("moving.csv")
    assert "moving.csv" in voxwarp(*JOB, *LANDMARKS, status=1)
    assert os.listdir("out") == []


def test_the_page_of_a_volume_shows_everything(voxwarp, browse):
    write_pair((36, 40, 48))
    voxwarp(*JOB, *LABELS, "--report")
    page = browse(
        "out/report.html",
        PIXELS
        + """
        const styles = {};
        for (const button of all("button")) {
          button.click();
          one("input").value = 20;
          one("input").dispatchEvent(new Event("input"));
          const style = getComputedStyle(one(".moving"));
          styles[button.value] = [style.mixBlendMode, style.maskImage.split("(")[0], style.clipPath];
        }
        return {
          differences, styles, text: document.body.innerText,
          captions: all("#comparison figcaption").map((caption) => caption.textContent.split(",")[0]),
          jacobians: all(".jacobian").map((image) => pixels(image).every((value) => value === 255)),
          grids: all("#deformation path").map((path) =>
            path.getBBox().width / path.ownerSVGElement.viewBox.baseVal.width),
          curves: all("polyline").map((line) => line.points.length),
          outside: all("[src], [href]").filter((node) => !(node.src ?? node.href).startsWith("data:")).length,
        };""",
    )
    assert page["text"].startswith("Verdict: ok")
    for words in ("0.625 → 1.000", "Dice of 2 labels", "optimisation", "Stage 0: stage.txt\tcpu"):
        assert words in page["text"]
    assert page["captions"] == ["Axial", "Coronal", "Sagittal"] * 2
    assert min(page["differences"][:3]) > 2 > 0.5 > max(page["differences"][3:])
    assert page["styles"] == {
        "overlay": ["screen", "none", "none"],
        "checkerboard": ["normal", "repeating-conic-gradient", "none"],
        "slider": ["normal", "none", "inset(0px 0px 0px 20%)"],
    }
    assert page["jacobians"] == [True] * 3  # A shift keeps every volume.
    assert page["grids"] == pytest.approx([1] * 3, abs=0.01)
    assert page["curves"] == [50, 50]
    assert page["outside"] == 0


def test_an_x_ray_is_shown_beside_its_simulation(voxwarp, browse):
    write_pair((36, 40, 48))
    voxwarp("project", "-in", "fixed.mha", "--raw", "--size", "48", "--source", "47,-900,35", "-out", ".")
    Path("stage.txt").write_text(
        '(Transform "TranslationTransform")\n(Metric "AdvancedNormalizedCorrelation")\n'
        '(Optimizer "QuasiNewtonLBFGS")\n(NumberOfResolutions 2)\n(Interpolator "RayCastInterpolator")\n'
        '(ResampleInterpolator "FinalRayCastInterpolator")\n(FocalPoint 47 -900 35)\n'
        '(UseVolumeGeometry "true")\n(ImageSampler "Full")\n'
    )
    voxwarp(*[word.replace("fixed", "projection") for word in JOB], "--report")
    text = Path("out/report.html").read_text()
    before, after = browse("out/report.html", PIXELS + "return differences;")
    assert before > 2 > 0.5 > after
    voxwarp("report", "out")
    assert Path("out/report.html").read_text() == text


def test_names_stay_text(voxwarp, browse):
    write_pair()
    names = {
        "fixed.mha": "<img src=x onerror=alert(1)>'\"&amp;.mha",
        "moving.mha": "a</script><script>one=0</script><!--{summary}\u2028.mha",
        "stage.txt": os.fsdecode(b"<b>\xff.txt"),
    }
    for old, new in names.items():
        Path(new).parent.mkdir(parents=True, exist_ok=True)
        os.rename(old, new)
    with open(names["stage.txt"], "a") as stage:
        stage.write("(NoSuchKey 1)\n")
    voxwarp(*[names.get(word, word) for word in JOB], "--report")
    page = browse(
        "out/report.html",
        PIXELS
        + """return {
          differences, files: one("#files").textContent, warnings: one("#warnings").textContent,
          elements: [all("img").length, all("b").length, all("script").length],
        };""",
    )
    assert names["fixed.mha"] in page["files"]
    assert names["moving.mha"] in page["files"]
    assert "<b>\ufffd.txt" in page["warnings"]
    assert page["elements"] == [7, 0, 3 + 2]  # Two scripts are the test's.
    assert page["differences"][0] > 2 > 0.5 > page["differences"][1]


def test_a_run_that_stopped_has_a_page_too(voxwarp, browse):
    write_pair()
    write_image("moving.mha", np.eye(20, dtype="f4"), origin=1000)
    voxwarp(*JOB, "--report", status=1)
    text = browse("out/report.html", "return document.body.innerText;")
    assert text.startswith("Verdict: failed")
    assert "sample falls on the moving image" in text
    assert "Jacobian" not in text


def test_the_page_can_be_made_later_and_elsewhere(voxwarp, tmp_path):
    os.mkdir("project")
    os.chdir("project")
    write_pair()
    voxwarp(*JOB, "-p", "stage.txt", "--report")
    page = Path("out/report.html").read_text()
    os.remove("out/report.html")
    os.chdir(tmp_path)

    def assert_same_page(folder, *flags):
        voxwarp("report", folder, *flags)
        assert Path(folder, "report.html").read_text() == page
        os.remove(Path(folder, "report.html"))

    shutil.copytree("project/out", "alone")
    assert_same_page("alone")
    os.rename("project", "moved")
    assert_same_page("moved/out")
    assert "project/fixed.mha: this input has gone" in voxwarp("report", "alone", status=1)
    assert_same_page("alone", "-f", "moved/fixed.mha", "-m", "moved/moving.mha")
    shutil.copy("moved/fixed.mha", "moved/moving.mha")
    assert "moving.mha: this input has changed" in voxwarp("report", "moved/out", status=1)


def test_a_stale_page_goes_and_a_wrong_folder_is_named(voxwarp):
    write_pair()
    voxwarp(*JOB, "--report")
    voxwarp(*JOB)
    assert not os.path.exists("out/report.html")
    assert "give the folder that -out named" in voxwarp("report", ".", status=1)
    voxwarp("transform", "-tp", "out/TransformParameters.0.txt", "-def", "fixed.csv", "-out", "points")
    assert "is not the summary of voxwarp register" in voxwarp("report", "points", status=1)
    os.truncate("out/summary.json", 300)
    assert "summary.json: is damaged" in voxwarp("report", "out", status=1)


@pytest.mark.parametrize("preset", ["motion", "sections"])
def test_a_series_shows_its_motion_now_and_afterwards(voxwarp, browse, preset):
    write_pair()
    plane = np.frombuffer(Path("fixed.mha").read_bytes().partition(b"LOCAL\n")[2], "f4").reshape(70, 90)
    write_image("series.mha", np.stack([np.roll(plane, shift, -1) for shift in (0, 3, -2, 1)]))
    voxwarp("register", "-f", "series.mha", "--preset", preset, "--reference", "0", "--report", "-out", "out")
    script = """return [all("#motion polyline").map((line) => line.points.length),
        all("#motion img").map((image) => image.naturalWidth > 0), one("#motion text").textContent];"""
    lines, cuts, greatest_shift = shown = browse("out/report.html", script)
    assert (lines, cuts) == ([4] * 6, [True] * 4)
    assert float(greatest_shift) == pytest.approx(6, abs=0.2)
    Path("out/report.html").unlink()
    voxwarp("report", "out")
    assert browse("out/report.html", script) == shown
