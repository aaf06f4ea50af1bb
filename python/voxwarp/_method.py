"""What a registration does: a preset, or stages from parameter files and dictionaries."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._errors import InputError, choose
from ._image import FilePath

Preset = Literal["rigid", "affine", "deformable"]
Quality = Literal["fast", "best"]
Stage = FilePath | Mapping[str, Any]
Parameters = Stage | Sequence[Stage]


def words_of(key: str, value: object) -> list[str]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, str | int | float | os.PathLike):
        return [os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    if isinstance(value, bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{key} is {value!r}; give a word, a number, or a list of them")
    return [word for each in value for word in words_of(key, each)]


def listed(parameters: Parameters) -> list[Any]:
    # SimpleITK's and ITK's parameter maps have keys, but are no Mapping.
    one = isinstance(parameters, str | os.PathLike) or hasattr(parameters, "keys")
    return [parameters] if one else list(parameters)  # type: ignore[arg-type]


def stage_of(stage: Any) -> _core.Stage:
    if isinstance(stage, str | os.PathLike):
        return _core.Stage.read(stage)
    if not hasattr(stage, "keys"):
        raise TypeError(f"parameters has a {type(stage).__name__}; give files or dictionaries")
    return _core.Stage({str(key): words_of(key, value) for key, value in dict(stage).items()})


def method_of(
    preset: Preset | None, quality: Quality | None, smoothness: float | None, parameters: Parameters | None
) -> Any:
    if parameters is None:
        return _core.PresetSettings(
            choose(_core.Preset, "deformable" if preset is None else preset, "preset"),
            choose(_core.Quality, "fast" if quality is None else quality, "quality"),
            smoothness,
        )
    if (preset, quality, smoothness) != (None, None, None):
        raise InputError("parameters take the place of a preset, its quality and its smoothness; give either")
    return [stage_of(stage) for stage in listed(parameters)]
