"""What a registration does: a preset, or stages from parameter files, dictionaries and dense settings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _core
from ._ants import AntsStage, ants_step
from ._arguments import FilePath, array_of, count_of, flag_of, is_path, number_of, path_of, wrong_kind
from ._errors import InputError, choose

Preset = Literal["translation", "rigid", "similarity", "affine", "deformable"]
Quality = Literal["fast", "best"]
DenseMeasure = Literal["local_correlation", "self_similarity", "mean_squares"]


@dataclass(frozen=True)
class DenseStage:
    """Finds a displacement at every voxel. It has no linear part, so put it after one that has."""

    measure: DenseMeasure = "local_correlation"
    weights: Sequence[float] = (1,)
    """One for each pair of images that it compares."""
    iterations: Sequence[int] = (40, 30, 20)
    """At each level, coarsest first. Each level has twice the resolution of the one before."""
    update_sigma: float = 3
    """Smooths each step at the last level, in the images' unit. It doubles with each coarser level."""
    field_sigma: float = 0.5
    """Smooths the field after each step, likewise."""
    symmetric: bool = False
    """Both images are deformed, and meet halfway."""


Stage = FilePath | Mapping[str, Any] | DenseStage | AntsStage
Parameters = Stage | Sequence[Stage]
Step = _core.Stage | _core.PresetSettings | _core.DenseSettings | _core.AntsStage


def word_of(key: object, text: str) -> str:
    """The library takes text in UTF-8."""
    if any("\ud800" <= letter <= "\udfff" for letter in text):
        raise InputError(f"the key {key!r} has a word that is no text: {text!r}")
    return text


def words_of(key: object, value: object) -> list[str]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, str | int | float | os.PathLike):
        return [word_of(key, os.fsdecode(value) if isinstance(value, os.PathLike) else str(value))]
    if isinstance(value, bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{key} is {value!r}; give a word, a number, or a list of them")
    return [word for each in value for word in words_of(key, each)]


def listed(parameters: Any) -> list[Any]:
    # SimpleITK's and ITK's parameter maps have keys, but are no Mapping.
    if is_path(parameters) or hasattr(parameters, "keys") or isinstance(parameters, DenseStage | AntsStage):
        return [parameters]
    try:
        return list(parameters)
    except TypeError:
        raise wrong_kind("parameters", parameters, "files or dictionaries") from None


def stage_of(stage: Any) -> Step:
    if is_path(stage):
        return _core.Stage.read(path_of(stage, "a parameter file"))
    if isinstance(stage, AntsStage):
        return ants_step(stage)
    if isinstance(stage, DenseStage):
        measure = choose(_core.DenseMeasure, stage.measure, "measure")
        weights = array_of(stage.weights, "weights").ravel().tolist()
        return _core.DenseSettings(
            [_core.DenseChannel(measure, weight, pair) for pair, weight in enumerate(weights)],
            [count_of(count, "iterations") for count in array_of(stage.iterations, "iterations").ravel()],
            number_of(stage.update_sigma, "update_sigma"),
            number_of(stage.field_sigma, "field_sigma"),
            flag_of(stage.symmetric, "symmetric"),
        )
    if not hasattr(stage, "keys") or isinstance(stage, type):
        raise wrong_kind("one of parameters", stage, "files or dictionaries")
    return _core.Stage({word_of(key, str(key)): words_of(key, value) for key, value in dict(stage).items()})


def stages_of(parameters: Parameters) -> list[Step]:
    stages = [stage_of(stage) for stage in listed(parameters)]
    if not stages:
        raise InputError("a registration needs at least one stage")
    return stages


def preset_of(
    preset: str, quality: Quality | None = None, smoothness: float | None = None, allow_mirror: bool = False
) -> _core.PresetSettings:
    return _core.PresetSettings(
        choose(_core.Preset, preset, "preset"),
        choose(_core.Quality, "fast" if quality is None else quality, "quality"),
        None if smoothness is None else number_of(smoothness, "smoothness"),
        flag_of(allow_mirror, "allow_mirror"),
    )
