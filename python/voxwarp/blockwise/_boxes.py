"""Boxes of voxels. Like arrays, and unlike geometries, they are in the order z, y, x."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError
from .._geometry import Geometry
from .._machine import is_count

Box = tuple[slice, ...]

DEFAULT_EDGE = {2: 1024, 3: 128}


def edge_or_default(edge: int | None, dimension: int, name: str, least: int) -> int:
    if edge is not None and not is_count(edge, least):
        raise InputError(f"{name} is {edge!r}; give a whole number of voxels, {least} or more")
    return DEFAULT_EDGE[dimension] if edge is None else int(edge)


def box_between(starts: ArrayLike, stops: ArrayLike) -> Box:
    return tuple(slice(int(a), int(b)) for a, b in zip(np.ravel(starts), np.ravel(stops), strict=True))


def whole(shape: Sequence[int]) -> Box:
    return tuple(slice(0, length) for length in shape)


def starts_of(box: Box) -> NDArray[np.int64]:
    return np.array([side.start for side in box])


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(max(0, side.stop - side.start) for side in box)


def count_of(box: Box) -> int:
    return math.prod(shape_of(box))


def intersection(a: Box, b: Box) -> Box:
    return tuple(slice(max(x.start, y.start), min(x.stop, y.stop)) for x, y in zip(a, b, strict=True))


def padded(box: Box, margin: int) -> Box:
    return tuple(slice(side.start - margin, side.stop + margin) for side in box)


def within(inner: Box, outer: Box) -> Box:
    """Where `inner` lies in an array that holds `outer`."""
    return tuple(slice(x.start - y.start, x.stop - y.start) for x, y in zip(inner, outer, strict=True))


def halves(box: Box) -> Iterator[Box]:
    shape = shape_of(box)
    return tiles(
        box, [-(-length // 2) if axis == np.argmax(shape) else length for axis, length in enumerate(shape)]
    )


def tiles(box: Box, edges: Sequence[int]) -> Iterator[Box]:
    return itertools.product(
        *(
            [slice(start, min(start + edge, side.stop)) for start in range(side.start, side.stop, edge)]
            for side, edge in zip(box, edges, strict=True)
        )
    )


def tile_count(shape: Sequence[int], edges: Sequence[int]) -> int:
    return math.prod(-(-length // edge) for length, edge in zip(shape, edges, strict=True))


def subgrid(geometry: Geometry, box: Box) -> Geometry:
    """The box may reach beyond the geometry."""
    return Geometry(shape_of(box)[::-1], geometry.spacing, geometry.to_points(starts_of(box)[::-1]))


def box_around(geometry: Geometry, low: ArrayLike, high: ArrayLike) -> Box:
    """The voxels between which two points, and all between them, lie. It may reach beyond the geometry."""
    first, last = geometry.to_indices(np.array([low, high]))[:, ::-1].clip(-(2**40), 2**40)
    return box_between(np.floor(first + 1e-6), np.ceil(last - 1e-6) + 1)


def corners(geometry: Geometry) -> NDArray[np.float64]:
    """The first is the lowest and the last the highest, if the geometry has no direction."""
    return geometry.to_points(list(itertools.product(*((0, length - 1) for length in geometry.size))))


def downsampled_geometry(geometry: Geometry, factors: Sequence[int]) -> Geometry:
    by = np.array(factors[::-1])
    return Geometry(
        -(-np.array(geometry.size) // by), by * geometry.spacing, geometry.to_points((by - 1) / 2)
    )


def downsample(array: NDArray[Any], factors: Sequence[int]) -> NDArray[Any]:
    """The mean of each group of voxels. The last along an axis may be short."""
    for axis, factor in enumerate(factors):
        if factor == 1:
            continue
        lines = array.swapaxes(0, axis)
        total = lines[::factor].astype(np.result_type(array.dtype, np.float32))
        for first in range(1, factor):
            more = lines[first::factor]
            total[: len(more)] += more
        total[:-1] /= factor
        total[-1] /= len(lines) - factor * (len(total) - 1)
        array = total.swapaxes(0, axis)
    return array
