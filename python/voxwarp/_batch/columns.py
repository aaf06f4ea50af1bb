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
    # The program takes both after one flag.
    "fixed_guide_labels": FileColumn("--guide-labels", "image"),
    "moving_guide_labels": FileColumn("", "image"),
}
FURTHER_PAIRS = range(1, 10)
# As messages list them.
COLUMN_NAMES = (*FILE_COLUMNS, "fixed_1", "moving_1", "and so on up to 9")
FILE_COLUMNS |= {
    f"{side}_{number}": FileColumn(f"-{side[0]}{number}", "image")
    for number in FURTHER_PAIRS
    for side in ("fixed", "moving")
}


def arguments_for(files: dict[str, str]) -> list[str]:
    """The words of `voxwarp register` for a row's files."""
    given = [(column.flag, files[name]) for name, column in FILE_COLUMNS.items() if name in files]
    return [word for words in given for word in words if word]
