import csv
import json
import re
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest
from pairs import QUICK, write_parameters

import voxwarp
from voxwarp import _cluster, _commands
from voxwarp._batch.listing import page
from voxwarp._batch.outcome import Outcome
from voxwarp._batch.table import read_table


@pytest.fixture
def batch(pair, client, monkeypatch):
    """Runs the command on these rows, and returns its status and results.csv."""
    Path("scans").mkdir()
    pair.fixed.save("scans/fixed.mha")
    pair.moving.save("scans/moving.mha")
    write_parameters(Path("quick.txt"), QUICK)
    monkeypatch.setattr(_commands.signal, "signal", lambda *_: None)
    monkeypatch.setattr(_commands.warnings, "formatwarning", _commands.warnings.formatwarning)

    def run(rows, *flags, header="id,fixed,moving", joined=True):
        Path("scans/pairs.csv").write_text("\n".join([header, *rows]))
        cluster = ["--scheduler", client.scheduler.address] if joined else []
        monkeypatch.setattr(
            sys, "argv", ["voxwarp-batch", "scans/pairs.csv", "--out", "out", *cluster, *flags]
        )
        status = _commands.batch()
        with open("out/results.csv", encoding="utf-8-sig", newline="") as file:
            return status, list(csv.DictReader(file))

    return run


def written(name):
    return Path("out", name, "summary.json").stat().st_mtime_ns


def test_it_starts_a_cluster_passes_bad_rows_and_redoes_only_what_changed(batch, pair):
    Path("scans/damaged.mha").write_text("not an image")
    rows = ["007,fixed.mha,moving.mha", "gone,fixed.mha,absent.mha", "damaged,fixed.mha,damaged.mha"]
    status, results = batch(rows, "--preset", "affine", "--workers", "1", joined=False)
    assert status == 1
    assert [(row["id"], row["verdict"]) for row in results] == [
        ("007", "ok"),
        ("gone", "failed"),
        ("damaged", "failed"),
    ]
    assert "absent.mha does not exist" in results[1]["error"]
    assert "damaged.mha" in results[2]["error"]
    assert float(results[0]["seconds"]) > 0
    assert pair.error(voxwarp.load_transform("out/007")) < 0.3

    first = written("007")
    assert batch(rows[:1], "--preset", "affine") == (0, results[:1])
    assert written("007") == first
    pair.moving.save("scans/moving.mha")
    batch(rows[:1], "--preset", "affine")
    assert written("007") > first


def test_other_settings_replace_all_earlier_results(batch):
    rows = ["a,fixed.mha,moving.mha"]
    assert batch(rows, "-p", "quick.txt", "-p", "quick.txt")[0] == 0
    Path("out/a/notes.txt").touch()
    batch(rows, "-p", "quick.txt")
    assert sorted(file.name for file in Path("out/a").glob("*.txt")) == [
        "TransformParameters.0.txt",
        "notes.txt",
    ]
    first = written("a")
    write_parameters(Path("quick.txt"), QUICK | {"NumberOfResolutions": 1})
    batch(rows, "-p", "quick.txt")
    assert written("a") > first


def test_masks_and_labels_are_used(batch, pair):
    for name, image in (("fixed", pair.fixed), ("moving", pair.moving)):
        image.with_array((image.array > 200).astype(np.uint8)).save(f"scans/{name}_labels.mha")
        image.with_array(np.zeros(image.array.shape, bool)).save("scans/empty.mha")
    rows = [
        "a,fixed.mha,moving.mha,fixed_labels.mha,fixed_labels.mha,moving_labels.mha",
        "b,fixed.mha,moving.mha,empty.mha",
    ]
    _, results = batch(rows, "-p", "quick.txt", header="id,fixed,moving,Fixed mask,fixed_labels,MovingLabels")
    assert 0.8 < float(results[0]["dice"]) < 1
    (labels,) = Path("out/a").glob("*labels*")
    assert voxwarp.read_image(labels).geometry.size == pair.fixed.geometry.size
    assert "mask" in results[1]["error"]


