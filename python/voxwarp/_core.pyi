from collections.abc import Callable, Mapping, Sequence
import enum
import os
import pathlib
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

class PixelType(enum.Enum):
    int8 = 0

    uint8 = 1

    int16 = 2

    uint16 = 3

    int32 = 4

    uint32 = 5

    int64 = 6

    uint64 = 7

    float32 = 8

    float64 = 9

class Content(enum.Enum):
    intensities = 0

    labels = 1

    vectors = 2

    positions = 3

    tensors = 4

class ReadSettings:
    def __init__(self) -> None: ...

    @property
    def spacing(self) -> list[float]: ...

    @spacing.setter
    def spacing(self, arg: Sequence[float], /) -> None: ...

    @property
    def level(self) -> int | None: ...

    @level.setter
    def level(self, arg: int | None, /) -> None: ...

    @property
    def channel(self) -> int | None: ...

    @channel.setter
    def channel(self, arg: int | None, /) -> None: ...

    @property
    def colour(self) -> bool | None: ...

    @colour.setter
    def colour(self, arg: bool | None, /) -> None: ...

class View:
    def __init__(self, array: Annotated[NDArray, dict(order='C', device='cpu', writable=False)], geometry: Geometry, channels: int) -> None: ...

    @staticmethod
    def read(file: str | os.PathLike, reading: ReadSettings, threads: int) -> View: ...

    @property
    def dtype(self) -> str: ...

class StoredImage:
    @staticmethod
    def read(file: str | os.PathLike, reading: ReadSettings, threads: int) -> StoredImage: ...

    @staticmethod
    def read_header(file: str | os.PathLike, reading: ReadSettings) -> StoredImage: ...

    @property
    def geometry(self) -> Geometry: ...

    @property
    def channels(self) -> int: ...

    @property
    def colour(self) -> bool: ...

    @property
    def values(self) -> tuple[Content, list[list[float]] | None, bool]: ...

    @property
    def warnings(self) -> list[str]: ...

    def frames(self, count: int) -> NDArray: ...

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
    def outside(self) -> float: ...

    @property
    def geometry(self) -> Geometry | None: ...

    def reading_for(self, file: str | os.PathLike, is_moving: bool) -> ReadSettings: ...

    def map_in_place(self, points: Annotated[NDArray[numpy.float64], dict(shape=(None, 3), order='C', device='cpu')], threads: int) -> None: ...

    def inverse(self) -> Transform: ...

    def then(self, next: Transform, threads: int) -> Transform: ...

class AntsModel(enum.Enum):
    translation = 0

    rigid = 1

    similarity = 2

    affine = 3

    syn = 4

    bspline_syn = 5

class AntsMeasure(enum.Enum):
    mattes = 0

    local_correlation = 1

    mean_squares = 2

    global_correlation = 3

class AntsSampler(enum.Enum):
    none = 0

    regular = 1

    random = 2

class AntsMetric:
    def __init__(self, measure: AntsMeasure, weight: float, pair: int, bins: int, radius: int) -> None: ...

class AntsLevel:
    def __init__(self, iterations: int, shrink: int, sigma: float) -> None: ...

class AntsStage:
    def __init__(self, model: AntsModel, step: float, metrics: Sequence[AntsMetric], levels: Sequence[AntsLevel], sigmas_in_voxels: bool, sampler: AntsSampler, sampled_share: float, seed: int, threshold: float, window: int, update_variance: float, total_variance: float, update_mesh: Sequence[float], total_mesh: Sequence[float], spline_order: int, restriction: Sequence[float], winsorize: Sequence[float], match_histograms: bool, flat_below: float) -> None: ...

class Device(enum.Enum):
    auto = 0

    cpu = 1

    opencl = 2

class Interpolator(enum.Enum):
    nearest = 0

    linear = 1

    cubic = 2

    lanczos = 3

    hamming = 4

    cosine = 5

    welch = 6

    blackman = 7

    gaussian = 8

    label = 9

    gaussian_label = 10

class Quantity(enum.Enum):
    displacement = 0

    determinant = 1

    log_determinant = 3

    nonlinear_log_determinant = 4

class ContextSettings:
    def __init__(self, device: Device, device_index: int | None, allow_fallback: bool, device_memory: int, threads: int, kept_bytes: int, program_cache: str | os.PathLike) -> None: ...

class Preset(enum.Enum):
    rigid = 0

    affine = 1

    deformable = 2

    motion = 3

    translation = 4

    similarity = 5

    sections = 6

class Motion(enum.Enum):
    auto = 0

    rigid = 1

class Quality(enum.Enum):
    fast = 0

    best = 1

class PresetSettings:
    def __init__(self, preset: Preset, quality: Quality, smoothness: float | None, allow_mirror: bool) -> None: ...

    @property
    def symmetric(self) -> bool: ...

    @symmetric.setter
    def symmetric(self, arg: bool, /) -> None: ...

    @property
    def restrict_to(self) -> str: ...

    @restrict_to.setter
    def restrict_to(self, arg: str, /) -> None: ...

    @property
    def weights(self) -> list[float]: ...

    @weights.setter
    def weights(self, arg: Sequence[float], /) -> None: ...

    @property
    def all_channels(self) -> bool: ...

    @all_channels.setter
    def all_channels(self, arg: bool, /) -> None: ...

    @property
    def motion(self) -> Motion: ...

    @motion.setter
    def motion(self, arg: Motion, /) -> None: ...

    @property
    def reference(self) -> int | None: ...

    @reference.setter
    def reference(self, arg: int | None, /) -> None: ...

