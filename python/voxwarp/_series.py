"""The registration of a series of frames, or of serial sections."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import FilePath, count_of, flag_of
from ._errors import InputError, choose
from ._geometry import Geometry, from_core
from ._image import Image, placed
from ._job import Job
from ._kinds import BareArray, File, NibabelImage, SimpleItkImage, Source, source_of
from ._method import Parameters, Quality, preset_of, stages_of
from ._result import DryRun, SeriesResult
from ._run import Options
from ._transform import Transform

# Those of motion.csv, after the number of the frame.
MOTION_COLUMNS = (
    "time",
    *(f"{name}_{axis}" for name in ("shift", "degrees") for axis in "xyz"),
    "mean_displacement",
    "largest_displacement",
    "displacement_from_previous",
    "correlation_before",
    "correlation_after",
)


@dataclass
class Series:
    """One image whose last axis is time, or a list of frames; and how to give them back in kind."""

    sources: list[Source]
    restore: Callable[[NDArray[Any], Geometry], Any]
    """Takes the frames along the first axis of an array, and the geometry of one."""
    frame_spacing: float | None = None
    """Set if the sources are frames."""


def listed_frames(frames: list[Source], spacing: float = 1) -> Series:
    def restore(array: NDArray[Any], geometry: Geometry) -> list[Any]:
        return [each.restore(placed(frame, geometry)) for each, frame in zip(frames, array, strict=True)]

    return Series(frames, restore, spacing)


def series_of(given: Any) -> Series:
    if isinstance(given, list | tuple):
        return listed_frames([source_of(frame, f"frame {i}") for i, frame in enumerate(given)])
    source = source_of(given, "the series")
    if isinstance(source, File):
        return Series([source], lambda array, geometry: [placed(frame, geometry) for frame in array])
    if isinstance(source, BareArray):
        if given.ndim not in (3, 4):
            raise InputError(f"the series has the shape {given.shape}; give [t, y, x] or [t, z, y, x]")
        frames = [Source(Image(frame, np.ones(frame.ndim)), "the series") for frame in given]
        return Series(frames, lambda array, _: array, 1)
    if isinstance(source, NibabelImage) and len(given.shape) == 4:
        whole = source.image
        frames = [Source(whole.with_array(frame), source.role) for frame in np.moveaxis(whole.array, -1, 0)]
        spacing = float(given.header.get_zooms()[3]) or 1
        return Series(
            frames,
            lambda array, geometry: source.restore(placed(np.moveaxis(array, 0, -1), geometry)),
            spacing,
        )
    if isinstance(source, SimpleItkImage) and given.GetDimension() == 4:
        origin, spacing = given.GetOrigin()[3], given.GetSpacing()[3]
        slices = listed_frames(
            [SimpleItkImage(given[..., t], source.role) for t in range(given.GetSize()[3])]
        )
        join = sys.modules["SimpleITK"].JoinSeries
        return Series(slices.sources, lambda *frames: join(slices.restore(*frames), origin, spacing), spacing)

    def restore_planes(array: NDArray[Any], plane: Geometry) -> Any:
        whole = source.geometry
        direction = np.array(whole.direction)
        if plane.size != whole.size[:2] or not np.allclose(
            [plane.spacing, plane.origin], [whole.spacing[:2], whole.origin[:2]]
        ):  # Another grid was asked for.
            direction[:2, :2] = plane.direction
            whole = Geometry(
                (*plane.size, len(array)),
                (*plane.spacing, whole.spacing[2]),
                (*plane.origin, whole.origin[2]),
                direction,
            )
        return source.restore(placed(array, whole))

    return Series([source], restore_planes)


class SeriesOptions(Options, total=False):
    """The keywords of `register_series`, whose docstring explains them."""

    preset: Literal["motion", "sections"] | None
    motion: Literal["auto", "rigid"] | None
    reference: int | None
    quality: Quality | None
    parameters: Parameters | None
    mask: object
    warp: bool
    report: bool
    out: FilePath | None


@overload
def register_series(
    series: object, *, dry_run: Literal[False] = False, **keywords: Unpack[SeriesOptions]
) -> SeriesResult: ...
@overload
def register_series(
    series: object, *, dry_run: Literal[True], **keywords: Unpack[SeriesOptions]
) -> DryRun: ...
def register_series(
    series: object,
    *,
    preset: Literal["motion", "sections"] | None = None,
    motion: Literal["auto", "rigid"] | None = None,
    reference: int | None = None,
    quality: Quality | None = None,
    parameters: Parameters | None = None,
    mask: object = None,
    warp: bool = True,
    report: bool = False,
    out: FilePath | None = None,
    dry_run: bool = False,
    **options: Any,
) -> SeriesResult | DryRun:
    """Aligns the frames of a series to their own mean, or to one of them.

    Args:
        series: A list of frames, or one image or file whose last axis is time. A bare array has time first.
        preset: motion (the default), or sections, which stacks serial sections again and has a `quality`.
        motion: rigid keeps any deformation out.
        reference: The frame that stays as it is. Default: the mean, or the section in the middle.
        parameters: In place of a preset: groupwise parameter files, or dictionaries of their keys.
        mask: Where the frames are compared, or each section as it lies. An array lies on a frame's voxels.
        warp, report, out, dry_run, **options: As for `register`.
    """
    job, given = Job(out), series_of(series)
    if preset is not None and str(preset) not in ("motion", "sections"):
        raise InputError(f"the preset of a series is motion or sections, not {preset!r}")
    if parameters is None:
        chosen = preset_of(preset or "motion", quality)
        chosen.motion = choose(_core.Motion, "auto" if motion is None else motion, "motion")
        chosen.reference = None if reference is None else count_of(reference, "reference")
        job.core.steps = [chosen]
    elif all(each is None for each in (preset, motion, reference, quality)):
        job.core.steps = stages_of(parameters)
    else:
        raise InputError("parameters take the place of a preset and its settings; give either")
    job.core.report = flag_of(report, "report")
    if not given.sources:
        raise InputError("a series needs at least 2 frames, and has 0")
    first, spacing = given.sources[0], given.frame_spacing
    job.core.fixed = [job.image(first) if spacing is None else job.frames(given.sources, spacing)]
    if mask is not None:
        if (
            spacing is None
            and not isinstance(first, File)
            and isinstance(mask, np.ndarray)
            and mask.ndim == 2
        ):
            # The planes of a 3D image are its frames, and a mask of one plane serves them all.
            mask = np.stack(
                [mask] * first.geometry.size[-1], axis=-1 if isinstance(first, NibabelImage) else 0
            )
        masks = [job.image_beside(mask, first, "mask")]
        job.core.fixed_masks, job.core.moving_masks = ([], masks) if preset == "sections" else (masks, [])
    job.warp_if(warp, first)
    if flag_of(dry_run, "dry_run"):
        return job.dry_run(**options)

    result, summary = job.run(**options)
    transforms, image = [Transform(each) for each in result.transforms], None
    if stored := result.take_image():
        geometry = from_core(stored.geometry)
        channels = (stored.channels,) if stored.channels > 1 else ()
        array = stored.frames(len(transforms)).reshape(len(transforms), *geometry.shape, *channels)
        image = given.restore(first.as_own(array), geometry)
    rows = [(frame, *row) for frame, row in enumerate(result.motion())]
    table = np.array(rows, [("frame", int), *((name, float) for name in MOTION_COLUMNS)])
    return SeriesResult(image, transforms, summary, table, result, result.report() if report else None)
