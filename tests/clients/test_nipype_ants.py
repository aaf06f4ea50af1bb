"""nipype's three interfaces to ANTs, with the kinds of settings that fMRIPrep gives them."""

import nibabel
import nitransforms
import numpy as np
import pytest
from ants_scene import INNER, SHAPE, distance, landmarks, read, read_points, save, save_pair, save_points
from nipype.interfaces import ants


def registration(fixed, moving, **more):
    return ants.Registration(
        fixed_image=fixed,
        moving_image=moving,
        transforms=["Rigid", "Affine", "SyN"],
        transform_parameters=[(0.05,), (0.08,), (0.2, 3.0, 0.0)],
        metric=["Mattes", "Mattes", "CC"],
        metric_weight=[1, 1, 1],
        radius_or_number_of_bins=[56, 56, 4],
        sampling_strategy=["Regular", "Regular", "None"],
        sampling_percentage=[0.25, 0.25, 1],
        number_of_iterations=[[100, 100], [100, 100], [40, 20]],
        convergence_threshold=[1e-6] * 3,
        convergence_window_size=[20, 20, 10],
        shrink_factors=[[2, 1]] * 3,
        smoothing_sigmas=[[2, 1], [1, 0], [1, 0]],
        sigma_units=["vox"] * 3,
        use_histogram_matching=[True] * 3,
        winsorize_lower_quantile=0.005,
        winsorize_upper_quantile=0.995,
        interpolation="LanczosWindowedSinc",
        output_warped_image=True,
        output_inverse_warped_image=True,
        random_seed=7,
        **more,
    )


def map_points(points, transforms, inverted):
    interface = ants.ApplyTransformsToPoints(
        dimension=3,
        input_file=save_points("points.csv", points),
        transforms=transforms,
        invert_transform_flags=inverted,
    )
    return read_points(interface.run().outputs.output_file)


def test_finds_a_version_that_takes_a_seed():
    assert ants.Registration().version == "2.6.5"


def test_registers_into_composites_and_reads_the_diagnostics(tmp_path):
    fixed, moving = save_pair(tmp_path)
    mask = save("mask.nii.gz", np.ones(SHAPE, "u1"))
    outputs = (
        registration(
            fixed,
            moving,
            float=True,
            verbose=True,
            write_composite_transform=True,
            initial_moving_transform_com=1,
            moving_image_masks=["NULL", "NULL", mask],
        )
        .run()
        .outputs
    )
    assert -1 <= outputs.metric_value < -0.9
    assert outputs.elapsed_time > 0
    assert np.abs(read(outputs.warped_image) - read(fixed))[INNER].mean() < 2
    assert np.abs(read(outputs.inverse_warped_image) - read(moving))[INNER].mean() < 2
    points, truth = landmarks()
    assert distance(map_points(points, [outputs.composite_transform], [False]), truth) < 0.4
    assert distance(map_points(truth, [outputs.inverse_composite_transform], [False]), points) < 0.4
    # fMRIPrep reads the composite with nitransforms.
    affine, field = nitransforms.io.itk.ITKCompositeH5.from_filename(outputs.composite_transform)
    assert (affine.to_ras().shape, field.shape[:3]) == ((4, 4), SHAPE)


@pytest.mark.parametrize("collapse", [True, False])
def test_applies_the_files_that_it_predicts(tmp_path, collapse):
    fixed, moving = save_pair(tmp_path)
    interface = registration(
        fixed, moving, collapse_output_transforms=collapse, initial_moving_transform_com=0
    )
    outputs = interface.run().outputs
    points, truth = landmarks()
    order = 1 if collapse else -1  # nipype lists them the other way round if they are not collapsed.
    back = map_points(truth, outputs.reverse_transforms[::order], outputs.reverse_invert_flags[::order])
    assert distance(back, points) < 0.4
    applied = ants.ApplyTransforms(
        input_image=moving,
        reference_image=fixed,
        transforms=outputs.forward_transforms[::-1],
        interpolation="LanczosWindowedSinc",
        float=True,
    ).run()
    np.testing.assert_allclose(read(applied.outputs.output_image), read(outputs.warped_image), atol=0.01)


def test_applies_the_identity_to_labels_and_to_a_series(tmp_path):
    fixed, _ = save_pair(tmp_path)
    labels = np.zeros(SHAPE, "i2")
    labels[10:30, 10:30, 10:30] = 7
    common = {"reference_image": fixed, "transforms": ["identity"]}
    voted = ants.ApplyTransforms(
        input_image=save("labels.nii", labels), interpolation="MultiLabel", **common
    ).run()
    assert set(np.unique(read(voted.outputs.output_image))) == {0, 7}
    assert 0 < np.count_nonzero(read(voted.outputs.output_image) != labels) < 400  # Its corners are rounded.

    series = nibabel.load(save("series.nii", np.stack([labels, 2 * labels], axis=-1)))
    series.header["pixdim"][4] = 2.5
    series.to_filename("timed.nii")
    frames = ants.ApplyTransforms(input_image="timed.nii", input_image_type=3, **common).run()
    np.testing.assert_allclose(read(frames.outputs.output_image), series.dataobj, atol=1e-3)
    assert nibabel.load(frames.outputs.output_image).header.get_zooms()[3] == 2.5
