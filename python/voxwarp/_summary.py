from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

Verdict = Literal["ok", "doubtful", "failed"]


@dataclass(frozen=True)
class StageSummary:
    iterations: int
    """Over all levels."""
    final_metric: float | None
    seconds: float


@dataclass(frozen=True)
class Summary:
    """What a registration really did. Its fields can also be read as keys, like those of summary.json."""

    verdict: Verdict
    reasons: list[str]
    """Why the verdict is not ok, and what to try."""
    device: str
    """cpu, or the OpenCL device's name."""
    fallbacks: list[str]
    """Each part that ran on the CPU instead, and why."""
    warnings: list[str]
    stages: list[StageSummary]
    seconds: float
    evidence: dict[str, float] | None = None
    """The numbers behind the verdict."""
    smoothness: float | None = None
    """The stiffness of a preset's deformation. Given as `smoothness`, it repeats the result."""
    notes: Sequence[str] = ()
    """What a preset decided."""
    landmarks: dict[str, Any] | None = None
    labels: dict[str, Any] | None = None
    label_jacobians: list[dict[str, Any]] | None = None
    """These three are the scores, as in summary.json."""

    def __getitem__(self, key: str) -> Any:
        return {each.name: getattr(self, each.name) for each in fields(self)}[key]
