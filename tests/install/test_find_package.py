"""What find_package(voxwarp) gives, and what it says when it cannot."""

import json

import pytest
from steps import configure

NO_ITK = "-DCMAKE_DISABLE_FIND_PACKAGE_ITK=ON"
LINK_FILTERS = "add_library(user user.cpp)\ntarget_link_libraries(user PRIVATE voxwarp::itk)\n"


@pytest.fixture
def project(tree, tmp_path):
    def configure_text(text, *flags, languages="CXX"):
        (tmp_path / "user.cpp").touch()
        start = f"cmake_minimum_required(VERSION 3.20)\nproject(user {languages})\n"
        (tmp_path / "CMakeLists.txt").write_text(start + text)
        return configure(tmp_path, tmp_path / "build", tree, *flags)

    return configure_text


def test_a_lower_folder_that_links_the_filters_gets_itk(project, tmp_path):
    (tmp_path / "lower").mkdir()
    (tmp_path / "lower/CMakeLists.txt").write_text(LINK_FILTERS.replace("user.cpp", "../user.cpp"))
    text = "find_package(voxwarp REQUIRED)\nfind_package(voxwarp REQUIRED)\nadd_subdirectory(lower)\n"
    done = project(text, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", languages="C CXX")
    assert done.returncode == 0, done.stdout
    command = json.loads((tmp_path / "build/compile_commands.json").read_text())[0]["command"]
    assert "include/voxwarp-itk" in command
    assert "include/ITK-" in command


def test_it_may_be_found_through_a_linked_lib_folder(project, tree, tmp_path):
    (tmp_path / "lib").symlink_to(tree / "lib")
    text = "find_package(voxwarp REQUIRED)\n" + LINK_FILTERS.replace("::itk", "::voxwarp")
    done = project(text, f"-Dvoxwarp_DIR={tmp_path}/lib/cmake/voxwarp")
    assert done.returncode == 0, done.stdout
    assert f"{tree}/include" in (tmp_path / "build/build.ninja").read_text()


@pytest.mark.parametrize(
    ("text", "languages", "message"),
    [
        ("find_package(voxwarp 99 REQUIRED)", "NONE", 'requested version "99"'),
        ("find_package(voxwarp REQUIRED COMPONENTS vtk)", "CXX", "no component vtk"),
        ("find_package(voxwarp REQUIRED COMPONENTS itk)", "CXX", "needs ITK 5.2"),
        (f"find_package(voxwarp REQUIRED)\n{LINK_FILTERS}", "C CXX", "needs ITK 5.2"),
        (f"find_package(voxwarp REQUIRED)\n{LINK_FILTERS}", "CXX", "Add C to project()"),
    ],
    ids=["version", "unknown-component", "component-without-itk", "target-without-itk", "no-c"],
)
def test_a_refusal_says_why(project, text, languages, message):
    done = project(text, NO_ITK, languages=languages)
    assert done.returncode != 0
    assert message in " ".join(done.stdout.split())
