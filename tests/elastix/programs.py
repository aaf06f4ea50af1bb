"""Debian's elastix and transformix, and voxwarp's, behind the same calls."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np

BUILD = Path(os.environ.get("VOXWARP_BUILD", Path(__file__).resolve().parents[2] / "build"))


@dataclass(frozen=True)
class Program:
    name: str
    register_command: tuple
    transform_command: tuple

    def _run(self, command, near, *flags):
        out = Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=near))
        # With one thread, elastix's digits are the same on any machine, and no core spins idle.
        words = [str(word) for word in (*command, *flags, "-threads", 1, "-out", out)]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        return out

    def register(self, pair, stages, *flags):
        """Returns the last transform file. `stages` are dictionaries of elastix's keys."""
        folder = Path(tempfile.mkdtemp(dir=pair.fixed.parent))
        for number, keys in enumerate(stages):
            flags += ("-p", write_parameters(folder / f"stage{number}.txt", keys))
        out = self._run(self.register_command, folder, "-f", pair.fixed, "-m", pair.moving, *flags)
        return out / f"TransformParameters.{len(stages) - 1}.txt"

    def transform(self, file, *flags):
        """Returns the folder of the results."""
        return self._run(self.transform_command, file.parent.parent, "-tp", file, *flags)

    def map_points(self, file, pair):
        text = (self.transform(file, "-def", pair.point_file) / "outputpoints.txt").read_text()
        return np.array([row.split() for row in re.findall(r"OutputPoint = \[(.*?)\]", text)], float)


# By their full paths, since voxwarp's stand-ins may come first on PATH.
ELASTIX = Program("elastix", ("/usr/bin/elastix",), ("/usr/bin/transformix",))
VOXWARP = Program(
    "voxwarp", *((BUILD / "bin/voxwarp", command, "--device", "cpu") for command in ("register", "transform"))
)


def write_parameters(file, keys):
    def spelled(value):
        if isinstance(value, list):
            return " ".join(map(spelled, value))
        if isinstance(value, bool):
            return f'"{str(value).lower()}"'
        return f'"{value}"' if isinstance(value, str) else str(value)

    file.write_text("".join(f"({key} {spelled(value)})\n" for key, value in keys.items()))
    return file


def read(file):
    """The voxels, and the matrix that places them."""
    image = nibabel.load(file)
    return np.asarray(image.dataobj), image.affine
