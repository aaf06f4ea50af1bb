"""voxwarp inside another project. It is only configured: a second build would take minutes."""

import json

import pytest
from steps import SOURCE, configure, run

PARENT = """
cmake_minimum_required(VERSION 3.25)
project(parent C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
find_package(ITK REQUIRED COMPONENTS ITKIOPNG)
include(${ITK_USE_FILE})

include(FetchContent)
FetchContent_Declare(voxwarp SOURCE_DIR ${VOXWARP_SOURCE})
FetchContent_MakeAvailable(voxwarp)

add_executable(user ${VOXWARP_SOURCE}/examples/plain_arrays.cpp)
target_link_libraries(user PRIVATE voxwarp::voxwarp ${ITK_LIBRARIES})
"""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    (folder / "CMakeLists.txt").write_text(PARENT)
    done = configure(folder, folder / "build", folder, f"-DVOXWARP_SOURCE={SOURCE}", "-DCMAKE_BUILD_TYPE=")
    assert done.returncode == 0, done.stdout
    return folder / "build"


def compile_command(build, target: str) -> list[str]:
    entries = json.loads(run("ninja", "-C", build, "-t", "compdb"))
    return next(entry["command"] for entry in entries if f"/{target}.dir/" in entry["output"]).split()


def test_only_the_library_is_optimised(build):
    assert "-O3" in compile_command(build, "voxwarp_cpu")
    assert not [flag for flag in compile_command(build, "user") if flag.startswith(("-O", "-f", "-W"))]


def test_the_parents_use_of_itk_stays_outside(build):
    assert [flag for flag in compile_command(build, "user") if "FACTORY_REGISTER_MANAGER" in flag]
    assert not [flag for flag in compile_command(build, "voxwarp_io") if "factory" in flag.lower()]


def test_only_what_the_parent_links_is_built(build):
    steps = run("ninja", "-C", build, "-t", "commands", "all")
    for made in ("programs/user", "lib/libvoxwarp.so", "lib/voxwarp/dicom.so", "lib/voxwarp/hdf5.so"):
        assert made in steps
    for unwanted in ("_tests", "bin/voxwarp", "bench-itk", "atlas.cpp"):
        assert unwanted not in steps


def test_the_parent_installs_and_packs_nothing_of_voxwarp(build):
    run("cmake", "--install", build, "--prefix", build / "prefix")
    for name in ("prefix", "CPackConfig.cmake", "compile_commands.json", "CTestTestfile.cmake"):
        assert not (build / name).exists()
