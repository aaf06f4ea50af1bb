"""The Debian package, unpacked."""

import re
import shutil

import pytest
from steps import BUILD, GOOD_ERROR_MM, job, landmark_error, run

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (file,) = folder.glob("voxwarp_*.deb")
    return file


@pytest.fixture(scope="module")
def usr(package):
    run("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


def named_in(package, field: str) -> set[str]:
    return set(re.findall(r"(?:^|[,|] )(\S+?)(?=[ ,\n])", run("dpkg-deb", "--field", package, field)))


def test_it_registers(usr, demo, tmp_path):
    run(usr / "bin/voxwarp", "register", *job(demo), "-out", tmp_path, "--device", "cpu")
    assert landmark_error(tmp_path / "TransformParameters.1.txt", demo) < GOOD_ERROR_MM


def test_it_leaves_elastix_alone(package, usr):
    assert [file.name for file in (usr / "bin").iterdir()] == ["voxwarp"]
    assert "elastix" not in run("dpkg-deb", "--field", package, "Conflicts", "Breaks", "Replaces", "Provides")


def test_it_depends_on_what_the_program_and_each_module_load(package):
    depends = named_in(package, "Depends")
    for library in ("libinsighttoolkit", "libtbb", "libhwy", "libgdcm", "libtiff", "libhdf5"):
        assert any(name.startswith(library) for name in depends), library
    assert not [name for name in depends if name.endswith("-dev") or "opencl" in name or name == "voxwarp"]
    assert "libopencl1" in named_in(package, "Recommends")


def test_its_files_are_where_debian_looks(usr):
    assert "Apache License" in (usr / "share/doc/voxwarp/copyright").read_text()
    assert (usr / "share/man/man1/voxwarp.1.gz").is_file()
    assert (usr / "share/zsh/vendor-completions/_voxwarp").is_file()
    assert (usr / "share/bash-completion/completions/voxwarp").is_file()
