"""Each kind of image that a call takes: how to read it, and how to give a result back in kind.

None of their packages is imported here. A caller who has one of their images has imported it already.
"""

from __future__ import annotations

import math
import sys
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import FilePath, array_of, count_of, is_path, path_of, wrong_kind
from ._errors import InputError, warn
from ._geometry import Geometry, from_core
from ._image import PLAIN, Image, Values, placed, view_of
from ._machine import machine


def reading_of(
    spacing: ArrayLike | None = None, level: int | None = None, channel: int | None = None
) -> _core.ReadSettings:
    reading = _core.ReadSettings()
    reading.spacing = [] if spacing is None else array_of(spacing, "a spacing").ravel().tolist()
    reading.level = None if level is None else count_of(level, "level")
    reading.channel = None if channel is None else count_of(channel, "a channel")
    return reading


def read_image(file: FilePath, *, spacing: ArrayLike | None = None, level: int | None = None) -> Image:
    """Reads an image file, or a folder of slices. Integers are exact, and doubles become float32.

    Args:
        spacing: In millimetres and in the order x, y, z, in place of the file's.
        level: Of a pyramid; 0 is the finest. Default: the finest that could be registered in this memory.
    """
    return read_with(file, reading_of(spacing, level), machine.threads())


def values_in(stored: _core.StoredImage) -> Values:
    content, frame, lower_triangle = stored.values
    return content.name, frame, lower_triangle


def read_with(file: FilePath, reading: _core.ReadSettings, threads: int) -> Image:
    with machine.files():
        stored = _core.StoredImage.read(path_of(file, "file"), reading, threads)
    warn(stored.warnings)
    geometry = from_core(stored.geometry)
    channels = (stored.channels,) if stored.channels > 1 else ()
    image = placed(stored.frames(1).reshape(geometry.shape + channels), geometry, stored.colour)
    image._values = values_in(stored)
    return image


class Source:
    """A voxwarp.Image, and the base of the other kinds."""

    def __init__(self, given: Any, role: str) -> None:
        self.given = given
        self.role = role
        self.reading = _core.ReadSettings()

    @cached_property
    def image(self) -> Image:
        return self.read()

    def read(self) -> Image:
        return self.given  # type: ignore[no-any-return]

    @property
    def geometry(self) -> Geometry:
        return self.image.geometry

    @cached_property
    def view(self) -> _core.View:
        """What is registered, in memory."""
        return view_of(self.image)

    def as_input(self) -> _core.ImageInput:
        """This source must outlive the job that takes it."""
        made = _core.ImageInput.of_view(self.view)
        made.reading = self.reading
        made.reading.colour = None if self.colour else False
        return made

    @property
    def colour(self) -> bool:
        return self.image.colour

    @property
    def values(self) -> Values:
        return self.image._values

    @property
    def voxel_shape(self) -> tuple[int, ...]:
        return self.image.array.shape[self.geometry.dimension :]

    def as_own(self, array: NDArray[Any]) -> NDArray[Any]:
        """From the pixel type in which the library holds this image's, back to that."""
        return array.astype(self.image.array.dtype.newbyteorder("="), copy=False)

    def whole(self, threads: int, exact: bool = False) -> tuple[_core.View, np.dtype[Any], tuple[int, ...]]:
        """What is warped, with its pixel type and the shape of a voxel."""
        return view_of(self.image), self.image.array.dtype, self.voxel_shape

    def on_same_voxels(self, array: NDArray[Any], role: str) -> Image:
        """For an array whose axes are in the order of this kind's own."""
        if array.shape != self.geometry.shape:
            raise InputError(f"{role} has the shape {array.shape}, unlike {self.role}; give it a geometry")
        return placed(array, self.geometry)

    def restore(self, result: Image) -> Any:
        return result


class BareArray(Source):
    def read(self) -> Image:
        return Image(self.given)

    def restore(self, result: Image) -> Any:
        return result.array


