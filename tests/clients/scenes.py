"""Images that are known between their voxels too, so that a deformed one is exact."""

import numpy as np


def voxels(shape):
    """The index of each voxel, along a last axis."""
    return np.stack(np.indices(shape), axis=-1).astype(float)


def blobs(at, shape):
    """A seeded sum of Gaussians that fills an image of `shape`, at the indices `at`. It lies in 0 to 250."""
    random = np.random.default_rng(1)
    total = np.zeros(at.shape[:-1])
    for centre in random.uniform(0, 1, (150, len(shape))) * shape:
        total += random.choice([-1, 1]) * np.exp(-((at - centre) ** 2).sum(axis=-1) / 30)
    return 125 + 125 * np.tanh(total / 2)


def inner(image, axes, margin=8):
    """The part that lies well inside both images."""
    return np.asarray(image)[(slice(margin, -margin),) * axes]
