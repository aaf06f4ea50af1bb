"""The stand-ins for ANTs, on command lines such as its scripts write."""

import os
from pathlib import Path

import nibabel
import numpy as np
import pytest
from ants_scene import SHAPE, TO_LPS, distance, landmarks, mapped, read, run, save, save_pair, to_lps
from scenes import voxels
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

PAIR = "fixed.nii.gz,moving.nii.gz"
LEVELS = "-c [ 40x10,1e-6,10 ] -f 2x1 -s 1x0vox"
AFFINE = f"-t Affine[ 0.1 ] -m MI[ {PAIR},1,32,Regular,0.25 ] {LEVELS}"
SYN = f"-t SyN[ 0.2,3,0 ] -m CC[ {PAIR},1,2 ] {LEVELS}"
SHORT = f"-m MI[{PAIR}] -c 2 -f 2 -s 0"
REGISTER = "antsRegistration -d 3 -o out"
APPLY = "antsApplyTransforms -r fixed.nii.gz"


@pytest.fixture(autouse=True)
def _pair(tmp_path):
    save_pair(tmp_path)


def written():
    return sorted(file.name[3:] for file in Path().glob("out*"))


def save_affine(file, matrix, shift=(0, 0, 0)):
    numbers = " ".join(map(str, [*np.ravel(matrix), *shift]))
    centre = " ".join(map(str, to_lps(np.array(SHAPE) / 2)))
    Path(file).write_text(
        "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {numbers}\nFixedParameters: {centre}\n"
    )


def test_is_silent_and_writes_ants_layouts():
    done = run(f"{REGISTER} -r [ {PAIR},1 ] {AFFINE} {SYN}")
    assert done.stdout + done.stderr == ""
    assert written() == ["0GenericAffine.mat", "1InverseWarp.nii.gz", "1Warp.nii.gz"]
    matrix = loadmat("out0GenericAffine.mat")
    assert {key: value.shape for key, value in matrix.items()} == {
        "AffineTransform_double_3_3": (12, 1),
        "fixed": (3, 1),
    }
    field = nibabel.load("out1Warp.nii.gz")
    assert (field.shape, field.header["intent_code"]) == ((*SHAPE, 1, 3), 1007)
    # By hand: the field in LPS first, and then the affine about its centre.
    index = (20, 22, 18)
    numbers, centre = matrix["AffineTransform_double_3_3"].ravel(), matrix["fixed"].ravel()
    point = (
        numbers[:9].reshape(3, 3) @ (to_lps(index) + field.dataobj[(*index, 0)] - centre)
        + centre
        + numbers[9:]
    )
    forward = "-t out1Warp.nii.gz -t out0GenericAffine.mat"
    np.testing.assert_allclose(mapped([to_lps(index)] * 2, forward)[0], point, atol=1e-4)
    points, truth = landmarks()
    assert distance(mapped(points, forward), truth) < 0.4
    assert distance(mapped(truth, "-t [out0GenericAffine.mat,1] out1InverseWarp.nii.gz"), points) < 0.4


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (f"-t SyN[0.1] {SHORT}", "0InverseWarp.nii.gz 0Warp.nii.gz"),
        (f"-r Identity -t syn[0.1] {SHORT}", "0GenericAffine.mat 1InverseWarp.nii.gz 1Warp.nii.gz"),
        (f"-t SyN[0.1] {SHORT} -t BSplineSyN[0.1,26] {SHORT}", "0InverseWarp.nii.gz 0Warp.nii.gz"),
        (
            f"-z 0 -r [{PAIR},2] -t Translation[1] {SHORT} -t Rigid[1] {SHORT} -t Similarity[1] {SHORT}",
            "0DerivedInitialMovingTranslation.mat 1Translation.mat 2Rigid.mat 3Similarity.mat",
        ),
        (f"-z 0 -r [turn.txt,1] -t Affine[1] {SHORT}", "1Affine.mat"),
        (f"-a -t Rigid[1] {SHORT}", "Composite.h5 InverseComposite.h5"),
        (
            f"-r field.nii -r turn.txt -t SyN[0.1] {SHORT}",
            "0GenericAffine.mat 1Warp.nii.gz 2InverseWarp.nii.gz 2Warp.nii.gz",
        ),
    ],
)
def test_names_its_files_as_ants_does(flags, names):
    save_affine("turn.txt", np.eye(3), [1, 0, 0])
    save("field.nii", np.full((*SHAPE, 1, 3), 0.5, "f4"), intent="vector")
    run(f"{REGISTER} {flags}")
    assert written() == names.split()


