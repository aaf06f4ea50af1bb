from collections.abc import Callable, Mapping, Sequence
import enum
import os
from typing import Annotated, overload

import numpy
from numpy.typing import NDArray


def version() -> str: ...

class Geometry:
    def __init__(self, dimension: int, size: Sequence[int], spacing: Sequence[float], origin: Sequence[float], direction: Sequence[Sequence[float]]) -> None: ...

    @property
    def dimension(self) -> int: ...

    @property
    def size(self) -> list[int]: ...

    @property
    def spacing(self) -> list[float]: ...

    @property
    def origin(self) -> list[float]: ...

    @property
    def direction(self) -> list[list[float]]: ...

class View:
    def __init__(self, array: Annotated[NDArray, dict(order='C', device='cpu', writable=False)], geometry: Geometry, channels: int) -> None: ...

    @staticmethod
    def read(file: str | os.PathLike, threads: int) -> View: ...

    @property
    def dtype(self) -> str: ...

class StoredImage:
    @staticmethod
    def read(file: str | os.PathLike, threads: int) -> StoredImage: ...

    @staticmethod
    def read_header(file: str | os.PathLike) -> StoredImage: ...

    @property
    def geometry(self) -> Geometry: ...

    @property
    def channels(self) -> int: ...

    @property
    def colour(self) -> bool: ...

    @property
    def warnings(self) -> list[str]: ...

    @property
    def pixels(self) -> NDArray: ...

def write_image(file: str | os.PathLike, array: Annotated[NDArray, dict(order='C', device='cpu', writable=False)], geometry: Geometry, channels: int, colour: bool, threads: int) -> list[str]: ...

class Transform:
    @staticmethod
    def affine(dimension: int, matrix: Sequence[Sequence[float]], offset: Sequence[float]) -> Transform: ...

    @staticmethod
    def from_field(field: View, threads: int) -> Transform: ...

    @staticmethod
    def load(file: str | os.PathLike, threads: int) -> Transform: ...

    @staticmethod
    def from_bytes(data: bytes) -> Transform: ...

    def to_bytes(self) -> bytes: ...

    def save(self, file: str | os.PathLike, threads: int) -> list[str]: ...

    @property
    def dimension(self) -> int: ...

    @property
    def is_linear(self) -> bool: ...

    @property
    def casts_rays(self) -> bool: ...

    @property
    def geometry(self) -> Geometry | None: ...

    def map_in_place(self, points: Annotated[NDArray[numpy.float64], dict(shape=(None, 3), order='C', device='cpu')], threads: int) -> None: ...

    def inverse(self) -> Transform: ...

    def then(self, next: Transform, threads: int) -> Transform: ...

class Device(enum.Enum):
    auto = 0

    cpu = 1

    opencl = 2

class Interpolator(enum.Enum):
    nearest = 0

    linear = 1

    cubic = 2

class Quantity(enum.Enum):
    displacement = 0

    determinant = 1

class Preset(enum.Enum):
    rigid = 0

    affine = 1

    deformable = 2

class Quality(enum.Enum):
    fast = 0

    best = 1

class PresetSettings:
    def __init__(self, preset: Preset, quality: Quality, smoothness: float | None) -> None: ...

class ContextSettings:
    def __init__(self, device: Device, device_index: int | None, allow_fallback: bool, device_memory: int, threads: int, kept_bytes: int, program_cache: str | os.PathLike) -> None: ...

class Stage:
    def __init__(self, keys: Mapping[str, Sequence[str]]) -> None: ...

    @staticmethod
    def read(file: str | os.PathLike) -> Stage: ...

class Pair:
    def __init__(self, fixed: View, moving: View, fixed_mask: View | None, moving_mask: View | None) -> None: ...

class AlignSettings:
    def __init__(self) -> None: ...

    @property
    def initial(self) -> Transform | None: ...

    @initial.setter
    def initial(self, arg: Transform | None, /) -> None: ...

    @property
    def fixed_points(self) -> list[list[float]]: ...

    @fixed_points.setter
    def fixed_points(self, arg: Sequence[Sequence[float]], /) -> None: ...

    @property
    def moving_points(self) -> list[list[float]]: ...

    @moving_points.setter
    def moving_points(self, arg: Sequence[Sequence[float]], /) -> None: ...

class Context:
    def __init__(self, settings: ContextSettings) -> None: ...

    @overload
    def align(self, images: Pair, method: Sequence[Stage], settings: AlignSettings, listener: Callable[[float, str], None], threads: int) -> tuple[Transform, dict]: ...

    @overload
    def align(self, images: Pair, method: PresetSettings, settings: AlignSettings, listener: Callable[[float, str], None], threads: int) -> tuple[Transform, dict]: ...

    def warp(self, transform: Transform, moving: View, out: Annotated[NDArray, dict(order='C', device='cpu')], geometry: Geometry, interpolator: Interpolator | None, outside: float | None, listener: Callable[[float, str], None], threads: int) -> dict: ...

    def sample(self, transform: Transform, quantity: Quantity, out: Annotated[NDArray, dict(order='C', device='cpu')], geometry: Geometry, listener: Callable[[float, str], None], threads: int) -> dict: ...

class OpenclDevice:
    @property
    def index(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def is_gpu(self) -> bool: ...

def opencl_devices() -> list[OpenclDevice]: ...

class Camera:
    def __init__(self, arg0: Sequence[float], arg1: Sequence[float], arg2: Sequence[float], arg3: Sequence[float], arg4: int, arg5: int, /) -> None: ...

    @staticmethod
    def from_detector(source: Sequence[float], detector: Geometry) -> Camera: ...

    @staticmethod
    def from_matrix(projection: Sequence[Sequence[float]], width: int, height: int, seen: Sequence[float]) -> Camera: ...

    @property
    def source(self) -> list[float]: ...

    @property
    def first_pixel(self) -> list[float]: ...

    @property
    def x_step(self) -> list[float]: ...

    @property
    def y_step(self) -> list[float]: ...

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

class Signal(enum.Enum):
    line_integral = 0

    transmission = 1

class Projector:
    def __init__(self, volume: View, camera: Camera, signal: Signal, threshold: float | None, scale: float, opaque: float, where: ContextSettings, threads: int) -> None: ...

    def set_volume(self, volume: View, threads: int) -> None: ...

    def forward(self, pose: Sequence[Sequence[float]], image: Annotated[NDArray[numpy.float32], dict(order='C', device='cpu')], threads: int) -> None: ...

    def backward(self, pose: Sequence[Sequence[float]], by_image: Annotated[NDArray[numpy.float32], dict(order='C', device='cpu')], by_volume: Annotated[NDArray[numpy.float32], dict(order='C', device='cpu')] | None, threads: int) -> list[list[float]]: ...

    def summary(self) -> dict: ...