def test_ids_stay_text_and_inside_the_folder(batch, tmp_path):
    Path("out").mkdir()
    Path("out/linked").symlink_to(tmp_path / "scans")
    good = ["=1+1", "<b>é #?%", "-out"]
    bad = ["../up", str(tmp_path / "root"), "..", "", "results.csv", "x" * 300, "=1+1", "linked"]
    status, results = batch([f"{name},fixed.mha,moving.mha" for name in good + bad], "-p", "quick.txt")
    assert status == 1
    assert [row["verdict"] for row in results] == ["ok"] * len(good) + ["failed"] * len(bad)
    assert [row["id"] for row in results[:3]] == ["'=1+1", "<b>é #?%", "'-out"]
    assert {file.parent for file in Path().glob("**/summary.json")} == {Path("out", name) for name in good}
    index = Path("out/index.html").read_text()
    assert "<b>" not in index
    assert '"./%3Cb%3E%C3%A9%20%23%3F%25/summary.json">&lt;b&gt;é #?%<' in index


def test_a_killed_worker_loses_nothing(batch, client):
    write_parameters(Path("slow.txt"), QUICK | {"MaximumNumberOfIterations": 3000})
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    killed = []

    def kill_one_at_work():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            killed.extend([worker for worker in workers if worker.children()][:1])
            time.sleep(0.01)
        killed[0].kill()

    killer = threading.Thread(target=kill_one_at_work)
    killer.start()
    status, results = batch([f"{n},fixed.mha,moving.mha" for n in range(3)], "-p", "slow.txt")
    killer.join()
    assert not killed[0].is_running()
    assert (status, [row["verdict"] for row in results]) == (0, ["ok"] * 3)
    assert json.loads(Path("out/2/summary.json").read_text())["cpu"]["threads"] == 1


def test_tasks_take_the_least_busy_device(monkeypatch, tmp_path):
    monkeypatch.setattr(_cluster.tempfile, "tempdir", str(tmp_path))
    resources = _cluster.Resources("opencl:0,opencl:2,cpu", 1)
    with ExitStack() as tasks:
        assert tasks.enter_context(resources.acquire())["device"] == "opencl:0"
        with resources.acquire() as brief:
            assert (brief["device"], tasks.enter_context(resources.acquire())["device"]) == (
                "opencl:2",
                "cpu",
            )
        assert [tasks.enter_context(resources.acquire())["device"] for _ in range(2)] == [
            "opencl:2",
            "opencl:0",
        ]


def test_doubtful_pairs_come_first():
    outcomes = [(verdict, Outcome(verdict)) for verdict in ("ok", "failed", "doubtful")]
    assert re.findall(r'class="(\w+)"', page(outcomes, "")) == ["doubtful", "failed", "ok"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ID;Fixed;Moving\r\nZoë, 1;a b.nii;c.nii\r\n;;\r\n", "utf-8-sig"),
        ('sep=,\nid,fixed,moving,age,\n"Zoë, 1",a b.nii,c.nii,61,\n', "utf-8"),
        ("moving\tid\tfixed\r\nc.nii\tZoë, 1\ta b.nii\r\n", "utf-8-sig"),
        ('\r,,\r"id", "fixed", "moving"\r\r"Zoë, 1", a b.nii , c.nii', "utf-8"),
    ],
)
def test_a_table_may_be_as_a_spreadsheet_saves_it(text, encoding, tmp_path):
    Path("pairs.csv").write_bytes(text.encode(encoding))
    (row,) = read_table(Path("pairs.csv"))
    assert (row.id, row.error) == ("Zoë, 1", "")
    assert row.files == {"fixed": str(tmp_path / "a b.nii"), "moving": str(tmp_path / "c.nii")}


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"", "empty"),
        (b"id,fixed,moving\n", "no pair"),
        (b"a,b.nii,c.nii\n", "no column id"),
        (b"id,fixed,moving,fixed_msk\n", "did you mean fixed_mask"),
        (b"id,fixed,moving,Fixed\n", "two columns"),
        (b'id,fixed,moving\n"a,b,c\nd,e,f\n', "pairs.csv:2: .*quotation"),
        (b"PK\3\4", "workbook"),
        ("id,fixed,moving\nZoë,a,b".encode("cp1252"), "pairs.csv:2: .*CSV UTF-8"),
        ("id,fixed,moving\na,b,c".encode("utf-16"), "CSV UTF-8"),
        ("id,fixed,moving\na,b,c".encode("utf-16-le"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(data, text):
    Path("pairs.csv").write_bytes(data)
    with pytest.raises(voxwarp.InputError, match=text):
        read_table(Path("pairs.csv"))
