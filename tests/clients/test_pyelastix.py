"""pyelastix, which writes its own MetaImage and parameter files and parses the results itself."""

import io
import time
from contextlib import contextmanager, redirect_stdout

import numpy as np
import pyelastix
import pytest
from scenes import blobs, inner, voxels

pytestmark = pytest.mark.filterwarnings("ignore:setDaemon:DeprecationWarning")

SHAPE = (96, 112)


def test_finds_both_programs(programs):
    assert pyelastix.get_elastix_exes() == [str(programs / "elastix"), str(programs / "transformix")]


def test_recovers_a_deformation_with_its_default_parameters():
    at = voxels(SHAPE)
    truth = 2 * np.sin(at[..., ::-1] / 18)
    moving, fixed = blobs(at, SHAPE).astype("f4"), blobs(at + truth, SHAPE).astype("f4")

    warped, (along_x, along_y) = pyelastix.register(moving, fixed, pyelastix.get_default_params(), verbose=0)

    assert inner(np.linalg.norm(np.stack([along_y, along_x], axis=-1) - truth, axis=-1), 2).mean() < 0.25
    assert inner(abs(warped - fixed), 2).mean() < 0.15 * inner(abs(moving - fixed), 2).mean()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float64"])
def test_keeps_the_pixel_type_and_spacing_of_a_volume(dtype):
    shape, spacing, shift = (32, 36, 40), (2.0, 1.0, 0.5), np.array([1.0, -2.0, 3.0])
    moving, fixed = (pyelastix.Image(blobs(voxels(shape) + by, shape).astype(dtype)) for by in (0, shift))
    moving.sampling = fixed.sampling = spacing
    parameters = pyelastix.get_default_params("rigid")
    parameters.NumberOfResolutions = 2

    warped, field = pyelastix.register(moving, fixed, parameters, verbose=0)

    assert (warped.dtype, warped.shape, tuple(warped.sampling)) == (dtype, shape, spacing)
    assert [float(part.mean()) for part in field[::-1]] == pytest.approx(shift * spacing, abs=0.1)
    assert inner(abs(warped.astype(float) - fixed), 3).mean() < 2


@contextmanager
def printed_until(last_words):
    """pyelastix's reading thread outlives the call."""
    with redirect_stdout(io.StringIO()) as shown:
        yield shown
        deadline = time.monotonic() + 10
        while last_words not in shown.getvalue() and time.monotonic() < deadline:
            time.sleep(0.05)
    assert last_words in shown.getvalue()


def test_shows_progress_without_being_held_up_by_it():
    image = blobs(voxels(SHAPE), SHAPE).astype("f4")
    parameters = pyelastix.get_default_params("rigid")
    parameters.MaximumNumberOfIterations = 3000

    with printed_until("resolution 3, iter 2999") as shown:
        start = time.monotonic()
        pyelastix.register(np.roll(image, 2, axis=0), image, parameters, verbose=1)
        # It reads a hundred lines a second, so a line for each iteration would take two minutes.
        assert time.monotonic() - start < 60
    assert "error" not in shown.getvalue().lower()


def test_raises_on_a_mistake_and_shows_its_cause():
    image = blobs(voxels(SHAPE), SHAPE).astype("f4")
    parameters = pyelastix.get_default_params()
    parameters.Metric = "AdvancedMatesMutualInformation"

    with (
        printed_until("AdvancedMattesMutualInformation"),
        pytest.raises(RuntimeError, match="during the registration"),
    ):
        pyelastix.register(image, image, parameters, verbose=0)
