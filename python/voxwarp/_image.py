from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import FilePath, array_of, flag_of, path_of
from ._errors import ArgumentError, InputError, warn
from ._geometry import Geometry, to_core
from ._machine import machine


def working_type(dtype: DTypeLike) -> np.dtype[Any]:
    """The pixel type in which the library holds this one."""
    try:
        given = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise ArgumentError(f"{dtype!r:.80} is no pixel type") from None
    if given.kind not in "biuf":
        raise InputError(f"pixels are integers, real numbers or booleans, not {given}")
    if given.kind == "b":
        return np.dtype(np.uint8)
    return np.dtype(f"{given.kind}{min(max(given.itemsize, 4), 8) if given.kind == 'f' else given.itemsize}")


def working_array(array: NDArray[Any]) -> NDArray[Any]:
    """Copies only an array that the library cannot read where it lies."""
    return np.require(
        array.view(np.uint8) if array.dtype == bool else array, working_type(array.dtype), ["C", "A", "E"]
    )


def spatial_axes(shape: tuple[int, ...], *stated: ArrayLike | None) -> int:
    for values in stated:
        if values is not None:
            return {2: 2, 3: 3, 4: 2, 9: 3}.get(array_of(values, "a geometry").size, min(len(shape), 3))
    return 2 if len(shape) == 3 and shape[2] in (3, 4) else min(len(shape), 3)


# What a file says that its values are: their kind, the frame of their components, and whether a tensor's
# lower triangle is given.
Values = tuple[str, Sequence[Sequence[float]] | None, bool]
PLAIN: Values = ("intensities", None, False)


class Image:
    """An array with its place in space. The array is not copied.

    Its axes are [z, y, x] or [y, x], and then any channels. Spacing, origin and direction are in the order
    x, y, z, as in SimpleITK, and their length says how many axes are spatial. If none is given, an array
    of the shape (y, x, 3 or 4) is a colour picture. With `colour=False`, its channels are no colours.
    """

    _may_be_colour = True  # For pickles that were made without it.
    _values = PLAIN

    def __init__(
        self,
        array: ArrayLike,
        spacing: ArrayLike | None = None,
        origin: ArrayLike | None = None,
        direction: ArrayLike | None = None,
        *,
        colour: bool = True,
    ) -> None:
        self._may_be_colour = flag_of(colour, "colour")
        try:
            self._array = np.asarray(array)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"the pixels make no array: {error}") from None
        working_type(self._array.dtype)
        shape = self._array.shape
        dimension = spatial_axes(shape, spacing, origin, direction)
        if dimension > len(shape):
            raise InputError(f"the geometry is {dimension}D, and the array has the shape {shape}")
        self._geometry = Geometry(shape[:dimension][::-1], spacing, origin, direction)

    @property
    def array(self) -> NDArray[Any]:
        return self._array

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    @property
    def channels(self) -> int:
        return math.prod(self._array.shape[self._geometry.dimension :])

    @property
    def colour(self) -> bool:
        """Whether its channels are RGB or RGBA, so that it is registered by its luminance."""
        return self._may_be_colour and self.channels in (3, 4)

    def with_array(self, array: ArrayLike) -> Image:
        """Other values on the same voxels, such as labels."""
        return placed(array, self._geometry)

    def save(self, file: FilePath) -> None:
        """Writes the format that the name ends in. Colours are saved as such in uint8 or uint16."""
        array = working_array(self._array)
        colour = self.colour and array.dtype in (np.uint8, np.uint16)
        with machine.files():
            warnings = _core.write_image(
                path_of(file, "file"),
                array,
                to_core(self._geometry),
                self.channels,
                colour,
                machine.threads(),
            )
        warn(warnings)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __repr__(self) -> str:
        return f"<voxwarp.Image of {self._array.dtype} {self._array.shape}, {self._geometry}>"


def placed(array: ArrayLike, geometry: Geometry, colour: bool = True) -> Image:
    image = Image(array, geometry.spacing, geometry.origin, geometry.direction, colour=colour)
    if image.geometry.size != geometry.size:
        raise InputError(f"the array has the shape {image.array.shape}, and the image {geometry.shape}")
    return image


def view_of(image: Image) -> _core.View:
    return _core.View(working_array(image.array), to_core(image.geometry), image.channels)
