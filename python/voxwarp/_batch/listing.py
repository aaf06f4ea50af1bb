"""results.csv and index.html."""

import csv
import html
import io
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from .outcome import Outcome, write_atomically

Outcomes = list[tuple[str, Outcome]]

COLUMNS = "id verdict seconds error reasons dice device landmark_error warnings smoothness"
# A doubtful pair needs a person's eye; a failed one has been judged already.
ORDER = ("doubtful", "failed", "pending", "ok")
PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>voxwarp batch</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 15px system-ui, sans-serif; margin: 2em }}
table {{ border-collapse: collapse }}
td, th {{ padding: .3em .8em; border-bottom: 1px solid #8885; text-align: left; vertical-align: top }}
.doubtful {{ color: #b87400 }} .failed {{ color: #d33 }} .ok {{ color: #298a45 }}
</style>
<h1>{tally}</h1>
<p><a href="results.csv">results.csv</a></p>
<table><tr><th>Id<th>Verdict<th>Seconds<th>Dice<th>Landmark error<th>Why
{rows}
</table></html>
"""


def tally(outcomes: Outcomes) -> str:
    counts = Counter(outcome.verdict for _, outcome in outcomes)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in ORDER if counts[verdict])


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def table(outcomes: Outcomes) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS.split())
    for name, outcome in outcomes:
        error, reasons = as_text(outcome.error), as_text(" | ".join(outcome.reasons))
        seconds, dice = figure(outcome.seconds), figure(outcome.dice)
        landmark_error, warnings = figure(outcome.landmark_error), as_text(" | ".join(outcome.warnings))
        cells = [outcome.verdict, seconds, error, reasons, dice, outcome.device, landmark_error, warnings]
        writer.writerow([as_text(name), *cells, figure(outcome.smoothness)])
    return text.getvalue()


def page(outcomes: Outcomes, target: str) -> str:
    rows = []
    for name, outcome in sorted(outcomes, key=lambda entry: ORDER.index(entry[1].verdict)):
        shown = html.escape(name)
        if outcome.verdict != "pending" and not outcome.error:
            shown = f'<a href="./{quote(name, safe="")}/{target}">{shown}</a>'
        reasons = [outcome.error] if outcome.error else outcome.reasons
        why = "<br>".join(map(html.escape, reasons + [f"Warning: {text}" for text in outcome.warnings]))
        rows.append(
            f'<tr><td>{shown}<td class="{outcome.verdict}">{outcome.verdict}'
            f"<td>{figure(outcome.seconds)}<td>{figure(outcome.dice)}"
            f"<td>{figure(outcome.landmark_error)}<td>{why}"
        )
    return PAGE.format(tally=tally(outcomes), rows="\n".join(rows))


def write_listings(out: Path, outcomes: Outcomes, target: str) -> None:
    """`target` is the file of a pair's folder that the page links to."""
    write_atomically(out / "results.csv", table(outcomes), "utf-8-sig")
    write_atomically(out / "index.html", page(outcomes, target))
