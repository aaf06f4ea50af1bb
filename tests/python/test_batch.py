import csv
import json
import os
import re
import shutil
import signal
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from pairs import QUICK, write_parameters
from scipy import ndimage

import voxwarp
from voxwarp import _cluster, _commands
from voxwarp._batch import pair as batch_pair
from voxwarp._batch import worker as batch_worker
from voxwarp._batch.listing import page
from voxwarp._batch.outcome import Outcome
from voxwarp._batch.record import Settings, digest, request_of
from voxwarp._batch.table import LOCK, Row, read_table
from voxwarp._lock import locked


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


def test_columns_steer_a_preset(batch, pair):
    for side, image in (("fixed", pair.fixed), ("moving", pair.moving)):
        image.with_array((image.array > 500).astype(np.uint8)).save(f"scans/{side}_parts.mha")
    header = "id,fixed,moving,Moving guide labels,fixed_guide_labels,fixed_1,moving_1"
    both = "fixed.mha,moving.mha"
    rows = [f"all,{both},moving_parts.mha,fixed_parts.mha,{both}", f"half,{both},moving_parts.mha,,{both}"]
    _, results = batch(rows, "--preset", "similarity", "--symmetric", "--weights", "2,1", header=header)
    assert [row["verdict"] for row in results] == ["ok", "failed"]
    assert "go together" in results[1]["error"]
    assert pair.error(voxwarp.load_transform("out/all/InverseTransformParameters.0.txt").inverse()) < 0.3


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


def test_landmarks_are_scored_and_an_unused_column_is_named(batch, pair):
    moved = pair.points @ pair.matrix[:3, :3].T + pair.matrix[:3, 3]
    for name, points in (("f", pair.points), ("m", moved)):
        np.savetxt(f"scans/{name}.txt", points, header=f"point\n{len(points)}", comments="")
    header = "id,fixed,moving,Fixed landmarks,moving_landmarks,brain mask,"
    with pytest.warns(voxwarp.VoxwarpWarning, match="not used: 'brain mask', number 7"):
        _, (result,) = batch(["a,fixed.mha,moving.mha,f.txt,m.txt,b.mha,x"], "-p", "quick.txt", header=header)
    assert float(result["landmark_error"]) == pytest.approx(
        pair.error(voxwarp.load_transform("out/a")), abs=1e-3
    )


def test_the_warnings_of_the_summary_are_listed_and_printed_once(batch, capsys):
    write_parameters(Path("quick.txt"), QUICK | {"NumberOfSpatialSample": 5})
    _, results = batch([f"{name},fixed.mha,moving.mha" for name in "ab"], "-p", "quick.txt")
    (warning,) = json.loads(Path("out/a/summary.json").read_text())["warnings"]
    assert [row["warnings"] for row in results] == [warning] * 2
    assert capsys.readouterr().err.count(warning) == 1


def test_a_rerun_notices_every_file_that_a_row_reads(batch, pair):
    pair.moving.save("scans/moving.mhd")
    still = voxwarp.register(pair.fixed, pair.fixed, parameters=[QUICK, QUICK], warp=False).transform
    still.save("scans/start")

    def rerun():
        row = "a,fixed.mha,moving.mhd,start/TransformParameters.1.txt"
        assert batch([row], "-p", "quick.txt", header="id,fixed,moving,initial_transform")[0] == 0
        return written("a")

    before = rerun()
    assert rerun() == before
    for file in (Path("scans/moving.raw"), Path("scans/start/TransformParameters.0.txt")):
        # As `cp -p` would, this leaves the size and the modification time as they were.
        status = file.stat()
        file.write_bytes(file.read_bytes())
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert rerun() > before
        before = written("a")
    Path("out/a/summary.json").write_text("{}")
    rerun()
    assert json.loads(Path("out/a/summary.json").read_text())["verdict"] == "ok"


