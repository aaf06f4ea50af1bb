"""The registration of a pair of images."""

from __future__ import annotations

from typing import Any, Literal, Unpack, overload

from numpy.typing import ArrayLike

from . import _core
from ._arguments import FilePath, array_of, flag_of, wrong_kind
from ._errors import InputError
from ._geometry import from_core
from ._image import placed
from ._job import Job
from ._kinds import BareArray, Source, no_geometry, reading_of, source_of
from ._method import Parameters, Preset, Quality, preset_of, stages_of, word_of
from ._overlay import Overlay
from ._result import DryRun, Result
from ._run import Options
from ._transform import Transform


class PairOptions(Options, total=False):
    """The keywords of `register`, whose docstring explains them."""

    quality: Quality | None
    smoothness: float | None
    allow_mirror: bool
    symmetric: bool
    restrict: str | None
    weights: ArrayLike | None
    all_channels: bool
    guide_labels: tuple[object, object] | None
    parameters: Parameters | None
    fixed_mask: object
    moving_mask: object
    fixed_spacing: ArrayLike | None
    moving_spacing: ArrayLike | None
    fixed_channel: int | None
    moving_channel: int | None
    level: int | None
    initial: object
    fixed_points: ArrayLike | FilePath | None
    moving_points: ArrayLike | FilePath | None
    fixed_landmarks: ArrayLike | FilePath | None
    moving_landmarks: ArrayLike | FilePath | None
    fixed_labels: object
    moving_labels: object
    warp: bool
    header_only: bool
    report: bool
    out: FilePath | None


def several(given: object) -> list[object]:
    return list(given) if isinstance(given, list | tuple) and given else [given]


def sources_of(given: object, role: str) -> list[Source]:
    images = several(given)
    return [source_of(each, role if len(images) == 1 else f"{role}[{i}]") for i, each in enumerate(images)]


def masks_of(job: Job, given: object, images: list[Source], role: str) -> list[_core.ImageInput]:
    if given is None:
        return []
    return [
        job.image_beside(mask, images[i if i < len(images) else 0], role)
        for i, mask in enumerate(several(given))
    ]


