"""nitransforms writes one map in the forms of other programs, and voxwarp must read it from each."""

import subprocess

import nibabel
import nitransforms
import numpy as np
import pytest
from conftest import BUILD
from nibabel.eulerangles import euler2mat

FLIP = np.array([-1.0, -1, 1])
MAP = nibabel.affines.from_matvec(euler2mat(0.2, -0.1, 0.15) * [1.05, 0.97, 1], [3, -4, 1.5])
SITES = np.array([[0.0, 0, 0], [4, -3, 2], [-5, 2, 3]])


def voxwarp(*words, status=0):
    done = subprocess.run([BUILD / "bin" / "voxwarp", *words], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def save_image(name, shape, steps):
    matrix = euler2mat(0.1, 0.05, -0.2) * steps
    affine = nibabel.affines.from_matvec(matrix, -matrix @ np.array(shape) / 2)
    nibabel.save(nibabel.Nifti1Image(np.zeros(shape, "f4"), affine), name)
    return nibabel.load(name)


@pytest.fixture(params=[(1, 1), (1, -1), (-1, 1)], ids=str)
def images(request):
    """FSL counts x backwards in a right-handed image, so each side is tried with both hands."""
    ours, theirs = request.param
    fixed = save_image("f.nii", (12, 14, 10), [2 * ours, 2, 3])
    return fixed, save_image("m.nii", (20, 16, 9), [theirs, 1.5, 4])


def mapped(transform):
    """Where the sites go, in RAS."""
    np.savetxt("sites.csv", SITES * FLIP, delimiter=",", header="x,y,z")
    voxwarp("transform", "-tp", transform, "-def", "sites.csv", "-out", "out")
    return np.loadtxt("out/outputpoints.csv", delimiter=",", skiprows=1) * FLIP


def test_flirts_matrix(images):
    judge = nitransforms.linear.Affine(MAP, reference=images[0])
    judge.to_filename("flirt.mat", fmt="fsl", moving=images[1])
    assert "--from fsl, --from greedy" in voxwarp("convert", "flirt.mat", "t.txt", status=1)
    assert "-m" in voxwarp("convert", "flirt.mat", "t.txt", "--from", "fsl", status=2)
    voxwarp("convert", "flirt.mat", "t.txt", "--from", "fsl", "-f", "f.nii", "-m", "m.nii")
    assert mapped("t.txt") == pytest.approx(judge.map(SITES), abs=1e-3)


@pytest.mark.parametrize("relative", [True, False])
def test_fsls_warp(images, relative):
    """The warp holds what FLIRT's matrix does, as convertwarp --premat would write it."""
    fixed, moving = images
    judge = nitransforms.linear.Affine(MAP, reference=fixed)
    judge.to_filename("flirt.mat", fmt="fsl", moving=moving)
    voxels = np.stack(np.indices(fixed.shape), axis=-1).astype(float)
    if np.linalg.det(fixed.affine) > 0:
        voxels = voxels[::-1]
    here = voxels * fixed.header.get_zooms()
    there = nibabel.affines.apply_affine(np.linalg.inv(np.loadtxt("flirt.mat")), here)
    nibabel.save(nibabel.Nifti1Image((there - relative * here).astype("f4"), fixed.affine), "warp.nii.gz")
    assert "--from fsl" in voxwarp("convert", "warp.nii.gz", "t.txt", status=1)
    voxwarp("convert", "warp.nii.gz", "t.txt", "--from", "fsl", "-m", "m.nii")
    assert mapped("t.txt") == pytest.approx(judge.map(SITES), abs=1e-3)


@pytest.mark.parametrize("between_voxels", [False, True])
def test_freesurfers_lta(images, between_voxels):
    # FreeSurfer's source is the image that its matrix starts from. nitransforms writes its reference there.
    nitransforms.linear.Affine(MAP, reference=images[1]).to_filename("t.lta", fmt="fs", moving=images[0])
    if between_voxels:
        written = nitransforms.io.lta.FSLinearTransformArray.from_filename("t.lta")
        matrix = np.linalg.inv(images[0].affine) @ np.linalg.inv(MAP) @ images[1].affine
        written["type"] = written["xforms"][0].structarr["type"] = 0
        written["xforms"][0]["m_L"][:] = matrix
        written.to_filename("t.lta")
    assert nitransforms.linear.load("t.lta", fmt="fs").matrix.squeeze() == pytest.approx(MAP, abs=1e-3)
    assert mapped("t.lta") == pytest.approx(nibabel.affines.apply_affine(MAP, SITES), abs=1e-3)
    voxwarp("transform", "-tp", "t.lta", "-in", "m.nii", "-out", "out")
    assert nibabel.load("out/result.nii").affine == pytest.approx(images[0].affine, abs=1e-3)


@pytest.mark.parametrize("tool", ["greedy", "niftyreg"])
def test_matrices_in_ras(tool):
    np.savetxt("affine.txt", MAP)
    voxwarp("convert", "affine.txt", "t.tfm", "--from", tool)
    assert nitransforms.linear.load("t.tfm", fmt="itk").matrix == pytest.approx(MAP, abs=1e-5)
