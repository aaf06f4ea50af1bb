"""OME-Zarr images, versions 0.4 and 0.5. zarr holds their voxels, and yaozarrs checks their metadata."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic
import zarr
from numpy.typing import NDArray
from yaozarrs import v04, v05

from .._arguments import FilePath
from .._errors import InputError, OutputError, warn
from .._geometry import Geometry
from .._image import working_type
from ._boxes import Box, downsample, downsampled_geometry, shape_of, starts_of, tiles, whole, within

Frame = tuple[int, ...]
"""An index for each axis that is not in space."""

METRES = {
    "picometer": 1e-12,
    "angstrom": 1e-10,
    "nanometer": 1e-9,
    "micrometer": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "meter": 1.0,
    "inch": 0.0254,
}
SPELLINGS = {"nm": "nanometer", "mm": "millimeter", "cm": "centimeter", "m": "meter"} | dict.fromkeys(
    ("um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "micron"), "micrometer"
)
VOXELS_IN_ONE_READ = 1 << 23


def unit_name(unit: str) -> str:
    name = unit.lower().removesuffix("s").replace("metre", "meter")
    return SPELLINGS.get(name, name)


def conversion(unit: str | None, wanted: str | None) -> float:
    """Lengths with no unit are taken as they stand."""
    if unit is None or wanted is None or unit_name(unit) == unit_name(wanted):
        return 1
    if not {unit_name(unit), unit_name(wanted)} <= METRES.keys():
        raise InputError(f"{unit} cannot be converted to {wanted}; the units known are {', '.join(METRES)}")
    return METRES[unit_name(unit)] / METRES[unit_name(wanted)]


def location(path: FilePath) -> str:
    """The same for every worker, whatever its working folder."""
    name = os.fspath(path).removeprefix("file://")
    return name if "://" in name else os.path.abspath(name)


def is_store(path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    return "://" in os.fspath(path) or any(Path(path, name).exists() for name in ("zarr.json", ".zgroup"))


def node_at(place: str, zarr_format: Literal[2, 3] | None = None) -> zarr.Group | zarr.Array[Any] | None:
    """The group or array there, if there is one that can be read."""
    try:
        return zarr.open(store=place, mode="r", zarr_format=zarr_format)
    except (OSError, ValueError):
        return None


def is_unfinished(node: zarr.Group | zarr.Array[Any] | None) -> bool:
    return node is not None and node.attrs.get("voxwarp") == "unfinished"


@dataclass(frozen=True)
class Owner:
    """The job that writes a store. Its token is in the store's attributes until the store is finished."""

    place: str
    token: str
    zarr_format: Literal[2, 3]

    @property
    def attributes(self) -> dict[str, Any]:
        return {"voxwarp": "unfinished", "voxwarp_job": self.token}

    def check(self) -> None:
        """Precedes each write, since on a cluster that was joined a task can outlive its job and its lock."""
        node = node_at(self.place, self.zarr_format)
        if node is None or node.attrs.asdict() != self.attributes:
            raise OutputError(f"{self.place} was deleted or replaced while this job was writing it")


@dataclass(frozen=True)
class Level:
    array: zarr.Array[Any]
    geometry: Geometry
    axes: tuple[int, ...]
    """Which of the array's axes are z, y and x."""
    owner: Owner | None = None
    """Set if the level is being written."""

    def check_owner(self) -> None:
        assert self.owner is not None
        self.owner.check()

    def _selection(self, box: Box, frame: Frame) -> tuple[Any, ...]:
        # A plane may be stored with one z, which is then no part of a frame.
        others = itertools.chain(frame, [0])
        return tuple(
            box[self.axes.index(a)] if a in self.axes else next(others) for a in range(self.array.ndim)
        )

    def read(self, box: Box, frame: Frame = ()) -> NDArray[Any]:
        try:
            stored = np.asarray(self.array[self._selection(box, frame)])
        except (OSError, RuntimeError, ValueError) as error:
            place = starts_of(box).tolist()
            raise InputError(
                f"{self.array.store_path}: a chunk near {place} cannot be read: {error}"
            ) from error
        return stored.transpose(np.argsort(np.argsort(self.axes)))

    def write(self, box: Box, frame: Frame, values: NDArray[Any]) -> None:
        """For a level that `create` made, whose axes are in order."""
        self.check_owner()
        self.array[self._selection(box, frame)] = values


