import hashlib
import sys
import time
from pathlib import Path

from tqdm.auto import tqdm

from .. import _core
from .._cluster import ClusterOptions, check, open_cluster
from .._errors import OutputError
from .listing import Outcomes, tally, write_listings
from .outcome import Outcome, failure
from .pair import Settings, finished, register_pair
from .table import Row, read_table

SECONDS_BETWEEN_LISTINGS = 10


def settings_for(out: Path, flags: list[str], parameters: list[Path]) -> Settings:
    for file in parameters:
        _core.Stage.read(file)  # A slip here would fail every pair.
    names = [word for file in parameters for word in ("-p", str(file.absolute()))]
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in parameters]
    return Settings(out.absolute(), flags + names, flags + digests)


def known_outcome(settings: Settings, row: Row) -> Outcome:
    if row.error:
        return failure(row.error)
    for column, path in row.files.items():
        if not Path(path).exists():
            return failure(f"{column}: {path} does not exist")
    return finished(settings, row) or Outcome()


def report(text: str) -> None:
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    tqdm.write(f"voxwarp-batch: {shown}", sys.stderr)


def run_cohort(table: Path, settings: Settings, options: ClusterOptions) -> Outcomes:
    check(options)
    rows = read_table(table)
    if table.resolve() in (settings.out.resolve() / "results.csv", settings.out.resolve() / "index.html"):
        raise OutputError(f"{table}: the results would overwrite the table; rename it")
    try:
        settings.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{settings.out}: cannot be the folder for the results: {error.strerror}") from None

    outcomes = [(row.id, known_outcome(settings, row)) for row in rows]
    pending = {row.id: number for number, row in enumerate(rows) if outcomes[number][1].verdict == "pending"}
    for name, outcome in outcomes:
        if outcome.error:
            report(f"{name}: {outcome.error}")
    if skipped := sum(not outcome.error for _, outcome in outcomes) - len(pending):
        report(f"{skipped} of {len(rows)} pairs were finished before")

    target = "report.html" if "--report" in settings.flags else "summary.json"
    write_listings(settings.out, outcomes, target)
    if not pending:
        return outcomes
    written = time.monotonic()
    with open_cluster(len(pending), **options) as cluster:
        work = (rows[number] for number in pending.values())
        try:
            for done, (row, outcome) in enumerate(
                cluster.attempt("pairs", register_pair, (settings, cluster.resources), work, len(pending)), 1
            ):
                if isinstance(outcome, BaseException):
                    outcome = failure(str(outcome) or repr(outcome))
                outcomes[pending[row.id]] = row.id, outcome
                if outcome.verdict != "ok":
                    judged = f"the verdict is {outcome.verdict}: {'; '.join(outcome.reasons)}"
                    report(f"{row.id}: {outcome.error or judged}")
                if time.monotonic() > written + SECONDS_BETWEEN_LISTINGS:
                    write_listings(settings.out, outcomes, target)
                    written = time.monotonic()
                    if not sys.stderr.isatty():
                        report(f"{done} of {len(pending)} done: {tally(outcomes)}")
        finally:
            write_listings(settings.out, outcomes, target)
    return outcomes
