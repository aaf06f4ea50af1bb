"""Colin Holmes's average T1 head (Holmes et al., 1998) and the AAL labels, from Debian's mricron-data."""

from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

TEMPLATES = Path("/usr/share/mricron/templates")
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
VOXEL_MM = 4


@dataclass(frozen=True)
class Pair:
    fixed: Path
    moving: Path
    fixed_mask: Path
    moving_labels: Path
    point_file: Path
    points: np.ndarray
    """Physical points inside the fixed image's brain, which `point_file` lists."""

    def error_mm(self, mapped):
        return np.linalg.norm(mapped - fixed_to_moving(self.points), axis=1).mean()


def fixed_to_moving(points):
    """A turn of 7 degrees, a stretch, a shift, and waves of 3 mm that no affine transform follows."""
    matrix = Rotation.from_rotvec([0.08, -0.05, 0.07]).as_matrix() * [1.04, 0.97, 1.02]
    return points @ matrix.T + [4, -6, 3] + 3 * np.sin(np.roll(points, 1, -1) / 28)


def grid(size, spacing, rotation):
    """The matrix from indices to LPS points of a grid around the head's centre."""
    to_lps = np.eye(4)
    to_lps[:3, :3] = Rotation.from_rotvec(rotation).as_matrix() * spacing
    to_lps[:3, 3] = [0.3, 17.1, 14.2] - to_lps[:3, :3] @ (np.array(size) - 1) / 2
    return size, to_lps


def points_of(size, to_lps):
    return nibabel.affines.apply_affine(to_lps, np.moveaxis(np.indices(size), 0, -1))


def sample(name, points, smooth):
    template = nibabel.load(TEMPLATES / name)
    voxels, to_lps = np.asarray(template.dataobj), RAS_TO_LPS @ template.affine
    if smooth:  # Against aliasing. Every second voxel is enough for that.
        voxels = ndimage.gaussian_filter(voxels[::2, ::2, ::2].astype(np.float32), VOXEL_MM / 5)
        to_lps = to_lps @ np.diag([2, 2, 2, 1])
    indices = nibabel.affines.apply_affine(np.linalg.inv(to_lps), points)
    return ndimage.map_coordinates(voxels, np.moveaxis(indices, -1, 0), order=int(smooth))


def save(file, voxels, to_lps):
    image = nibabel.Nifti1Image(voxels, RAS_TO_LPS @ to_lps)
    image.set_qform(image.affine, "scanner")
    image.to_filename(file)
    return file


def make_pair(folder):
    """Both grids are oblique, and differ in size and spacing."""
    fixed = grid((45, 53, 41), np.multiply(VOXEL_MM, [1, 1, 1.1]), [0.1, 0, -0.06])
    moving = grid((47, 59, 47), np.multiply(VOXEL_MM, [1.05, 0.95, 1]), [-0.04, 0.09, 0])
    fixed_points, moving_points = points_of(*fixed), points_of(*moving)
    moved = fixed_to_moving(fixed_points)
    brain = sample("aal.nii.gz", moved, False) > 0
    random = np.random.default_rng(0)
    points = (random.choice(fixed_points[brain], 300) + random.uniform(-2, 2, (300, 3))).round(3)
    np.savetxt(folder / "points.txt", points, "%.3f", header=f"point\n{len(points)}", comments="")
    return Pair(
        save(folder / "fixed.nii", sample("ch2.nii.gz", moved, True), fixed[1]),
        save(folder / "moving.nii", sample("ch2.nii.gz", moving_points, True), moving[1]),
        save(folder / "mask.nii", ndimage.binary_dilation(brain, iterations=3).astype(np.uint8), fixed[1]),
        save(folder / "labels.nii", sample("aal.nii.gz", moving_points, False), moving[1]),
        folder / "points.txt",
        points,
    )
