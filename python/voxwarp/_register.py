from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _core
from ._errors import InputError, warn, warn_of
from ._image import FilePath
from ._kinds import BareArray, File, Source, no_geometry, source_of
from ._method import Parameters, Preset, Quality, method_of
from ._overlay import Overlay
from ._run import Options, running
from ._summary import StageSummary, Summary
from ._transform import Transform, load_transform, points_in_3d, resample

# The part of the progress bar that comes before the warp.
ALIGNING = 0.9


@dataclass(frozen=True, eq=False)
class Result:
    """In a notebook, it shows the images laid over each other."""

    image: Any = field(repr=False)
    """The moving image on the fixed image's voxels, in its own kind and pixel type; a path gives an Image."""
    transform: Transform
    summary: Summary
    _overlay: Overlay = field(repr=False)

    def _repr_html_(self) -> str:
        return self._overlay.html(self.summary)


def mask_of(given: object, image: Source, role: str) -> Source | None:
    if given is None:
        return None
    mask = source_of(given, role)
    return Source(image.on_same_voxels(mask.given, role), role) if isinstance(mask, BareArray) else mask


def views_of(sources: list[Source | None], threads: int) -> list[Any]:
    """Files are read side by side, because one thread has to inflate each."""
    files = sum(isinstance(source, File) for source in sources)
    if min(files, threads) < 2:
        return [source and source.scalar(threads) for source in sources]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda source: source and source.scalar(threads), sources))


def register(
    fixed: object,
    moving: object,
    preset: Preset | None = None,
    *,
    quality: Quality | None = None,
    smoothness: float | None = None,
    parameters: Parameters | None = None,
    fixed_mask: object = None,
    moving_mask: object = None,
    initial: Transform | FilePath | None = None,
    fixed_points: ArrayLike | None = None,
    moving_points: ArrayLike | None = None,
    warp: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Aligns a moving image to a fixed one.

    An image is a path, a voxwarp.Image, a NumPy array, or an image of SimpleITK, ITK or nibabel.

    Args:
        preset: rigid, affine or deformable (the default), with its `quality` and `smoothness`.
        parameters: In place of a preset: elastix's parameter files, or dictionaries of their keys.
        fixed_mask, moving_mask: Voxels that are not 0 count. An array lies on its image's voxels.
        initial: A transform, or its file, to start from.
        fixed_points, moving_points: Physical landmarks, for the parameters that take them.
        warp: If false, the result has no image, which saves time and memory.
        **options: device, allow_fallback, device_memory, threads and progress.
    """
    started = time.perf_counter()
    method = method_of(preset, quality, smoothness, parameters)
    target, source = source_of(fixed, "fixed"), source_of(moving, "moving")
    for one, other in ((target, source), (source, target)):
        if isinstance(one, BareArray) and not isinstance(other, BareArray):
            raise no_geometry(one.role, other.role)
    geometry = target.geometry
    if source.geometry.dimension != geometry.dimension:
        raise InputError(f"fixed is {geometry.dimension}D, and moving is {source.geometry.dimension}D")
    masks = [mask_of(fixed_mask, target, "fixed_mask"), mask_of(moving_mask, source, "moving_mask")]

    settings = _core.AlignSettings()
    if initial is not None:
        settings.initial = (initial if isinstance(initial, Transform) else load_transform(initial))._core
    for name, points in (("fixed_points", fixed_points), ("moving_points", moving_points)):
        if points is not None:
            setattr(settings, name, points_in_3d(points, geometry.dimension, name).tolist())

    with running(**options) as run:
        views = views_of([target, source, *masks], run.threads)
        core, said = run.context.align(
            _core.Pair(*views), method, settings, run.listener(0, ALIGNING), run.threads
        )
        transform, overlay = Transform(core), Overlay(views[0], views[1], core, geometry)
        scalar, image = views[1], None
        del views
        if warp:
            whole = source.whole(run.threads, scalar=scalar)
            warped, also = resample(run, transform, whole, geometry, start=ALIGNING)
            image = source.restore(warped)
            for key in ("warnings", "fallbacks"):
                said[key] = list(dict.fromkeys(said[key] + also[key]))

    said.update(
        stages=[StageSummary(*stage) for stage in said["stages"]], seconds=time.perf_counter() - started
    )
    summary = Summary(**said)
    warn_of(said)
    if summary.verdict != "ok":
        warn([f"the verdict is {summary.verdict}: {'; '.join(summary.reasons)}"])
    return Result(image, transform, summary, overlay)
