"""Images that are a formula of the physical point, so that any warp of them has a known answer."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

import voxwarp

QUICK = {
    "Transform": "AffineTransform",
    "Metric": "AdvancedNormalizedCorrelation",
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "Interpolator": "LinearInterpolator",
    "ImageSampler": "RandomCoordinate",
    "AutomaticScalesEstimation": True,
    "NewSamplesEveryIteration": True,
    "NumberOfResolutions": 2,
    "MaximumNumberOfIterations": 100,
    "NumberOfSpatialSamples": 1000,
}
BENT = QUICK | {
    "Transform": "BSplineTransform",
    "FinalGridSpacingInPhysicalUnits": 25,
    "MaximumNumberOfIterations": 20,
}
ENDLESS = QUICK | {"MaximumNumberOfIterations": 100_000_000}


def points_of(geometry):
    return geometry.to_points(np.moveaxis(np.indices(geometry.shape)[::-1], 0, -1))


def texture(points, wavelength, seed=0):
    """Between about 0 and 1."""
    random = np.random.default_rng(seed)
    waves = random.normal(size=(points.shape[-1], 12)) * 2 * np.pi / wavelength / np.sqrt(points.shape[-1])
    return 0.5 + np.sin((points @ waves + random.uniform(0, 7, 12)).astype(np.float32)).sum(axis=-1) / 14


@dataclass
class Pair:
    fixed: voxwarp.Image
    moving: voxwarp.Image
    matrix: np.ndarray
    points: np.ndarray

    def error(self, transform):
        moved = self.points @ self.matrix[:-1, :-1].T + self.matrix[:-1, -1]
        return np.linalg.norm(transform.map_points(self.points) - moved, axis=1).mean()


def make_pair(n, seed=0):
    """The grids are oblique, and no two sizes or spacings are alike."""
    centre = np.array([40.0, -25, 60])[:n]

    def turn(*angles):
        return Rotation.from_rotvec(angles if n == 3 else (0, 0, angles[2])).as_matrix()[:n, :n]

    def grid(size, spacing, direction):
        size, spacing = np.array(size[:n]) * (4 - n), np.array(spacing[:n]) / (4 - n)
        return voxwarp.Geometry(size, spacing, centre - direction @ ((size - 1) * spacing / 2), direction)

    def image(geometry, points):
        radius = np.linalg.norm((points - centre) / [30, 26, 22][:n], axis=-1)
        values = 1000 * texture(points, 25, seed) / (1 + radius**12)
        return voxwarp.Image(values.astype(np.float32), geometry.spacing, geometry.origin, geometry.direction)

    matrix = np.eye(n + 1)
    matrix[:n, :n] = 1.02 * turn(0.04, -0.05, 0.07)
    matrix[:n, n] = centre - matrix[:n, :n] @ centre + [2, -1.5, 1][:n]
    fixed = grid((41, 35, 27), (2, 2.2, 2.6), turn(0.2, -0.3, 0.4))
    moving = grid((37, 43, 31), (2.3, 1.9, 2.4), turn(-0.3, 0.1, -0.5))
    return Pair(
        image(fixed, points_of(fixed) @ matrix[:n, :n].T + matrix[:n, n]),
        image(moving, points_of(moving)),
        matrix,
        centre + np.random.default_rng(seed).uniform(-14, 14, (50, n)),
    )


def write_parameters(file, keys):
    words = {key: f'"{str(value).lower() if value is True else value}"' for key, value in keys.items()}
    file.write_text("".join(f"({key} {word})\n" for key, word in words.items()))
    return file