def test_gives_one_mapping_whether_collapsed_or_not():
    stages = f"-r [{PAIR},1] -t Rigid[0.1] {SHORT} {AFFINE} {SYN} -t SyN[0.1] -m GC[{PAIR}] -c 2 -f 1 -s 0"
    points = landmarks()[0]
    run(f"{REGISTER} -a 1 -z 0 {stages}")
    apart = mapped(points, "-t outComposite.h5")
    run(f"{REGISTER} --float 1 {stages.replace('CC', 'cc')}")
    assert "AffineTransform_float_3_3" in loadmat("out0GenericAffine.mat")
    assert distance(mapped(points, "-t out1Warp.nii.gz out0GenericAffine.mat"), apart) < 0.02


def test_takes_masks_by_stage_and_restricts_a_field():
    mask = np.zeros(SHAPE, "u1")
    mask[:15] = 1
    save("mask.nii", mask)
    run(f"{REGISTER} -x [NULL,NULL] {AFFINE} -g 1x1x1 -x [mask.nii,NA] {SYN} -g 0x1x0")
    field = read("out1Warp.nii.gz")
    assert np.abs(field[..., [0, 2]]).max() == 0
    assert np.abs(field[:15]).max() > 0.2 > 100 * np.abs(field[30:]).max()


def test_rounds_a_mask_and_passes_over_a_level_that_misses_it():
    mask = np.full(SHAPE, 0.01, "f4")
    mask[18:22, 18:24, 16:20] = 0.9
    stage = f"-t SyN[0.1] -m CC[{PAIR},1,1] -c 2x2 -f 20x1 -s 0"
    assert "the next level goes on" in run(f"{REGISTER} -x {save('mask.nii', mask)} {stage}").stderr
    field = read("out0Warp.nii.gz")
    assert field[20, 20, 18].any()
    assert not field[:8].any()


def test_warns_of_a_restriction_that_belongs_to_another_stage():
    assert "stage 0, which takes 12" in run(f"{REGISTER} {AFFINE} {SYN} -g 0x1x0").stderr


def test_repeats_itself_for_a_seed_on_any_number_of_threads(monkeypatch):
    def digits(flags=""):
        run(f"{REGISTER} {AFFINE} {SYN} {flags}")
        return Path("out0GenericAffine.mat").read_bytes(), read("out1Warp.nii.gz").tobytes()

    first = digits("--random-seed 5")
    monkeypatch.setenv("NSLOTS", "1")
    assert digits() != first
    monkeypatch.setenv("ANTS_RANDOM_SEED", "5")
    assert digits() == first


def test_prints_no_heading_for_a_level_without_iterations():
    lines = run(f"{REGISTER} -v -t SyN[0.1] -m MI[{PAIR}] -c 3x0 -f 2x1 -s 1mm").stdout.splitlines()
    rows = [line.split(",") for line in lines if "DIAGNOSTIC" in line]
    assert [row[0] for row in rows] == ["XXDIAGNOSTIC"] + [" 1DIAGNOSTIC"] * 3
    assert [int(row[1]) for row in rows[1:]] == [1, 2, 3]
    assert lines[-1].startswith("Total elapsed time: ")


def test_warns_of_a_result_that_is_not_ok():
    save("noise.nii", np.random.default_rng(1).random(SHAPE, "f4"))
    assert (
        "the verdict is"
        in run(f"{REGISTER} -t Rigid[0.1] -m MI[fixed.nii.gz,noise.nii] -c 5 -f 1 -s 0").stderr
    )


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (f"-t TimeVaryingVelocityField[0.1] {SHORT}", "TimeVaryingVelocityField is not supported"),
        (f"-t Rigid[0.1] -m Demons[{PAIR}] -c 1 -f 1 -s 0", "Demons is not supported"),
        (f"-t Rigid {SHORT}", "needs a step"),
        (f"{AFFINE} -t SyN[0.1]", "each stage needs one"),
        (f"{AFFINE} -m CC[{PAIR}]", "2 groups of --metric"),
        (f"-t Rigid[0.1] -m MI[{PAIR}] -c 2x2 -f 2 -s 0", "each of the 2 levels"),
        (f"-t Rigid[0.1] -m MI[{PAIR}] -c 2.0 -f 2 -s 0", "not a whole number"),
        (f"{AFFINE} -x absent.nii", "absent.nii"),
        (f"{AFFINE} -r absent.mat", "absent.mat"),
        (f"{AFFINE} -o nowhere/out", "nowhere"),
        (f"{AFFINE} -o [out,warped.what]", "warped.what"),
        (f"{AFFINE} -d 2", "is 3D"),
        (f"{AFFINE} -d 4", "2 or 3 dimensions"),
        (f"{AFFINE} --save-state state.h5", "--save-state"),
        (f"{AFFINE} --float=1", "space"),
        (f"{AFFINE} --verbos", "did you mean --verbose"),
        (f"{AFFINE} -w [0.1,0.9", "never closed"),
    ],
)
def test_refuses_by_name_and_writes_nothing(flags, text):
    assert text in run(f"{REGISTER} {flags}", status=1).stderr
    assert sorted(os.listdir()) == ["fixed.nii.gz", "moving.nii.gz"]


