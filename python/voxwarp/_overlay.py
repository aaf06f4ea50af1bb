"""A small picture of a registration, for notebooks."""

from __future__ import annotations

import base64
import html
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._image import Image
from ._summary import Summary

Plane = NDArray[np.float32]


def brightness(planes: list[Plane], judged_by: list[Plane]) -> list[Plane]:
    values = np.concatenate([plane[np.isfinite(plane)] for plane in judged_by])
    low, high = np.percentile(values, [1, 99.5]) if values.size else (0, 1)
    return [np.nan_to_num((plane - low) / (high - low or 1)).clip(0, 1) for plane in planes]


class Overlay:
    """Holds only the planes, so that a result keeps neither of its images alive."""

    def __init__(self, preview: _core.Preview) -> None:
        self.fixed, self.before, self.after = (
            [np.frombuffer(pixels, np.uint8).reshape(-1, preview.width).astype(np.float32)] if pixels else []
            for pixels in (preview.fixed, preview.before, preview.after)
        )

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
                picture = self.picture(moving)
                Image(picture, spacing=(1, 1)).save(file)
                figures.append(
                    f'<figure style="display:inline-block;margin:4px"><img alt="{title}" '
                    f'style="width:{400 if picture.shape[1] < 2 * len(picture) else 640}px;max-width:100%" '
                    f'src="data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}">'
                    f"<figcaption>{title}</figcaption></figure>"
                )
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in summary.reasons)
        return (
            f"<div><p>Verdict: <b>{summary.verdict}</b>. {summary.seconds:.2f} s on "
            f"{html.escape(summary.device)}. The fixed image is magenta, and the moving image green.</p>"
            f"<ul>{reasons}</ul>{''.join(figures)}</div>"
        )
