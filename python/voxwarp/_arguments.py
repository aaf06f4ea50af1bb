"""Checks a caller's plain arguments, so that a wrong one is an InputError and nothing else."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, InputError

FilePath = str | os.PathLike[str]


def wrong_kind(name: str, given: object, wanted: str) -> ArgumentError:
    return ArgumentError(f"{name} is a {type(given).__name__}; give {wanted}")


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def path_of(given: Any, name: str) -> str:
    if not is_path(given):
        raise wrong_kind(name, given, "a path")
    path = os.fsdecode(given)
    try:
        usable = path and b"\0" not in os.fsencode(path)
    except UnicodeEncodeError:
        usable = False
    if not usable:
        raise InputError(f"{name} is {path!r}, which no file can be called")
    return path


def flag_of(given: object, name: str) -> bool:
    if given is not None and not isinstance(given, int | np.bool_ | np.integer):
        raise wrong_kind(name, given, "True or False")
    return bool(given)


def number_of(given: Any, name: str) -> float:
    """It may be NaN or infinite."""
    array = array_of(given, name)
    if array.shape:
        raise wrong_kind(name, given, "one number")
    return float(array)


def count_of(given: Any, name: str) -> int:
    number = number_of(given, name)
    if not (math.isfinite(number) and number == int(number) and 0 <= number < 2**31):
        raise InputError(f"{name} is {given!r}; give a whole number that is not negative")
    return int(number)


def array_of(given: Any, name: str) -> NDArray[np.float64]:
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biuf" or (array.dtype == object and given is not None):
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ArgumentError(f"{name} must be numbers, not {given!r:.80}")