def test_takes_a_volume_of_one_plane_for_a_picture():
    plane = read("fixed.nii.gz")[:, :, 18:19]
    save("one.nii.gz", plane)
    save("shifted.nii.gz", np.roll(plane, 2, axis=0))
    run(
        "antsRegistration -d 2 -o [p,warped.nii.gz] -r [one.nii.gz,shifted.nii.gz,0] -t Translation[0.1] "
        "-m MeanSquares[one.nii.gz,shifted.nii.gz] -c 100 -f 1 -s 0"
    )
    assert loadmat("p0GenericAffine.mat")["AffineTransform_double_2_2"][4:, 0] == pytest.approx(
        [3, 0], abs=0.1
    )
    run("antsApplyTransforms -d 2 -i shifted.nii.gz -r one.nii.gz -t p0GenericAffine.mat -o again.nii.gz")
    assert read("again.nii.gz").shape == plane.shape[:2]
    np.testing.assert_allclose(read("again.nii.gz"), read("warped.nii.gz"), atol=1e-3 * plane.max())


def test_prints_a_size_and_its_help():
    assert run("PrintHeader fixed.nii.gz 2").stdout == "40x44x36\n"
    assert "--reference-image" in run("antsApplyTransforms --help").stdout
    assert "--shrink-factors" in run("antsRegistration", status=1).stdout


def test_applies_the_first_transform_first_and_may_replace_its_input():
    save_affine("shift.txt", np.eye(3), [3, 0, 0])
    save_affine("grow.txt", np.eye(3) / 2)
    points = to_lps(voxels(SHAPE))
    save("x.nii", points[..., 0].astype("f4"))
    run(f"{APPLY} -i x.nii -o x.nii -t shift.txt -t identity -t grow.txt")
    centre = to_lps(np.array(SHAPE) / 2)
    assert read("x.nii").dtype == "f8"
    np.testing.assert_allclose(read("x.nii"), (points[..., 0] + 3 - centre[0]) / 2 + centre[0], atol=1e-4)

    expected = mapped(points[3, 4], "-t shift.txt grow.txt")
    run(f"{APPLY} -o [field.nii.gz,1] -t shift.txt grow.txt")
    np.testing.assert_allclose(read("field.nii.gz")[3, 4, :, 0] + points[3, 4], expected, atol=1e-4)
    run("antsApplyTransforms -o Linear[back.txt,1] -t shift.txt grow.txt")
    np.testing.assert_allclose(mapped(expected, "-t back.txt"), points[3, 4], atol=1e-4)
    run("antsApplyTransforms -o CompositeTransform[both.h5] -t field.nii.gz back.txt")
    np.testing.assert_allclose(mapped(points[3, 4], "-t both.h5"), points[3, 4], atol=1e-4)


def test_rounds_and_saturates_casts_and_keeps_large_labels():
    values = np.resize(np.array([254.6, 300, -4, 1.4], "f4"), SHAPE)
    run(f"{APPLY} -i {save('values.nii', values)} -o cast.nii -u uchar")
    np.testing.assert_array_equal(read("cast.nii"), np.resize([255, 255, 0, 1], SHAPE))
    for dtype in ("u4", "f8"):
        labels = np.resize(np.array([614454277, 0, 614454278], dtype), SHAPE)
        run(f"{APPLY} -i {save('labels.nii', labels)} -o kept.nii -n GenericLabel")
        np.testing.assert_array_equal(read("kept.nii"), labels)


