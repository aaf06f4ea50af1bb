from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from .. import _core
from .._cluster import ClusterOptions, Resources, check, open_cluster
from .._errors import InputError, warn
from .._geometry import Geometry
from .._image import FilePath
from .._kinds import source_of
from .._run import running
from .._transform import Interpolation, Transform, interpolator_for, load_transform
from ._boxes import Box, corners, downsampled_geometry, edge_or_default, tile_count, tiles
from ._field import StoredTransform
from ._resample import Resampler
from ._store import Downsampled, Frame, Level, Output, Pyramid, all_of, conversion, open_pyramid


def is_store(path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    return "://" in os.fspath(path) or any(Path(path, name).exists() for name in ("zarr.json", ".zgroup"))


def axis_aligned(geometry: Geometry) -> Geometry:
    """The same voxels along +x, +y and +z, for OME-Zarr has no directions."""
    direction = np.array(geometry.direction)
    order = np.abs(direction).argmax(axis=1)
    if not np.allclose(np.abs(direction), np.eye(geometry.dimension)[order], atol=1e-6):
        raise InputError("OME-Zarr cannot hold an oblique grid; give like=Geometry(size, spacing, origin)")
    return Geometry(
        np.take(geometry.size, order), np.take(geometry.spacing, order), corners(geometry).min(axis=0)
    )


def target_of(
    transform: Transform | StoredTransform, like: object, unit: str | None
) -> tuple[Geometry, str | None]:
    if isinstance(transform, StoredTransform):
        if conversion(transform.unit, unit) != 1:
            raise InputError(f"the transform's unit is {transform.unit}, not {unit}")
        unit = transform.unit or unit
    if is_store(like):
        pyramid = open_pyramid(like, unit)  # type: ignore[arg-type]
        return pyramid.levels[0].geometry, pyramid.unit
    if like is None and transform.geometry is None:
        raise InputError("this transform does not know the voxels of its result; give like")
    like = transform.geometry if like is None else like
    return axis_aligned(like if isinstance(like, Geometry) else source_of(like, "like").geometry), unit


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


def downsample_chunk(job: tuple[Level, Level, tuple[int, ...], bool], item: tuple[Frame, Box]) -> None:
    (finer, out, factors, labels), (frame, box) = job, item
    if labels:
        steps = tuple(slice(s.start * f, s.stop * f, f) for s, f in zip(box, factors, strict=True))
        values = finer.read(steps, frame)
    else:
        values = Downsampled(finer, frame, factors).read(box)
        if out.array.dtype.kind != "f":
            values = np.rint(values)
    out.write(box, frame, values.astype(out.array.dtype))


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

    Args:
        transform: Any transform, or the path of one.
        like: An OME-Zarr image, any other image, or a Geometry. Default: the transform's geometry.
        labels, outside: As for Transform.warp.
        interpolation: Default: cubic.
        level: Of `moving`. Default: the coarsest that is as fine as the result.
        chunk: The edge of the result's chunks, each of which is a task. Default: 128, or 1024 in 2D.
        unit: That of an ordinary transform, such as "millimeter". Default: that of `like`, or of `moving`.
        **options: scheduler, workers, memory_limit, threads, device and progress.
    """
    check(options)
    if not isinstance(transform, Transform | StoredTransform):
        transform = StoredTransform(transform) if is_store(transform) else load_transform(transform)
    if isinstance(transform, Transform) and transform._core.casts_rays:
        raise InputError("this transform makes an X-ray image, which needs the whole volume; use its warp")
    geometry, unit = target_of(transform, like, unit)
    pyramid = open_pyramid(moving, unit)
    n, first = geometry.dimension, pyramid.levels[0]
    if not transform.dimension == n == first.geometry.dimension:
        stated = f"the transform is {transform.dimension}D, the result {n}D"
        raise InputError(f"{stated} and {moving} {first.geometry.dimension}D")
    labels = labels or first.array.dtype.kind == "b"
    source = level_for(transform, geometry, pyramid) if level is None else pyramid.level(level)
    resampler = Resampler(
        transform._deformation if isinstance(transform, StoredTransform) else transform,
        Downsampled(source, (), (1,) * n),
        geometry,
        interpolator_for(interpolation, labels) or _core.Interpolator.cubic,
        0 if labels and outside is None else outside,
        first.array.dtype.newbyteorder("="),
    )
    edges = [edge_or_default(chunk, n, "chunk", 8)] * n

    def chunks(of: Level) -> tuple[Iterator[tuple[Frame, Box]], int]:
        items = ((frame, box) for frame in pyramid.frames() for box in tiles(all_of(of), edges))
        return items, math.prod(axis.length for axis in pyramid.others) * tile_count(of.geometry.shape, edges)

    output = Output(out, pyramid)
    levels = [output.create("0", geometry, pyramid.others, resampler.dtype, edges)]
    voxels_read, fallbacks = 0, set()
    with open_cluster(chunks(levels[0])[1], **options) as cluster:
        for _, (read, fallbacks) in cluster.run(
            "chunks", warp_chunk, (resampler, levels[0], cluster.resources), *chunks(levels[0])
        ):
            voxels_read += read
            fallbacks |= fallbacks
        for number, factors in enumerate(halvings(geometry, edges[0]), 1):
            coarser = downsampled_geometry(levels[-1].geometry, factors)
            levels.append(output.create(str(number), coarser, pyramid.others, resampler.dtype, edges))
            job = levels[-2], levels[-1], factors, labels
            for _ in cluster.run(f"level {number}", downsample_chunk, job, *chunks(levels[-1])):
                pass
    summary = {"level": source.array.path, "voxels_read": voxels_read, "fallbacks": sorted(fallbacks)}
    output.finish(levels, pyramid.others, pyramid.unit, pyramid.display, voxwarp={"summary": summary})
    warn(sorted(fallbacks))
    if voxels_read == 0:
        warn([f"{out} falls wholly outside {moving}; compare their origins and units with the transform's"])
