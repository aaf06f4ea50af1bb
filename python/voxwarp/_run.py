"""One call that computes: its turn, its device and its progress."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from . import _core
from ._arguments import flag_of
from ._errors import ArgumentError
from ._machine import Where, machine
from ._method import Step

Listener = Callable[[float, str], object]


class Options(TypedDict, total=False):
    """The keywords of every call that computes."""

    device: str
    """auto (the default), cpu, opencl or opencl:N."""
    allow_fallback: bool
    """If not, any move from OpenCL to the CPU is a DeviceError."""
    device_memory: int
    """The most bytes to use on the device."""
    threads: int | None
    """The most to use. Results do not depend on it."""
    progress: bool | Listener | None
    """A tqdm bar, or a function of the fraction done and the operation. Default: a bar for long calls."""


class Bar:
    """Unless it was asked for, it waits a while, and then shows only in a terminal or a notebook."""

    PATIENCE_SECONDS = 1

    def __init__(self, asked_for: bool) -> None:
        self._asked_for = asked_for
        self._due = time.monotonic() + (0 if asked_for else self.PATIENCE_SECONDS)
        self._bar: Any = None

    def __call__(self, fraction: float, operation: str) -> None:
        if self._bar is None:
            if time.monotonic() < self._due or (fraction == 1 and not self._asked_for):
                return
            from tqdm.auto import tqdm  # It takes longer than a small registration.

            self._bar = tqdm(
                total=1,
                initial=fraction,
                leave=self._asked_for,
                disable=False if self._asked_for else None,
                bar_format="{percentage:3.0f}%|{bar}| {elapsed} {desc}",
            )
        self._bar.set_description_str(operation, refresh=fraction == 1)
        self._bar.update(fraction - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@dataclass
class Run:
    context: _core.Context
    threads: int
    tell: Listener

    def listener(self) -> Callable[[float, str], None]:
        """Python handles Ctrl-C whenever this is called."""

        def listen(fraction: float, operation: str) -> None:
            self.tell(fraction, operation)

        return listen

    def align(
        self, fixed: _core.View, moving: _core.View, steps: list[Step], moving_mask: _core.View | None = None
    ) -> tuple[_core.Transform, dict[str, Any]]:
        """The shortest job, for the blocks of a large one."""
        job = _core.Job()
        job.fixed, job.moving = [_core.ImageInput.of_view(fixed)], [_core.ImageInput.of_view(moving)]
        job.moving_masks = [_core.ImageInput.of_view(moving_mask)] if moving_mask else []
        job.steps = steps
        result = self.context.run(job, self.listener(), self.threads)
        return result.transforms[0], result.summary


@contextmanager
def running(**options: Unpack[Options]) -> Iterator[Run]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise ArgumentError(f"unexpected keyword argument {min(unknown)!r}")
    where = Where(
        str(options.get("device", "auto")),
        flag_of(options.get("allow_fallback", True), "allow_fallback"),
        options.get("device_memory", 0),
    )
    where.settings()  # Refuses a wrong one before it is compared with those of the open devices.
    progress = options.get("progress")
    with machine.turn(), machine.context(where) as context, ExitStack() as stack:
        run = Run(context, machine.threads(options.get("threads")), lambda fraction, operation: None)
        if callable(progress):
            run.tell = progress
        elif progress is None or flag_of(progress, "progress"):
            run.tell = bar = Bar(asked_for=bool(progress))
            stack.callback(bar.close)
        yield run
        run.tell(1, "done")
