"""Runs the pairs of a table that are not finished yet, and keeps the listings up to date."""

import os
import statistics
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tqdm.auto import tqdm

from .. import _core
from .._cluster import ClusterOptions, check, open_cluster
from .._errors import Error, OutputError
from .._lock import locked
from .listing import Outcomes, tally, write_listings
from .outcome import Outcome, failure
from .pair import register_pair
from .record import RECORD, SUMMARY, Settings, finished, inputs_of, json_in
from .table import LISTINGS, LOCK, TRIALS, Row, read_table

SECONDS_BETWEEN_LISTINGS = 10
TRIAL_PAIRS = 5
STIFF = 3.0  # The smoothness for a study whose first pairs need no deformation at all.
# How the names of the images, points and transforms that `voxwarp register` writes begin.
RESULT_PREFIXES = (
    "result.",
    "warped_labels.",
    "outputpoints.",
    "TransformParameters.",
    "InitialTransform.",
    "InverseTransformParameters.",
)


def settings_for(out: Path, flags: list[str], parameters: list[Path]) -> Settings:
    for file in parameters:
        _core.Stage.read(file)  # A mistake here would fail every pair.
    return Settings(out.absolute(), flags, [str(file.absolute()) for file in parameters])


def known_outcome(settings: Settings, row: Row) -> Outcome:
    if row.error:
        return failure(row.error)
    for column, path in row.files.items():
        if not Path(path).exists():
            return failure(f"{column}: {path} does not exist")
    return finished(settings, row) or Outcome()


def inputs_by_folder(settings: Settings, rows: list[Row]) -> dict[str, list[tuple[str, str]]]:
    """For the real path of each folder, the name of every input in it, with the id of a row that reads it."""
    found: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        files = set(map(os.path.realpath, row.files.values()))
        with suppress(Error, OSError):  # The row will fail with this error when it is run.
            files.update(*inputs_of(settings, row).values())
        for folder, name in map(os.path.split, sorted(files)):
            found.setdefault(folder, []).append((name, row.id))
    return found


def protect_inputs(settings: Settings, rows: list[Row], outcomes: Outcomes) -> None:
    """Fails each pending row that would replace an input. The program knows only those of its own row."""
    out = settings.out.resolve()
    at_risk = {
        number: out / name
        for number, (name, outcome) in enumerate(outcomes)
        if outcome.verdict == "pending" and (out / name).is_dir()
    }
    inputs = inputs_by_folder(settings, rows) if at_risk else {}
    for number, folder in at_risk.items():
        earlier = json_in(folder / SUMMARY).get("files", [])
        for name, reader in inputs.get(str(folder), []):
            is_result = name in earlier or name.startswith(RESULT_PREFIXES)
            if name == RECORD or (is_result and reader != rows[number].id):
                text = (
                    f"{folder / name} would be replaced, but the row {reader} reads it; choose another --out"
                )
                outcomes[number] = rows[number].id, failure(text)


def report(text: str) -> None:
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    tqdm.write(f"voxwarp-batch: {shown}", sys.stderr)


def report_outcome(name: str, outcome: Outcome, warned: set[str]) -> None:
    """A warning that many pairs share, such as one about a parameter file, is printed for the first alone."""
    for text in outcome.warnings:
        if text not in warned:
            warned.add(text)
            report(f"{name}: warning: {text}")
    if outcome.verdict != "ok":
        verdict = f"the verdict is {outcome.verdict}: {'; '.join(outcome.reasons)}"
        report(f"{name}: {outcome.error or verdict}")


def with_common_smoothness(rows: list[Row], settings: Settings, options: ClusterOptions) -> Settings:
    """Takes the median of what the first pairs choose. Their results are kept, so a rerun takes the same."""
    trials = replace(settings, out=settings.out / TRIALS)
    if trials.out.is_symlink():
        raise OutputError(f"{trials.out} is a link, and results stay inside {settings.out}")
    try:
        trials.out.mkdir(exist_ok=True)
    except OSError as error:
        raise OutputError(f"{trials.out}: {error.strerror}") from None
    first = list(islice((row for row in rows if not known_outcome(trials, row).error), TRIAL_PAIRS))
    chosen = [each.smoothness for _, each in run_rows(first, trials, options) if each.smoothness is not None]
    smoothness = statistics.median_high(chosen or [STIFF])
    report(f"all take the smoothness {smoothness:g}; {len(chosen)} of the first {len(first)} pairs chose one")
    return replace(settings, flags=[*settings.flags, f"--smoothness={smoothness}"])


def run_cohort(
    table: Path, settings: Settings, options: ClusterOptions, shares_smoothness: bool = False
) -> Outcomes:
    check(options)
    rows = read_table(table)
    own_files = {str(settings.out.resolve() / name) for name in (*LISTINGS, LOCK)}
    for file in (str(table), *settings.parameters, *(path for row in rows for path in row.files.values())):
        if os.path.realpath(file) in own_files:
            raise OutputError(f"{file}: the results would overwrite this input; rename it")
    try:
        settings.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{settings.out}: cannot be the folder for the results: {error.strerror}") from None
    with locked(settings.out / LOCK):
        if shares_smoothness:
            settings = with_common_smoothness(rows, settings, options)
        return run_rows(rows, settings, options)


def run_rows(rows: list[Row], settings: Settings, options: ClusterOptions) -> Outcomes:
    outcomes = [(row.id, known_outcome(settings, row)) for row in rows]
    protect_inputs(settings, rows, outcomes)
    pending = {row.id: number for number, row in enumerate(rows) if outcomes[number][1].verdict == "pending"}
    for name, outcome in outcomes:
        if outcome.error:
            report(f"{name}: {outcome.error}")
    if skipped := sum(not outcome.error for _, outcome in outcomes) - len(pending):
        report(f"{skipped} of {len(rows)} pairs were finished before")

    target = "report.html" if "--report" in settings.flags else SUMMARY
    write_listings(settings.out, outcomes, target)
    if not pending:
        return outcomes
    written, warned = time.monotonic(), set[str]()
    with open_cluster(len(pending), **options) as cluster:
        work = (rows[number] for number in pending.values())
        try:
            for done, (row, outcome) in enumerate(
                cluster.attempt("pairs", register_pair, (settings, cluster.resources), work, len(pending)), 1
            ):
                if isinstance(outcome, BaseException):
                    outcome = failure(str(outcome) or repr(outcome))
                outcomes[pending[row.id]] = row.id, outcome
                report_outcome(row.id, outcome, warned)
                if time.monotonic() > written + SECONDS_BETWEEN_LISTINGS:
                    write_listings(settings.out, outcomes, target)
                    written = time.monotonic()
                    if not sys.stderr.isatty():
                        report(f"{done} of {len(pending)} done: {tally(outcomes)}")
        finally:
            write_listings(settings.out, outcomes, target)
    return outcomes