def test_a_rerun_notices_a_slice_of_a_folder(flat_pair):
    Path("scans/slices").mkdir(parents=True)
    picture = voxwarp.Image(flat_pair.fixed.array.astype(np.int16))
    picture.save("scans/slices/1.dcm")
    settings, row = Settings(Path("out"), [], []), Row("a", {"moving": "scans/slices"})
    before = request_of(settings, row)
    assert request_of(settings, row) == before
    with open("scans/slices/1.dcm", "r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"\1\1")
    assert request_of(settings, row) != before


def test_a_record_of_version_1_still_counts(batch):
    rows = ["a,fixed.mha,moving.mha"]
    batch(rows, "-p", "quick.txt")
    request = {"method": [digest("quick.txt")]}
    for column in ("fixed", "moving"):
        file = Path(f"scans/{column}.mha").resolve()
        request[column] = [str(file), file.stat().st_size, file.stat().st_mtime_ns]
    outcome = {"verdict": "ok", "seconds": 77, "error": "", "reasons": [], "device": "cpu", "dice": None}
    record = {"request": request, "files": ["TransformParameters.0.txt", "summary.json"], "outcome": outcome}
    Path("out/a/batch.json").write_text(json.dumps(record))
    assert batch(rows, "-p", "quick.txt")[1][0]["seconds"] == "77.000"
    os.utime("scans/moving.mha", (0, 0))
    assert batch(rows, "-p", "quick.txt")[1][0]["seconds"] != "77.000"


def test_no_row_destroys_an_input_in_a_results_folder(batch):
    batch(["a,fixed.mha,moving.mha"], "-p", "quick.txt", "-p", "quick.txt")
    result = Path("out/a/result.1.mhd").absolute()
    files = [result, result.with_suffix(".raw")]
    before = [file.read_bytes() for file in files]
    _, (first, second) = batch(["a,fixed.mha,moving.mha", f"b,fixed.mha,{result}"], "-p", "quick.txt")
    assert "the row b reads it" in first["error"]
    assert second["verdict"] == "ok"
    for stages in (2, 1):
        batch([f"a,fixed.mha,{result}"], *["-p", "quick.txt"] * stages)
        assert [file.read_bytes() for file in files] == before

    # No summary lists this one, but it has a result's name. Any other input may lie in a row's folder.
    Path("out/c").mkdir()
    Path("out/d").mkdir()
    for name in ("c/result.0.mha", "d/scan.mha"):
        shutil.copy("scans/moving.mha", Path("out", name))
    rows = ["c,fixed.mha,../out/d/scan.mha", "d,../out/c/result.0.mha,../out/d/scan.mha"]
    _, (first, second) = batch(rows, "-p", "quick.txt")
    assert "the row d reads it" in first["error"]
    assert second["verdict"] == "ok"


def test_a_second_batch_is_refused_and_links_are_not_written_through(batch, capsys):
    Path("out/a").mkdir(parents=True)
    Path("thesis.txt").write_text("mine")
    for name in ("results.csv", "index.html", "a/batch.json"):
        Path("out", name).symlink_to(Path("thesis.txt").absolute())
    with locked(Path("out", LOCK)):
        assert batch(["a,fixed.mha,moving.mha"], "-p", "quick.txt")[0] == 1
    assert "another job" in capsys.readouterr().err
    assert not Path("out/a/summary.json").exists()
    assert batch(["a,fixed.mha,moving.mha"], "-p", "quick.txt")[0] == 0
    assert Path("thesis.txt").read_text() == "mine"


def test_the_verdict_comes_from_this_runs_summary(pair):
    pair.fixed.save("fixed.mha")
    pair.fixed.with_array(np.random.default_rng(0).random(pair.fixed.array.shape, np.float32)).save(
        "noise.mha"
    )
    quick = str(write_parameters(Path("quick.txt").absolute(), QUICK))

    def run(moving, *flags):
        shared = Settings(Path("out").absolute(), list(flags), [quick]), _cluster.Resources("cpu", 1)
        return batch_pair.register_pair(shared, Row("a", {"fixed": "fixed.mha", "moving": moving}))

    against = run("noise.mha", "--strict")  # The program ends with status 3.
    assert (against.verdict != "ok", against.error) == (True, "")
    assert against.reasons == json.loads(Path("out/a/summary.json").read_text())["reasons"]
    assert Path("out/a/batch.json").exists()

    assert run("fixed.mha").verdict == "ok"
    refused = run("fixed.mha", "--no-such-flag")
    assert refused.verdict == "failed"
    assert "--no-such-flag" in refused.error
    assert not Path("out/a/batch.json").exists()


def test_one_smoothness_is_chosen_for_all_and_a_failed_verdict_gives_status_3(batch, flat_pair):
    voxels = flat_pair.fixed.array
    places = np.indices(voxels.shape)
    bent = ndimage.map_coordinates(voxels, places + 3 * np.sin(places[::-1] / 12), order=1)
    flat_pair.fixed.save("scans/f.mha")
    flat_pair.fixed.with_array(bent).save("scans/m.mha")
    status, results = batch(["a,f.mha,m.mha", "b,m.mha,f.mha"], "--smoothness", "common")
    chosen = [
        json.loads(file.read_text())["smoothness"] for file in Path("out").glob("*-trials/*/summary.json")
    ]
    assert (status, len(chosen)) == (0, 2)
    assert [float(row["smoothness"]) for row in results] == pytest.approx([max(chosen)] * 2, abs=1e-3)

    noise = np.random.default_rng(0).random(flat_pair.fixed.array.shape, np.float32)
    flat_pair.fixed.with_array(noise).save("scans/noise.mha")
    status, results = batch(["a,f.mha,noise.mha"], "--preset", "rigid")
    assert (status, results[0]["verdict"], results[0]["error"]) == (3, "failed", "")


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
    deadline = time.monotonic() + 60
    while any(worker.children() for worker in workers) and time.monotonic() < deadline:
        time.sleep(0.1)  # Those of earlier tests end once they are idle.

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


def test_a_process_serves_pair_after_pair_and_a_crash_costs_one(pair, monkeypatch):
    pair.fixed.save("fixed.mha")
    pair.moving.save("moving.mha")
    quick = write_parameters(Path("quick.txt").absolute(), QUICK)
    slow = write_parameters(Path("slow.txt").absolute(), QUICK | {"MaximumNumberOfIterations": 10**7})
    worker = batch_worker.workers.own

    def run(name, fixed="fixed.mha", parameters=quick):
        shared = Settings(Path("out").absolute(), [], [str(parameters)]), _cluster.Resources("cpu", 1)
        return batch_pair.register_pair(shared, Row(name, {"fixed": fixed, "moving": "moving.mha"}))

    def transform(name):
        return Path("out", name, "TransformParameters.0.txt").read_text()

    assert run("a").verdict == "ok"
    first = worker.process
    assert "absent.mha" in run("bad", "absent.mha").error
    assert run("b").verdict == "ok"
    assert transform("b") == transform("a")
    # The pyramid that was kept does not outlive the image that it was made from.
    pair.moving.save("fixed.mha")
    run("c")
    assert worker.process is first

    threading.Timer(0.3, first.send_signal, [signal.SIGSEGV]).start()
    assert "SIGSEGV" in run("crash", parameters=slow).error
    monkeypatch.setattr(batch_worker, "IDLE_SECONDS", 0)
    run("d")
    assert transform("d") == transform("c") != transform("a")
    deadline = time.monotonic() + 60
    while worker.process is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert worker.process is None


@pytest.mark.parametrize(
    ("wanted", "kinds", "shared_out"),
    [
        ("auto", ["integrated Intel", "card NVIDIA"], ["auto"]),
        ("auto", ["integrated Intel", "card NVIDIA", "card NVIDIA"], ["auto:1", "auto:2"]),
        ("auto", ["card ROCm", "card rusticl"], ["auto"]),
        ("auto", ["cpu PoCL", "cpu PoCL"], ["auto"]),
        ("opencl", ["cpu PoCL", "card ROCm", "card ROCm", "card rusticl"], ["opencl:1", "opencl:2"]),
        ("opencl", ["cpu PoCL", "cpu PoCL"], ["opencl:0", "opencl:1"]),
    ],
)
def test_only_a_hosts_best_devices_are_shared_out(monkeypatch, wanted, kinds, shared_out):
    found = [
        SimpleNamespace(index=index, is_gpu=kind != "cpu", is_integrated=kind != "card", platform=platform)
        for index, (kind, platform) in enumerate(map(str.split, kinds))
    ]
    monkeypatch.setattr(_cluster._core, "opencl_devices", lambda: found)
    assert _cluster.devices_here.__wrapped__(wanted) == shared_out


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
        ('sep=,\nid,fixed,moving,age,\n"Zoë, 1",a b.nii,c.nii,,\n', "utf-8"),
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
        (b"id,fixed,moving,fixed_landmark\n", "did you mean fixed_landmarks"),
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
