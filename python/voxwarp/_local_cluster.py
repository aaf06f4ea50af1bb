"""The Dask cluster that a call starts for itself. Only that call can give it work."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import dask.config
import distributed

# Dask's scheduler and workers always open an HTTP port with no password. Without routes it serves nothing.
NO_WEB_PAGES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


class HiddenScript:
    """While it is entered, a process that multiprocessing spawns does not run this program's main script.

    A script without a `__main__` guard would otherwise start its job again in every worker. multiprocessing
    skips a main module whose specification is named `__main__`, and the workers need nothing from it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._specification: ModuleSpec | None = None

    def __enter__(self) -> None:
        main = sys.modules["__main__"]
        with self._lock:
            if self._users == 0:
                self._specification = getattr(main, "__spec__", None)
                main.__spec__ = ModuleSpec("__main__", None)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                sys.modules["__main__"].__spec__ = self._specification


hidden_script = HiddenScript()


class Nanny(distributed.Nanny):  # type: ignore[misc]
    async def instantiate(self) -> Any:
        """Dask calls this to start a worker, and again to replace one that has died."""
        with hidden_script:
            return await super().instantiate()


@contextmanager
def local_cluster(workers: int, memory_limit: str | int | None) -> Iterator[Any]:
    """It listens on loopback, and takes only connections that hold the TLS key that Dask makes for it."""
    with dask.config.set(NO_WEB_PAGES):
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit or distributed.system.MEMORY_LIMIT // workers,
            worker_class=Nanny,
            config=NO_WEB_PAGES,
            host="127.0.0.1",
            security=True,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
    with cluster:
        yield cluster
