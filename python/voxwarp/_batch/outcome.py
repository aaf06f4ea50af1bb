import os
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from .._errors import OutputError


@dataclass
class Outcome:
    verdict: str = "pending"
    seconds: float | None = None
    error: str = ""
    reasons: list[str] = field(default_factory=list)
    device: str = ""
    dice: float | None = None
    landmark_error: float | None = None
    warnings: list[str] = field(default_factory=list)
    smoothness: float | None = None


def failure(error: str, seconds: float | None = None) -> Outcome:
    return Outcome("failed", seconds, error)


def write_atomically(file: Path, text: str, encoding: str = "utf-8") -> None:
    """The rename replaces a symbolic link of this name, and never writes through it."""
    hidden = file.with_name(f".voxwarp-{uuid.uuid4().hex}")
    try:
        hidden.write_bytes(text.encode(encoding, "backslashreplace"))
        os.replace(hidden, file)
    except OSError as error:
        raise OutputError(f"{file}: {error.strerror}") from None
    finally:
        hidden.unlink(missing_ok=True)
