"""The columns of the table that name a file for `voxwarp register`."""

from typing import Literal, NamedTuple

FileKind = Literal["image", "transform", "parameters", "points"]


class FileColumn(NamedTuple):
    flag: str
    kind: FileKind


FILE_COLUMNS = {
    "fixed": FileColumn("-f", "image"),
    "moving": FileColumn("-m", "image"),
    "fixed_mask": FileColumn("-fMask", "image"),
    "moving_mask": FileColumn("-mMask", "image"),
    "fixed_labels": FileColumn("--fixed-labels", "image"),
    "moving_labels": FileColumn("--moving-labels", "image"),
    "fixed_landmarks": FileColumn("--fixed-landmarks", "points"),
    "moving_landmarks": FileColumn("--moving-landmarks", "points"),
    "fixed_points": FileColumn("-fp", "points"),
    "moving_points": FileColumn("-mp", "points"),
    "initial_transform": FileColumn("-t0", "transform"),
}
