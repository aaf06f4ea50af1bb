"""One pair, on a worker. `voxwarp register` runs it, and owns everything in its folder but batch.json."""

import json
import time
from pathlib import Path
from typing import Any

from .._cluster import Resources
from .._errors import Error
from .columns import arguments_for
from .outcome import Outcome, failure
from .record import RECORD, SUMMARY, Settings, request_of, stamp, write_record
from .table import Row
from .worker import workers

# With status 3, every result was written, but the verdict is against them.
FINISHED_STATUSES = (0, 3)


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
    arguments += arguments_for(row.files)
    with resources.acquire() as acquired:
        done = workers.own.run(
            [*arguments, "--device", acquired["device"], "-threads", str(resources.threads)]
        )
    if done.status not in FINISHED_STATUSES:
        workers.own.close()  # The error may have cost the process its device.
    if stamp_if_present(folder / SUMMARY) in (None, earlier):
        raise Error(done.explained())

    summary = (folder / SUMMARY).read_bytes()
    facts = json.loads(summary)
    if facts["fallbacks"] and facts["opencl"]:
        workers.own.close()  # A process never opens a failed device again, but the next one may.
    outcome = outcome_of(facts, time.perf_counter() - started)
    if done.status in FINISHED_STATUSES:
        write_record(folder, request, summary, outcome)
    elif outcome.verdict == "failed" and outcome.reasons:  # The optimisation could not go on.
        outcome.error = "; ".join(outcome.reasons)
    else:  # The summary was written before the failure, or by another run.
        raise Error(done.explained())
    return outcome


def register_pair(shared: tuple[Settings, Resources], row: Row) -> Outcome:
    started = time.perf_counter()
    try:
        return register(*shared, row)
    except Error as error:
        return failure(str(error), time.perf_counter() - started)
    except OSError as error:
        return failure(f"{error.filename}: {error.strerror}", time.perf_counter() - started)
