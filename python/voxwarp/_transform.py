from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import FilePath, array_of, flag_of, is_path, number_of, path_of, wrong_kind
from ._errors import ArgumentError, InputError, OutputError, choose, warn, warn_of
from ._geometry import Geometry, from_core, is_plain, numbers, padded, to_core
from ._image import PLAIN, Image, Values, placed, view_of, working_type
from ._kinds import BareArray, File, Source, no_geometry, source_of
from ._machine import machine
from ._run import Options, Run, running

Interpolation = Literal[
    "nearest",
    "linear",
    "cubic",
    "lanczos",
    "hamming",
    "cosine",
    "welch",
    "blackman",
    "gaussian",
    "label",
    "gaussian_label",
]
# These give only values that the image has.
FOR_LABELS = (_core.Interpolator.nearest, _core.Interpolator.label, _core.Interpolator.gaussian_label)


def points_in_3d(points: ArrayLike, dimension: int, name: str) -> NDArray[np.float64]:
    """A new list of them, as the library takes it."""
    given = array_of(points, name)
    if given.shape[-1:] != (dimension,):
        raise InputError(f"{name} has the shape {given.shape}; its last axis needs {dimension} coordinates")
    if not np.isfinite(given).all():
        raise InputError(f"{name} has a coordinate that is not finite")
    listed = np.zeros((given.size // dimension, 3))
    listed[:, :dimension] = given.reshape(-1, dimension)
    return listed


def interpolator_for(interpolation: Interpolation | None, labels: bool) -> _core.Interpolator | None:
    chosen = None if interpolation is None else choose(_core.Interpolator, interpolation, "interpolation")
    if labels and chosen not in (None, *FOR_LABELS):
        raise InputError(
            f"labels take the nearest voxel or a vote, so interpolation cannot be {interpolation!r}"
        )
    return _core.Interpolator.nearest if labels and chosen is None else chosen


def resample(
    run: Run,
    transform: Transform,
    moving: tuple[_core.View, np.dtype[Any], tuple[int, ...]],
    geometry: Geometry,
    interpolator: _core.Interpolator | None = None,
    outside: float | None = None,
    dtype: DTypeLike | None = None,
    values: Values = PLAIN,
) -> tuple[Image, dict[str, Any]]:
    """`moving` is what Source.whole gives."""
    view, own_type, voxel_shape = moving
    if dtype is None:
        dtype = np.float32 if interpolator is None and transform._core.casts_rays else own_type
    held, dtype = working_type(dtype), np.dtype(dtype)
    if dtype.kind == "b" and interpolator is None:
        interpolator = _core.Interpolator.nearest
    array = np.empty(geometry.shape + voxel_shape, held)
    summary = run.context.warp(
        transform._core,
        view,
        array,
        to_core(geometry),
        interpolator,
        None if outside is None else number_of(outside, "outside"),
        (_core.Content[values[0]], *values[1:]),
        run.listener(),
        run.threads,
    )
    return placed(array.astype(dtype.newbyteorder("="), copy=False), geometry), summary


class Transform:
    """Maps points of the fixed image to points of the moving image, which warps the moving onto the fixed.

    It never changes, so threads may share it, and it pickles.
    """

    def __init__(self, core: _core.Transform) -> None:
        if not isinstance(core, _core.Transform):
            raise ArgumentError("use register, load_transform, Transform.affine or Transform.from_field")
        self._core = core

    @staticmethod
    def affine(matrix: ArrayLike) -> Transform:
        """From a homogeneous matrix on physical points: 4 x 4, or 3 x 3 in 2D. Its last row is optional."""
        shape = array_of(matrix, "the matrix").shape
        if shape not in ((2, 3), (3, 3), (3, 4), (4, 4)):
            raise InputError(f"the matrix has the shape {shape}; give 4 x 4, or 3 x 3 in 2D")
        rows, n = numbers(matrix, shape, "the matrix"), shape[1] - 1
        if not np.allclose(rows[n:], np.eye(n + 1)[n]):
            raise InputError(f"the last row of a homogeneous {n}D matrix is {'0, ' * n}1")
        return Transform(_core.Transform.affine(n, padded(rows[:n, :n]), padded(rows[:n, n])))

    @staticmethod
    def from_field(displacements: Image) -> Transform:
        """x -> x + the physical vector (x, y, z) at x, read linearly. Beyond the field's voxels, x -> x."""
        if not isinstance(displacements, Image):
            raise ArgumentError("a field is a voxwarp.Image, with a channel for each axis")
        return Transform(_core.Transform.from_field(view_of(displacements), machine.threads()))

    @property
    def dimension(self) -> int:
        return self._core.dimension

    @property
    def geometry(self) -> Geometry | None:
        """The fixed image's, where that is known. An inverse has the moving image's."""
        geometry = self._core.geometry
        return None if geometry is None else from_core(geometry)

    @property
    def matrix(self) -> NDArray[np.float64] | None:
        """The homogeneous matrix, or None unless the transform is linear."""
        if not self._core.is_linear:
            return None
        # A long step keeps the offset's rounding out of the slopes.
        n, step = self.dimension, 2.0**20
        matrix = np.eye(n + 1)
        matrix[:n, n] = self.map_points(np.zeros(n))
        matrix[:n, :n] = (self.map_points(step * np.eye(n)) - matrix[:n, n]).T / step
        return matrix

    def map_points(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps physical LPS points, whose last axis is (x, y, z), in double precision."""
        listed = points_in_3d(points, self.dimension, "points")
        self._core.map_in_place(listed, machine.threads())
        return np.ascontiguousarray(listed[:, : self.dimension]).reshape(np.shape(points))

    def warp(
        self,
        image: object,
        *,
        labels: bool = False,
        like: object = None,
        interpolation: Interpolation | None = None,
        outside: float | None = None,
        dtype: DTypeLike | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """Resamples an image of the moving space, and returns the same kind; a path gives a voxwarp.Image.

        Args:
            labels: Take the nearest voxel, and keep its value exactly. It is implied if its file says so.
            like: An image or a Geometry, for the result's voxels. Default: this transform's geometry.
            interpolation: Default: as the transform's last stage or file says, or else cubic.
            outside: The value beyond the image. Default: likewise, or a preset's background; 0 for labels.
            dtype: Default: the image's, or float32 for an X-ray. Integers are rounded and clipped.
        """
        if not isinstance(labels, bool | np.bool_):
            raise ArgumentError("labels is True or False; give the label image as the first argument")
        source, geometry = self._source(image, "the image", True), self._target(like)
        if isinstance(source, BareArray):
            onto = self.inverse().geometry if self.geometry else None
            if not (is_plain(geometry) and is_plain(onto or geometry)):
                raise no_geometry(source.role, "the space that it is warped from or to")
            source.image = Image(image, np.ones(self.dimension))  # type: ignore[arg-type]
        elif isinstance(like, np.ndarray):
            raise no_geometry("like", source.role)
        values = source.values
        labels = labels or (values[0] == "labels" and interpolation is None and not self._core.casts_rays)
        interpolator = interpolator_for(interpolation, labels)
        if labels and self._core.casts_rays:
            raise InputError("labels cannot be carried onto an X-ray image, whose rays add values up")
        if outside is None and labels:
            outside = 0
        with running(**options) as run:
            moving = source.whole(run.threads, interpolator in FOR_LABELS)
            result, summary = resample(run, self, moving, geometry, interpolator, outside, dtype, values)
        warn_of(summary)
        result = placed(result.array, geometry, source.colour)
        result._values = values
        return source.restore(result)

    def displacement(self, like: object = None, **options: Unpack[Options]) -> Image:
        """T(x) - x at each voxel, as physical LPS vectors (x, y, z)."""
        return self._sample(_core.Quantity.displacement, (self.dimension,), like, options)

    def jacobian_determinant(self, like: object = None, **options: Unpack[Options]) -> Image:
        """The change of volume at each voxel. Where it is not positive, the transform folds."""
        return self._sample(_core.Quantity.determinant, (), like, options)

    def log_jacobian(self, like: object = None, *, linear: bool = True, **options: Unpack[Options]) -> Image:
        """The logarithm of that, which is NaN at a fold. Without `linear`, the linear part is left out."""
        whole, nonlinear = _core.Quantity.log_determinant, _core.Quantity.nonlinear_log_determinant
        return self._sample(whole if flag_of(linear, "linear") else nonlinear, (), like, options)

    def inverse(self) -> Transform:
        """Maps moving points to fixed points. Unless it is linear, it is solved for wherever it is used."""
        return Transform(self._core.inverse())

    def then(self, other: object) -> Transform:
        """x -> other(self(x)), with this one's geometry. `other` is anything that load_transform takes."""
        return Transform(self._core.then(transform_of(other, "other")._core, machine.threads()))

    def save(self, path: FilePath) -> None:
        """Writes elastix's TransformParameters.N.txt into a folder, which is made if need be.

        A name that ends in .txt or .toml is one such file, and one in .tfm, .h5 or .mat is ITK's.
        """
        path = path_of(path, "path")
        if Path(path).suffix.lower() not in (".txt", ".toml", ".tfm", ".h5", ".hdf5", ".mat"):
            try:
                Path(path).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise OutputError(f"{path}: cannot be the transform's folder: {error.strerror}") from None
        with machine.files():
            warnings = self._core.save(path, machine.threads())
        warn(warnings)

    def __getstate__(self) -> bytes:
        return self._core.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._core = _core.Transform.from_bytes(state)

    def __repr__(self) -> str:
        return f"<voxwarp.Transform, {self.dimension}D, {'linear' if self._core.is_linear else 'deformable'}>"

    def _target(self, like: object) -> Geometry:
        if like is None:
            like = self.geometry
        if like is None:
            raise InputError("this transform does not know the voxels of its result; give like=image")
        return like if isinstance(like, Geometry) else self._source(like, "like", False).geometry

    def _source(self, image: object, role: str, is_moving: bool) -> Source:
        source = source_of(image, role)
        if isinstance(source, File):
            with machine.files():
                source.reading = self._core.reading_for(source.given, is_moving)
        return source

    def _sample(
        self, quantity: _core.Quantity, voxel_shape: tuple[int, ...], like: object, options: Options
    ) -> Image:
        geometry = self._target(like)
        if geometry.dimension != self.dimension:
            raise InputError(f"the transform is {self.dimension}D, and like is {geometry.dimension}D")
        array = np.empty(geometry.shape + voxel_shape, np.float32)
        with running(**options) as run:
            summary = run.context.sample(
                self._core, quantity, array, to_core(geometry), run.listener(), run.threads
            )
        warn_of(summary)
        return placed(array, geometry)


def transform_of(given: object, name: str) -> Transform:
    if isinstance(given, Transform):
        return given
    if is_path(given):
        with machine.files():
            return Transform(_core.Transform.load(path_of(given, name), machine.threads()))
    simple_itk = sys.modules.get("SimpleITK")
    if simple_itk is None or not isinstance(given, simple_itk.Transform):
        raise wrong_kind(name, given, "a path, or a transform of voxwarp or SimpleITK")
    # The library knows every type of ITK's by its file, which keeps doubles exactly.
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "SimpleITK.h5"))
        try:
            simple_itk.WriteTransform(given, file)
        except RuntimeError as error:
            raise InputError(f"{name} cannot be taken from SimpleITK: {error}") from None
        return transform_of(file, name)


def load_transform(
    path: object,
    *,
    tool: Literal["fsl", "greedy", "niftyreg"] | None = None,
    fixed: object = None,
    moving: object = None,
) -> Transform:
    """Reads a folder of results, a transform file, a displacement field, or a SimpleITK transform.

    Args:
        tool: The program that wrote a matrix in text, or FSL's warp.
        fixed, moving: The images that were registered. They give the geometry, and FSL's files need them.
    """
    if tool is None and fixed is None and moving is None:
        return transform_of(path, "path")
    job = _core.ConversionJob()
    job.input, job.tool = path_of(path, "path"), None if tool is None else choose(_core.Tool, tool, "tool")
    images = {
        role: source_of(each, role)
        for role, each in (("fixed", fixed), ("moving", moving))
        if each is not None
    }
    for role, source in images.items():
        setattr(job, role, source.as_input())
    with running(device="cpu", progress=False) as run, machine.files():
        result = run.context.run(job, run.listener(), run.threads)
    warn_of(result.summary)
    return Transform(result.transforms[0])
