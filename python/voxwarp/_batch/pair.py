"""One pair, on a worker. `voxwarp register` runs it, and owns everything in its folder but batch.json."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import voxwarp_program

from .._cluster import Resources
from .._errors import Error
from .columns import FILE_COLUMNS
from .outcome import Outcome, failure
from .record import RECORD, SUMMARY, Settings, request_of, stamp, write_record
from .table import Row

# With status 3, every result was written, but the verdict is against them.
FINISHED_STATUSES = (0, 3)

# Has Linux end the program along with its worker, or it would race the worker that takes over. If the
# worker has ended already, the program does not start.
PARENT_DEATH_SIGNAL = 1
TIED_TO_PARENT = (
    f"import ctypes, os, sys; ctypes.CDLL(None).prctl({PARENT_DEATH_SIGNAL}, {signal.SIGTERM.value});"
    "os.getppid() == int(sys.argv[1]) and os.execv(sys.argv[2], sys.argv[2:])"
)


def run_program(arguments: list[str]) -> subprocess.CompletedProcess[bytes]:
    """A crash ends this pair alone. A kill need not be its fault, so it gets a second try."""
    launcher = [sys.executable, "-I", "-S", "-c", TIED_TO_PARENT, str(os.getpid())]
    for _ in range(2):
        done = subprocess.run(
            [*launcher, voxwarp_program.path(), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode not in (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGTERM):
            break
    return done


def message_of(done: subprocess.CompletedProcess[bytes]) -> str:
    """Explains a failure that left no summary."""
    if done.returncode < 0:
        hint = ", perhaps for want of memory; use fewer workers" * (done.returncode == -signal.SIGKILL)
        return f"voxwarp ended by the signal {signal.Signals(-done.returncode).name}{hint}"
    lines = done.stderr.decode(errors="backslashreplace").splitlines()
    return (
        lines[-1].removeprefix("voxwarp: error: ")
        if lines
        else f"voxwarp ended with status {done.returncode}"
    )


def outcome_of(summary: dict[str, Any], seconds: float) -> Outcome:
    return Outcome(
        summary["verdict"],
        seconds,
        reasons=summary["reasons"],
        device=f"opencl:{summary['opencl']['index']}" if summary["opencl"] else "cpu",
        dice=summary.get("labels", {}).get("after"),
        landmark_error=summary.get("landmarks", {}).get("after", {}).get("mean"),
        warnings=summary["warnings"],
        smoothness=summary.get("smoothness"),
    )


def stamp_if_present(file: Path) -> list[Any] | None:
    return stamp(str(file)) if file.exists() else None


def register(settings: Settings, resources: Resources, row: Row) -> Outcome:
    started, folder = time.perf_counter(), settings.out / row.id
    if folder.is_symlink():
        raise Error(f"{folder} is a link, and results stay inside {settings.out}")
    # The inputs are stamped first, so that one that changes during the run is noticed by the next.
    request = request_of(settings, row)
    (folder / RECORD).unlink(missing_ok=True)
    earlier = stamp_if_present(folder / SUMMARY)

    arguments = ["register", "-out", str(folder), *settings.flags]
    arguments += [word for file in settings.parameters for word in ("-p", file)]
    arguments += [word for column, path in row.files.items() for word in (FILE_COLUMNS[column].flag, path)]
    with resources.acquire() as acquired:
        done = run_program([*arguments, "--device", acquired["device"], "-threads", str(resources.threads)])
    if stamp_if_present(folder / SUMMARY) in (None, earlier):
        raise Error(message_of(done))

    summary = (folder / SUMMARY).read_bytes()
    outcome = outcome_of(json.loads(summary), time.perf_counter() - started)
    if done.returncode in FINISHED_STATUSES:
        write_record(folder, request, summary, outcome)
    elif outcome.verdict == "failed" and outcome.reasons:  # The optimisation could not go on.
        outcome.error = "; ".join(outcome.reasons)
    else:  # The summary was written before the failure, or by another run.
        raise Error(message_of(done))
    return outcome


def register_pair(shared: tuple[Settings, Resources], row: Row) -> Outcome:
    started = time.perf_counter()
    try:
        return register(*shared, row)
    except Error as error:
        return failure(str(error), time.perf_counter() - started)
    except OSError as error:
        return failure(f"{error.filename}: {error.strerror}", time.perf_counter() - started)
