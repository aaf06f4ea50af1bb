"""The programs and the library, from an installed tree that has been moved."""

import os
import re
import shutil

import pytest
from steps import (
    BUILD,
    DEMO_SIZE,
    GOOD_ERROR_MM,
    SOURCE,
    attempt,
    build_project,
    job,
    landmark_error,
    run,
    write_result_as,
)


@pytest.fixture(scope="module")
def use_modules(tree, tmp_path_factory):
    build = build_project(SOURCE / "tests/install/consumer", tmp_path_factory.mktemp("consumer"), tree)
    return build / "use_modules"


def test_the_stand_ins_register(tree, demo, tmp_path):
    for name in ("elastix", "transformix"):
        assert (tree / "libexec/voxwarp/bin" / name).resolve() == tree / "bin/voxwarp"
    run(tree / "libexec/voxwarp/bin/elastix", *job(demo), "-out", tmp_path, "--device", "cpu")
    assert landmark_error(tmp_path / "TransformParameters.1.txt", demo) < GOOD_ERROR_MM


def test_the_stand_ins_for_ants_are_off_the_path(tree):
    for name in ("antsRegistration", "antsApplyTransforms", "antsApplyTransformsToPoints", "PrintHeader"):
        assert (tree / "libexec/voxwarp/ants" / name).resolve() == tree / "bin/voxwarp"
        assert not (tree / "bin" / name).exists()
    assert run(tree / "libexec/voxwarp/ants/antsRegistration", "--version").startswith("ANTs Version: ")


def test_elastix_is_never_shadowed(tree):
    assert [file.name for file in (tree / "bin").iterdir()] == ["voxwarp"]
    assert sorted(file.name for file in (tree / "include").iterdir()) == ["voxwarp", "voxwarp-itk"]


def test_nothing_leads_back_to_the_checkout(tree):
    binaries = [tree / "bin/voxwarp", *tree.glob("lib/**/*.so"), *tree.glob("libexec/voxwarp/bench-*")]
    texts = [run("readelf", "--dynamic", file) for file in binaries]
    texts += [file.read_text() for file in tree.glob("lib/cmake/voxwarp/*")]
    assert not [text for text in texts if str(SOURCE) in text or str(BUILD) in text]


def test_the_itk_benchmark_loads_the_moved_library(tree):
    loaded = re.search(r"libvoxwarp\S* => (.*) \(", run("ldd", tree / "libexec/voxwarp/bench-itk"))[1]
    assert (tree / "lib/libvoxwarp.so").samefile(loaded)


def test_the_library_is_named_for_its_minor_version(tree):
    version = re.search(r"\d+\.\d+", run(tree / "bin/voxwarp", "--version"))[0]
    assert f"soname: [libvoxwarp.so.{version}]" in run("readelf", "--dynamic", tree / "lib/libvoxwarp.so")


@pytest.mark.parametrize("installed", [True, False])
def test_the_program_and_the_library_find_their_modules(installed, tree, use_modules, demo, tmp_path):
    root = tree if installed else BUILD
    link = tmp_path / "voxwarp"
    link.symlink_to(root / "bin/voxwarp")
    for ending in ("dcm", "tif"):
        write_result_as(link, ending, demo, tmp_path)
    # The library is found by a relative path, which the program's change of folder then breaks.
    said = run(use_modules, tmp_path, cwd=root, env=os.environ | {"LD_LIBRARY_PATH": "lib"})
    assert said.split() == [str(DEMO_SIZE**3), str(DEMO_SIZE**3), "1.5"]


def test_a_missing_module_is_named(tree, use_modules, demo, tmp_path):
    shutil.copytree(tree / "lib", tmp_path / "lib", symlinks=True, ignore=shutil.ignore_patterns("dicom.so"))
    write_result_as(tree / "bin/voxwarp", "dcm", demo, tmp_path)
    done = attempt(use_modules, tmp_path, env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path / "lib")})
    assert done.returncode == 1
    assert str(tmp_path / "lib/voxwarp/dicom.so") in done.stdout


def test_the_library_asks_for_no_other_package(use_modules):
    cache = (use_modules.parent / "CMakeCache.txt").read_text()
    assert re.findall(r"^(\w+)_DIR:PATH", cache, re.MULTILINE) == ["voxwarp"]