class Stage:
    def __init__(self, keys: Mapping[str, Sequence[str]]) -> None: ...

    @staticmethod
    def read(file: str | os.PathLike) -> Stage: ...

class DenseMeasure(enum.Enum):
    local_correlation = 0

    self_similarity = 1

    mean_squares = 2

class DenseChannel:
    def __init__(self, measure: DenseMeasure, weight: float, pair: int) -> None: ...

class DenseSettings:
    def __init__(self, channels: Sequence[DenseChannel], iterations: Sequence[int], update_sigma: float, field_sigma: float, symmetric: bool) -> None: ...

class ImageInput:
    def __init__(self) -> None: ...

    @property
    def reading(self) -> ReadSettings: ...

    @reading.setter
    def reading(self, arg: ReadSettings, /) -> None: ...

    @staticmethod
    def of_file(file: str | os.PathLike) -> ImageInput: ...

    @staticmethod
    def of_view(view: View) -> ImageInput: ...

    @staticmethod
    def of_frames(frames: Sequence[View], spacing: float) -> ImageInput: ...

class PointInput:
    @staticmethod
    def of_file(file: str | os.PathLike) -> PointInput: ...

    @staticmethod
    def of_points(points: Sequence[Sequence[float]]) -> PointInput: ...

class TransformInput:
    @staticmethod
    def of_file(file: str | os.PathLike) -> TransformInput: ...

    @staticmethod
    def of_transform(transform: Transform) -> TransformInput: ...

    @staticmethod
    def of_frames(frames: Sequence[Transform]) -> TransformInput: ...

class ScoreInputs:
    def __init__(self, fixed_landmarks: PointInput, moving_landmarks: PointInput, fixed_labels: ImageInput, moving_labels: ImageInput) -> None: ...

class WarpSettings:
    def __init__(self, interpolator: Interpolator | None, outside: float | None) -> None: ...

class Job:
    def __init__(self) -> None: ...

    @property
    def fixed(self) -> list[ImageInput]: ...

    @fixed.setter
    def fixed(self, arg: Sequence[ImageInput], /) -> None: ...

    @property
    def moving(self) -> list[ImageInput]: ...

    @moving.setter
    def moving(self, arg: Sequence[ImageInput], /) -> None: ...

    @property
    def fixed_masks(self) -> list[ImageInput]: ...

    @fixed_masks.setter
    def fixed_masks(self, arg: Sequence[ImageInput], /) -> None: ...

    @property
    def moving_masks(self) -> list[ImageInput]: ...

    @moving_masks.setter
    def moving_masks(self, arg: Sequence[ImageInput], /) -> None: ...

    @property
    def steps(self) -> list[Stage | PresetSettings | DenseSettings | AntsStage]: ...

    @steps.setter
    def steps(self, arg: Sequence[Stage | PresetSettings | DenseSettings | AntsStage], /) -> None: ...

    @property
    def initial(self) -> TransformInput: ...

    @initial.setter
    def initial(self, arg: TransformInput, /) -> None: ...

    @property
    def fixed_points(self) -> PointInput: ...

    @fixed_points.setter
    def fixed_points(self, arg: PointInput, /) -> None: ...

    @property
    def moving_points(self) -> PointInput: ...

    @moving_points.setter
    def moving_points(self, arg: PointInput, /) -> None: ...

    @property
    def fixed_guide_labels(self) -> ImageInput: ...

    @fixed_guide_labels.setter
    def fixed_guide_labels(self, arg: ImageInput, /) -> None: ...

    @property
    def moving_guide_labels(self) -> ImageInput: ...

    @moving_guide_labels.setter
    def moving_guide_labels(self, arg: ImageInput, /) -> None: ...

    @property
    def scores(self) -> ScoreInputs: ...

    @scores.setter
    def scores(self, arg: ScoreInputs, /) -> None: ...

    @property
    def header_only(self) -> bool: ...

    @header_only.setter
    def header_only(self, arg: bool, /) -> None: ...

    @property
    def warp(self) -> WarpSettings | None: ...

    @warp.setter
    def warp(self, arg: WarpSettings | None, /) -> None: ...

    @property
    def report(self) -> bool: ...

    @report.setter
    def report(self, arg: bool, /) -> None: ...

    @property
    def preview(self) -> bool: ...

    @preview.setter
    def preview(self, arg: bool, /) -> None: ...

    @property
    def folder(self) -> pathlib.Path: ...

    @folder.setter
    def folder(self, arg: str | os.PathLike, /) -> None: ...

class AppliedTransform:
    def __init__(self, transform: TransformInput) -> None: ...

