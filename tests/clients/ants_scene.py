"""A pair of NIfTI files whose true mapping is known, for the tests of the stand-ins for ANTs."""

import functools
import subprocess

import nibabel
import numpy as np
from scenes import blobs, voxels

SHAPE = (40, 44, 36)
TO_RAS = np.array([[1.5, 0, 0, -30], [0, -1.5, 0, 20], [0, 0, 2, -10], [0, 0, 0, 1]])
TO_LPS = np.diag([-1, -1, 1, 1]) @ TO_RAS
INNER = (slice(8, -8),) * 3


def save(file, data, affine=TO_RAS, intent="none"):
    image = nibabel.Nifti1Image(data, affine, dtype=data.dtype)
    image.set_qform(affine, code=1)
    image.set_sform(affine, code=1)
    image.header.set_intent(intent)
    nibabel.save(image, file)
    return str(file)


def read(file):
    return np.asanyarray(nibabel.load(file).dataobj)


def true_index(at):
    """Where a voxel of the fixed image lies in the moving one."""
    bump = np.exp(-((at - np.array(SHAPE) / 2) ** 2).sum(axis=-1, keepdims=True) / 120)
    return at * [1.03, 0.98, 1] + [1, -0.5, 0.7] + bump * [1.5, -1.5, 1]


def head(at):
    """A textured ball on a dark background."""
    radius = np.linalg.norm(2 * at / SHAPE - 1, axis=-1)
    return blobs(1.3 * at, 1.3 * np.array(SHAPE)) / (1 + (radius / 0.8) ** 16)


@functools.cache
def pair():
    at = voxels(SHAPE)
    return {"fixed": head(true_index(at)), "moving": head(at)}


def save_pair(folder):
    return [save(folder / f"{name}.nii.gz", data.astype("f4")) for name, data in pair().items()]


def to_lps(index):
    return nibabel.affines.apply_affine(TO_LPS, index)


def landmarks():
    """Fixed points, and their true moving ones."""
    index = np.random.default_rng(2).uniform(0.3, 0.7, (50, 3)) * SHAPE
    return to_lps(index), to_lps(true_index(index))


def save_points(file, points):
    np.savetxt(file, np.c_[points, np.zeros(len(points))], "%.6f", ",", header="x,y,z,t", comments="")
    return str(file)


def read_points(file):
    return np.loadtxt(file, delimiter=",", skiprows=1)[:, :3]


def distance(points, others):
    return np.linalg.norm(points - others, axis=-1).mean()


def run(line, status=0):
    """Runs a command, which is cut at its spaces as ANTs' scripts cut theirs."""
    done = subprocess.run(line.split(), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def mapped(points, transforms):
    run(f"antsApplyTransformsToPoints -d 3 -p 1 -i {save_points('in.csv', points)} -o out.csv {transforms}")
    return read_points("out.csv")
