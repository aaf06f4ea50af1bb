"""The wheel as it is installed, and the guide."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from nanobind.stubgen import StubGen

import voxwarp

SOURCE = Path(__file__).parents[2]
PACKAGE = Path(voxwarp.__file__).parent
# What the manylinux standard promises of any machine.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|z|pthread|resolv|expat|gcc_s|stdc\+\+)\.so.*)")


def test_every_binary_finds_its_libraries_in_the_wheel():
    binaries = [PACKAGE / "bin/voxwarp", *PACKAGE.glob("**/*.so*")]
    assert {"dicom.so", "hdf5.so", "tiff.so"} <= {file.name for file in binaries}
    loaded = subprocess.check_output(["ldd", *binaries], text=True)
    assert "libITK" in loaded
    for name, file in re.findall(r"(\S+) => (\S+)", loaded):
        assert SYSTEM.fullmatch(name) or Path(file).resolve().is_relative_to(PACKAGE.parent.resolve()), name


def test_modules_load_on_demand():
    array = np.arange(120, dtype=np.int16).reshape(10, 12)
    for name in ("image.tif", "image.dcm"):
        voxwarp.Image(array).save(name)
        np.testing.assert_array_equal(voxwarp.read_image(name).array.squeeze(), array)


def test_the_program_is_on_the_path():
    program = Path(sys.executable).with_name("voxwarp")
    assert voxwarp.__version__ in subprocess.check_output([program, "--version"], text=True)
    assert subprocess.run([program, "nonsense"], capture_output=True).returncode == 2


def test_importing_needs_no_optional_package():
    names = "{'tqdm', 'torch', 'dask', 'zarr', 'itk', 'nibabel', 'SimpleITK'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, voxwarp; assert not {names} & {{*sys.modules}}"], check=True
    )


def test_the_stub_is_that_of_the_extension():
    generator = StubGen(voxwarp._core)
    generator.put(voxwarp._core)
    stub = SOURCE / "python/voxwarp/_core.pyi"
    if os.environ.get("VOXWARP_UPDATE_DOCS"):
        stub.write_text(generator.get())
    assert ast.dump(ast.parse(stub.read_text())) == ast.dump(ast.parse(generator.get()))
    assert (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "_core.pyi").exists()


def test_the_examples_of_the_guide_run():
    subprocess.run([PACKAGE / "bin/voxwarp", "demo", "--size", "40", "--device", "cpu"], check=True)
    examples = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    for example in examples:
        if "import torch" not in example:  # tests/torch runs that one.
            exec(example, names)
    assert names["result"].summary.verdict == "ok"