class TransformJob:
    def __init__(self) -> None: ...

    @property
    def transforms(self) -> list[AppliedTransform]: ...

    @transforms.setter
    def transforms(self, arg: Sequence[AppliedTransform], /) -> None: ...

    @property
    def inverse(self) -> bool: ...

    @inverse.setter
    def inverse(self, arg: bool, /) -> None: ...

    @property
    def image(self) -> ImageInput: ...

    @image.setter
    def image(self, arg: ImageInput, /) -> None: ...

    @property
    def like(self) -> ImageInput: ...

    @like.setter
    def like(self, arg: ImageInput, /) -> None: ...

    @property
    def uncropped(self) -> bool: ...

    @uncropped.setter
    def uncropped(self, arg: bool, /) -> None: ...

    @property
    def labels(self) -> bool: ...

    @labels.setter
    def labels(self, arg: bool, /) -> None: ...

    @property
    def mean(self) -> bool: ...

    @mean.setter
    def mean(self, arg: bool, /) -> None: ...

    @property
    def warp(self) -> WarpSettings: ...

    @warp.setter
    def warp(self, arg: WarpSettings, /) -> None: ...

    @property
    def pixel_type(self) -> PixelType | None: ...

    @pixel_type.setter
    def pixel_type(self, arg: PixelType | None, /) -> None: ...

    @property
    def fixed_labels(self) -> ImageInput: ...

    @fixed_labels.setter
    def fixed_labels(self, arg: ImageInput, /) -> None: ...

    def set_values(self, values: tuple[Content, Sequence[Sequence[float]] | None, bool]) -> None: ...

class TemplateJob:
    def __init__(self, images: Sequence[ImageInput], preset: PresetSettings, rounds: int, format: str, folder: str | os.PathLike, delegates: bool, subject: int | None) -> None: ...

class Tool(enum.Enum):
    fsl = 0

    greedy = 1

    niftyreg = 2

class ConversionJob:
    def __init__(self) -> None: ...

    @property
    def input(self) -> pathlib.Path: ...

    @input.setter
    def input(self, arg: str | os.PathLike, /) -> None: ...

    @property
    def tool(self) -> Tool | None: ...

    @tool.setter
    def tool(self, arg: Tool | None, /) -> None: ...

    @property
    def fixed(self) -> ImageInput: ...

    @fixed.setter
    def fixed(self, arg: ImageInput, /) -> None: ...

    @property
    def moving(self) -> ImageInput: ...

    @moving.setter
    def moving(self, arg: ImageInput, /) -> None: ...

class Preview:
    @property
    def width(self) -> int: ...

    @property
    def fixed(self) -> bytes: ...

    @property
    def before(self) -> bytes: ...

    @property
    def after(self) -> bytes: ...

class Result:
    @property
    def summary(self) -> dict: ...

    @property
    def transforms(self) -> list[Transform]: ...

    @property
    def inverse(self) -> Transform | None: ...

    @property
    def frames(self) -> int: ...

    @property
    def pending(self) -> list[int]: ...

    @property
    def preview(self) -> Preview | None: ...

    def take_image(self) -> StoredImage | None: ...

    def motion(self) -> list[list[float]]: ...

    def report(self) -> str: ...

    def save(self, folder: str | os.PathLike, threads: int) -> list[str]: ...

class Operation:
    @property
    def name(self) -> str: ...

    @property
    def placement(self) -> str: ...

    @property
    def reason(self) -> str: ...

    @property
    def device_bytes(self) -> int: ...

    @property
    def host_bytes(self) -> int: ...

class DryRun:
    @property
    def device(self) -> str: ...

    @property
    def operations(self) -> list[Operation]: ...

    @property
    def warnings(self) -> list[str]: ...

    @property
    def lines(self) -> list[str]: ...

    @property
    def obstacle(self) -> str: ...

def files_read(kind: str, path: str | os.PathLike) -> list[str]: ...

class Context:
    def __init__(self, settings: ContextSettings) -> None: ...

    @overload
    def run(self, job: Job, listener: Callable[[float, str], None], threads: int) -> Result: ...

    @overload
    def run(self, job: TransformJob, listener: Callable[[float, str], None], threads: int) -> Result: ...

    @overload
    def run(self, job: TemplateJob, listener: Callable[[float, str], None], threads: int) -> Result: ...

    @overload
    def run(self, job: ConversionJob, listener: Callable[[float, str], None], threads: int) -> Result: ...

    def dry_run(self, job: Job, threads: int) -> DryRun: ...

    def warp(self, transform: Transform, moving: View, out: Annotated[NDArray, dict(order='C', device='cpu')], geometry: Geometry, interpolator: Interpolator | None, outside: float | None, values: tuple[Content, Sequence[Sequence[float]] | None, bool], listener: Callable[[float, str], None], threads: int) -> dict: ...

    def sample(self, transform: Transform, quantity: Quantity, out: Annotated[NDArray, dict(order='C', device='cpu')], geometry: Geometry, listener: Callable[[float, str], None], threads: int) -> dict: ...

class OpenclDevice:
    @property
    def index(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def is_gpu(self) -> bool: ...

    @property
    def is_integrated(self) -> bool: ...

    @property
    def platform(self) -> str: ...

def default_program_cache() -> str: ...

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
