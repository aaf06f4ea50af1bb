"""These run in Debian's Python, which has torch."""

import multiprocessing
from pathlib import Path

import numpy as np
import pytest
import torch

import voxwarp
from voxwarp.torch import Camera, Projector, rigid_pose

CAMERA = Camera((3, -150, 2), (-40, 60, -33), (2.5, 0, 0), (0, 0, 2.5), 33, 27)
SIGNALS = [{}, {"signal": "transmission", "scale": 0.03, "threshold": -0.5, "opaque": 0}]


@pytest.fixture(scope="module")
def volume():
    """Smooth, and zero at its faces, so that finite differences meet no edge."""
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in (21, 25, 29)), indexing="ij")
    blobs = np.exp(-14 * ((x - 0.2) ** 2 + y**2 + (z + 0.15) ** 2))
    blobs += 0.7 * np.exp(-20 * ((x + 0.3) ** 2 + (y - 0.25) ** 2 + (z - 0.3) ** 2))
    return voxwarp.Image(blobs.astype(np.float32), spacing=(2, 2, 2.5), origin=(-28, -24, -25))


def pose_of(six):
    return rigid_pose(six[..., :3], 20 * six[..., 3:])


def test_a_ray_gives_its_path_length():
    cube = voxwarp.Image(
        np.pad(np.ones((10, 20, 10), np.float32), 2), spacing=(4, 1.5, 4), origin=(-26, 0, -26)
    )
    straight = Camera((0, -100, 0), (0, 100, 0), (1, 0, 0), (0, 0, 1), 3, 2)
    image = Projector(cube, straight)(torch.eye(4))
    assert image.shape == (2, 3)
    assert image[0, 0].item() == pytest.approx(30, rel=1e-3)


@pytest.mark.parametrize("settings", [SIGNALS[0], SIGNALS[1] | {"threshold": 0}])
def test_the_pose_gradient_matches_finite_differences(volume, settings):
    projector = Projector(volume, CAMERA, **settings)
    weights = torch.linspace(0, 1, 27)[:, None] ** 2 + torch.sin(torch.linspace(0, 4, 33))

    def cost(six):
        return (projector(pose_of(six)) * weights).sum()

    six = torch.tensor([0.2, -0.1, 0.15, 0.05, -0.1, 0.1], dtype=torch.float64, requires_grad=True)
    cost(six).backward()
    steps = 0.01 * torch.eye(6, dtype=torch.float64)
    differences = torch.stack([(cost(six + step) - cost(six - step)) / 0.02 for step in steps]).detach()
    assert (six.grad - differences).norm() < 0.02 * differences.norm()


@pytest.mark.parametrize("settings", SIGNALS)
def test_the_volume_gradient_matches_finite_differences_over_a_batch(volume, settings):
    random = torch.Generator().manual_seed(1)
    projector = Projector(volume, CAMERA, **settings)
    poses = pose_of(0.15 * torch.randn(2, 6, generator=random, dtype=torch.float64))
    weights = torch.rand(2, 27, 33, generator=random)
    values = torch.tensor(volume.array, dtype=torch.float64, requires_grad=True)
    cost = (projector(poses, values) * weights).sum()
    projector(poses, 3 * values)  # The backward pass must still see the first volume.
    cost.backward()
    for _ in range(3):
        step = 0.02 * torch.rand(values.shape, generator=random)
        difference = ((projector(poses, values + step) - projector(poses, values - step)) * weights).sum() / 2
        assert (values.grad * step).sum().item() == pytest.approx(difference.item(), rel=2e-3)
    assert torch.equal(projector(poses), projector(poses, values))


def test_an_optimiser_recovers_a_pose(volume):
    projector = Projector(volume, CAMERA)
    sideways = torch.tensor([[0.0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    views = torch.stack([torch.eye(4), sideways])
    truth = torch.tensor([0.1, -0.08, 0.12, 0.1, -0.05, 0.08])
    wanted, six = projector(pose_of(truth) @ views), torch.zeros(6, requires_grad=True)
    optimiser = torch.optim.Adam([six], lr=0.02)
    for _ in range(300):
        optimiser.zero_grad()
        (projector(pose_of(six) @ views) - wanted).square().mean().backward()
        optimiser.step()
    assert (six - truth).abs().max() < 0.01


def test_cameras_agree():
    detector = voxwarp.Geometry(
        (33, 27, 1), (2.5, 2.5, 1), (-40, 60, -33), [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    )
    assert Camera.from_detector(CAMERA.source, detector) == CAMERA
    rays = np.linalg.inv(np.c_[CAMERA.x_step, CAMERA.y_step, np.subtract(CAMERA.first_pixel, CAMERA.source)])
    again = Camera.from_matrix(np.c_[rays, -rays @ CAMERA.source], 33, 27, seen=(0, 60, 0))
    np.testing.assert_allclose(
        [again.source, again.first_pixel], [CAMERA.source, CAMERA.first_pixel], atol=1e-9
    )


def test_bad_input_is_named(volume):
    projector = Projector(volume, CAMERA)
    with pytest.raises(voxwarp.InputError, match="3 x 4"):
        projector(torch.eye(3))
    with pytest.raises(voxwarp.InputError, match="shape"):
        projector(torch.eye(4), torch.zeros(29, 25, 21))
    with pytest.raises(voxwarp.InputError, match="miss"):
        projector(rigid_pose(torch.zeros(3), torch.tensor([900.0, 0, 0])))
    with pytest.raises(voxwarp.InputError, match="line_integral, transmission"):
        Projector(volume, CAMERA, signal="drr")


def test_a_forked_worker_projects(volume):
    projector = Projector(volume, CAMERA)
    here = projector(torch.eye(4)).sum().item()
    forking = multiprocessing.get_context("fork")
    there = forking.Value("d")
    worker = forking.Process(target=lambda: setattr(there, "value", projector(torch.eye(4)).sum().item()))
    worker.start()
    worker.join(60)
    worker.kill()
    assert there.value == here


def test_the_example_of_the_guide_runs():
    guide = (Path(__file__).parents[2] / "docs/python.md").read_text()
    (example,) = [
        block for block in guide.split("```python\n")[1:] if "import torch" in block.split("```")[0]
    ]
    exec(example.split("```")[0], {})
