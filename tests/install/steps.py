"""Runs programs, and measures a registration of the demo's pair."""

import math
import os
import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VOXWARP_BUILD", SOURCE / "build"))
PROGRAM = BUILD / "bin/voxwarp"

DEMO_SIZE = 48
# The demo's landmarks start 8.5 mm apart, and its voxels are 4.2 mm wide.
GOOD_ERROR_MM = 1.5


def attempt(*command, **options) -> subprocess.CompletedProcess:
    """Standard error is joined to standard output."""
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def run(*command, **options) -> str:
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def configure(source: Path, build: Path, tree: Path, *flags) -> subprocess.CompletedProcess:
    return attempt("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={tree}", *flags)


def build_project(source: Path, build: Path, tree: Path, *flags) -> Path:
    configured = configure(source, build, tree, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror", *flags)
    assert configured.returncode == 0, configured.stdout
    run("cmake", "--build", build)
    return build


def job(demo: Path) -> list:
    """The flags of a registration, but for -out."""
    images = ["-f", demo / "fixed.mha", "-m", demo / "moving.mha"]
    return [*images, "-p", demo / "affine.txt", "-p", demo / "bspline.txt"]


def landmark_error(transform: Path, demo: Path, truth: str = "moving_points.txt") -> float:
    """The mean distance from where a transform file sends the fixed landmarks to where they belong."""
    out = transform.parent / "points"
    points = ["-def", demo / "fixed_points.txt", "--like", demo / "fixed.mha"]
    run(PROGRAM, "transform", "-tp", transform, *points, "-out", out, "--device", "cpu")
    mapped = re.findall(r"OutputPoint = \[(.*?)\]", (out / "outputpoints.txt").read_text())
    expected = (demo / truth).read_text().splitlines()[2:]
    pairs = zip(mapped, expected, strict=True)
    distances = [math.dist(*([float(x) for x in point.split()] for point in pair)) for pair in pairs]
    return sum(distances) / len(distances)


def write_result_as(program: Path, ending: str, demo: Path, out: Path) -> None:
    """Has a program write the demo's result as out/result.ENDING."""
    text = (demo / "voxwarp/TransformParameters.0.txt").read_text()
    transform = out / "transform.txt"
    transform.write_text(re.sub(r"\(ResultImageFormat .*", f'(ResultImageFormat "{ending}")', text))
    run(program, "transform", "-tp", transform, "-in", demo / "moving.mha", "-out", out, "--device", "cpu")


def help_text(*command: str) -> str:
    return run(PROGRAM, *command, "--help")


def commands() -> list[str]:
    return re.findall(r"^  ([a-z]+) ", help_text(), re.MULTILINE)
