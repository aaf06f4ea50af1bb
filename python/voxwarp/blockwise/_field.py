"""A transform whose field stays in its store, and is read a piece at a time."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import FilePath
from .._errors import InputError
from .._geometry import Geometry
from .._image import placed
from .._transform import Transform, points_in_3d
from ._boxes import Box, box_around, box_between, corners, count_of, padded, subgrid
from ._store import Level, all_of, open_pyramid

FORMAT_VERSION = 1
# Points are mapped in groups that lie within this many of the field's nodes.
GROUP_EDGE = 64


@dataclass(frozen=True)
class Deformation:
    """x -> affine(x + u(x)). The field u is read linearly, and beyond its nodes it holds its edge."""

    affine: Transform
    field: Level | None

    def _nodes(self, field: Level, points: NDArray[np.float64]) -> Box:
        return padded(box_around(field.geometry, points.min(axis=0), points.max(axis=0)), 1)

    def nodes_under(self, geometry: Geometry) -> int:
        return 0 if self.field is None else count_of(self._nodes(self.field, corners(geometry)))

    def field_near(self, points: NDArray[np.float64]) -> Transform:
        """x -> x + u(x), in the box around these points."""
        if self.field is None:
            return Transform.affine(np.eye(self.affine.dimension + 1))
        box = self._nodes(self.field, points)
        held = [
            np.arange(side.start, side.stop).clip(0, length - 1)
            for side, length in zip(box, self.field.geometry.shape, strict=True)
        ]
        stored = box_between([nodes[0] for nodes in held], [nodes[-1] + 1 for nodes in held])
        vectors = read_vectors(self.field, stored)[np.ix_(*(nodes - nodes[0] for nodes in held))]
        return Transform.from_field(placed(vectors, subgrid(self.field.geometry, box)))

    def near(self, points: NDArray[np.float64]) -> Transform:
        return self.affine if self.field is None else self.field_near(points).then(self.affine)


def read_vectors(field: Level, box: Box) -> NDArray[np.float32]:
    return np.moveaxis(np.asarray(field.array[(slice(None), *box)]), 0, -1)


def write_vectors(field: Level, box: Box, vectors: NDArray[np.float32]) -> None:
    field.check_owner()
    field.array[(slice(None), *box)] = np.moveaxis(vectors, -1, 0)


class StoredTransform:
    """What blockwise.register wrote. It maps fixed points to moving points, as (x, y, z) in `unit`.

    Attributes:
        geometry: The fixed image's, at its finest level.
        unit: The fixed image's.
        summary: The affine step's verdict, and what became of the blocks of each pass.
    """

    def __init__(self, path: FilePath) -> None:
        pyramid = open_pyramid(path)
        stated: Any = pyramid.group.attrs.get("voxwarp")
        if not isinstance(stated, dict) or stated.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{path} is no transform that this release of voxwarp.blockwise.register writes")
        self.path = os.fspath(path)
        self.unit = pyramid.unit
        self.geometry = Geometry(**stated["fixed"])
        self.dimension = self.geometry.dimension
        self.summary: dict[str, Any] = stated["summary"]
        self._field = pyramid.levels[0]
        self._deformation = Deformation(Transform.affine(stated["affine"]), self._field)

    def map_points(self, points: ArrayLike) -> NDArray[np.float64]:
        """Reads only the chunks that the points lie in."""
        n = self.dimension
        mapped = points_in_3d(points, n, "points")[:, :n]
        if len(mapped):
            groups = self._field.geometry.to_indices(mapped) // GROUP_EDGE
            order = np.lexsort(groups.T)
            for members in np.split(order, np.flatnonzero(np.diff(groups[order], axis=0).any(axis=1)) + 1):
                mapped[members] = self._deformation.near(mapped[members]).map_points(mapped[members])
        return mapped.reshape(np.shape(points))

    def load(self) -> Transform:
        """The whole of it in memory, at 16 bytes a node, to invert or to save for other programs."""
        return self._deformation.near(corners(subgrid(self._field.geometry, all_of(self._field))))

    def __repr__(self) -> str:
        return f"voxwarp.blockwise.StoredTransform({self.path!r})"
