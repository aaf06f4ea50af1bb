"""What a call does to the process around it: memory, threads, forks, signals and progress."""

import ctypes
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest
from pairs import ENDLESS, QUICK

import voxwarp
from voxwarp import _core
from voxwarp._machine import core_count, machine

PATIENCE_SECONDS = 120


class Heap(ctypes.Structure):
    """glibc's mallinfo2. Number 4 is the bytes mapped, and number 7 the others in use."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


def holdings():
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Heap
    heap, process = mallinfo2(), psutil.Process()
    return np.array(
        [heap.counts[4] + heap.counts[7], sys.getallocatedblocks(), process.num_fds(), process.num_threads()]
    )


def mapped(pair, **options):
    return voxwarp.register(pair.fixed, pair.moving, parameters=QUICK, **options).transform.map_points(
        pair.points
    )


def growth_over_a_thousand_calls(array):
    warnings.simplefilter("ignore", voxwarp.VoxwarpWarning)
    # With more cores, the pool may start another thread at any time.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    voxwarp.Image(array).save("small.mha")
    brief = QUICK | {"NumberOfResolutions": 1, "MaximumNumberOfIterations": 1, "NumberOfSpatialSamples": 64}
    brief |= {"AutomaticParameterEstimation": False, "SP_a": 0.1, "AutomaticScalesEstimation": False}

    def call(times):
        for number in range(times):
            result = voxwarp.register(
                voxwarp.Image(array), "small.mha", parameters=brief, threads=1 + number % 2, progress=False
            )
            result.transform.inverse().map_points([1, 2])
            with suppress(ZeroDivisionError):
                result.transform.warp(array, progress=lambda *_: 1 / 0)

    call(50)
    references, before = sys.getrefcount(array), holdings()
    call(1000)
    return sys.getrefcount(array) - references, holdings() - before


def test_a_thousand_calls_leak_nothing(flat_pair):
    # In a process of its own, because this one may hold a Dask scheduler, whose records grow by the second.
    with multiprocessing.get_context("spawn").Pool(1) as worker:
        measuring = worker.apply_async(growth_over_a_thousand_calls, [flat_pair.fixed.array[::4, ::4]])
        references, growth = measuring.get(PATIENCE_SECONDS)
    assert references == 0
    # One small allocation for each call would exceed these.
    assert (growth <= [32_000, 500, 0, 0]).all(), growth


def test_arrays_are_not_copied():
    array = np.ones((200, 200, 200), np.float32)  # Large beside what other threads allocate meanwhile.
    array.flags.writeable = False
    identity = voxwarp.Transform.affine(np.eye(4))
    tracemalloc.start()
    identity.warp(array, like=array, progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert array.nbytes <= peak < 1.1 * array.nbytes


def test_threads_get_the_same_digits_and_share_the_cores(pair):
    busy, shares, most, counting = set(), [], [], threading.Lock()

    def listen(fraction, _):
        with counting:
            busy.add(threading.get_ident())
            most.append(len(busy))
            shares.append((len(busy), machine.threads()))
            if fraction == 1:
                busy.discard(threading.get_ident())

    with ThreadPoolExecutor(core_count() + 3) as pool:
        results = list(pool.map(lambda _: mapped(pair, progress=listen), range(core_count() + 6)))
    np.testing.assert_array_equal(results, [mapped(pair)] * len(results))
    assert max(most) <= core_count()
    assert all(callers * threads <= core_count() for callers, threads in shares)


def test_other_threads_run_meanwhile_and_a_callback_may_call_again(flat_pair):
    """The worker never yields of its own accord, and its callback waits for nothing."""
    started, stop = threading.Event(), threading.Event()

    def listen(*_):
        if stop.is_set():
            raise LookupError(mapped(flat_pair).shape)
        started.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(10 * PATIENCE_SECONDS)
    try:
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(
                voxwarp.register, flat_pair.fixed, flat_pair.moving, parameters=ENDLESS, progress=listen
            )
            assert started.wait(PATIENCE_SECONDS)
            stop.set()
            assert call.exception(PATIENCE_SECONDS).args == ((50, 2),)
    finally:
        sys.setswitchinterval(interval)


def in_worker(pair):
    with warnings.catch_warnings(record=True, action="always") as heard:
        points = mapped(pair, device="opencl", progress=False)
    return points, psutil.Process().num_threads(), " ".join(str(each.message) for each in heard)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_take_one_core_each_and_leave_the_parents_device_alone(pair):
    _core.opencl_devices()
    expected = mapped(pair)
    with ThreadPoolExecutor(1) as pool:
        meanwhile = pool.map(mapped, [pair] * 4)
        with multiprocessing.get_context("fork").Pool(2) as workers:
            results = workers.map_async(in_worker, [pair] * 2).get(PATIENCE_SECONDS)
        np.testing.assert_array_equal(list(meanwhile), [expected] * 4)
    for points, threads, heard in results:
        assert "forked" in heard
        np.testing.assert_array_equal(points, expected)
        assert threads == 1


def test_ctrl_c_stops_a_run_and_the_next_works():
    script = f"""
import numpy, signal, voxwarp
signal.signal(signal.SIGINT, signal.default_int_handler)
image = numpy.random.default_rng(0).random((40, 40))
try:
    print(flush=True)
    voxwarp.register(image, image, parameters={ENDLESS}, progress=False)
except KeyboardInterrupt:
    print(voxwarp.register(image, image, parameters={QUICK}).image.shape)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            process = psutil.Process(child.pid)
            busy = process.cpu_times().user + 0.1
            while process.cpu_times().user < busy and child.poll() is None:
                threading.Event().wait(0.02)
            os.kill(child.pid, signal.SIGINT)
            assert child.communicate(timeout=PATIENCE_SECONDS)[0] == "(40, 40)\n"
        finally:
            child.kill()


def test_progress_rises_to_one_and_shows_through_tqdm(pair, capsys):
    heard = []
    mapped(pair, progress=lambda fraction, _: heard.append(fraction))
    assert heard == sorted(heard)
    assert heard[0] < heard[-1] == 1
    mapped(pair)
    assert capsys.readouterr() == ("", "")
    mapped(pair, progress=True)
    assert "100%|" in capsys.readouterr().err
