"""The command lines of voxwarp-batch and voxwarp-blockwise."""

from __future__ import annotations

import argparse
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from . import __version__
from ._batch.columns import COLUMN_NAMES
from ._errors import Error
from ._method import Preset, Quality
from ._transform import Interpolation

if TYPE_CHECKING:
    from ._cluster import ClusterOptions

CLUSTER_FLAGS = ("scheduler", "workers", "memory_limit", "threads", "device", "progress")


def parser_for(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(name, description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"{name} {__version__}")
    return parser


def add_common_flags(parser: argparse.ArgumentParser, out_help: str) -> Any:
    parser.add_argument("--out", "-out", required=True, metavar="DIR", help=out_help)
    group = parser.add_argument_group("where to compute")
    group.add_argument("--scheduler", metavar="ADDRESS", help="join this Dask cluster, and start none")
    group.add_argument("--workers", type=int, metavar="N", help="processes to start; default: one a core")
    group.add_argument("--threads", "-threads", type=int, metavar="N", help="for each task")
    group.add_argument("--device", default="auto", help="auto, cpu, opencl, opencl:N, or a list with commas")
    group.add_argument("--progress", action=argparse.BooleanOptionalAction, help="default: in a terminal")
    return group


def run(parser: argparse.ArgumentParser, work: Callable[[dict[str, Any], ClusterOptions], int]) -> int:
    given = vars(parser.parse_args())
    options: Any = {name: given.pop(name) for name in CLUSTER_FLAGS if name in given}
    warnings.formatwarning = lambda message, *_: f"{parser.prog}: warning: {message}\n"
    # Slurm ends a job by SIGTERM.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return work(given, options)
    except (Error, OSError, ModuleNotFoundError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{parser.prog}: error: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT


def smoothness(text: str) -> float | str:
    return "common" if text.lower() == "common" else float(text)


def batch() -> int:
    parser = parser_for("voxwarp-batch", "Register every pair of a table. A rerun skips the finished ones.")
    parser.add_argument(
        "table",
        type=Path,
        help=f"a CSV file with id, fixed and moving; optionally {', '.join(COLUMN_NAMES[2:])}",
    )
    parser.add_argument("--preset", type=str.lower, choices=get_args(Preset), help="default: deformable")
    parser.add_argument("--quality", type=str.lower, choices=get_args(Quality), help="default: fast")
    parser.add_argument(
        "--smoothness",
        type=smoothness,
        metavar="VOXELS|common",
        help="default: chosen for each pair; common chooses once, from the first pairs",
    )
    parser.add_argument(
        "--allow-mirror", action="store_true", help="mirror an image if that fits clearly better"
    )
    parser.add_argument(
        "--symmetric", action="store_true", help="treat both images alike, and save the inverse"
    )
    parser.add_argument("--restrict", metavar="AXES", help="move points only along some of xyz, or of ijk")
    parser.add_argument(
        "--weights", metavar="W,W,...", help="one for each pair of images, or for each channel"
    )
    parser.add_argument("--all-channels", action="store_true", help="register by every channel")
    parser.add_argument(
        "-p", type=Path, action="append", default=[], metavar="FILE", help="a parameter file; repeat it"
    )
    parser.add_argument("--report", action="store_true", help="write a page for each pair")
    parser.add_argument("--strict", action="store_true", help="end with status 3 for a doubtful pair too")
    add_common_flags(parser, "gets a folder for each id, results.csv and index.html")

    def work(given: dict[str, Any], options: ClusterOptions) -> int:
        valued = ("preset", "quality", "smoothness", "restrict", "weights")
        chosen = {name: given[name] for name in valued if given[name] is not None}
        switches = [
            name for name in ("allow-mirror", "symmetric", "all-channels") if given[name.replace("-", "_")]
        ]
        if given["p"] and (chosen or switches):
            parser.error(f"-p excludes --{[*chosen, *switches][0]}")
        if shares_smoothness := chosen.get("smoothness") == "common":
            del chosen["smoothness"]
        if not given["p"]:
            chosen = {"preset": "deformable", "quality": "fast"} | chosen
        flags = [f"--{name}={value}" for name, value in chosen.items()] + ["--report"] * given["report"]
        flags += [f"--{name}" for name in switches]
        from ._batch.cohort import run_cohort, settings_for
        from ._batch.listing import tally

        out = Path(given["out"])
        outcomes = run_cohort(
            given["table"], settings_for(out, flags, given["p"]), options, shares_smoothness
        )
        print(f"{tally(outcomes)}; see {out / 'index.html'}")
        if any(outcome.error for _, outcome in outcomes):
            return 1
        accepted = ("ok",) if given["strict"] else ("ok", "doubtful")
        return 0 if all(outcome.verdict in accepted for _, outcome in outcomes) else 3

    return run(parser, work)


def blockwise() -> int:
    parser = parser_for("voxwarp-blockwise", "Register or warp OME-Zarr images that do not fit in memory.")
    commands = parser.add_subparsers(dest="command", required=True)
    quiet: dict[str, Any] = {"argument_default": argparse.SUPPRESS, "allow_abbrev": False}

    register = commands.add_parser("register", help="affine, then deformable in blocks", **quiet)
    register.add_argument("-f", "--fixed", required=True, metavar="ZARR")
    register.add_argument("-m", "--moving", required=True, metavar="ZARR")
    register.add_argument("--level", type=int, help="the fixed image's finest level to use; default: 0")
    register.add_argument("--fixed-channel", type=int, metavar="N")
    register.add_argument("--moving-channel", type=int, metavar="N")
    register.add_argument("--time", type=int, metavar="N", help="the time point of both")
    register.add_argument(
        "-t0", "--initial", metavar="FILE", help="a linear transform, in place of the affine"
    )
    register.add_argument("-p", dest="parameters", action="append", metavar="FILE", help="for each block")
    register.add_argument("--block", type=int, metavar="VOXELS", help="default: 128, or 1024 in 2D")
    register.add_argument("--overlap", type=int, metavar="VOXELS", help="on each side; default: block / 8")
    register.add_argument("--grid-spacing", type=int, metavar="VOXELS", help="of control points; default: 16")

    warp = commands.add_parser("warp", help="resample chunk by chunk", **quiet)
    warp.add_argument(
        "-tp", "--transform", required=True, metavar="PATH", help="blockwise, elastix's or ITK's"
    )
    warp.add_argument("-in", "--moving", required=True, metavar="ZARR")
    warp.add_argument("--like", metavar="IMAGE", help="has the result's voxels; default: the fixed image")
    warp.add_argument("--labels", action="store_true", help="take the nearest voxel, and keep its value")
    warp.add_argument("--interpolation", choices=get_args(Interpolation))
    warp.add_argument("--outside", type=float, metavar="VALUE")
    warp.add_argument("--level", type=int, help="of the input; default: the coarsest that loses no detail")
    warp.add_argument("--chunk", type=int, metavar="VOXELS", help="default: 128, or 1024 in 2D")
    warp.add_argument("--unit", help="of a transform that is not blockwise, such as millimeter")

    for command in (register, warp):
        group = add_common_flags(command, "a new OME-Zarr store")
        group.add_argument("--memory-limit", metavar="SIZE", help="of each worker, such as 4GB")

    def work(given: dict[str, Any], options: ClusterOptions) -> int:
        from . import blockwise as blocks

        if given.pop("command") == "warp":
            blocks.warp(**given, **options)
            return 0
        summary = blocks.register(**given, **options).summary
        print(
            "blocks: "
            + ", ".join(f"{count} {name}" for name, count in summary["passes"][-1]["blocks"].items())
        )
        return 0

    return run(parser, work)