def test_turns_vectors_but_not_channels():
    turn = Rotation.from_rotvec([0.1, 0.2, 0.3]).as_matrix()
    save_affine("turn.txt", turn)
    save("vectors.nii", np.broadcast_to(np.array([1, 2, 3], "f4"), (*SHAPE, 1, 3)), intent="vector")
    axes = np.sign(TO_LPS[:3, :3])
    for kind, change in (("6", turn.T), ("vector", axes @ turn.T @ axes), ("4", np.eye(3))):
        run(f"{APPLY} -i vectors.nii -o turned.nii -t turn.txt -e {kind}")
        np.testing.assert_allclose(read("turned.nii")[20, 22, 18, 0], change @ [1, 2, 3], atol=1e-4)


def test_blends_tensors_as_logarithms_and_follows_their_principal_direction():
    def save_tensors(diagonals):
        lower = np.zeros((*SHAPE, 1, 6), "f4")
        lower[..., 0, [0, 2, 5]] = diagonals
        return save("tensors.nii", lower, np.diag([-1, -1, 1, 1]), "symmetric matrix")

    diagonals = np.zeros((*SHAPE, 3))
    diagonals[10], diagonals[11] = [1e-3, 4e-3, 2e-4], [4e-3, 1e-3, 2e-4]
    save_affine("half.txt", np.eye(3), [0.4, 0, 0])
    line = "antsApplyTransforms -e 2 -r tensors.nii -o out.nii -i"
    run(f"{line} {save_tensors(diagonals)} -t half.txt")
    blended = read("out.nii")[9:12, 5, 5, 0][:, [0, 2, 5]]
    # The background takes no part.
    expected = [[0, 0, 0], diagonals[10, 0, 0] ** 0.6 * diagonals[11, 0, 0] ** 0.4, diagonals[11, 0, 0]]
    np.testing.assert_allclose(blended, expected, rtol=1e-4)

    save_affine("shear.txt", [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]])
    run(f"{line} {save_tensors([1e-3, 4e-3, 2e-4])} -t shear.txt")
    xx, xy, yy = read("out.nii")[25, 10, 10, 0, :3]
    lengths, directions = np.linalg.eigh([[xx, xy], [xy, yy]])
    np.testing.assert_allclose(lengths, [1e-3, 4e-3], rtol=1e-4)
    assert directions[0, 1] / directions[1, 1] == pytest.approx(-0.5, abs=1e-3)


def test_warps_one_volume_of_a_series_and_a_series_of_planes():
    series = np.stack([read("fixed.nii.gz"), read("moving.nii.gz")], axis=-1)
    run(f"{APPLY} -e 3 -i {save('series.nii', series)} --time-index 1 -o one.nii")
    np.testing.assert_allclose(read("one.nii"), series[..., 1], atol=1e-3)
    assert "no frame 2" in run(f"{APPLY} -e 3 -i series.nii --time-index 2 -o one.nii", status=1).stderr
    assert "4D" in run(f"{APPLY} -i series.nii -o one.nii", status=1).stderr
    plane = save("plane.nii", series[:30, :, 0, 0])
    run(f"antsApplyTransforms -d 2 -e 3 -i fixed.nii.gz -r {plane} -o planes.nii")
    np.testing.assert_allclose(read("planes.nii"), series[:30, ..., 0], atol=1e-3)
    assert nibabel.load("planes.nii").header.get_zooms()[2] == 2


def test_keeps_the_other_columns_of_a_table_and_names_a_bad_row():
    save_affine("shift.txt", np.eye(3), [1, 2, 3])
    Path("in.csv").write_bytes(b'\xef\xbb\xbfx,y,z,name\r\n0.5, -2,"1e1","left, upper"\r\n\r\n')
    line = "antsApplyTransformsToPoints -d 3 -i in.csv -t shift.txt -o"
    run(f"{line} out.csv")
    assert Path("out.csv").read_text("utf-8-sig") == 'x,y,z,name\n1.5,0,13,"left, upper"\n'
    assert ".csv" in run(f"{line} out.txt", status=1).stderr
    Path("in.csv").write_text("x,y,z\n1,2,3\n4;5;6\n")
    assert "in.csv:3" in run(f"{line} out.csv", status=1).stderr
    Path("in.csv").write_text("1,2,3\n4,5,6\n")
    assert "header" in run(f"{line} out.csv").stderr
