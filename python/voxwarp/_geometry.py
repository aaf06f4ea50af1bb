from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import array_of, wrong_kind
from ._errors import InputError


def numbers(given: ArrayLike, shape: tuple[int, ...], name: str) -> NDArray[np.float64]:
    """A matrix may also come flat, row by row."""
    values = array_of(given, name)
    if values.shape not in (shape, (np.prod(shape),)) or not np.isfinite(values).all():
        raise InputError(f"{name} needs {' x '.join(map(str, shape))} finite numbers, and is {given!r}")
    return values.reshape(shape)


def padded(values: ArrayLike, filler: float = 0) -> Any:
    """A vector or matrix as the library takes it: in 3D, whatever the dimension."""
    array = np.asarray(values)
    whole = np.full((3,) * array.ndim, filler, array.dtype)
    whole[tuple(map(slice, array.shape))] = array
    return whole.tolist()


@dataclass(frozen=True, init=False)
class Geometry:
    """Where voxels lie: point = origin + direction @ (spacing * index).

    Everything here is in the order x, y, z, which is the reverse of an array's axes. Medical images are in
    LPS millimetres.
    """

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    direction: tuple[tuple[float, ...], ...]

    def __init__(
        self,
        size: Iterable[int],
        spacing: ArrayLike | None = None,
        origin: ArrayLike | None = None,
        direction: ArrayLike | None = None,
    ) -> None:
        try:
            size = tuple(map(operator.index, size))
        except TypeError:
            raise wrong_kind("size", size, "a whole number for each axis") from None
        n = len(size)
        if n not in (2, 3) or min(size) < 1 or max(size) >= 2**63:
            raise InputError(f"an image has 2 or 3 axes, none of them empty; this one's size is {size}")
        steps = np.ones(n) if spacing is None else numbers(spacing, (n,), "spacing")
        if steps.min() <= 0:
            raise InputError(f"spacing is {spacing!r}; give positive lengths, and flip the direction instead")
        start = np.zeros(n) if origin is None else numbers(origin, (n,), "origin")
        axes = np.eye(n) if direction is None else numbers(direction, (n, n), "direction")
        vars(self).update(
            size=size,
            spacing=tuple(steps.tolist()),
            origin=tuple(start.tolist()),
            direction=tuple(map(tuple, axes.tolist())),
        )

    @property
    def dimension(self) -> int:
        return len(self.size)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an array with these voxels: z, y, x."""
        return self.size[::-1]

    def to_points(self, indices: ArrayLike) -> NDArray[np.float64]:
        """The physical points of indices (x, y, z), which need not be whole."""
        return self._coordinates(indices, "indices") @ self._steps().T + self.origin

    def to_indices(self, points: ArrayLike) -> NDArray[np.float64]:
        if not np.linalg.det(self.direction):
            raise InputError("the direction is singular, so a point has no index")
        return (self._coordinates(points, "points") - self.origin) @ np.linalg.inv(self._steps()).T

    def _coordinates(self, given: ArrayLike, name: str) -> NDArray[np.float64]:
        array = array_of(given, name)
        if array.shape[-1:] != (self.dimension,):
            raise InputError(
                f"{name} has the shape {array.shape}; its last axis needs {self.dimension} numbers"
            )
        return array

    def _steps(self) -> NDArray[np.float64]:
        return np.multiply(self.direction, self.spacing)


def to_core(geometry: Geometry) -> _core.Geometry:
    return _core.Geometry(
        geometry.dimension,
        padded(geometry.size, 1),
        padded(geometry.spacing, 1),
        padded(geometry.origin),
        padded(geometry.direction),
    )


def from_core(geometry: _core.Geometry) -> Geometry:
    n = geometry.dimension
    direction = np.array(geometry.direction)[:n, :n]
    return Geometry(geometry.size[:n], geometry.spacing[:n], geometry.origin[:n], direction)


def is_plain(geometry: Geometry) -> bool:
    """Whether points are indices, as for an array that came with no geometry."""
    return geometry == Geometry(geometry.size)
