"""Hands over to the compiled `voxwarp` program. It lies outside the package, so that NumPy need not load."""

import os
import sys


def path() -> str:
    from importlib.util import find_spec

    package = find_spec("voxwarp")
    folders = package and package.submodule_search_locations
    # An editable install has two.
    programs = [os.path.join(folder, "bin", "voxwarp") for folder in folders or ()]
    return next(filter(os.path.exists, programs))


def main() -> None:
    program = path()
    os.execv(program, [program, *sys.argv[1:]])
