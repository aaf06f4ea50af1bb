"""One pair, on a worker. The program runs it, so its folder is that of `voxwarp register`."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import voxwarp_program

from .._cluster import Resources
from .._errors import Error
from .outcome import Outcome, failure, write_atomically
from .table import Row

RECORD = "batch.json"
FLAGS = {
    "fixed": "-f",
    "moving": "-m",
    "fixed_mask": "-fMask",
    "moving_mask": "-mMask",
    "fixed_labels": "--fixed-labels",
    "moving_labels": "--moving-labels",
}

# Has Linux end the program along with its worker, or it would race the worker that takes over. If the
# worker has ended already, the program does not start.
PARENT_DEATH_SIGNAL = 1
TIED_TO_PARENT = (
    f"import ctypes, os, sys; ctypes.CDLL(None).prctl({PARENT_DEATH_SIGNAL}, {signal.SIGTERM.value});"
    "os.getppid() == int(sys.argv[1]) and os.execv(sys.argv[2], sys.argv[2:])"
)


@dataclass(frozen=True)
class Settings:
    out: Path
    flags: list[str]
    """Of `voxwarp register`, for every pair."""
    method: list[str]
    """The same, with the digest of each parameter file in place of its name."""


def stamp(path: str) -> list[Any]:
    status = os.stat(path)
    return [os.path.realpath(path), status.st_size, status.st_mtime_ns]


def request_of(settings: Settings, row: Row) -> dict[str, Any]:
    """All that the results depend on."""
    return {"method": settings.method} | {column: stamp(path) for column, path in row.files.items()}


def record_in(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def finished(settings: Settings, row: Row) -> Outcome | None:
    folder = settings.out / row.id
    record = record_in(folder)
    try:
        if record["request"] == request_of(settings, row) and set(record["files"]) <= set(os.listdir(folder)):
            return Outcome(**record["outcome"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None


def run_program(words: list[str]) -> None:
    """A crash ends this pair alone. A kill need not be its fault, so it gets a second try."""
    command = [
        sys.executable,
        "-I",
        "-S",
        "-c",
        TIED_TO_PARENT,
        str(os.getpid()),
        voxwarp_program.path(),
        *words,
    ]
    for _ in range(2):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode not in (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGTERM):
            break
    if done.returncode < 0:
        hint = ", perhaps for want of memory; use fewer workers" * (done.returncode == -signal.SIGKILL)
        raise Error(f"voxwarp ended by the signal {signal.Signals(-done.returncode).name}{hint}")
    if done.returncode > 0:
        lines = done.stderr.decode(errors="backslashreplace").splitlines() or [f"status {done.returncode}"]
        raise Error(lines[-1].removeprefix("voxwarp: error: "))


def register(settings: Settings, resources: Resources, row: Row) -> Outcome:
    started, folder = time.perf_counter(), settings.out / row.id
    request = request_of(settings, row)
    if folder.is_symlink():
        raise Error(f"{folder} is a link, and results stay inside {settings.out}")
    earlier = record_in(folder).get("files", [])
    if earlier:  # They are about to be overwritten, one by one.
        write_atomically(folder / RECORD, json.dumps({"files": earlier}))

    words = ["register", "-out", str(folder), *settings.flags]
    words += [word for column, path in row.files.items() for word in (FLAGS[column], path)]
    with resources.acquire() as acquired:
        run_program([*words, "--device", acquired["device"], "-threads", str(resources.threads)])

    summary = json.loads((folder / "summary.json").read_bytes())
    files = sorted({*summary["files"], "summary.json"})
    for name in set(earlier).intersection(os.listdir(folder)).difference(files):
        (folder / name).unlink()
    outcome = Outcome(
        summary["verdict"],
        time.perf_counter() - started,
        reasons=summary["reasons"],
        device=f"opencl:{summary['opencl']['index']}" if summary["opencl"] else "cpu",
        dice=summary.get("labels", {}).get("after"),
    )
    write_atomically(
        folder / RECORD, json.dumps({"request": request, "files": files, "outcome": asdict(outcome)})
    )
    return outcome


def register_pair(shared: tuple[Settings, Resources], row: Row) -> Outcome:
    started = time.perf_counter()
    try:
        return register(*shared, row)
    except Error as error:
        return failure(str(error), time.perf_counter() - started)
    except OSError as error:
        return failure(f"{error.filename}: {error.strerror}", time.perf_counter() - started)
