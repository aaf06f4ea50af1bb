"""Stages by the method of ANTs. docs/ants.md gives the flag behind each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _core
from ._arguments import array_of, count_of, flag_of, number_of, wrong_kind
from ._errors import InputError, choose

AntsModel = Literal["translation", "rigid", "similarity", "affine", "syn", "bspline_syn"]
AntsMeasure = Literal["mattes", "local_correlation", "mean_squares", "global_correlation"]


@dataclass(frozen=True)
class AntsMetric:
    """One term of an AntsStage."""

    measure: AntsMeasure = "mattes"
    weight: float = 1
    pair: int = 0
    """Which pair of images it compares. The first metric's pair gives the stage its grid and its masks."""
    bins: int = 32
    """Of `mattes`."""
    radius: int = 4
    """Of `local_correlation`, in voxels of the level."""


@dataclass(frozen=True)
class AntsStage:
    """A linear stage or SyN, as antsRegistration runs it. It starts where the stages before it ended."""

    model: AntsModel = "affine"
    metrics: AntsMeasure | AntsMetric | Sequence[AntsMeasure | AntsMetric] = "mattes"
    step: float = 0.1
    """SyN's longest move in an iteration, in voxels of the level; or a linear stage's first, in mm."""
    iterations: Sequence[int] = (100, 70, 20)
    """At most, at each level, coarsest first. `shrink` and `sigmas` need as many values."""
    shrink: Sequence[int] = (4, 2, 1)
    sigmas: Sequence[float] = (2, 1, 0)
    sigmas_in_voxels: bool = True
    sampler: Literal["none", "regular", "random"] = "none"
    sampled_share: float = 1
    seed: int = 1
    threshold: float = 1e-6
    """A level ends when the metric falls by less than this over its last `window` iterations."""
    window: int = 10
    update_variance: float = 3
    """Of `syn`, in squared voxels of the level."""
    total_variance: float = 0
    update_mesh: float | Sequence[int] = 26
    """Of `bspline_syn`, at the first level: the distance between knots, or the cells along x, y and z."""
    total_mesh: float | Sequence[int] = 0
    spline_order: int = 3
    restriction: Sequence[float] = ()
    """A weight for each parameter of a linear model, or for each LPS axis of a field."""
    winsorize: tuple[float, float] = (0, 1)
    match_histograms: bool = False
    flat_below: float = 2.2e-16
    """A box of `local_correlation` pulls only if both its sums of squares are larger."""


def numbers_of(given: Any, name: str) -> list[float]:
    return [float(number) for number in array_of(given, name).ravel()]


def metric_of(given: Any) -> _core.AntsMetric:
    metric: Any = AntsMetric(given) if isinstance(given, str) else given  # type: ignore[arg-type]
    if not isinstance(metric, AntsMetric):
        raise wrong_kind("one of metrics", given, "a measure's name or an AntsMetric")
    return _core.AntsMetric(
        choose(_core.AntsMeasure, metric.measure, "measure"),
        number_of(metric.weight, "weight"),
        count_of(metric.pair, "pair"),
        count_of(metric.bins, "bins"),
        count_of(metric.radius, "radius"),
    )


def levels_of(stage: AntsStage) -> list[_core.AntsLevel]:
    lists = [numbers_of(getattr(stage, name), name) for name in ("iterations", "shrink", "sigmas")]
    if len({len(each) for each in lists}) > 1:
        raise InputError("iterations, shrink and sigmas need one value each for every level")
    return [
        _core.AntsLevel(count_of(iterations, "iterations"), count_of(shrink, "shrink"), sigma)
        for iterations, shrink, sigma in zip(*lists, strict=True)
    ]


def ants_step(stage: AntsStage) -> _core.AntsStage:
    metrics = stage.metrics if isinstance(stage.metrics, list | tuple) else [stage.metrics]
    quantiles = numbers_of(stage.winsorize, "winsorize")
    if len(quantiles) != 2:
        raise InputError(f"winsorize is {stage.winsorize!r}; give two quantiles")
    return _core.AntsStage(
        choose(_core.AntsModel, stage.model, "model"),
        number_of(stage.step, "step"),
        [metric_of(metric) for metric in metrics],
        levels_of(stage),
        flag_of(stage.sigmas_in_voxels, "sigmas_in_voxels"),
        choose(_core.AntsSampler, stage.sampler, "sampler"),
        number_of(stage.sampled_share, "sampled_share"),
        count_of(stage.seed, "seed"),
        number_of(stage.threshold, "threshold"),
        count_of(stage.window, "window"),
        number_of(stage.update_variance, "update_variance"),
        number_of(stage.total_variance, "total_variance"),
        numbers_of(stage.update_mesh, "update_mesh"),
        numbers_of(stage.total_mesh, "total_mesh"),
        count_of(stage.spline_order, "spline_order"),
        numbers_of(stage.restriction, "restriction"),
        quantiles,
        flag_of(stage.match_histograms, "match_histograms"),
        number_of(stage.flat_below, "flat_below"),
    )
