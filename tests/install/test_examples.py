"""The examples, built against the installed tree."""

import re
import statistics
from array import array

import pytest
from steps import GOOD_ERROR_MM, attempt, build_project, landmark_error, run


@pytest.fixture(scope="module")
def examples(tree, tmp_path_factory):
    return build_project(tree / "share/doc/voxwarp/examples", tmp_path_factory.mktemp("examples"), tree)


def test_plain_arrays(examples):
    point = re.search(r"maps to \((.*), (.*?)\);", run(examples / "plain_arrays")).groups()
    assert [float(x) for x in point] == pytest.approx([27, 26], abs=0.1)


def test_atlas_goes_on_after_a_bad_image(examples, demo, tmp_path):
    images = [demo / "moving.mha", demo / "absent.mha", demo / "fixed.mha"]
    done = attempt(examples / "atlas", demo / "fixed.mha", tmp_path, *images)
    assert done.returncode == 1
    assert "absent.mha failed" in done.stdout
    assert landmark_error(tmp_path / "1.txt", demo) < GOOD_ERROR_MM
    assert not (tmp_path / "2.txt").exists()
    assert landmark_error(tmp_path / "3.txt", demo, truth="fixed_points.txt") < GOOD_ERROR_MM


def test_itk_pipeline(examples, demo, tmp_path):
    run(examples / "itk_pipeline", demo / "fixed.mha", demo / "moving.mha", tmp_path)
    assert landmark_error(tmp_path / "transform.txt", demo) < GOOD_ERROR_MM
    voxels = array("f", (tmp_path / "result.mha").read_bytes().partition(b"LOCAL\n")[2])
    registered = array("h", (demo / "voxwarp/result.1.mha").read_bytes().partition(b"LOCAL\n")[2])
    assert statistics.correlation(voxels, registered) > 0.95
