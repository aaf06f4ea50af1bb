"""One pass of deformable registration: overlapping blocks, and their blend into one field."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._cluster import Resources
from .._errors import RegistrationError
from .._geometry import Geometry
from .._image import placed, view_of
from .._method import stage_of
from .._run import Run, running
from .._transform import Transform
from ._boxes import (
    Box,
    box_around,
    box_between,
    corners,
    intersection,
    padded,
    shape_of,
    subgrid,
    whole,
    within,
)
from ._field import Deformation, write_vectors
from ._resample import Resampler, displacements
from ._store import Downsampled, Level

BlockIndex = tuple[int, ...]
"""A block's position among the blocks, along z, y and x."""

NODES_IN_A_CELL = 4
# A block gets as many levels as leave its coarsest at least this many voxels across.
LEAST_EDGE = 24
# A block is skipped if the moving image covers less than this fraction of it.
LEAST_COVER = 0.1


@dataclass(frozen=True)
class Layout:
    """The field's nodes, from the first voxel to the last, and how the blocks share them."""

    nodes: Geometry
    core: tuple[int, ...]
    margin: int

    @staticmethod
    def over(geometry: Geometry, block: int, overlap: int, grid_spacing: int) -> Layout:
        stride, gaps = max(1, grid_spacing // NODES_IN_A_CELL), np.array(geometry.size) - 1
        cells = -(-gaps // stride)
        nodes = Geometry(cells + 1, gaps.clip(1) / cells.clip(1) * geometry.spacing, geometry.origin)
        blocks = -(-np.array(geometry.shape) // block)
        return Layout(nodes, tuple((-(-np.array(nodes.shape) // blocks)).tolist()), -(-overlap // stride))

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(-(-length // edge) for length, edge in zip(self.nodes.shape, self.core, strict=True))

    def indices(self) -> Iterator[BlockIndex]:
        return itertools.product(*map(range, self.counts))

    def own(self, index: BlockIndex, margin: int = 0) -> Box:
        starts = np.multiply(index, self.core)
        return intersection(padded(box_between(starts, starts + self.core), margin), whole(self.nodes.shape))

    def covered(self, index: BlockIndex) -> Box:
        return self.own(index, self.margin)

    def weights(self, index: BlockIndex, box: Box) -> NDArray[np.float32]:
        """A block's blending weights fall smoothly to 0 across an overlap, as its neighbour's rise."""
        along = []
        for side, number, edge in zip(box, index, self.core, strict=True):
            nodes = np.arange(side.start, side.stop) + 0.5 - number * edge
            inside = ((np.minimum(nodes, edge - nodes) + self.margin) / (2 * self.margin)).clip(0, 1)
            along.append(np.sin(np.pi / 2 * inside).astype(np.float32) ** 2)
        return np.asarray(functools.reduce(np.multiply.outer, along))[..., None]


def default_stage(geometry: Geometry, grid_spacing: int, block: int) -> dict[str, Any]:
    """The settings of an ordinary stage, as `parameters` could give them: a B-spline, for any two contrasts.

    The deformable preset does not suit a block. It chooses its own grid and stiffness, so `grid_spacing`
    would have no effect and neighbours could disagree, and its trials take several times as long.

    Bending energy is in 1 / length^2, so its weight undoes the unit.
    """
    cell = grid_spacing * np.prod(geometry.spacing) ** (1 / geometry.dimension)
    edge = np.prod(np.minimum(geometry.size, block)) ** (1 / geometry.dimension)
    return {
        "Registration": "MultiMetricMultiResolutionRegistration",
        "Transform": "BSplineTransform",
        "Metric": ["AdvancedMattesMutualInformation", "TransformBendingEnergyPenalty"],
        "Metric0Weight": 1,
        "Metric1Weight": 0.2 * cell**2,
        "Optimizer": "AdaptiveStochasticGradientDescent",
        "Interpolator": "LinearInterpolator",
        "ImageSampler": "RandomCoordinate",
        "FixedImagePyramid": "FixedRecursiveImagePyramid",
        "MovingImagePyramid": "MovingRecursiveImagePyramid",
        "NumberOfResolutions": int(np.clip(1 + np.log2(edge / LEAST_EDGE), 1, 3)),
        "FinalGridSpacingInVoxels": grid_spacing,
        "MaximumNumberOfIterations": 200,
        "NumberOfSpatialSamples": 2048,
        "NewSamplesEveryIteration": True,
        "RequiredRatioOfValidSamples": LEAST_COVER / 2,
    }


@dataclass(frozen=True)
class Pass:
    fixed: Downsampled
    moving: Downsampled
    before: Deformation
    layout: Layout
    stages: list[Any]
    scratch: Any
    """A zarr array of each block's own field, as [index..., z, y, x, component]."""
    field: Level
    resources: Resources


class BlockOutcome(NamedTuple):
    verdict: str
    """ok, doubtful or failed; or blank, if the block had nothing to register."""
    reason: str = ""


def clip_outliers(values: NDArray[Any]) -> NDArray[np.float32]:
    """A few hot voxels would squeeze all others into one bin of the histogram."""
    some = values.ravel()[:: 1 + 2 * (values.size >> 17)]
    low, high = np.percentile(some.astype(np.float32), [0.2, 99.8]).astype(np.float32)
    floats = values.astype(np.float32, copy=False)
    return floats if low == high else floats.clip(low, high, out=floats)


def refine(
    job: Pass, run: Run, nodes: Geometry, fallbacks: set[str]
) -> tuple[BlockOutcome, Transform | None]:
    """Registers a block to the moving image as the earlier passes have warped it."""
    grid, ends = job.fixed.geometry, corners(nodes)
    box = intersection(box_around(grid, ends[0], ends[-1]), whole(grid.shape))
    fixed = job.fixed.read(box)
    if fixed.min() == fixed.max():
        return BlockOutcome("blank"), None
    around = padded(box, int(job.layout.margin * max(np.divide(nodes.spacing, grid.spacing))) // 2)
    linear = _core.Interpolator.linear
    resampler = Resampler(
        job.before, job.moving, grid, linear, np.nan, np.dtype(np.float32), fallbacks=fallbacks
    )
    moving = resampler.make(run, around)
    known = np.isfinite(moving)
    if known[within(box, around)].mean() < LEAST_COVER or np.nanmin(moving) == np.nanmax(moving):
        return BlockOutcome("blank"), None
    mask = None
    if not known.all():
        moving[~known] = np.nanmean(moving)
        mask = view_of(placed(known, subgrid(grid, around)))
    fixed, moving = clip_outliers(fixed), clip_outliers(moving)
    pair = view_of(placed(fixed, subgrid(grid, box))), view_of(placed(moving, subgrid(grid, around)))
    stages = [stage_of(stage) for stage in job.stages]
    try:
        found, summary = run.align(*pair, stages, mask)
    except RegistrationError as error:
        return BlockOutcome("failed", str(error)), None
    fallbacks.update(summary["fallbacks"])
    outcome = BlockOutcome(summary["verdict"], "; ".join(summary["reasons"]))
    return outcome, None if outcome.verdict == "failed" else Transform(found)


def register_block(job: Pass, index: BlockIndex) -> tuple[BlockOutcome, set[str]]:
    """A block that is blank, or fails, keeps what the passes before found."""
    box = job.layout.covered(index)
    nodes = subgrid(job.layout.nodes, box)
    fallbacks: set[str] = set()
    with job.resources.acquire() as options, running(**options) as run:
        outcome, step = refine(job, run, nodes, fallbacks)
        ends = corners(nodes)[[0, -1]]
        if step is None:
            vectors = displacements(run, job.before.field_near(ends), nodes)
        else:
            farthest = np.abs(displacements(run, step, nodes)).max()
            onward = job.before.field_near(ends + [[-farthest], [farthest]])  # noqa: RUF005
            vectors = displacements(run, step.then(onward), nodes)
    job.field.check_owner()
    job.scratch[(*index, *whole(vectors.shape))] = vectors
    return outcome, fallbacks


def blend_block(job: Pass, index: BlockIndex) -> None:
    """Each task writes one whole chunk of the field, so no two meet."""
    layout, box = job.layout, job.layout.own(index)
    total = np.zeros((*shape_of(box), len(box)), np.float32)
    weight = np.zeros((*shape_of(box), 1), np.float32)
    beside = [
        range(max(0, at - 1), min(count, at + 2)) for at, count in zip(index, layout.counts, strict=True)
    ]
    for other in itertools.product(*beside):
        covered = layout.covered(other)
        shared = intersection(box, covered)
        weights = layout.weights(other, shared)
        total[within(shared, box)] += weights * job.scratch[(*other, *within(shared, covered))]
        weight[within(shared, box)] += weights
    write_vectors(job.field, box, total / weight)
