"""The ray caster as a differentiable function for PyTorch. docs/python.md is the guide."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import count_of, number_of, wrong_kind
from ._errors import InputError, choose, warn
from ._geometry import Geometry, numbers, to_core
from ._image import placed, view_of
from ._kinds import source_of
from ._machine import Where, machine

__all__ = ["Camera", "Project", "Projector", "rigid_pose"]

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Camera:
    """A point source and a flat detector. Pixel (x, y) lies at first_pixel + x * x_step + y * y_step."""

    source: Vector
    first_pixel: Vector
    x_step: Vector
    y_step: Vector
    width: int
    height: int

    def __post_init__(self) -> None:
        for name in ("source", "first_pixel", "x_step", "y_step"):
            vars(self)[name] = tuple(numbers(vars(self)[name], (3,), name).tolist())
        vars(self).update(width=count_of(self.width, "width"), height=count_of(self.height, "height"))

    @staticmethod
    def from_detector(source: ArrayLike, detector: object) -> Camera:
        """`detector` is a 3D image or Geometry with one plane."""
        geometry = detector if isinstance(detector, Geometry) else source_of(detector, "detector").geometry
        return camera_of(
            _core.Camera.from_detector(numbers(source, (3,), "source").tolist(), to_core(geometry))
        )

    @staticmethod
    def from_matrix(projection: ArrayLike, width: int, height: int, seen: ArrayLike) -> Camera:
        """The 3 x 4 matrix takes (X, Y, Z, 1) to w (x, y, 1), in pixels. The detector goes through `seen`."""
        rows = numbers(projection, (3, 4), "projection").tolist()
        return camera_of(
            _core.Camera.from_matrix(
                rows,
                count_of(width, "width"),
                count_of(height, "height"),
                numbers(seen, (3,), "seen").tolist(),
            )
        )


def camera_of(core: Any) -> Camera:
    return Camera(core.source, core.first_pixel, core.x_step, core.y_step, core.width, core.height)


def floats_of(tensor: torch.Tensor) -> NDArray[np.float32]:
    return np.asarray(tensor.detach().to("cpu", torch.float32).contiguous().numpy())


def poses_of(pose: torch.Tensor) -> list[Any]:
    if tuple(pose.shape[-2:]) not in ((3, 4), (4, 4)) or not pose.is_floating_point():
        raise InputError(f"pose is {pose.dtype} {tuple(pose.shape)}; give real 3 x 4 or 4 x 4 matrices")
    return list(pose.detach()[..., :3, :].reshape(-1, 3, 4).tolist())


class Projector:
    """Casts a camera's rays through a volume. It keeps its device and that volume between calls.

    Args:
        volume: Any kind of 3D image that `register` takes. It must not change while this is in use.
        signal: The integral L of the attenuation along each ray, or the transmission exp(-L).
        threshold, scale: A value v attenuates by scale * max(0, v - threshold) for a unit of length.
        opaque: A ray stops once its transmission is below this.
    """

    def __init__(
        self,
        volume: object,
        camera: Camera,
        *,
        signal: Literal["line_integral", "transmission"] = "line_integral",
        threshold: float | None = None,
        scale: float = 1,
        opaque: float = 1e-6,
        device: str = "auto",
        allow_fallback: bool = True,
        device_memory: int = 0,
        threads: int | None = None,
    ) -> None:
        if not isinstance(camera, Camera):
            raise wrong_kind("camera", camera, "a Camera")
        self._source = source_of(volume, "volume")
        self.camera, self.geometry = camera, self._source.geometry
        self._threads = threads
        self._own = self._source.view
        self._settings = (
            choose(_core.Signal, signal, "signal"),
            None if threshold is None else number_of(threshold, "threshold"),
            number_of(scale, "scale"),
            number_of(opaque, "opaque"),
        )
        self._where = Where(device, allow_fallback, device_memory)
        self._warned: set[str] = set()
        self._start()

    def __call__(self, pose: torch.Tensor, volume: torch.Tensor | None = None) -> torch.Tensor:
        """Returns an image [height, width] for each pose, on the pose's device.

        Args:
            pose: Matrices [A | b] that take a point x of the camera's space to A x + b in the volume's.
            volume: Values [z, y, x] in place of the projector's own, to be differentiated by.
        """
        return Project.apply(self, pose, volume)

    def _start(self) -> None:
        camera, threads = _core.Camera(*astuple(self.camera)), machine.threads(self._threads)
        self._core = _core.Projector(self._own, camera, *self._settings, self._where.settings(), threads)
        self._loaded, self._lock, self._process = self._own, threading.Lock(), os.getpid()

    def _view(self, volume: torch.Tensor | None) -> _core.View:
        if volume is not None and tuple(volume.shape) != self.geometry.shape:
            raise InputError(f"volume has the shape {tuple(volume.shape)}, not {self.geometry.shape}")
        return self._own if volume is None else view_of(placed(floats_of(volume), self.geometry))

    @contextmanager
    def _holding(self, view: _core.View) -> Iterator[int]:
        if self._process != os.getpid():  # As in a DataLoader's worker.
            self._start()
        with self._lock:
            threads = machine.threads(self._threads)
            if view is not self._loaded:
                self._core.set_volume(view, threads)
                self._loaded = view
            yield threads
            summary = self._core.summary()
            news = {*summary["warnings"], *summary["fallbacks"]} - self._warned
            self._warned |= news
        warn(sorted(news))


class Project(torch.autograd.Function):  # type: ignore[misc]
    """Project.apply(projector, pose, volume or None). Both gradients are analytic."""

    @staticmethod
    def forward(
        ctx: Any, projector: Projector, pose: torch.Tensor, volume: torch.Tensor | None
    ) -> torch.Tensor:
        poses, size = poses_of(pose), (projector.camera.height, projector.camera.width)
        ctx.projector, ctx.view = projector, projector._view(volume)
        ctx.save_for_backward(pose, volume)
        images = np.empty((len(poses), *size), np.float32)
        with projector._holding(ctx.view) as threads:
            for matrix, image in zip(poses, images, strict=True):
                projector._core.forward(matrix, image, threads)
        dtype = pose.dtype if volume is None else torch.promote_types(pose.dtype, volume.dtype)
        return torch.from_numpy(images.reshape(*pose.shape[:-2], *size)).to(pose.device, dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, by_image: torch.Tensor) -> tuple[None, torch.Tensor, torch.Tensor | None]:
        projector, (pose, volume) = ctx.projector, ctx.saved_tensors
        poses = poses_of(pose)
        images = floats_of(by_image).reshape(len(poses), *by_image.shape[-2:])
        by_pose = np.zeros((len(poses), *pose.shape[-2:]))
        total = np.zeros(projector.geometry.shape, np.float32) if ctx.needs_input_grad[2] else None
        one = np.empty_like(total) if total is not None and len(poses) > 1 else total
        with projector._holding(ctx.view) as threads:
            for number, matrix in enumerate(poses):
                by_pose[number, :3] = projector._core.backward(matrix, images[number], one, threads)
                if total is not None and one is not None and one is not total:
                    total += one
        by_volume = None if total is None else torch.from_numpy(total).to(volume)
        return None, torch.from_numpy(by_pose).reshape(pose.shape).to(pose), by_volume


def rigid_pose(
    rotation: torch.Tensor, translation: torch.Tensor, centre: ArrayLike = (0, 0, 0)
) -> torch.Tensor:
    """Turns about `centre` by a rotation vector, whose length is the angle in radians, and then shifts."""
    x, y, z = rotation.unbind(-1)
    zero = torch.zeros_like(x)
    turn = torch.matrix_exp(torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], -1).unflatten(-1, (3, 3)))
    middle = torch.as_tensor(centre).to(rotation)
    return torch.cat([turn, (middle + translation - turn @ middle).unsqueeze(-1)], -1)
