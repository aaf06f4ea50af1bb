from __future__ import annotations

import math
import os
from collections import Counter
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .._arguments import FilePath
from .._cluster import Cluster, ClusterOptions, Resources, check, open_cluster
from .._errors import InputError, RegistrationError, warn
from .._geometry import Geometry
from .._image import Image, placed, view_of
from .._machine import is_count
from .._method import Parameters, listed, preset_of, stage_of
from .._run import running
from .._transform import Transform, load_transform
from ._blocks import Layout, Pass, blend_block, clip_outliers, default_stage, register_block
from ._boxes import Box, corners, edge_or_default, subgrid, tile_count, tiles, whole
from ._field import FORMAT_VERSION, Deformation, StoredTransform
from ._output import new_store
from ._store import Downsampled, Frame, OtherAxis, Pyramid, open_pyramid

# Each pass is this much finer than the one before, which a block's own three levels can bridge.
PASS_RATIO = 4


def coarsened(geometry: Geometry, factor: float) -> NDArray[np.float64]:
    """The spacing at which the finest axis is `factor` times coarser. No axis becomes finer."""
    return np.maximum(geometry.spacing, factor * min(geometry.spacing))


def thumbnail_source(pyramid: Pyramid, frame: Frame, voxels: int) -> Downsampled:
    factor = 1.0
    while True:
        thumbnail = pyramid.near(coarsened(pyramid.levels[0].geometry, factor), frame)
        if math.prod(thumbnail.geometry.size) <= voxels:
            return thumbnail
        factor *= 1.1


