"""Warps one box of a result, from only the voxels of the source that it needs."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._geometry import Geometry, to_core
from .._image import placed, view_of
from .._run import Run
from .._transform import Transform, resample
from ._boxes import (
    Box,
    box_around,
    corners,
    count_of,
    halves,
    intersection,
    padded,
    shape_of,
    subgrid,
    whole,
    within,
)
from ._field import Deformation
from ._store import Downsampled

# The voxels to read beyond a box. A cubic spline's prefilter gives the weight 0.268^k to a voxel k away.
MARGINS = {_core.Interpolator.nearest: 1, _core.Interpolator.linear: 1, _core.Interpolator.cubic: 11}
# The other interpolators reach at most four sigmas of one voxel.
WIDEST_TAPS = 6
# A box that needs more than this many source voxels for each of its own is split, unless both are small.
LARGEST_SOURCE = 3
SMALL_SOURCE = 1 << 21


def displacements(run: Run, transform: Transform, geometry: Geometry) -> NDArray[np.float32]:
    vectors = np.empty((*geometry.shape, geometry.dimension), np.float32)
    quantity = _core.Quantity.displacement
    run.context.sample(transform._core, quantity, vectors, to_core(geometry), run.listener(), run.threads)
    return vectors


def mapped_bounds(run: Run, transform: Transform, geometry: Geometry) -> NDArray[np.float64]:
    """The lowest and the highest coordinates that the geometry's voxels are mapped to."""
    if transform._core.is_linear:
        mapped = transform.map_points(corners(geometry))
        return np.array([mapped.min(axis=0), mapped.max(axis=0)])
    vectors, n = displacements(run, transform, geometry), geometry.dimension
    bounds = np.empty((2, n))
    for end, extreme in enumerate((np.minimum, np.maximum)):
        # The voxels of a line or plane across an axis share that coordinate. Whole rows reduce fastest.
        without_first, without_second = extreme.reduce(vectors, 0), extreme.reduce(vectors, 1)
        for axis in range(n):
            shifts = (without_second if axis == n - 1 else without_first)[..., axis]
            if n == 3:
                shifts = extreme.reduce(shifts, 0 if axis == 0 else 1)
            places = geometry.origin[axis] + geometry.spacing[axis] * np.arange(geometry.size[axis])
            bounds[end, axis] = extreme.reduce(places + shifts)
    return bounds


@dataclass
class Resampler:
    transform: Transform | Deformation
    source: Downsampled
    geometry: Geometry
    interpolator: _core.Interpolator
    outside: float | None
    dtype: np.dtype[Any]
    voxels_read: int = 0
    fallbacks: set[str] = field(default_factory=set)

    def make(self, run: Run, box: Box) -> NDArray[Any]:
        return self._make(run, box, max(LARGEST_SOURCE * count_of(box), SMALL_SOURCE))

    def _make(self, run: Run, box: Box, budget: int) -> NDArray[Any]:
        target, transform = subgrid(self.geometry, box), self.transform
        if isinstance(transform, Deformation):
            if transform.nodes_under(target) > budget // 8:
                return self._in_halves(run, box, budget)
            transform = transform.near(corners(target))
        grid = self.source.geometry
        touched = padded(box_around(grid, *mapped_bounds(run, transform, target)), 1)
        if count_of(intersection(touched, whole(grid.shape))) == 0:
            # Any voxel will do, and then the library casts the outside value as it does elsewhere.
            source = placed(
                np.zeros((1,) * grid.dimension, self.dtype), subgrid(grid, whole([1] * grid.dimension))
            )
        else:
            needed = intersection(
                padded(touched, MARGINS.get(self.interpolator, WIDEST_TAPS) - 1), whole(grid.shape)
            )
            if count_of(needed) > budget:
                return self._in_halves(run, box, budget)
            source = placed(self.source.read(needed), subgrid(grid, needed))
            self.voxels_read += math.prod(source.geometry.size)
        moving = view_of(source), self.dtype, ()
        # A block cannot tell the whole image's background, so the transform's one value serves them all.
        outside = transform._core.outside if self.outside is None else self.outside
        result, summary = resample(run, transform, moving, target, self.interpolator, outside)
        self.fallbacks.update(summary["fallbacks"])
        return result.array

    def _in_halves(self, run: Run, box: Box, budget: int) -> NDArray[Any]:
        values = np.empty(shape_of(box), self.dtype)
        for half in halves(box):
            values[within(half, box)] = self._make(run, half, budget)
        return values
