from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import FilePath
from .._cluster import Cluster, ClusterOptions, Resources, check, open_cluster
from .._errors import InputError, warn
from .._geometry import Geometry
from .._run import running
from .._transform import Interpolation, Transform, interpolator_for, load_transform
from ._boxes import Box, downsampled_geometry, edge_or_default, tile_count, tiles
from ._field import StoredTransform
from ._output import Output, new_store
from ._resample import Resampler
from ._store import (
    Downsampled,
    Frame,
    Level,
    Pyramid,
    all_of,
    is_store,
    open_labels,
    open_pyramid,
)
from ._target import target_of


def level_for(transform: Transform | StoredTransform, geometry: Geometry, moving: Pyramid) -> Level:
    """The coarsest level whose voxels are no larger than the result's are after the transform."""
    n, centre = geometry.dimension, (np.array(geometry.size) - 1) / 2
    ends = transform.map_points(
        geometry.to_points(centre + np.array([np.eye(n), -np.eye(n)]) * centre.clip(1))
    )
    steps = np.linalg.norm(ends[0] - ends[1], axis=1) / (2 * centre.clip(1))
    return moving.coarsest_within(np.full(n, steps.min()))


def halvings(geometry: Geometry, edge: int) -> Iterator[tuple[int, ...]]:
    """The factors from each level to the next, down to one chunk. The finest axes are halved first."""
    while max(geometry.size) > edge:
        size, spacing = np.array(geometry.shape), np.array(geometry.spacing[::-1])
        factors = tuple(np.where((size > 1) & (spacing < 2 * spacing[size > edge].min()), 2, 1).tolist())
        yield factors
        geometry = downsampled_geometry(geometry, factors)


def warp_chunk(job: tuple[Resampler, Level, Resources], item: tuple[Frame, Box]) -> tuple[int, set[str]]:
    (shared, out, resources), (frame, box) = job, item
    resampler = replace(shared, source=replace(shared.source, frame=frame), fallbacks=set())
    with resources.acquire() as options, running(**options) as run:
        values = resampler.make(run, box)
    out.write(box, frame, values)
    return resampler.voxels_read, resampler.fallbacks


