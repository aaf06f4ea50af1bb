"""Reads the table of pairs, as a spreadsheet saves it or as people type it."""

import csv
import difflib
import io
import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from .._errors import InputError, warn
from .columns import COLUMN_NAMES, FILE_COLUMNS

REQUIRED = ("id", "fixed", "moving")
COLUMNS = {name.replace("_", ""): name for name in ("id", *FILE_COLUMNS)} | {
    "fmask": "fixed_mask",
    "mmask": "moving_mask",
    "t0": "initial_transform",
    "fp": "fixed_points",
    "mp": "moving_points",
    "fixedlabel": "fixed_labels",
    "movinglabel": "moving_labels",
    "labels": "moving_labels",
}
LISTINGS = ("results.csv", "index.html")
TRIALS = "smoothness-trials"
LOCK = ".voxwarp-batch-lock"
MOST_BYTES = 256 << 20


@dataclass
class Row:
    id: str
    files: dict[str, str] = field(default_factory=dict)
    """Absolute paths, by column."""
    error: str = ""


def text_of(file: Path) -> str:
    try:
        with open(file, "rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{file}: a table has at most {MOST_BYTES >> 20} MiB")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{file}: this is a workbook; save it as CSV")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f'{file}:{line}: the text is not UTF-8; save the table as "CSV UTF-8"') from None
    if "\0" in text:
        raise InputError(f'{file}: the table holds a zero byte; save it as "CSV UTF-8"')
    return text


def simplified(title: str) -> str:
    return re.sub(r"[\W_]", "", title).lower()


def records_of(file: Path) -> list[tuple[int, list[str]]]:
    """Those that are not blank, each with its line. The separator is the one that best splits the header."""
    text = text_of(file)
    header = re.search(r"^(?!\"?sep=).*\w.*", text[:65536].replace("\r", "\n"), re.MULTILINE)
    titles = header[0] if header else ""
    separator = max(
        ",;\t|", key=lambda mark: sum(simplified(title) in COLUMNS for title in titles.split(mark))
    )
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    records, line = [], 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not (line == 1 and cells[0].startswith("sep=")):
                records.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}:{line}: {error}; check the quotation marks") from None
    return records


def columns_of(titles: list[str], place: str) -> list[str | None]:
    """Other columns are the user's own, unless one looks like a misspelling."""
    columns = [COLUMNS.get(simplified(title)) for title in titles]
    if missing := [name for name in REQUIRED if name not in columns]:
        raise InputError(f"{place}: the header has no column {missing[0]}; it needs id, fixed and moving")
    for title, column in zip(titles, columns, strict=True):
        if column and columns.count(column) > 1:
            raise InputError(f"{place}: there are two columns for {column}")
        name = simplified(title)
        close = difflib.get_close_matches(name, [key for key in COLUMNS if len(key) > 6], cutoff=0.85)
        if not column and (close or name in ("mask", "masks")):
            meant = COLUMNS[close[0]] if close else "fixed_mask or moving_mask"
            raise InputError(f"{place}: the column {title!r} is unknown; did you mean {meant}?")
    return columns


def warn_of_unused(records: list[tuple[int, list[str]]], columns: list[str | None], file: Path) -> None:
    """Names each column that holds something, and that no pair will use."""
    unused = [
        repr(title) if title else f"number {number + 1}"
        for number, (title, column) in enumerate(zip(records[0][1], columns, strict=True))
        if not column and any(any(cells[number : number + 1]) for _, cells in records[1:])
    ]
    if unused:
        known = ", ".join(["id", *COLUMN_NAMES])
        warn([f"{file}: these columns are not used: {', '.join(unused)}. Those that count are {known}"])


def id_problem(name: str) -> str:
    if not name:
        return "the id is empty"
    if name in (".", "..") or re.search(r"[/\\\x00-\x1f\x7f]", name):
        return "an id names one folder, so it cannot be . or .., or hold a slash or a control character"
    if len(name.encode()) > 255:
        return "an id has at most 255 bytes"
    return (
        "the id is the name of one of the batch's own files"
        if name.lower() in (*LISTINGS, LOCK, TRIALS)
        else ""
    )


def located(cell: str, folder: Path) -> str:
    """A relative path starts at the table's folder, or else at the working folder."""
    spellings = [os.path.expanduser(cell), cell.replace("\\", "/")]
    places = [str(start / spelling) for start in (folder, Path.cwd()) for spelling in spellings]
    return next(filter(os.path.exists, places), places[0])


def read_table(file: Path) -> list[Row]:
    """A fault of the whole table is an InputError; that of one row becomes the row's error."""
    records = records_of(file)
    if not records:
        raise InputError(f"{file}: the table is empty")
    columns = columns_of(records[0][1], f"{file}:{records[0][0]}")
    if len(records) == 1:
        raise InputError(f"{file}: the table has a header, but no pair")
    warn_of_unused(records, columns, file)
    rows, folder = [], file.absolute().parent
    lines: dict[str, int] = {}
    for line, cells in records[1:]:
        given = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
        name = given.pop("id", "")
        # Some file systems take these for the same name.
        first = lines.setdefault(unicodedata.normalize("NFC", name).casefold(), line)
        problems = [
            "there are more cells than columns; quote one that holds the separator"
            * any(cells[len(columns) :]),
            id_problem(name),
            f"the id is that of line {first} too" * (first != line),
            *(f"{column} is empty" for column in REQUIRED[1:] if column not in given),
            "fixed_labels need moving_labels" * ("fixed_labels" in given and "moving_labels" not in given),
            "moving_landmarks need fixed_landmarks"
            * ("moving_landmarks" in given and "fixed_landmarks" not in given),
            "fixed_guide_labels and moving_guide_labels go together"
            * (("fixed_guide_labels" in given) != ("moving_guide_labels" in given)),
        ]
        problem = next(filter(None, problems), "")
        files = {column: located(cell, folder) for column, cell in given.items()}
        rows.append(Row(name, files, problem and f"line {line}: {problem}"))
    return rows