class File(Source):
    @cached_property
    def _header(self) -> _core.StoredImage:
        with machine.files():
            return _core.StoredImage.read_header(self.given, self.reading)

    @property
    def geometry(self) -> Geometry:
        return from_core(self._header.geometry)

    @cached_property
    def view(self) -> _core.View:
        with machine.files():
            return _core.View.read(self.given, self.reading, machine.threads())

    def as_input(self) -> _core.ImageInput:
        made = _core.ImageInput.of_file(self.given)
        made.reading = self.reading
        return made

    @property
    def colour(self) -> bool:
        return self._header.colour

    @property
    def values(self) -> Values:
        return values_in(self._header)

    @property
    def voxel_shape(self) -> tuple[int, ...]:
        return (self._header.channels,) if self._header.channels > 1 else ()

    def as_own(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def whole(self, threads: int, exact: bool = False) -> tuple[_core.View, np.dtype[Any], tuple[int, ...]]:
        if exact or self._header.channels > 1:
            return Source(read_with(self.given, self.reading, threads), self.role).whole(threads)
        with machine.files():
            view = _core.View.read(self.given, self.reading, threads)
        return view, np.dtype(np.float32 if view.dtype == "float64" else view.dtype), ()

    def on_same_voxels(self, array: NDArray[Any], role: str) -> Image:
        raise InputError(
            f"{role} is a bare array, and {self.role} a file, so the order of its axes is unknown; "
            "give voxwarp.read_image(file).with_array(array), if they are [z, y, x]"
        )


class SimpleItkImage(Source):
    def read(self) -> Image:
        given = self.given
        if given.GetDimension() > 3:
            raise InputError(f"{self.role} is {given.GetDimension()}D; give a 2D or 3D image")
        array = sys.modules["SimpleITK"].GetArrayViewFromImage(given)
        return Image(array, given.GetSpacing(), given.GetOrigin(), given.GetDirection())

    def restore(self, result: Image) -> Any:
        geometry = result.geometry
        made = sys.modules["SimpleITK"].GetImageFromArray(
            result.array, result.array.ndim > geometry.dimension
        )
        made.SetSpacing(geometry.spacing)
        made.SetOrigin(geometry.origin)
        made.SetDirection(np.ravel(geometry.direction).tolist())
        return made


class ItkImage(Source):
    def read(self) -> Image:
        itk, given = sys.modules["itk"], self.given
        if given.GetImageDimension() > 3:
            raise InputError(f"{self.role} is {given.GetImageDimension()}D; give a 2D or 3D image")
        array = itk.array_view_from_image(given)  # This runs a pipeline, which may change the rest.
        origin = given.TransformIndexToPhysicalPoint(given.GetBufferedRegion().GetIndex())
        return Image(
            array, tuple(given.GetSpacing()), tuple(origin), itk.array_from_matrix(given.GetDirection())
        )

    def restore(self, result: Image) -> Any:
        itk, geometry = sys.modules["itk"], result.geometry
        same_type = type(self.given) if result.array.dtype == self.image.array.dtype else None
        # A view would dangle once a pipeline held the only reference to the image.
        made = itk.image_from_array(result.array, result.array.ndim > geometry.dimension, same_type)
        made.SetSpacing(geometry.spacing)
        made.SetOrigin(geometry.origin)
        made.SetDirection(itk.matrix_from_array(np.array(geometry.direction)))
        return made


class NibabelImage(Source):
    """Its axes are [x, y, z], and its affine gives RAS. Frames and vectors count as channels."""

    FLIP = np.diag([-1.0, -1, 1, 1])

    def _is_nifti(self) -> bool:
        return isinstance(self.given, sys.modules["nibabel"].Nifti1Pair)

    def _reversed(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.swapaxes(0, min(array.ndim, 3) - 1)

    @property
    def values(self) -> Values:
        intent = self.given.header.get_intent()[0] if self._is_nifti() else None
        n, channels = self.geometry.dimension, math.prod(self.given.shape[3:])
        if intent == "label" and channels == 1:
            return "labels", None, False
        if intent == "displacement vector" and channels == n:
            return "vectors", self.FLIP[:3, :3].tolist(), False
        if intent == "symmetric matrix" and channels == n * (n + 1) // 2:
            return "tensors", None, True
        return PLAIN

    def _affine(self) -> NDArray[np.float64]:
        """nibabel prefers a NIfTI header's sform. This takes the form that its path would give."""
        affine, header = np.asarray(self.given.affine), self.given.header
        if not self._is_nifti() or not np.allclose(affine, header.get_best_affine()):
            return affine
        (sform, sform_code), (qform, qform_code) = header.get_sform(True), header.get_qform(True)
        zooms = np.asarray(header["pixdim"][1:4], float)
        if not sform_code and not qform_code:
            return np.asarray(self.FLIP @ np.diag([*np.where(zooms == 0, 1, zooms), 1]))
        if not sform_code or not qform_code or np.allclose(sform, qform, atol=1e-3):
            return affine
        lengths = np.linalg.norm(sform[:3, :3], axis=0)
        axes = sform[:3, :3] / np.where(lengths == 0, 1, lengths)
        is_plain = np.allclose(lengths, zooms, 0, 1e-3) and np.allclose(axes @ axes.T, np.eye(3), 0, 1e-4)
        if sform_code == 1 and is_plain:
            return affine
        warn([f"{self.role}: its qform and sform disagree; the qform is used, as in ITK"])
        return np.asarray(qform)

    @cached_property
    def geometry(self) -> Geometry:
        if self.given.affine is None:
            raise InputError(f"{self.role} has no affine")
        unit = self.given.header.get_xyzt_units()[0] if self._is_nifti() else "mm"
        to_lps = self.FLIP @ self._affine() * {"meter": 1e3, "micron": 1e-3}.get(unit, 1)
        n = min(len(self.given.shape), 3)
        spacing = np.linalg.norm(to_lps[:3, :n], axis=0)
        in_plane = np.linalg.norm(to_lps[:n, :n], axis=0)
        if not in_plane.all():
            raise InputError(
                f"the affine of {self.role} is singular, or puts a 2D image across the x-y plane"
            )
        return Geometry(self.given.shape[:n], spacing, to_lps[:n, 3], to_lps[:n, :n] / in_plane)

    def read(self) -> Image:
        array = self._reversed(np.asarray(self.given.dataobj))
        if array.dtype.names:
            array = np.stack([array[name] for name in array.dtype.names], axis=-1)
        return placed(array, self.geometry)

    @cached_property
    def view(self) -> _core.View:
        if math.prod(self.given.shape[3:]) > 1:
            raise InputError(f"{self.role} is a series of frames; give one, such as image.slicer[..., 0]")
        return view_of(self.image)

    def on_same_voxels(self, array: NDArray[Any], role: str) -> Image:
        if array.shape != self.geometry.size:
            raise InputError(f"{role} has the shape {array.shape}, unlike {self.role}; give it a geometry")
        return placed(array.T, self.geometry)

    def restore(self, result: Image) -> Any:
        geometry, array = result.geometry, result.array
        n, colours = geometry.dimension, getattr(getattr(self.given.dataobj, "dtype", None), "names", None)
        if colours:
            array = array.view([(name, array.dtype) for name in colours])[..., 0]
        to_lps = np.eye(4)
        to_lps[:n, :n] = np.multiply(geometry.direction, geometry.spacing)
        to_lps[:n, 3] = geometry.origin
        if not self._is_nifti():
            nibabel = sys.modules["nibabel"]
            if self.given.makeable and self.given.rw:
                with suppress(nibabel.spatialimages.HeaderDataError, nibabel.freesurfer.mghformat.MGHError):
                    return type(self.given)(self._reversed(array), self.FLIP @ to_lps)
            # nibabel only reads MINC, AFNI and PAR/REC, and MGH holds few pixel types.
            return nibabel.Nifti1Image(self._reversed(array), self.FLIP @ to_lps, dtype=array.dtype)
        made = type(self.given)(self._reversed(array), self.FLIP @ to_lps, dtype=array.dtype)
        header, before = made.header, self.given.header
        made.set_qform(made.affine, "aligned", update_affine=False)
        header.set_xyzt_units("mm", before.get_xyzt_units()[1])
        header.set_zooms(header.get_zooms()[:n] + before.get_zooms()[n:])
        header.set_intent(*before.get_intent("code"), allow_unknown=True)
        return made


def source_of(given: object, role: str) -> Source:
    """`role` names it in messages."""
    if isinstance(given, Image):
        return Source(given, role)
    if is_path(given):
        return File(path_of(given, role), role)
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(given).__mro__}
    if ("SimpleITK", "Image") in bases:
        return SimpleItkImage(given, role)
    if ("nibabel", "SpatialImage") in bases:
        return NibabelImage(given, role)
    if any(package == "itk" and name.startswith("itkImageBase") for package, name in bases):
        return ItkImage(given, role)
    if isinstance(given, np.ndarray):
        return BareArray(given, role)
    raise wrong_kind(role, given, "a path, a NumPy array, or an image of voxwarp, SimpleITK, ITK or nibabel")


def no_geometry(role: str, other: str) -> InputError:
    return InputError(
        f"{role} is a bare array, but {other} has a geometry; "
        "give voxwarp.Image(array, spacing, origin, direction), or image.with_array(array)"
    )