def cast(means: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Rounds to an integer type. As a double, a mean of the largest 64-bit integers is beyond their range."""
    if dtype.kind == "f":
        return means.astype(dtype)
    beyond = float(np.iinfo(dtype).max + 1)
    return np.asarray(np.minimum(np.rint(means), np.nextafter(beyond, 0)), dtype)


def downsample_chunk(job: tuple[Level, Level, tuple[int, ...], bool], item: tuple[Frame, Box]) -> None:
    (finer, out, factors, labels), (frame, box) = job, item
    if labels:
        steps = tuple(slice(s.start * f, s.stop * f, f) for s, f in zip(box, factors, strict=True))
        values = finer.read(steps, frame)
    else:
        values = cast(Downsampled(finer, frame, factors).read(box), out.array.dtype)
    out.write(box, frame, values)


@dataclass(frozen=True)
class ImageWarp:
    """The warp of one image of a store: the main one, or one of its label images."""

    source: Pyramid
    resampler: Resampler
    labels: bool
    edges: list[int]

    def task_count(self, geometry: Geometry) -> int:
        return math.prod(axis.length for axis in self.source.others) * tile_count(geometry.shape, self.edges)

    def _tasks(self, level: Level) -> tuple[Iterator[tuple[Frame, Box]], int]:
        items = ((frame, box) for frame in self.source.frames() for box in tiles(all_of(level), self.edges))
        return items, self.task_count(level.geometry)

    def run(self, cluster: Cluster, output: Output, prefix: str) -> tuple[list[Level], dict[str, Any]]:
        """Writes the levels, and returns them with a summary. `prefix` goes before each progress bar."""
        geometry, others, dtype = self.resampler.geometry, self.source.others, self.resampler.dtype
        levels = [output.create("0", geometry, others, dtype, self.edges)]
        voxels_read, fallbacks = 0, set()
        shared = self.resampler, levels[0], cluster.resources
        for _, (read, more) in cluster.run(f"{prefix}chunks", warp_chunk, shared, *self._tasks(levels[0])):
            voxels_read += read
            fallbacks |= more
        for number, factors in enumerate(halvings(geometry, self.edges[0]), 1):
            coarser = downsampled_geometry(levels[-1].geometry, factors)
            levels.append(output.create(str(number), coarser, others, dtype, self.edges))
            job = levels[-2], levels[-1], factors, self.labels
            for _ in cluster.run(f"{prefix}level {number}", downsample_chunk, job, *self._tasks(levels[-1])):
                pass
        source_level = self.resampler.source.level.array.path
        return levels, {"level": source_level, "voxels_read": voxels_read, "fallbacks": sorted(fallbacks)}

    def finish(self, output: Output, levels: list[Level], summary: dict[str, Any]) -> None:
        display = self.source.display
        if self.labels and self.resampler.dtype.kind in "iu":  # Any later warp then keeps the values too.
            display = {"image-label": {}} | display
        output.finish(levels, self.source.others, self.source.unit, display, voxwarp={"summary": summary})


def plan(
    transform: Transform | StoredTransform,
    geometry: Geometry,
    source: Pyramid,
    edges: list[int],
    labels: bool,
    interpolation: Interpolation | None = None,
    outside: float | None = None,
    level: int | None = None,
) -> ImageWarp:
    chosen = level_for(transform, geometry, source) if level is None else source.level(level)
    resampler = Resampler(
        transform._deformation if isinstance(transform, StoredTransform) else transform,
        Downsampled(chosen, (), (1,) * geometry.dimension),
        geometry,
        interpolator_for(interpolation, labels) or _core.Interpolator.cubic,
        0 if labels and outside is None else outside,
        chosen.array.dtype.newbyteorder("="),
    )
    return ImageWarp(source, resampler, labels, edges)


def warp(
    transform: Transform | StoredTransform | FilePath,
    moving: FilePath,
    out: FilePath,
    *,
    like: object = None,
    labels: bool = False,
    interpolation: Interpolation | None = None,
    outside: float | None = None,
    level: int | None = None,
    chunk: int | None = None,
    unit: str | None = None,
    **options: Unpack[ClusterOptions],
) -> None:
    """Resamples every channel and time point of an OME-Zarr image into a new one, with its pyramid.

    The images in its `labels` group are warped with it, as labels.

    Args:
        transform: Any transform, or the path of one.
        like: An OME-Zarr image, any other image, or a Geometry. Default: the transform's geometry.
        labels, outside: As for Transform.warp. An image that is marked as labels needs no `labels`.
        interpolation: Default: cubic.
        level: Of `moving`. Default: the coarsest that is as fine as the result.
        chunk: The edge of the result's chunks, each of which is a task. Default: 128, or 1024 in 2D.
        unit: That of an ordinary transform, such as "millimeter". Default: that of `like`, or of `moving`.
        **options: scheduler, workers, memory_limit, threads, device and progress.
    """
    check(options)
    inputs = [transform.path if isinstance(transform, StoredTransform) else transform, moving, like]
    if not isinstance(transform, Transform | StoredTransform):
        transform = StoredTransform(transform) if is_store(transform) else load_transform(transform)
    if isinstance(transform, Transform) and transform._core.casts_rays:
        raise InputError("this transform makes an X-ray image, which needs the whole volume; use its warp")
    as_stored = open_pyramid(moving)
    geometry, unit = target_of(transform, as_stored, like, unit)
    pyramid = open_pyramid(moving, unit)
    n, moving_dimension = geometry.dimension, pyramid.levels[0].geometry.dimension
    if not transform.dimension == n == moving_dimension:
        stated = f"the transform is {transform.dimension}D, the result {n}D"
        raise InputError(f"{stated} and {moving} {moving_dimension}D")
    edges = [edge_or_default(chunk, n, "chunk", 8)] * n
    image = plan(
        transform, geometry, pyramid, edges, labels or pyramid.holds_labels, interpolation, outside, level
    )
    label_images = {
        name: plan(transform, geometry, each, edges, labels=True)
        for name, each in open_labels(as_stored, pyramid.unit).items()
    }

    with (
        new_store(out, pyramid, inputs) as output,
        open_cluster(image.task_count(geometry), **options) as cluster,
    ):
        levels, summary = image.run(cluster, output, "")
        for name, each in label_images.items():
            child = output.child(f"labels/{name}")
            label_levels, label_summary = each.run(cluster, child, f"{name}: ")
            each.finish(child, label_levels, label_summary)
            summary["fallbacks"] = sorted({*summary["fallbacks"], *label_summary["fallbacks"]})
        if label_images:
            output.child("labels").describe({"labels": list(label_images)})
        image.finish(output, levels, summary)
    warn(summary["fallbacks"])
    if summary["voxels_read"] == 0:
        warn([f"{out} falls wholly outside {moving}; compare their origins and units with the transform's"])
