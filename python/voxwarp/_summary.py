from __future__ import annotations

from dataclasses import dataclass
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

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]
