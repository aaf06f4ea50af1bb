"""A small picture of a registration, for notebooks."""

from __future__ import annotations

import base64
import html
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._geometry import Geometry, to_core
from ._image import Image
from ._machine import Where, machine
from ._summary import Summary

Plane = NDArray[np.float32]
LONGEST_SIDE = {2: 400, 3: 160}


def middle_planes(geometry: Geometry) -> list[tuple[Geometry, bool]]:
    """With square pixels, and whether each is shown upside down, to put the head or the front up."""
    n, size = geometry.dimension, np.array(geometry.size)
    lengths = (size - 1) * geometry.spacing
    step = max(lengths.max() / LONGEST_SIDE[n], min(geometry.spacing))
    counts = (lengths / step).astype(int) + 1
    direction = np.array(geometry.direction)
    if n == 2:
        return [(Geometry(counts, [step] * 2, geometry.origin, direction), False)]
    planes = []
    for across in [axis for axis in (2, 1, 0) if size[axis] == 1][:1] or (2, 1, 0):
        is_across = np.arange(3) == across
        origin = geometry.to_points(is_across * (size - 1) / 2)
        rows = direction[:, 1 if across == 2 else 2]
        planes.append(
            (Geometry(np.where(is_across, 1, counts), [step] * 3, origin, direction), rows[2] > rows[1])
        )
    return planes


def brightness(planes: list[Plane], judged_by: list[Plane]) -> list[Plane]:
    values = np.concatenate([plane[np.isfinite(plane)] for plane in judged_by])
    low, high = np.percentile(values, [1, 99.5]) if values.size else (0, 1)
    return [np.nan_to_num((plane - low) / (high - low or 1)).clip(0, 1) for plane in planes]


class Overlay:
    """Holds only the planes, so that a result keeps neither of its images alive."""

    def __init__(
        self, fixed: _core.View, moving: _core.View, transform: _core.Transform, geometry: Geometry
    ) -> None:
        identity = _core.Transform.affine(geometry.dimension, np.eye(3).tolist(), [0, 0, 0])
        planes = middle_planes(geometry)

        def cut(context: _core.Context, view: _core.View, through: _core.Transform) -> list[Plane]:
            made = []
            for plane, upside_down in planes:
                pixels = np.empty(plane.shape, np.float32)
                linear = None if through.casts_rays else _core.Interpolator.linear
                context.warp(through, view, pixels, to_core(plane), linear, np.nan, lambda *_: None, 1)
                rows = plane.shape[0] if plane.dimension == 2 or plane.shape[0] > 1 else plane.shape[1]
                made.append(pixels.reshape(rows, -1)[:: -1 if upside_down else 1])
            return made

        with machine.context(Where("cpu")) as context:
            self.fixed = cut(context, fixed, identity)
            self.before = [] if transform.casts_rays else cut(context, moving, identity)
            self.after = cut(context, moving, transform)

    def picture(self, moving: list[Plane]) -> NDArray[np.uint8]:
        """The fixed image in magenta and the moving in green, so that what agrees is grey."""
        height = max(len(plane) for plane in self.fixed)
        tiles = [
            np.pad(np.dstack([red, green, red]), [(0, height - len(red)), (0, 0), (0, 0)])
            for red, green in zip(
                brightness(self.fixed, self.fixed), brightness(moving, self.after), strict=True
            )
        ]
        return np.rint(255 * np.hstack(tiles)).astype(np.uint8)

    def html(self, summary: Summary) -> str:
        figures = []
        with tempfile.TemporaryDirectory() as folder:
            for title, moving in (("Before", self.before), ("After", self.after)):
                if not moving:
                    continue
                file = Path(folder, "overlay.png")
                Image(self.picture(moving), spacing=(1, 1)).save(file)
                figures.append(
                    f'<figure style="display:inline-block;margin:4px"><img alt="{title}" '
                    f'style="width:{400 if len(moving) == 1 else 640}px;max-width:100%" '
                    f'src="data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}">'
                    f"<figcaption>{title}</figcaption></figure>"
                )
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in summary.reasons)
        return (
            f"<div><p>Verdict: <b>{summary.verdict}</b>. {summary.seconds:.2f} s on "
            f"{html.escape(summary.device)}. The fixed image is magenta, and the moving image green.</p>"
            f"<ul>{reasons}</ul>{''.join(figures)}</div>"
        )
