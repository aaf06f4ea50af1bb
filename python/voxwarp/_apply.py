"""One resampling through a list of transforms, and what a list does to labels."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arguments import flag_of, is_path, number_of, path_of
from ._errors import InputError, choose, warn_of
from ._geometry import Geometry, from_core
from ._image import placed, working_type
from ._job import Inputs
from ._kinds import BareArray, File, Source, no_geometry, source_of
from ._machine import machine
from ._result import Result, SeriesResult
from ._run import Options, running
from ._series import series_of
from ._transform import Interpolation, transform_of


def link_of(given: object) -> tuple[_core.TransformInput, bool]:
    """One of a list, and whether it is known to be the motion of a series."""
    if is_path(given):
        return _core.TransformInput.of_file(path_of(given, "a transform")), False
    if isinstance(given, SeriesResult):
        given = given.transforms
    if isinstance(given, list | tuple):
        return _core.TransformInput.of_frames(
            [transform_of(each, "a frame's transform")._core for each in given]
        ), True
    transform = given.transform if isinstance(given, Result) else transform_of(given, "a transform")
    return _core.TransformInput.of_transform(transform._core), False


class ListJob(Inputs):
    def __init__(self, transforms: object, inverse: object) -> None:
        super().__init__()
        links = [
            link_of(each) for each in (transforms if isinstance(transforms, list | tuple) else [transforms])
        ]
        self.has_motion = any(is_motion for _, is_motion in links)
        self.core = _core.TransformJob()
        self.core.transforms = [_core.AppliedTransform(link) for link, _ in links]
        self.core.inverse = flag_of(inverse, "inverse")

    def placed_image(self, given: object, role: str) -> _core.ImageInput:
        if isinstance(given, Geometry):  # Its pixels are never touched.
            given = placed(np.empty(given.shape, np.uint8), given)
        source = source_of(given, role)
        if isinstance(source, BareArray):
            raise no_geometry(role, "the space of the transforms")
        return self.image(source)

    def run(self, **options: Unpack[Options]) -> _core.Result:
        with running(**options) as run, machine.files():
            result = run.context.run(self.core, run.listener(), run.threads)
        warn_of(result.summary)
        return result


def apply_transforms(
    transforms: object,
    image: object,
    *,
    like: object = None,
    inverse: bool = False,
    labels: bool = False,
    interpolation: Interpolation | None = None,
    outside: float | None = None,
    dtype: DTypeLike | None = None,
    crop: bool = True,
    mean: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Resamples an image or a series once, through a list of transforms, and returns the same kind.

    Args:
        transforms: A point of the output grid passes through them in this order. Each is a Transform, a
            result, a path, or a series' motion: a SeriesResult, or a list with a Transform for each frame.
        image: As for `register` or `register_series`. A path gives an Image, or a list of them.
        like: An image or a Geometry, for the result's voxels. Default: the first transform's geometry.
        inverse: Of the whole list.
        labels, interpolation, outside, dtype: As for `Transform.warp`.
        crop: If false, the output grid grows until it holds all of the image.
        mean: The result is the mean of a series' frames.
    """
    job = ListJob(transforms, inverse)
    core = job.core
    is_series = job.has_motion or isinstance(image, list | tuple) or getattr(image, "ndim", 0) == 4
    series = series_of(image) if is_series else None
    if series and not series.sources:
        raise InputError("a series needs at least 2 frames, and has 0")
    source: Source = series.sources[0] if series else source_of(image, "the image")
    if series and series.frame_spacing is not None:
        core.image = job.frames(series.sources, series.frame_spacing)
    else:
        core.image = job.placed_image(image, "the image")
    if like is not None:
        core.like = job.placed_image(like, "like")
    core.labels, core.uncropped = flag_of(labels, "labels"), not flag_of(crop, "crop")
    core.mean = flag_of(mean, "mean")
    core.warp = _core.WarpSettings(
        None if interpolation is None else choose(_core.Interpolator, interpolation, "interpolation"),
        None if outside is None else number_of(outside, "outside"),
    )
    if not isinstance(source, File):
        content, frame, lower_triangle = source.values
        core.set_values((_core.Content[content], frame, lower_triangle))
        core.labels |= interpolation is None and (content == "labels" or source.image.array.dtype == np.bool_)
    if dtype is not None:
        core.pixel_type = _core.PixelType[working_type(dtype).name]

    result = job.run(**options)
    stored = result.take_image()
    assert stored is not None
    geometry = from_core(stored.geometry)
    array = stored.frames(result.frames).reshape(result.frames, *geometry.shape, -1)
    array = array if stored.channels > 1 else array[..., 0]
    array = source.as_own(array) if dtype is None else array.astype(dtype, copy=False)
    if result.frames > 1:
        return (series or series_of(image)).restore(array, geometry)
    warped = placed(array[0], geometry, stored.colour)
    warped._values = source.values
    return source.restore(warped)


def score_labels(
    transforms: object, fixed_labels: object, moving_labels: object = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """What a transform, or a list of them, does to labelled structures, with the keys of summary.json.

    `label_jacobians` has the volume and the Jacobian of each fixed label. With `moving_labels`, `labels` has
    Dice's coefficient and the distances between the surfaces.
    """
    job = ListJob(transforms, False)
    job.core.fixed_labels = job.placed_image(fixed_labels, "fixed_labels")
    if moving_labels is not None:
        job.core.image, job.core.labels = job.placed_image(moving_labels, "moving_labels"), True
        job.core.like = job.core.fixed_labels
    summary = job.run(**options).summary
    return {key: summary[key] for key in ("labels", "label_jacobians") if key in summary}
