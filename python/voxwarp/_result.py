"""What a job gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._arguments import FilePath, path_of
from ._errors import InputError, warn
from ._machine import machine
from ._overlay import Overlay
from ._summary import Summary
from ._transform import Transform


class Saving:
    """The library's own result, which knows how to write a folder. It does not travel in a pickle."""

    _core: _core.Result | None
    _page: str | None

    def save(self, folder: FilePath) -> None:
        """Writes what the program would, apart from images, as one whole run."""
        if self._core is None:
            raise InputError("a result that was pickled cannot write a whole run; save its transform instead")
        with machine.files():
            warnings = self._core.save(path_of(folder, "folder"), machine.threads())
        warn(warnings)

    def report(self) -> str:
        """The text of report.html."""
        if self._page is None:
            raise InputError("no report was drawn; register with report=True")
        return self._page

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_core": None}


@dataclass(frozen=True, eq=False)
class Result(Saving):
    """In a notebook, it shows the images laid over each other."""

    image: Any = field(repr=False)
    """The moving image on the fixed image's voxels, in its own kind and pixel type; a path gives an Image."""
    transform: Transform
    summary: Summary
    _overlay: Overlay = field(repr=False)
    _core: _core.Result | None = field(default=None, repr=False)
    _page: str | None = field(default=None, repr=False)
    inverse: Transform | None = None
    """Of a symmetric preset: what exchanging the images would give."""

    def _repr_html_(self) -> str:
        return self._overlay.html(self.summary)


@dataclass(frozen=True, eq=False)
class SeriesResult(Saving):
    image: Any = field(repr=False)
    """The aligned series, in its own kind. A path gives a list of Images."""
    transforms: list[Transform]
    """From the frames' common space to each frame."""
    summary: Summary
    motion: NDArray[Any] = field(repr=False)
    """A record for each frame, with the columns of motion.csv as its fields."""
    _core: _core.Result | None = field(default=None, repr=False)
    _page: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Operation:
    name: str
    placement: str
    reason: str
    """Why it is not simply on the device."""
    device_bytes: int
    host_bytes: int


@dataclass(frozen=True)
class DryRun:
    """What a job would do. It prints as the program's table."""

    device: str
    operations: list[Operation]
    obstacle: str | None
    """Why the job cannot run here."""
    _table: str = field(repr=False)

    def __str__(self) -> str:
        return self._table
