"""Points the clients at the programs of a build, and keeps their files in a temporary folder."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

# Otherwise nipype asks a server for its latest version, on import.
os.environ.update(NO_ET="1", NIPYPE_NO_ET="1")

BUILD = Path(os.environ.get("VOXWARP_BUILD", Path(__file__).resolve().parents[2] / "build"))


@pytest.fixture(scope="session", autouse=True)
def programs():
    folder = BUILD / "libexec" / "voxwarp" / "bin"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("PATH", str(folder.parent / "ants"), prepend=os.pathsep)
        patch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
        patch.delenv("ANTSPATH", raising=False)
        patch.setenv("ELASTIX_PATH", str(folder))  # pyelastix tries /usr/bin before PATH.
        patch.setenv("VOXWARP_DEVICE", "cpu")
        assert "voxwarp" in subprocess.check_output(["elastix", "--version"], text=True)
        yield folder


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
