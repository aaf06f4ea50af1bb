from pathlib import Path

import pytest

pytest.register_assert_rewrite("steps")

from steps import BUILD, DEMO_SIZE, PROGRAM, run  # noqa: E402


@pytest.fixture(scope="session")
def tree(tmp_path_factory) -> Path:
    """An installed tree that has since been moved, to a name with a space."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved tree")


@pytest.fixture(scope="session")
def demo(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("demo")
    run(PROGRAM, "demo", "--size", str(DEMO_SIZE), "--device", "cpu", "-out", folder)
    return folder
