"""batch.json, which says what a pair's results were made from, so that a rerun can skip the pair."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import _core
from .._errors import Error
from .columns import FILE_COLUMNS, FileKind
from .outcome import Outcome, write_atomically
from .table import Row

RECORD = "batch.json"
SUMMARY = "summary.json"
# Version 1 has no such key. It knew only the files that the table names, by their size and time.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Settings:
    """What all pairs share."""

    out: Path
    flags: list[str]
    """Those of `voxwarp register`, apart from -p."""
    parameters: list[str]
    """The absolute paths of the parameter files."""


def files_read(kind: FileKind, path: str) -> list[str]:
    """The file itself and all that it leads to, such as a header's voxels or a folder's slices."""
    found = [path] if kind == "points" else [path, *_core.files_read(kind, path)]
    return sorted({os.path.realpath(file) for file in found if not os.path.isdir(file)})


def inputs_of(settings: Settings, row: Row) -> dict[str, list[str]]:
    """Every file that the pair reads, by column."""
    inputs = {column: files_read(FILE_COLUMNS[column].kind, path) for column, path in row.files.items()}
    return inputs | {
        "parameters": [file for each in settings.parameters for file in files_read("parameters", each)]
    }


def digest(file: str | Path) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def stamp(path: str) -> list[Any]:
    """A copy can keep a file's size and modification time, but no write keeps its status change time."""
    status = os.stat(path)
    return [os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def request_of(settings: Settings, row: Row) -> dict[str, Any]:
    """All that the results depend on. A parameter file counts by its content, and any other by its stamp."""
    inputs = inputs_of(settings, row)
    by_content = set(map(os.path.realpath, settings.parameters))
    inputs["parameters"] = [file for file in inputs["parameters"] if file not in by_content]
    method = settings.flags + [digest(file) for file in settings.parameters]
    return {"method": method} | {column: list(map(stamp, files)) for column, files in inputs.items()}


def as_version_1(request: dict[str, Any]) -> dict[str, Any] | None:
    """None if the pair reads a file that version 1 did not watch."""
    stamps = {column: each for column, each in request.items() if column not in ("method", "parameters")}
    if request["parameters"] or any(len(each) != 1 for each in stamps.values()):
        return None
    return {"method": request["method"]} | {column: each[0][:3] for column, each in stamps.items()}


def json_in(file: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def finished(settings: Settings, row: Row) -> Outcome | None:
    """The recorded outcome, if the results are all there and nothing that they depend on has changed."""
    folder = settings.out / row.id
    record = json_in(folder / RECORD)
    try:
        if not set(record["files"]) <= set(os.listdir(folder)):
            return None
        request, version = request_of(settings, row), record.get("format_version", 1)
        if version == 1:
            current = record["request"] == as_version_1(request)
        else:
            # The digest shows whether something other than a batch has registered into the folder since.
            expected = FORMAT_VERSION, request, digest(folder / SUMMARY)
            current = (version, record["request"], record["summary_sha256"]) == expected
        return Outcome(**record["outcome"]) if current else None
    except (Error, OSError, ValueError, KeyError, TypeError):
        return None


def write_record(folder: Path, request: dict[str, Any], summary: bytes, outcome: Outcome) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "request": request,
        "files": sorted({*json.loads(summary)["files"], SUMMARY}),
        "summary_sha256": hashlib.sha256(summary).hexdigest(),
        "outcome": asdict(outcome),
    }
    write_atomically(folder / RECORD, json.dumps(record))
