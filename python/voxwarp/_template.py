"""The template of a cohort, in this process or on Dask."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike

from . import _core
from ._arguments import FilePath, array_of, count_of, is_path, path_of, wrong_kind
from ._errors import warn, warn_of
from ._kinds import reading_of
from ._machine import machine
from ._method import Preset, Quality, preset_of, word_of
from ._run import Options, running
from ._summary import Verdict

if TYPE_CHECKING:
    from ._cluster import Resources


@dataclass(frozen=True)
class Subject:
    """How one image fits the template."""

    number: int
    file: Path
    folder: Path
    """An ordinary folder of results, in which the template is the fixed image."""
    verdict: Verdict
    correlation: float
    displacement: float
    """The mean length of its deformation, without the linear part."""
    volume: float
    """Relative to the template's, by the linear part."""
    reasons: list[str]
    """Why it is an outlier. Empty if it is none."""


@dataclass(frozen=True)
class TemplateResult:
    file: Path
    """The template."""
    subjects: list[Subject]
    """In the order of the images."""
    smoothness: float | None
    """The stiffness that all subjects share."""

    @property
    def outliers(self) -> list[Subject]:
        return [subject for subject in self.subjects if subject.reasons]


@dataclass(frozen=True)
class Cohort:
    """All that a worker needs to make the same job. Its paths are absolute."""

    files: list[str]
    out: str
    preset: tuple[str, Quality | None, float | None, bool]
    rounds: int
    format: str
    spacing: list[float] | None
    channel: int | None

    def run(
        self, delegates: bool = False, subject: int | None = None, **options: Unpack[Options]
    ) -> _core.Result:
        images = [_core.ImageInput.of_file(file) for file in self.files]
        for image in images:
            image.reading = reading_of(self.spacing, None, self.channel)
        job = _core.TemplateJob(
            images, preset_of(*self.preset), self.rounds, self.format, self.out, delegates, subject
        )
        with running(**options) as run, machine.files():
            return run.context.run(job, run.listener(), run.threads)


def register_subject(shared: tuple[Cohort, Resources], subject: int) -> None:
    cohort, resources = shared
    with resources.acquire() as options:
        cohort.run(subject=subject, **options)


def on_cluster(cohort: Cohort, options: Any) -> _core.Result:
    """The workers register, and this process averages between the rounds."""
    from ._cluster import check, open_cluster

    check(options)
    result = cohort.run(True, device="cpu", progress=False)
    if not result.pending:
        return result
    with open_cluster(len(cohort.files), **options) as cluster:
        while pending := result.pending:
            for _ in cluster.run(
                "subjects", register_subject, (cohort, cluster.resources), pending, len(pending)
            ):
                pass
            result = cohort.run(True, device="cpu", progress=False)
    return result


def build_template(
    images: Iterable[FilePath],
    out: FilePath,
    preset: Preset = "deformable",
    *,
    quality: Quality | None = None,
    smoothness: float | None = None,
    allow_mirror: bool = False,
    rounds: int = 3,
    format: str = "",
    spacing: ArrayLike | None = None,
    channel: int | None = None,
    **options: Any,
) -> TemplateResult:
    """Builds an unbiased template of image files in the folder `out`. A rerun goes on where one has stopped.

    Args:
        preset, quality, smoothness, allow_mirror: As for `register`. All subjects get one smoothness.
        rounds: How often every subject is registered.
        format: The template's extension. Default: by the first image's.
        spacing, channel: Of every image, as for `register`.
        **options: Those of `register`. With `workers` or `scheduler`, the subjects are registered on Dask,
            and the options are those of `voxwarp.blockwise`. Every worker must see the same files.
    """
    if is_path(images) or not isinstance(images, Iterable):
        raise wrong_kind("images", images, "a list of paths")
    cohort = Cohort(
        [os.path.abspath(path_of(image, "one of images")) for image in images],
        os.path.abspath(path_of(out, "out")),
        (preset, quality, smoothness, allow_mirror),
        count_of(rounds, "rounds"),
        word_of("format", str(format)),
        None if spacing is None else array_of(spacing, "a spacing").ravel().tolist(),
        channel,
    )
    if any(options.get(name) is not None for name in ("workers", "scheduler")):
        result = on_cluster(cohort, options)
    else:
        result = cohort.run(
            **{name: value for name, value in options.items() if name not in ("workers", "scheduler")}
        )
    summary = result.summary
    warn_of(summary)
    subjects = [
        Subject(file=Path(cohort.files[each["number"]]), folder=Path(cohort.out, str(each["number"])), **each)
        for each in summary["subjects"]
    ]
    warn([f"{each.file} is an outlier: {'; '.join(each.reasons)}" for each in subjects if each.reasons])
    subjects.sort(key=lambda subject: subject.number)
    return TemplateResult(Path(cohort.out, summary["template"]), subjects, summary["smoothness"])
