"""Makes the small images on which the guides of docs/guides run, in the working folder. It needs only NumPy.

Every image is a formula of the physical point, read through a known map.
"""

import struct
from pathlib import Path

import numpy as np


def points_of(size, spacing):
    """Of a grid around the origin, as an array [z, y, x, axis]."""
    index = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1)
    return (index - (np.array(size) - 1) / 2) * spacing


def write_nifti(name, voxels, spacing):
    """An axis before z is time."""
    size = voxels.shape[::-1]
    corner = (1 - np.array(size[:3])) / 2 * spacing
    to_ras = np.diag([-1, -1, 1]) @ np.c_[np.eye(3) * spacing, corner]
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, len(size), *size, *[1] * (7 - len(size)))
    struct.pack_into("<2h", header, 70, 4, 16)  # 16-bit integers.
    struct.pack_into("<9f", header, 76, 1, spacing, spacing, spacing, 2, 1, 1, 1, 352)
    struct.pack_into("<B", header, 123, 10)  # Millimetres and seconds.
    struct.pack_into("<h", header, 254, 1)
    struct.pack_into("<12f", header, 280, *to_ras.ravel())
    header[344:348] = b"n+1\0"
    Path(name).write_bytes(header + np.rint(voxels).astype("<i2").tobytes())


