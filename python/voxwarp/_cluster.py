"""Work on Dask: starting or joining a cluster, feeding it tasks, and sharing out a host's devices."""

from __future__ import annotations

import fcntl
import functools
import itertools
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

from tqdm.auto import tqdm

from . import _core
from ._errors import Error, InputError
from ._machine import Where, core_count, is_count
from ._run import Options

try:
    import dask.utils
    import distributed

    from ._local_cluster import local_cluster
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("this needs Dask; install voxwarp[dask]", name=error.name) from error

Item = TypeVar("Item")

# Enough to keep hundreds of workers busy, while the scheduler's memory stays the same for any job.
TASKS_IN_FLIGHT = 1024


class ClusterOptions(TypedDict, total=False):
    scheduler: str | distributed.Client | None
    """The address of a Dask scheduler, or a client. Default: a LocalCluster for this call."""
    workers: int | None
    """Of the LocalCluster. Default: one for each core."""
    memory_limit: str | int | None
    """Of each of its workers, such as "4GB". Default: an equal share."""
    threads: int | None
    """For each task. Default: the cores divided by the workers, or 1 on a cluster that was joined."""
    device: str
    """auto, cpu, opencl, opencl:N, or several with commas between them."""
    progress: bool | None
    """Default: in a terminal or a notebook."""


@functools.cache
def devices_here(wanted: str) -> list[str]:
    """auto and opencl stand for all of this host's devices of the best kind.

    Under auto, each task still decides whether its GPU repays the work.
    """
    if wanted not in ("auto", "opencl"):
        return wanted.split(",")
    found = _core.opencl_devices()
    gpus = [device for device in found if device.is_gpu]
    best = [gpu for gpu in gpus if not gpu.is_integrated] or (gpus or found if wanted == "opencl" else [])
    # Where two drivers list a card, the one that lists the most cards stands for both.
    platforms = [device.platform for device in best]
    best = [device for device in best if device.platform == max(platforms, key=platforms.count)]
    return [f"{wanted}:{device.index}" for device in best] if len(best) > 1 else [wanted]


@dataclass(frozen=True)
class Resources:
    """The devices and threads that one task may use on its host."""

    device: str
    threads: int

    @contextmanager
    def acquire(self) -> Iterator[Options]:
        """Takes the device with the fewest tasks. File locks count them, since they end with a worker."""
        devices = devices_here(self.device)
        if len(devices) == 1:
            yield {"device": devices[0], "threads": self.threads, "progress": False}
            return
        folder = Path(tempfile.gettempdir(), f"voxwarp-devices-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        for place in itertools.count():
            for device in devices:
                with open(folder / f"{device}.{place}", "a") as lock:
                    try:
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        continue
                    yield {"device": device, "threads": self.threads, "progress": False}
                    return


def unchanged(value: Item) -> Item:
    return value


@dataclass
class Cluster:
    client: Any
    resources: Resources
    progress: bool | None

    def attempt(
        self, title: str, task: Callable[[Any, Item], Any], job: object, items: Iterable[Item], count: int
    ) -> Iterator[tuple[Item, Any]]:
        """Runs task(job, item) for each item, and gives each with its result or exception as it ends."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # It goes to each worker once. Unlike scattered data, the scheduler can make it again.
            shared = self.client.submit(unchanged, job, pure=False)
        waiting = iter(items)
        in_flight: dict[Any, Item] = {}
        ended: Any = distributed.as_completed(loop=self.client.loop, with_results=True, raise_errors=False)

        def top_up() -> None:
            if len(in_flight) <= TASKS_IN_FLIGHT // 2:
                more = list(itertools.islice(waiting, TASKS_IN_FLIGHT // 2))
                futures = self.client.map(task, [shared] * len(more), more, pure=False) if more else []
                in_flight.update(zip(futures, more, strict=True))
                ended.update(futures)

        with tqdm(
            desc=title, total=count, disable=None if self.progress is None else not self.progress
        ) as bar:
            try:
                top_up()
                top_up()
                for future, outcome in ended:
                    if future.status == "cancelled":
                        raise Error("the Dask scheduler has gone, or has cancelled the work")
                    item = in_flight.pop(future)
                    top_up()
                    bar.update()
                    yield item, explained(outcome[1]) if future.status == "error" else outcome
            finally:
                if in_flight and self.client.status == "running":
                    self.client.cancel(list(in_flight))

    def run(
        self, title: str, task: Callable[[Any, Item], Any], job: object, items: Iterable[Item], count: int
    ) -> Iterator[tuple[Item, Any]]:
        """Like attempt, but the first exception ends it."""
        for item, outcome in self.attempt(title, task, job, items, count):
            if isinstance(outcome, BaseException):
                raise outcome
            yield item, outcome


def explained(error: BaseException) -> BaseException:
    if isinstance(error, distributed.KilledWorker):
        return Error("every worker that took a task died, perhaps for want of memory; raise their limit")
    return error


def check(options: ClusterOptions) -> None:
    if unknown := options.keys() - ClusterOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for name in ("workers", "threads"):
        if options.get(name) is not None and not is_count(options.get(name)):
            raise InputError(f"{name} is {options.get(name)}; give 1 or more")
    for device in options.get("device", "auto").split(","):
        Where(device).settings()
    limit = options.get("memory_limit")
    if options.get("scheduler") is not None and (options.get("workers") or limit):
        raise InputError("the number of workers and their memory belong to the cluster that is joined")
    if limit is not None:
        try:
            too_little = dask.utils.parse_bytes(limit) < 100e6
        except ValueError:
            too_little = True
        if too_little:
            raise InputError(f"the memory limit is {limit!r}; give 100MB or more, with its unit")


@contextmanager
def open_cluster(tasks: int, **options: Unpack[ClusterOptions]) -> Iterator[Cluster]:
    """`tasks` is the most that could run at once."""
    check(options)
    scheduler, threads = options.get("scheduler"), options.get("threads")
    with ExitStack() as stack:
        if scheduler is None:
            workers = options.get("workers") or max(1, min(tasks, core_count() // (threads or 1)))
            threads = threads or max(1, core_count() // workers)
            local = stack.enter_context(local_cluster(workers, options.get("memory_limit")))
            client = stack.enter_context(distributed.Client(local, set_as_default=False))
        elif isinstance(scheduler, str):
            try:
                client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                cause = re.sub(r"\s+", " ", str(error))
                raise InputError(f"no Dask scheduler answers at {scheduler}: {cause}") from None
        else:
            client = scheduler
        yield Cluster(client, Resources(options.get("device", "auto"), threads or 1), options.get("progress"))
