"""The build back end: scikit-build-core, then auditwheel, which copies ITK and the rest into the wheel."""

import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import move
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        bundled = Path(folder, "bundled")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", "-z", "1", "-w", bundled, plain], check=True
        )
        (wheel,) = bundled.iterdir()
        move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