@dataclass(frozen=True)
class Downsampled:
    """One frame of a level, averaged by whole factors as it is read."""

    level: Level
    frame: Frame
    factors: tuple[int, ...]

    @property
    def geometry(self) -> Geometry:
        return downsampled_geometry(self.level.geometry, self.factors)

    def read(self, box: Box) -> NDArray[Any]:
        if max(self.factors) == 1:
            return self.level.read(box, self.frame)
        edge = int(VOXELS_IN_ONE_READ ** (1 / len(box)))
        values = np.empty(shape_of(box), np.result_type(self.level.array.dtype, np.float32))
        for piece in tiles(box, [max(1, edge // factor) for factor in self.factors]):
            stored = tuple(slice(s.start * f, s.stop * f) for s, f in zip(piece, self.factors, strict=True))
            values[within(piece, box)] = downsample(self.level.read(stored, self.frame), self.factors)
        return values


@dataclass(frozen=True)
class OtherAxis:
    """Time or channel."""

    description: dict[str, Any]
    length: int
    scale: float = 1
    offset: float = 0


@dataclass(frozen=True)
class Pyramid:
    path: str
    levels: list[Level]
    others: list[OtherAxis]
    unit: str | None
    group: zarr.Group
    display: dict[str, Any]
    """Keys that a warped copy keeps."""

    @property
    def holds_labels(self) -> bool:
        """A label image says so itself, or the group above it lists it."""
        if "image-label" in self.display or self.levels[0].array.dtype.kind == "b":
            return True
        above, _, name = location(self.path).rstrip("/").rpartition("/")
        return above.endswith("/labels") and name in label_names(node_at(above))

    def frames(self) -> Iterator[Frame]:
        return itertools.product(*(range(axis.length) for axis in self.others))

    def level(self, number: int) -> Level:
        if number not in range(len(self.levels)):
            raise InputError(f"{self.path} has the levels 0 to {len(self.levels) - 1}, and no level {number}")
        return self.levels[number]

    def frame(self, time: int | None, channel: int | None, channel_name: str) -> Frame:
        given = {"time": time, channel_name: channel}
        names = ["time" if axis.description.get("type") == "time" else channel_name for axis in self.others]
        lengths = dict.fromkeys(given, 1) | {
            n: axis.length for n, axis in zip(names, self.others, strict=True)
        }
        if lengths["time"] == 1:  # One image of the two may be a series.
            given["time"] = 0
        for name, index in given.items():
            if index not in range(lengths[name]) and (index is not None or lengths[name] > 1):
                raise InputError(f"{self.path}: give {name} from 0 to {lengths[name] - 1}")
        return tuple(given[name] or 0 for name in names)

    def coarsest_within(self, spacing: NDArray[np.float64]) -> Level:
        """Of the levels that are no coarser than this, on any axis where they have a choice."""
        limit = 1.01 * np.maximum(spacing, self.levels[0].geometry.spacing)
        return [level for level in self.levels if (level.geometry.spacing <= limit).all()][-1]

    def near(self, spacing: NDArray[np.float64], frame: Frame) -> Downsampled:
        level = self.coarsest_within(spacing)
        factors = np.clip(1.01 * spacing / level.geometry.spacing, 1, level.geometry.size).astype(int)
        return Downsampled(level, frame, tuple(factors[::-1].tolist()))


def open_group(path: FilePath) -> zarr.Group:
    try:
        return zarr.open_group(location(path), mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is no OME-Zarr image: {error}") from None


def multiscale_of(group: zarr.Group, path: FilePath) -> tuple[Any, dict[str, Any]]:
    attributes: Any = group.attrs.asdict()
    ome = attributes.get("ome", attributes)
    if is_unfinished(group):
        raise InputError(f"{path} is unfinished; wait for the job that writes it, or run that job again")
    if "multiscales" not in ome:
        raise InputError(
            f"{path} has no multiscales; if it is a collection, name an image in it, such as {path}/0"
        )
    try:
        image = (v05 if "ome" in attributes else v04).Image.model_validate(
            {"multiscales": ome["multiscales"]}
        )
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path} is not OME-Zarr 0.4 or 0.5: {key}: {first['msg'].splitlines()[0]}"
        ) from None
    return image.multiscales[0], {key: ome[key] for key in ("omero", "image-label") if key in ome}


def placement(steps: list[Any], length: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    scale, offset = np.ones(length), np.zeros(length)
    for step in steps:
        if step.type == "scale":
            scale, offset = scale * step.scale, offset * step.scale
        else:
            offset = offset + step.translation
    return scale, offset


def open_pyramid(path: FilePath, unit: str | None = None, unstated_unit: str | None = None) -> Pyramid:
    """Its geometries are in `unit`, or else in its own. An axis that states no unit has `unstated_unit`."""
    group = open_group(path)
    multiscale, display = multiscale_of(group, path)
    axes = multiscale.axes
    arrays: list[Any] = [group.get(dataset.path) for dataset in multiscale.datasets]
    if not all(isinstance(array, zarr.Array) and array.ndim == len(axes) for array in arrays):
        raise InputError(f"{path}: the array of a level is missing, or does not have the axes stated")
    working_type(arrays[0].dtype)

    space = [a for a, axis in enumerate(axes) if axis.type == "space"]
    others = range(space[0])
    if {axes[a].name.lower() for a in space} <= set("xyz"):
        space.sort(key=lambda a: axes[a].name.lower(), reverse=True)
    if len(space) == 3 and arrays[0].shape[space[0]] == 1:
        del space[0]
    unit = unit or axes[space[-1]].unit
    xyz = space[::-1]
    to_unit = np.array([conversion(axes[a].unit or unstated_unit, unit) for a in xyz])

    placements = [
        placement(dataset.coordinateTransformations + (multiscale.coordinateTransformations or []), len(axes))
        for dataset in multiscale.datasets
    ]
    levels = [
        Level(
            array,
            Geometry([array.shape[a] for a in xyz], scale[xyz] * to_unit, offset[xyz] * to_unit),
            (*space,),
        )
        for array, (scale, offset) in zip(arrays, placements, strict=True)
    ]
    scale, offset = placements[0]
    described = [
        OtherAxis(axes[a].model_dump(exclude_none=True), arrays[0].shape[a], scale[a], offset[a])
        for a in others
    ]
    return Pyramid(os.fspath(path), levels, described, unit and unit_name(unit), group, display)


def label_names(labels: zarr.Group | zarr.Array[Any] | None) -> list[str]:
    """The images of a `labels` group: those that it lists or, if it has no list, all of its groups."""
    if not isinstance(labels, zarr.Group):
        return []
    attributes: Any = labels.attrs.asdict()
    names = attributes.get("ome", attributes).get("labels")
    return list(dict.fromkeys(map(str, names))) if isinstance(names, list) else sorted(labels.group_keys())


def open_labels(image: Pyramid, unit: str | None) -> dict[str, Pyramid]:
    """The label images that belong to an image, by name.

    `image` is in its own unit, which also holds for labels that state none.
    """
    folder, found = location(image.path).rstrip("/") + "/labels", {}
    for name in label_names(node_at(folder)):
        try:
            if {"", ".", ".."} & set(name.replace("\\", "/").split("/")):
                raise InputError(f"the name leads out of {folder}")
            labels = open_pyramid(f"{folder}/{name}", unit, image.unit)
            if labels.levels[0].geometry.dimension != image.levels[0].geometry.dimension:
                raise InputError("they do not have the image's number of axes in space")
            found[name] = labels
        except InputError as error:
            warn([f"the labels {name!r} are left out: {error}"])
    return found


def all_of(level: Level) -> Box:
    return whole(level.geometry.shape)