@overload
def register(
    fixed: object,
    moving: object,
    preset: Preset | None = None,
    *,
    dry_run: Literal[False] = False,
    **keywords: Unpack[PairOptions],
) -> Result: ...
@overload
def register(
    fixed: object,
    moving: object,
    preset: Preset | None = None,
    *,
    dry_run: Literal[True],
    **keywords: Unpack[PairOptions],
) -> DryRun: ...
def register(
    fixed: object,
    moving: object,
    preset: Preset | None = None,
    *,
    quality: Quality | None = None,
    smoothness: float | None = None,
    allow_mirror: bool = False,
    symmetric: bool = False,
    restrict: str | None = None,
    weights: ArrayLike | None = None,
    all_channels: bool = False,
    guide_labels: tuple[object, object] | None = None,
    parameters: Parameters | None = None,
    fixed_mask: object = None,
    moving_mask: object = None,
    fixed_spacing: ArrayLike | None = None,
    moving_spacing: ArrayLike | None = None,
    fixed_channel: int | None = None,
    moving_channel: int | None = None,
    level: int | None = None,
    initial: object = None,
    fixed_points: ArrayLike | FilePath | None = None,
    moving_points: ArrayLike | FilePath | None = None,
    fixed_landmarks: ArrayLike | FilePath | None = None,
    moving_landmarks: ArrayLike | FilePath | None = None,
    fixed_labels: object = None,
    moving_labels: object = None,
    warp: bool = True,
    header_only: bool = False,
    report: bool = False,
    out: FilePath | None = None,
    dry_run: bool = False,
    **options: Any,
) -> Result | DryRun:
    """Aligns a moving image to a fixed one.

    An image is a path, a voxwarp.Image, a NumPy array, or an image of SimpleITK, ITK or nibabel. Images and
    masks may be lists: further pairs for a preset, or one for each metric of a stage.

    Args:
        preset: translation, rigid, similarity, affine or deformable (the default). The next five lines are
            its settings, with `quality`, `smoothness` and `allow_mirror`.
        symmetric: Exchanging the images gives the inverse, and Result.inverse is set.
        restrict: The only axes along which points may move: some of "xyz", or of the fixed image's "ijk".
        weights: One for each pair of images or, if there is one pair, for each of its channels.
        all_channels: Every channel of the one pair counts, and not only the clearest.
        guide_labels: The fixed and the moving labels of the same structures, which steer the result.
        parameters: In place of a preset: parameter files, dictionaries of their keys, or a DenseStage.
        fixed_mask, moving_mask: Voxels that are not 0 count. An array lies on its image's voxels.
        fixed_spacing, moving_spacing, level: For files, as in `read_image`.
        fixed_channel, moving_channel: The one to register, from 0. Default: the one with the most structure.
        initial: A transform of voxwarp or SimpleITK, or its file, to start from.
        fixed_points, moving_points: Physical landmarks or their files, which steer the result.
        fixed_landmarks, moving_landmarks, fixed_labels, moving_labels: They only score the result.
        warp: If false, the result has no image, which saves time and memory.
        header_only: The image in `out` keeps the moving image's voxels, and a linear result is in its header.
        report: Draws the page that Result.report() gives.
        out: A folder, which gets the files that the program would write.
        dry_run: Checks the job and returns its plan, without reading a voxel.
        **options: device, allow_fallback, device_memory, threads and progress.
    """
    job = Job(out)
    core = job.core
    chosen = preset_of("deformable" if preset is None else preset, quality, smoothness, allow_mirror)
    chosen.symmetric, chosen.all_channels = (
        flag_of(symmetric, "symmetric"),
        flag_of(all_channels, "all_channels"),
    )
    chosen.restrict_to = "" if restrict is None else word_of("restrict", str(restrict))
    chosen.weights = [] if weights is None else array_of(weights, "weights").ravel().tolist()
    if parameters is None:
        core.steps = [chosen]
    elif all(each is None for each in (preset, quality, smoothness, restrict, weights)) and not (
        allow_mirror or symmetric or all_channels
    ):
        core.steps = stages_of(parameters)
    else:
        raise InputError("parameters take the place of a preset and its settings; give either")
    if str(preset) in ("motion", "sections"):
        raise InputError(f"the preset {preset} is for a series; call register_series")

    targets, sources = sources_of(fixed, "fixed"), sources_of(moving, "moving")
    for each in targets:
        each.reading = reading_of(fixed_spacing, level, fixed_channel)
    for each in sources:
        each.reading = reading_of(moving_spacing, level, moving_channel)
    target, source, images = targets[0], sources[0], targets + sources
    placed_images = [each for each in images if not isinstance(each, BareArray)]
    dimension = target.geometry.dimension
    for each in images:
        if isinstance(each, BareArray) and placed_images:
            raise no_geometry(each.role, placed_images[0].role)
        if each.geometry.dimension != dimension:
            raise InputError(f"{target.role} is {dimension}D, and {each.role} is {each.geometry.dimension}D")
    core.fixed, core.moving = [job.image(each) for each in targets], [job.image(each) for each in sources]
    core.fixed_masks = masks_of(job, fixed_mask, targets, "fixed_mask")
    core.moving_masks = masks_of(job, moving_mask, sources, "moving_mask")
    job.start_from(initial)
    core.fixed_points = job.points(fixed_points, dimension, "fixed_points")
    core.moving_points = job.points(moving_points, dimension, "moving_points")
    if guide_labels is not None:
        if not isinstance(guide_labels, list | tuple) or len(guide_labels) != 2:
            raise wrong_kind("guide_labels", guide_labels, "the fixed and the moving labels, as a pair")
        core.fixed_guide_labels = job.image_beside(guide_labels[0], target, "guide_labels[0]")
        core.moving_guide_labels = job.image_beside(guide_labels[1], source, "guide_labels[1]")
    core.header_only = flag_of(header_only, "header_only")
    if core.header_only and out is None:
        raise InputError("header_only is for the image that is written; give out")
    core.scores = _core.ScoreInputs(
        job.points(fixed_landmarks, dimension, "fixed_landmarks"),
        job.points(moving_landmarks, dimension, "moving_landmarks"),
        job.image_beside(fixed_labels, target, "fixed_labels"),
        job.image_beside(moving_labels, source, "moving_labels"),
    )
    job.warp_if(warp, source)
    core.report, core.preview = flag_of(report, "report"), True
    if flag_of(dry_run, "dry_run"):
        return job.dry_run(**options)

    result, summary = job.run(**options)
    if result.preview is None:
        raise InputError("the parameters are for a series; call register_series")
    transform, image = Transform(result.transforms[0]), None
    if stored := result.take_image():
        geometry = from_core(stored.geometry)
        array = stored.frames(1).reshape(geometry.shape + source.voxel_shape)
        image = source.restore(
            placed(array if transform._core.casts_rays else source.as_own(array), geometry, source.colour)
        )
    page = result.report() if report else None
    inverse = None if result.inverse is None else Transform(result.inverse)
    return Result(image, transform, summary, Overlay(result.preview), result, page, inverse)
