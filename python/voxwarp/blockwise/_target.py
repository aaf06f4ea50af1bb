"""The grid of a warp's result, and the unit that all of the warp's lengths are in."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from .._errors import InputError, warn
from .._geometry import Geometry
from .._kinds import source_of
from .._transform import Transform
from ._boxes import corners
from ._field import StoredTransform
from ._store import METRES, Pyramid, conversion, is_store, open_pyramid, unit_name

MILLIMETRE = "millimeter"
# The formats whose lengths are always read as millimetres. Others, such as MetaImage, need not state a unit.
EXTENSIONS_IN_MILLIMETRES = (".nii", ".hdr", ".img", ".dcm", ".ima", ".mgz", ".mgh", ".mnc")
# Beside a store in micrometres or less, a grid in millimetres looks at least a thousand times too small. Half
# of that, on a logarithmic scale, separates it from a grid in the store's unit.
LEAST_MISMATCH = 1000**0.5


def axis_aligned(geometry: Geometry) -> Geometry:
    """The same voxels along +x, +y and +z, for OME-Zarr has no directions."""
    direction = np.array(geometry.direction)
    order = np.abs(direction).argmax(axis=1)
    if not np.allclose(np.abs(direction), np.eye(geometry.dimension)[order], atol=1e-6):
        raise InputError("OME-Zarr cannot hold an oblique grid; give like=Geometry(size, spacing, origin)")
    return Geometry(
        np.take(geometry.size, order), np.take(geometry.spacing, order), corners(geometry).min(axis=0)
    )


def states_millimetres(image: object) -> bool:
    if isinstance(image, str | os.PathLike):
        # A folder holds DICOM slices, or numbered pictures.
        files = Path(image).iterdir() if os.path.isdir(image) else [Path(image)]
        return any(
            file.name.lower().removesuffix(".gz").endswith(EXTENSIONS_IN_MILLIMETRES) for file in files
        )
    return any(base.__module__.startswith("nibabel.") for base in type(image).__mro__)


def fits_only_in_millimetres(grid: Geometry, store: Geometry, unit: str | None) -> bool:
    """Whether the grid, if it had the store's unit, would be tiny and finer than the store's finest level."""
    if unit is None or METRES.get(unit_name(unit), 1) > METRES["micrometer"]:
        return False
    grid_extent, store_extent = (np.multiply(each.size, each.spacing).max() for each in (grid, store))
    return bool(grid_extent * LEAST_MISMATCH < store_extent and min(grid.spacing) < 0.5 * min(store.spacing))


def target_of(
    transform: Transform | StoredTransform, moving: Pyramid, like: object, unit: str | None
) -> tuple[Geometry, str | None]:
    """Returns the result's grid in the transform's unit, and that unit. `moving` is in its own unit."""
    stored = isinstance(transform, StoredTransform)
    if isinstance(transform, StoredTransform):
        if conversion(transform.unit, unit) != 1:
            raise InputError(f"the transform's unit is {transform.unit}, not {unit}")
        # If the fixed image had no unit, the moving image's lengths were taken as they stood.
        unit = transform.unit or unit or moving.unit
    if is_store(like):
        pyramid = open_pyramid(like, unit)  # type: ignore[arg-type]
        return pyramid.levels[0].geometry, pyramid.unit
    if isinstance(like, Geometry):
        return axis_aligned(like), unit
    grid = transform.geometry if like is None else source_of(like, "like").geometry
    if grid is None:
        raise InputError("this transform does not know the voxels of its result; give like")
    grid = axis_aligned(grid)

    if not states_millimetres(like):
        if isinstance(transform, StoredTransform):
            mismatch = fits_only_in_millimetres(grid, transform.geometry, unit)
        else:
            mismatch = unit is None and fits_only_in_millimetres(grid, moving.levels[0].geometry, moving.unit)
        if not mismatch:
            return grid, unit
        whose = "the transform's grid" if like is None else "like"
        remedy = "like=Geometry(size, spacing, origin)" if stored else "the unit"
        warn([f"{whose} is taken to be in millimetres, since only then does it fit; if not, give {remedy}"])
    factor = conversion(MILLIMETRE, unit)
    scaled = Geometry(grid.size, np.multiply(grid.spacing, factor), np.multiply(grid.origin, factor))
    return scaled, unit if stored else unit or MILLIMETRE
