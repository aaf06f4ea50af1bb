"""Turns Python's arguments into the library's job, and runs that."""

from __future__ import annotations

import time
from contextlib import nullcontext
from typing import Any, Unpack

import numpy as np

from . import _core
from ._arguments import flag_of, is_path, path_of
from ._errors import warn, warn_of
from ._kinds import BareArray, File, Source, source_of
from ._machine import machine
from ._result import DryRun, Operation
from ._run import Options, running
from ._summary import StageSummary, Summary
from ._transform import points_in_3d, transform_of


class Inputs:
    """Keeps alive the arrays that the library reads where they lie."""

    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._has_files = False

    def image(self, source: Source) -> _core.ImageInput:
        self._sources.append(source)
        self._has_files |= isinstance(source, File)
        return source.as_input()

    def frames(self, sources: list[Source], spacing: float) -> _core.ImageInput:
        self._sources += sources
        return _core.ImageInput.of_frames([source.view for source in sources], spacing)


class Job(Inputs):
    """A registration."""

    def __init__(self, out: object) -> None:
        super().__init__()
        self.core = _core.Job()
        self._started = time.perf_counter()
        if out is not None:
            self._has_files = True
            self.core.folder = path_of(out, "out")

    def image_beside(self, given: object, image: Source, role: str) -> _core.ImageInput:
        """A mask or labels, which may be absent. A bare array lies on the voxels of `image`."""
        if given is None:
            return _core.ImageInput()
        source = source_of(given, role)
        if isinstance(source, BareArray):
            source = Source(image.on_same_voxels(source.given, role), role)
        return self.image(source)

    def points(self, given: Any, dimension: int, name: str) -> _core.PointInput:
        if is_path(given):
            return _core.PointInput.of_file(path_of(given, name))
        return _core.PointInput.of_points(
            [] if given is None else points_in_3d(given, dimension, name).tolist()
        )

    def start_from(self, initial: object) -> None:
        if is_path(initial):
            self._has_files = True
            self.core.initial = _core.TransformInput.of_file(path_of(initial, "initial"))
        elif initial is not None:
            self.core.initial = _core.TransformInput.of_transform(transform_of(initial, "initial")._core)

    def warp_if(self, wanted: object, moving: Source) -> None:
        if flag_of(wanted, "warp"):
            is_boolean = not isinstance(moving, File) and moving.image.array.dtype == np.bool_
            self.core.warp = _core.WarpSettings(_core.Interpolator.nearest if is_boolean else None, None)

    def run(self, **options: Unpack[Options]) -> tuple[_core.Result, Summary]:
        with running(**options) as run, machine.files() if self._has_files else nullcontext():
            result = run.context.run(self.core, run.listener(), run.threads)
        fields = result.summary
        warn_of(fields)
        fields["stages"] = [StageSummary(*stage) for stage in fields["stages"]]
        fields["seconds"] = time.perf_counter() - self._started
        summary = Summary(**fields)
        if summary.verdict != "ok":
            warn([f"the verdict is {summary.verdict}: {'; '.join(summary.reasons)}"])
        return result, summary

    def dry_run(self, **options: Unpack[Options]) -> DryRun:
        with running(**options) as run, machine.files():
            plan = run.context.dry_run(self.core, run.threads)
        warn(plan.warnings)
        operations = [
            Operation(each.name, each.placement, each.reason, each.device_bytes, each.host_bytes)
            for each in plan.operations
        ]
        return DryRun(plan.device, operations, plan.obstacle or None, "\n".join(plan.lines))
