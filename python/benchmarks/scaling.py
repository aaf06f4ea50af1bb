"""Measures the figures of docs/python.md and docs/scaling.md: python scaling.py call|pairs|volume FOLDER."""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import zarr

import voxwarp
import voxwarp_program
from voxwarp import blockwise
from voxwarp._cluster import open_cluster
from voxwarp.blockwise._boxes import Box, tile_count, tiles, whole

EDGE = 128


def clocks() -> np.ndarray[Any, Any]:
    """The wall clock, and the processor time of this process and its ended children."""
    used = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return np.array([time.perf_counter(), sum(each.ru_utime + each.ru_stime for each in used)])


def timed(work: Callable[[], object]) -> Any:
    before = clocks()
    work()
    return clocks() - before


def program(*words: object) -> None:
    subprocess.run([voxwarp_program.path(), *map(str, words)], check=True, capture_output=True)


def demo_job(folder: Path, size: int) -> tuple[list[Path], list[object]]:
    program("demo", "--size", size, "-out", folder, "--device", "cpu")
    files = [folder / name for name in ("fixed.mha", "moving.mha", "affine.txt", "bspline.txt")]
    return files, ["-f", files[0], "-m", files[1], "-p", files[2], "-p", files[3], "-out", folder / "out"]


def call(folder: Path, size: int | None) -> None:
    files, words = demo_job(folder, size or 160)

    def from_python() -> None:
        result = voxwarp.register(files[0], files[1], parameters=files[2:], progress=False)
        result.image.save(folder / "out/python.mha")
        result.transform.save(folder / "out/python")

    runs = [(timed(lambda: program("register", *words)), timed(from_python)) for _ in range(7)]
    for name, times in zip(("program", "Python"), zip(*runs, strict=True), strict=True):
        print(name, *(f"{statistics.median(each):.3f}" for each in zip(*times, strict=True)), "s: wall, CPU")


def pairs(folder: Path, size: int | None) -> None:
    """The overhead is the slope between two batches of a job that takes next to no time itself."""
    files, _ = demo_job(folder, 32)
    brief = folder / "brief.txt"
    brief.write_text(
        '(Transform "TranslationTransform")\n(ImageSampler "Random")\n(Metric "AdvancedMeanSquares")\n'
        '(Optimizer "StandardGradientDescent")\n(NumberOfResolutions 1)\n(MaximumNumberOfIterations 0)\n'
    )

    def batch(count: int) -> Any:
        rows = (f"{number},{files[0].name},{files[1].name}" for number in range(count))
        (folder / "pairs.csv").write_text("\n".join(["id,fixed,moving", *rows]))
        shutil.rmtree(folder / "batch", ignore_errors=True)
        command = [sys.executable, "-c", "from voxwarp._commands import batch; exit(batch())"]
        command += [f"{folder}/pairs.csv", "-p", str(brief), "--out", f"{folder}/batch", "--workers", "2"]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True))

    count = size or 200
    few, many = batch(2), batch(2 + count)
    print(f"a batch: {few.round(2)} s; each pair: {(1000 * (many - few) / count).round(1)} ms (wall, CPU)")
    with open_cluster(2, workers=2) as cluster:
        for tasks in (10, 2000):
            before = time.process_time()
            list(cluster.run("empty", max, 0, range(tasks), tasks))
        print(f"scheduler and client: {1000 * (time.process_time() - before) / tasks:.1f} ms of CPU a task")


def truth(points: Any) -> Any:
    """Each coordinate moves by itself, so that the images stay quick to make."""
    return 1.01 * points - 3 + 6 * np.sin(points / 90)


def fill(job: tuple[Any, bool], box: Box) -> None:
    """A sum of waves, from 12 to 1000 voxels long, and noise that costs compression what a camera's does."""
    (array, bent), random = job, np.random.default_rng(0)
    z, y, x = (truth(axis) if bent else axis for axis in (np.arange(s.start, s.stop, 1.0) for s in box))
    waves = random.normal(size=(3, 60))
    waves *= 2 * np.pi / np.geomspace(12, 1000, 60) / np.linalg.norm(waves, axis=0)
    ez, ey, ex = (
        np.exp(1j * np.outer(at, k)).astype(np.complex64) for at, k in zip((z, y, x), waves, strict=True)
    )
    rows = (ez[:, None] * ey * np.exp(7j * random.random(60)).astype(np.complex64)).view(np.float32)
    values = rows.reshape(-1, 120) @ (60 * ex.conj()).view(np.float32).T + 2000
    noise = np.random.default_rng([bent, *(s.start for s in box)]).integers(0, 32, values.shape, np.uint16)
    array[box] = (values.astype(np.uint16) + noise).reshape(len(z), len(y), len(x))


@contextmanager
def watched(title: str, voxels: int) -> Iterator[None]:
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            for child in psutil.Process().children():
                try:
                    status = Path(f"/proc/{child.pid}/status").read_text()
                    peak.append(int(status.split("VmHWM:")[1].split()[0]))
                except (OSError, IndexError):
                    continue  # It has just ended.

    threading.Thread(target=watch, daemon=True).start()
    before = clocks()
    yield
    done.set()
    wall, cpu = clocks() - before
    each = f"{1e9 * cpu / voxels:.0f} ns a voxel"
    print(f"{title}: {wall:.0f} s, {cpu:.0f} s of CPU, {each}; largest worker {max(peak) / 1024:.0f} MiB")


def volume(folder: Path, size: int | None, limit: str = "400MiB") -> None:
    shape = (size or 960,) * 3
    options: Any = {"workers": 2, "memory_limit": limit, "device": "cpu"}
    fixed, moving, found, warped = (
        folder / f"{name}.zarr" for name in ("fixed", "moving", "found", "warped")
    )
    multiscale: Any = {
        "axes": [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"],
        "datasets": [{"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}],
    }
    with open_cluster(2, **options) as cluster:
        for path in (fixed, moving):
            group = zarr.open_group(path, attributes={"ome": {"version": "0.5", "multiscales": [multiscale]}})
            codec = zarr.codecs.BloscCodec(cname="lz4")
            array = group.create_array(
                "0", shape=shape, dtype="float32", chunks=(EDGE,) * 3, compressors=codec
            )
            boxes = tiles(whole(shape), [EDGE] * 3)
            list(cluster.run(path.name, fill, (array, path == fixed), boxes, tile_count(shape, [EDGE] * 3)))
    print(f"each image: {array.nbytes / 2**20:.0f} MiB; each worker's limit: {limit}", flush=True)

    with watched("register", array.size):
        transform = blockwise.register(fixed, moving, found, **options)
    points = np.random.default_rng(0).uniform(20, shape[0] - 30, (2000, 3))
    errors = [
        np.linalg.norm(mapped - truth(points), axis=1) for mapped in (points, transform.map_points(points))
    ]
    print(
        transform.summary,
        *(f"error {e.mean():.3f}, at most {e.max():.2f} voxels;" for e in errors),
        flush=True,
    )
    with watched("warp", array.size):
        blockwise.warp(transform, moving, warped, **options)
    print(zarr.open_group(warped).attrs["voxwarp"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["call", "pairs", "volume"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, help="voxels along an edge, or the number of pairs")
    given = parser.parse_args()
    globals()[given.what](given.folder.absolute(), given.size)