def gather(cluster: Cluster, title: str, source: Downsampled, edge: int) -> Image:
    geometry = source.geometry
    edges = [max(1, 2 * edge // factor) for factor in source.factors]
    values = np.empty(geometry.shape, np.float32)
    boxes = tiles(whole(geometry.shape), edges)
    for box, piece in cluster.run(title, read_piece, source, boxes, tile_count(geometry.shape, edges)):
        values[box] = piece
    return placed(clip_outliers(values), geometry)


def read_piece(source: Downsampled, box: Box) -> NDArray[Any]:
    return source.read(box)


def find_affine(job: tuple[Image, Image], resources: Resources) -> tuple[Transform, dict[str, Any]]:
    with resources.acquire() as options, running(**options) as run:
        found, summary = run.align(view_of(job[0]), view_of(job[1]), [preset_of("affine")])
    return Transform(found), {key: summary[key] for key in ("verdict", "reasons", "fallbacks")}


def linear_start(initial: Transform | FilePath, dimension: int) -> Transform:
    given = initial if isinstance(initial, Transform) else load_transform(initial)
    if given.matrix is None or given.dimension != dimension:
        raise InputError(f"initial must be a linear {dimension}D transform")
    return Transform.affine(given.matrix)


def spacings_of_passes(
    fixed: Pyramid, finest: Geometry, frame: Frame, block: int
) -> list[NDArray[np.float64]]:
    """The spacing of each pass, from coarse to fine. At the first, the whole image fits in one block."""
    spacings = [np.array(finest.spacing)]
    while max(fixed.near(spacings[0], frame).geometry.size) > block:
        spacings.insert(0, coarsened(finest, PASS_RATIO ** len(spacings)))
    return spacings


def run_pass(cluster: Cluster, job: Pass, title: str) -> dict[str, Any]:
    """Registers and blends the blocks, and returns the pass's entry in the summary."""
    layout, blocks, fallbacks, failures = job.layout, Counter[str](), set(), {}
    count = math.prod(layout.counts)
    for index, (outcome, more) in cluster.run(title, register_block, job, layout.indices(), count):
        blocks[outcome.verdict] += 1
        fallbacks |= more
        if outcome.verdict == "failed":
            failures[index] = outcome.reason
    for _ in cluster.run("blending", blend_block, job, layout.indices(), count):
        pass
    centres = [corners(subgrid(layout.nodes, layout.own(index))).mean(axis=0) for index in sorted(failures)]
    return {
        "spacing": job.fixed.geometry.spacing,
        "blocks": dict(blocks.most_common()),
        "failed_at": [centre.tolist() for centre in centres],
        "first_failure": failures[min(failures)] if failures else None,
        "fallbacks": sorted(fallbacks),
    }


def warn_of_passes(out: FilePath, passes: list[dict[str, Any]]) -> None:
    warn(sorted({text for each in passes for text in each["fallbacks"]}))
    for number, each in enumerate(passes, 1):
        if failed := each["failed_at"]:
            first = ", ".join(f"{coordinate:.6g}" for coordinate in failed[0])
            text = (
                f"{out}: {len(failed)} of {sum(each['blocks'].values())} blocks failed in pass {number} of "
                f"{len(passes)}, and were not refined; its summary lists them as failed_at. "
                f"The first is at ({first}): {each['first_failure']}"
            )
            warn([text])
    if not passes[-1]["blocks"].keys() & {"ok", "doubtful"}:
        warn([f"{out}: no block of the last pass could be registered; try a coarser level, or larger blocks"])


def register(
    fixed: FilePath,
    moving: FilePath,
    out: FilePath,
    *,
    level: int = 0,
    fixed_channel: int | None = None,
    moving_channel: int | None = None,
    time: int | None = None,
    initial: Transform | FilePath | None = None,
    parameters: Parameters | None = None,
    block: int | None = None,
    overlap: int | None = None,
    grid_spacing: int = 16,
    **options: Unpack[ClusterOptions],
) -> StoredTransform:
    """Aligns two OME-Zarr images: affine on a coarse level, then deformable in overlapping blocks.

    Args:
        out: A new store, for the transform.
        level: The fixed image's finest level to use.
        fixed_channel, moving_channel, time: Needed where an image has several.
        initial: A linear transform in the fixed image's unit, in place of the affine step.
        parameters: Files or dictionaries for each block, in place of the usual B-spline.
        block: Its edge, in voxels. Default: 128, or 1024 in 2D.
        overlap: The voxels that a block takes in on each side. Default: an eighth of it.
        grid_spacing: The voxels between control points. The field has a node every quarter of that.
        **options: scheduler, workers, memory_limit, threads, device and progress.
    """
    check(options)
    target = open_pyramid(fixed)
    source = open_pyramid(moving, target.unit)
    frames = (
        target.frame(time, fixed_channel, "fixed_channel"),
        source.frame(time, moving_channel, "moving_channel"),
    )
    finest = target.level(level).geometry
    n = finest.dimension
    if source.levels[0].geometry.dimension != n:
        raise InputError(f"{fixed} is {n}D, and {moving} is not")
    block = edge_or_default(block, n, "block", 32)
    overlap = block // 8 if overlap is None else overlap
    if not is_count(overlap) or overlap > block // 4:
        raise InputError(f"overlap is {overlap!r}; give 1 to {block // 4} voxels, a quarter of a block")
    if not is_count(grid_spacing, 2) or grid_spacing > block // 2:
        raise InputError(f"grid_spacing is {grid_spacing!r}; give 2 to {block // 2} voxels, half of a block")
    stages = [] if parameters is None else listed(parameters)
    stages = [
        os.path.abspath(stage) if isinstance(stage, str | os.PathLike) else dict(stage) for stage in stages
    ]
    for stage in stages:
        stage_of(stage)
    affine = None if initial is None else linear_start(initial, n)

    components = [OtherAxis({"name": "c", "type": "channel"}, n)]
    spacings = spacings_of_passes(target, finest, frames[0], block)
    summary: dict[str, Any] = {"affine": None, "passes": []}
    with (
        new_store(out, target, [fixed, moving, initial, *stages]) as output,
        open_cluster(tile_count(finest.shape, [block] * n), **options) as cluster,
    ):
        if affine is None:
            small = tuple(
                gather(cluster, title, thumbnail_source(pyramid, frame, block**n), block)
                for title, pyramid, frame in zip(("fixed", "moving"), (target, source), frames, strict=True)
            )
            ((_, (affine, summary["affine"])),) = cluster.run(
                "affine", find_affine, small, [cluster.resources], 1
            )
            check_affine_verdict(summary["affine"])
        matrix: Any = affine.matrix
        current = Deformation(Transform.affine(matrix), None)
        for number, spacing in enumerate(spacings, 1):
            downsampled = target.near(spacing, frames[0])
            # How long the fixed image's voxels are along each axis of the moving image.
            spans = 1 / np.linalg.norm(np.linalg.inv(matrix[:n, :n] * downsampled.geometry.spacing), axis=0)
            layout = Layout.over(downsampled.geometry, block, overlap, grid_spacing)
            covered = (*(edge + 2 * layout.margin for edge in layout.core), n)
            scratch = output.group.create_array(
                f"work/blocks{number}",
                shape=layout.counts + covered,
                chunks=(1,) * n + covered,
                dtype="float32",
            )
            name = "0" if number == len(spacings) else f"work/field{number}"
            field = output.create(name, layout.nodes, components, np.float32, (n, *layout.core))
            chosen = stages or [default_stage(downsampled.geometry, grid_spacing, block)]
            job = Pass(
                downsampled,
                source.near(spans, frames[1]),
                current,
                layout,
                chosen,
                scratch,
                field,
                cluster.resources,
            )
            summary["passes"].append(run_pass(cluster, job, f"pass {number} of {len(spacings)}"))
            current = Deformation(current.affine, field)

        output.owner.check()
        del output.group["work"]
        stated = {"format_version": FORMAT_VERSION, "affine": matrix.tolist(), "summary": summary}
        stated["fixed"] = asdict(target.levels[0].geometry)
        output.finish([field], components, target.unit, {}, voxwarp=stated)
    warn_of_passes(out, summary["passes"])
    return StoredTransform(out)


def check_affine_verdict(affine: dict[str, Any]) -> None:
    """Hours of blocks would be lost on a wrong start."""
    text = f"the verdict on the affine step is {affine['verdict']}: {'; '.join(affine['reasons'])}"
    if affine["verdict"] == "failed":
        raise RegistrationError(f"{text}. To go on, give an initial transform")
    warn([text] * (affine["verdict"] != "ok") + affine["fallbacks"])
