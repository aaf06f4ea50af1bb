"""Shares the cores among calls, keeps devices open between them, and stays sound across a fork."""

import multiprocessing
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import NamedTuple

from . import _core
from ._errors import InputError


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def is_count(value: object, least: int = 1) -> bool:
    return isinstance(value, Integral) and least <= int(value) < 2**63


class Where(NamedTuple):
    device: str = "auto"
    allow_fallback: bool = True
    device_memory: int = 0

    def settings(self) -> _core.ContextSettings:
        match = re.fullmatch(r"cpu|(auto|opencl)(?::([0-9]{1,6}))?", str(self.device))
        if not match:
            raise InputError(f"device is {self.device!r}; give auto, cpu, opencl or opencl:N")
        if not is_count(self.device_memory, 0):
            raise InputError(f"device_memory is {self.device_memory!r}; give a number of bytes")
        return _core.ContextSettings(
            _core.Device[match[1] or "cpu"],
            None if match[2] is None else int(match[2]),
            bool(self.allow_fallback),
            int(self.device_memory),
            threads=0,
            # Arrays may change between calls, so nothing made from them could be used again.
            kept_bytes=0,
            program_cache=_core.default_program_cache(),
        )


class Machine:
    def __init__(self) -> None:
        self._start(forked=False)

    def _start(self, forked: bool) -> None:
        self._forked = forked
        self._changed = threading.Condition()
        self._callers: list[int] = []
        self._file_users: list[int] = []
        self._idle: list[tuple[Where, _core.Context]] = []

    def threads(self, wanted: int | None = None) -> int:
        """The calling thread's share of the cores. A worker process is one of many, and gets one core."""
        if wanted is not None:
            if not is_count(wanted):
                raise InputError(f"threads is {wanted!r}; give 1 or more")
            return min(int(wanted), core_count())
        if self._forked or multiprocessing.parent_process() is not None:
            return 1
        return max(1, core_count() // len({*self._callers, threading.get_ident()}))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits while there is a call for every core. One that is made from a callback need not."""
        caller, callers, changed = threading.get_ident(), self._callers, self._changed
        with changed:
            changed.wait_for(lambda: caller in callers or len(set(callers)) < core_count())
            callers.append(caller)
        try:
            yield
        finally:
            with changed:
                callers.remove(caller)
                changed.notify_all()

    @contextmanager
    def context(self, where: Where) -> Iterator[_core.Context]:
        with self._changed:
            found = next((entry for entry in self._idle if entry[0] == where), None)
            if found:
                self._idle.remove(found)
        entry, idle = found or (where, _core.Context(where.settings())), self._idle
        try:
            yield entry[1]
        finally:
            with self._changed:
                idle.insert(0, entry)
                del idle[2 * core_count() :]

    @contextmanager
    def files(self) -> Iterator[None]:
        """Holds off a fork: the readers and writers have locks, which the child would inherit shut."""
        users = self._file_users
        with self._changed:
            users.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                users.remove(threading.get_ident())
                self._changed.notify_all()

    def watch_forks(self) -> None:
        def before() -> None:
            self._changed.acquire()
            # A thread that forks from its own progress callback is between files.
            self._changed.wait_for(lambda: set(self._file_users) <= {threading.get_ident()})

        os.register_at_fork(
            before=before,
            after_in_parent=lambda: self._changed.release(),
            after_in_child=lambda: self._start(forked=True),
        )


machine = Machine()
machine.watch_forks()
