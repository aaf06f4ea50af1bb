import enum
import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

Choice = TypeVar("Choice", bound=enum.Enum)


class Error(Exception):
    """Every failure that a user can cause or cure. Its text says what to change."""


class InputError(Error, ValueError):
    """An image, file or setting is unreadable, malformed, unsuitable or past a limit."""


class ArgumentError(InputError, TypeError):
    """An argument is of the wrong kind."""


class OutputError(Error, OSError):
    """A file could not be written."""


class RegistrationError(Error, RuntimeError):
    """The optimisation could not go on: the images do not overlap, or it diverged."""


class DeviceError(Error, RuntimeError):
    """An OpenCL device is missing or has failed, and the CPU was not allowed to take over."""


class VoxwarpWarning(UserWarning):
    """The call went on, but its result may not be what was meant."""


def warn(texts: Iterable[str]) -> None:
    """Blames the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("voxwarp."):
        frame, level = frame.f_back, level + 1
    for text in texts:
        warnings.warn(text, VoxwarpWarning, stacklevel=level)


def warn_of(summary: Mapping[str, Any]) -> None:
    """Of what the library says about a call."""
    warn([*summary["warnings"], *(f"the CPU took over: {text}" for text in summary["fallbacks"])])


def choose(choices: type[Choice], name: str, argument: str) -> Choice:
    if not isinstance(name, str) or name not in choices.__members__:
        raise InputError(f"{argument} is {name!r}; give one of {', '.join(choices.__members__)}")
    return choices[name]
