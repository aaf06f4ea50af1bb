import hashlib
import sys
import time
from pathlib import Path

from tqdm.auto import tqdm

from .. import _core
from .._cluster import ClusterOptions, check, crew_for
from .._errors import OutputError
from .listing import Listed, tally, write_listings
from .outcome import Outcome, failure
from .pair import Job, finished, register_pair
from .table import Row, read_table

SECONDS_BETWEEN_LISTINGS = 10


def job_for(out: Path, flags: list[str], parameters: list[Path]) -> Job:
    for file in parameters:
        _core.Stage.read(file)  # A slip here would fail every pair.
    names = [word for file in parameters for word in ("-p", str(file.absolute()))]
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in parameters]
    return Job(out.absolute(), flags + names, flags + digests)


def known_outcome(job: Job, row: Row) -> Outcome:
    if row.error:
        return failure(row.error)
    for column, path in row.files.items():
        if not Path(path).exists():
            return failure(f"{column}: {path} does not exist")
    return finished(job, row) or Outcome()


def say(text: str) -> None:
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    tqdm.write(f"voxwarp-batch: {shown}", sys.stderr)


def run_cohort(table: Path, job: Job, options: ClusterOptions) -> Listed:
    check(options)
    rows = read_table(table)
    if table.resolve() in (job.out.resolve() / "results.csv", job.out.resolve() / "index.html"):
        raise OutputError(f"{table}: the results would overwrite the table; rename it")
    try:
        job.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{job.out}: cannot be the folder for the results: {error.strerror}") from None

    listed = [(row.id, known_outcome(job, row)) for row in rows]
    pending = {row.id: number for number, row in enumerate(rows) if listed[number][1].verdict == "pending"}
    for name, outcome in listed:
        if outcome.error:
            say(f"{name}: {outcome.error}")
    if skipped := sum(not outcome.error for _, outcome in listed) - len(pending):
        say(f"{skipped} of {len(rows)} pairs were finished before")

    target = "report.html" if "--report" in job.flags else "summary.json"
    write_listings(job.out, listed, target)
    if not pending:
        return listed
    written = time.monotonic()
    with crew_for(len(pending), **options) as crew:
        work = (rows[number] for number in pending.values())
        try:
            for done, (row, outcome) in enumerate(
                crew.attempt("pairs", register_pair, (job, crew.seat), work, len(pending)), 1
            ):
                if isinstance(outcome, BaseException):
                    outcome = failure(str(outcome) or repr(outcome))
                listed[pending[row.id]] = row.id, outcome
                if outcome.verdict != "ok":
                    judged = f"the verdict is {outcome.verdict}: {'; '.join(outcome.reasons)}"
                    say(f"{row.id}: {outcome.error or judged}")
                if time.monotonic() > written + SECONDS_BETWEEN_LISTINGS:
                    write_listings(job.out, listed, target)
                    written = time.monotonic()
                    if not sys.stderr.isatty():
                        say(f"{done} of {len(pending)} done: {tally(listed)}")
        finally:
            write_listings(job.out, listed, target)
    return listed