def write_metaimage(name, voxels, dimension):
    """An axis after x holds channels."""
    header = (
        f"NDims = {dimension}\nDimSize = {' '.join(map(str, voxels.shape[:dimension][::-1]))}\n"
        f"ElementNumberOfChannels = {voxels.shape[-1] if voxels.ndim > dimension else 1}\n"
        "ElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    )
    Path(name).write_bytes(header.encode() + np.rint(voxels).astype("<i2").tobytes())


def waves(points, wavelength, seed, count=16):
    """A random pattern with a deviation of about 1."""
    random = np.random.default_rng(seed)
    along = random.normal(size=(points.shape[-1], count))
    along *= 2 * np.pi / wavelength / np.linalg.norm(along, axis=0)
    return np.sin((points @ along + random.uniform(0, 7, count)).astype("f4")).sum(axis=-1) * np.sqrt(
        2 / count
    )


def inside(points, centre, radii, softness=0.04):
    """From 1 inside an ellipsoid to 0 outside."""
    return 0.5 - 0.5 * np.tanh((np.linalg.norm((points - centre) / radii, axis=-1) - 1) / softness)


def moved(points, seed, degrees, shift, bend=0.0, wavelength=130):
    random, n = np.random.default_rng(seed), points.shape[-1]
    angle = np.radians(random.choice([-1, 1]) * degrees)
    turn = np.eye(n)
    turn[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    bent = np.stack([waves(points, wavelength, 100 * seed + axis, 4) for axis in range(n)], axis=-1)
    return points @ turn.T + random.uniform(-shift, shift, n) + bend * bent


def noisy(voxels, deviation, seed):
    return voxels + np.random.default_rng(seed).normal(0, deviation, voxels.shape)


def head(points, contrast=(450, 750, 100, 600)):
    """Its intensities, and its labels: 1 cortex, 2 white matter, 3 ventricles and 4 nuclei."""
    mirrored = np.concatenate([np.abs(points[..., :1]), points[..., 1:]], axis=-1)
    brain = inside(points, 0, (62, 78, 60))
    depth = np.linalg.norm(points / (62, 78, 60), axis=-1) + 0.1 * waves(points, 30, 1)
    parts = [
        brain,
        brain * (0.5 - 0.5 * np.tanh((depth - 0.76) / 0.04)),
        inside(mirrored, (11, -4, 0), (8, 27, 13), 0.15),
        inside(mirrored, (28, 12, 0), (9, 13, 12), 0.15),
    ]
    values = 500 * (inside(points, 0, (76, 92, 74)) - inside(points, 0, (70, 86, 68)))
    labels = np.zeros(points.shape[:-1])
    for label, (part, value) in enumerate(zip(parts, contrast, strict=True), 1):
        values += part * (value - values)
        labels[part > 0.5] = label
    return values, labels


def heads():
    points = points_of((52, 60, 50), 3.5)
    for name, voxels in zip(("atlas.nii", "atlas_labels.nii"), head(points), strict=True):
        write_nifti(name, voxels, 3.5)
    values, labels = head(moved(points, 1, 9, 5, 2.5))
    write_nifti("subject.nii", noisy(values, 12, 1), 3.5)
    write_nifti("subject_labels.nii", labels, 3.5)
    for number, name in enumerate(("control0", "control1", "patient0", "patient1")):
        own = moved(points, 10 + number, 3, 3, 1.0)
        if name.startswith("patient"):  # The ventricles are wider.
            own[..., 0] *= 1 - 0.3 * np.exp(-(np.sum((own / (40, 48, 32)) ** 2, axis=-1) ** 2))
        write_nifti(f"{name}.nii", noisy(head(own)[0], 12, number), 3.5)

    coarse = points_of((44, 52, 42), 4.2)
    frames = [
        noisy(
            head(moved(moved(coarse, 30 + frame, frame / 2, frame / 2), 1, 9, 5, 2.5), (700, 500, 950, 620))[
                0
            ],
            15,
            frame,
        )
        for frame in range(8)
    ]
    write_nifti("bold.nii", np.stack(frames), 4.2)


def chest(points, nodule):
    """In Hounsfield units, with its lungs as the labels 1 and 2."""
    lungs = [inside(points, (side * 52, 0, 0), (42, 58, 72)) for side in (-1, 1)]
    vessels = 450 * np.clip(waves(points, 27, 2) - 0.5, 0, 1)
    values = (
        -1000
        + 1040 * inside(points, 0, (112, 78, 400))
        + 600 * inside(points, (0, 58, 0), (13, 13, 400), 0.15)
    )
    values += sum(lungs) * (vessels - 850 - values)
    values += inside(points, (-55, -15, 2), (nodule,) * 3, 0.15) * (40 - values)
    return values, (lungs[0] > 0.5) + 2 * (lungs[1] > 0.5)


def chests():
    points = points_of((72, 52, 56), 3.5)
    values, lungs = chest(points, 7)
    write_nifti("baseline.nii", noisy(values, 15, 1), 3.5)
    write_nifti("lungs.nii", lungs, 3.5)
    later = moved(points, 3, 6, 6, 2) * (0.97, 0.96, 0.92)  # A deeper breath.
    write_nifti("followup.nii", noisy(chest(later, 10)[0], 15, 2), 3.5)
    Path("finding.csv").write_text("x,y,z\n-55,-15,2\n")


def stacks():
    """Three stains, each of which marks only a part of the tissue."""
    points = points_of((96, 80, 24), 1)
    for name, seen in (("round1.mha", points), ("round2.mha", moved(points, 5, 7, 2, 1.2, 70))):
        tissue = inside(seen, 0, (42, 34, 60))
        stains = [
            900
            * tissue
            * inside(seen, (x, y, 0), (26, 26, 60), 0.2)
            * np.clip(waves(seen, 10, seed) + 0.3, 0, 1)
            for seed, (x, y) in enumerate(((-22, -8), (22, -8), (0, 20)))
        ]
        write_metaimage(name, noisy(np.stack(stains, axis=-1) + 100, 10, len(name)), 3)


def sections():
    """The second lay face down."""
    points = points_of((200, 200), 1)
    for seed, (name, seen) in enumerate(
        (("section1.mha", points), ("section2.mha", moved(points, 7, 25, 6) * (-1, 1)))
    ):
        tissue = np.maximum(inside(seen, 0, (72, 52)), inside(seen, (35, 40), (24, 38)))
        write_metaimage(
            name, noisy(tissue * (500 + 120 * waves(seen, 34, 3) + 70 * waves(seen, 13, 4)), 15, seed), 2
        )


if __name__ == "__main__":
    heads()
    chests()
    stacks()
    sections()
