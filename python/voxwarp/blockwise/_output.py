"""A new OME-Zarr store, which belongs to one job from its first chunk to its metadata."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zarr
import zarr.codecs
from numpy.typing import DTypeLike
from yaozarrs import v04, v05

from .._arguments import FilePath
from .._errors import OutputError
from .._geometry import Geometry
from .._lock import locked
from ._store import Level, OtherAxis, Owner, Pyramid, is_unfinished, location, node_at

LOCK = ".voxwarp-lock"
METADATA = (".zattrs", ".zgroup", "zarr.json")
# All that a job puts at the top of its store, with the files that zarr writes before it renames them.
OWN_ENTRY = re.compile(r"\d+|work|labels|\.zattrs|\.zgroup|zarr\.json|.*\.[0-9a-f]{32}\.partial")


@dataclass(frozen=True)
class Output:
    """A group that is no image until finish() gives it metadata."""

    group: zarr.Group
    owner: Owner

    @property
    def _is_version_3(self) -> bool:
        return self.group.metadata.zarr_format == 3

    def child(self, name: str) -> Output:
        return Output(self.group.require_group(name), self.owner)

    def create(
        self, name: str, geometry: Geometry, others: list[OtherAxis], dtype: DTypeLike, chunks: Sequence[int]
    ) -> Level:
        """`chunks` may cover the last of the other axes too."""
        shape = (*(axis.length for axis in others), *geometry.shape)
        names = [axis.description["name"] for axis in others] + list("zyx"[-geometry.dimension :])
        layout: dict[str, Any] = (
            {"dimension_names": names, "compressors": zarr.codecs.BloscCodec(cname="zstd", clevel=1)}
            if self._is_version_3
            else {
                "chunk_key_encoding": {"name": "v2", "separator": "/"},
                "compressors": {"id": "blosc", "cname": "zstd", "clevel": 1},
            }
        )
        edges = np.minimum([1] * (len(shape) - len(chunks)) + list(chunks), shape).tolist()
        self.owner.check()
        array = self.group.create_array(
            name, shape=shape, dtype=np.dtype(dtype), chunks=tuple(edges), **layout
        )
        return Level(array, geometry, tuple(range(len(others), len(shape))), self.owner)

    def describe(self, ome: dict[str, Any], **attributes: Any) -> None:
        """Replaces the group's attributes. OME-Zarr 0.5 keeps its own under one key, and 0.4 at the top."""
        self.owner.check()
        self.group.attrs.put(({"ome": {"version": "0.5"} | ome} if self._is_version_3 else ome) | attributes)

    def finish(
        self,
        levels: list[Level],
        others: list[OtherAxis],
        unit: str | None,
        display: dict[str, Any],
        **attributes: Any,
    ) -> None:
        space = [{"name": name, "type": "space", "unit": unit} for name in "zyx"[-len(levels[0].axes) :]]
        datasets = [
            {
                "path": level.array.basename,
                "coordinateTransformations": [
                    {"type": "scale", "scale": [a.scale for a in others] + [*level.geometry.spacing[::-1]]},
                    {
                        "type": "translation",
                        "translation": [a.offset for a in others] + [*level.geometry.origin[::-1]],
                    },
                ],
            }
            for level in levels
        ]
        multiscale = {"axes": [axis.description for axis in others] + space, "datasets": datasets}
        image = (v05 if self._is_version_3 else v04).Image.model_validate({"multiscales": [multiscale]})
        self.describe(image.model_dump(mode="json", exclude_none=True) | display, **attributes)


@contextmanager
def new_store(path: FilePath, like: Pyramid, inputs: Iterable[object]) -> Iterator[Output]:
    """Makes a store in the Zarr version of `like`. It replaces only what an ended job left unfinished.

    `inputs` are the job's arguments, of which those that are paths must survive.
    """
    place = location(path)
    with ExitStack() as stack:
        try:
            if "://" in place:
                check_remote(place)
            else:
                folder = Path(place).resolve()
                check_surroundings(path, folder, inputs)
                check_replaceable(path, folder)
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(folder / LOCK))
                check_replaceable(path, folder)  # Another job may have finished it in the meantime.
                clear(folder)
            owner = Owner(place, uuid.uuid4().hex, like.group.metadata.zarr_format)
            group = zarr.create_group(place, zarr_format=owner.zarr_format, attributes=owner.attributes)
        except OutputError:
            raise
        except (OSError, ValueError) as error:
            raise OutputError(
                f"{path} cannot be written: {getattr(error, 'strerror', None) or error}"
            ) from None
        yield Output(group, owner)


def check_remote(url: str) -> None:
    """An object store has no locks, so nothing shows whether the job that began a store still runs."""
    if (node := node_at(url)) is not None:
        state = "is unfinished; once no job writes it," if is_unfinished(node) else "exists;"
        raise OutputError(f"{url} {state} delete it, or choose another name")


def check_surroundings(path: FilePath, folder: Path, inputs: Iterable[object]) -> None:
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            named = Path(location(given))
            if any(folder == step.resolve() for step in (named, *named.parents, *named.resolve().parents)):
                raise OutputError(f"{path} exists, and holds the input {given}; choose another name")
    for parent in folder.parents:
        if any(os.path.exists(parent / name) for name in (*METADATA, ".zarray")):
            node = node_at(str(parent))
            if isinstance(node, zarr.Array) or is_unfinished(node):
                kind = "the chunks of an array" if isinstance(node, zarr.Array) else "an unfinished store"
                raise OutputError(f"{path} lies in {parent}, which holds {kind}; choose another place")


def check_replaceable(path: FilePath, folder: Path) -> None:
    if not folder.exists():
        return
    if folder.is_dir():
        names = set(os.listdir(folder)) - {LOCK}
        if not names or (all(map(OWN_ENTRY.fullmatch, names)) and is_unfinished(node_at(str(folder)))):
            return
    raise OutputError(f"{path} exists; delete it, or choose another name")


def clear(folder: Path) -> None:
    """The metadata goes last, so that a folder that is half cleared is still known to be unfinished."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name in METADATA):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != LOCK:
            entry.unlink()
