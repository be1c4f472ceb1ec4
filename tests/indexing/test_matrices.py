import json

import numpy as np
import pytest
from scipy.io import savemat

import gdl_gui as gdl
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import silent
from gdl_gui.formats.stacks import read_stack
from tests.storage.contents import spd_stack

S = spd_stack(30, 4)
LABELS = ["rest", "move it"] * 15


def cells(values):
    array = np.empty(len(values), object)
    array[:] = list(values)
    return array


@pytest.mark.parametrize(
    ("name", "write", "labels"),
    [
        ("a.npy", lambda path: np.save(path, S), None),
        ("a.npy", lambda path: np.save(path, np.asfortranarray(S.T, ">f8")), None),
        ("a.npz", lambda path: np.savez(path, covs=S, labels=LABELS, name="a study"), LABELS),
        ("a.npz", lambda path: np.savez_compressed(path, X=S, y=np.arange(30) % 2), ["0", "1"] * 15),
        ("a.mat", lambda path: savemat(path, {"C": S.T, "labels": np.ones(30)}), ["1"] * 30),
        ("a.mat", lambda path: savemat(path, {"C": S.T, "Labels": LABELS}), LABELS),
        ("a.mat", lambda path: savemat(path, {"C": cells(S), "labels": cells(LABELS)}), LABELS),
    ],
)
def test_matrices_come_out_as_they_went_in(name, write, labels, cli, tmp_path):
    write(tmp_path / name)
    code, out, _ = cli("import", tmp_path / name, "-l", tmp_path / "L", "--json")
    assert (code, json.loads(out)["regions"]) == (0, 30)
    (tmp_path / name).unlink()
    assert cli("export", tmp_path / "out.npz", "-l", tmp_path / "L")[0] == 0
    with np.load(tmp_path / "out.npz") as stored:
        np.testing.assert_allclose(stored["matrices"], S, atol=1e-12)
        assert stored["labels"].tolist() == (labels or [""] * 30)


@pytest.mark.parametrize("turned", [False, True])
def test_a_cube_is_told_by_its_symmetry(turned, tmp_path):
    np.save(tmp_path / "a.npy", np.moveaxis(S[:4], 0, 2) if turned else S[:4])
    assert np.array_equal(read_stack(tmp_path / "a.npy").matrices, S[:4])


def spoilt(row, matrix):
    stack = S.copy()
    stack[row] = matrix
    return stack


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"S": spoilt(7, np.ones((4, 4)))}, "row 7: not positive definite.*shrinkage"),
        ({"S": spoilt([2, 9], np.nan)}, "rows 2, 9: NaN"),
        ({"S": spoilt(3, np.triu(S[3]))}, "row 3: not symmetric"),
        ({"S": S[:, :3]}, r"not \(30, 3, 4\)"),
        ({"S": S[:0]}, "no matrices"),
        ({"S": S * 1j}, "real numbers"),
        ({"S": S, "labels": LABELS[1:]}, "30 matrices but 29"),
        ({"S": cells(S)}, "Python objects"),
        ({"covs": np.triu(S), "means": S[:2]}, "not symmetric"),
        ({"train": S, "test": S}, "name the one variable"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_library(arrays, message, cli, tmp_path, home):
    np.savez(file := tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message) as refusal:
        gdl.Library.of_anything(file, 0.0, silent)
    assert cli("import", file, "-l", tmp_path / "L") == (1, "", f"{refusal.value}\n")
    assert not home.exists()
    assert not (tmp_path / "L").exists()


@pytest.mark.parametrize("content", [b"", b"1,2\n3,4\n", b"\x93NUMPY\x01", b"PK\x03\x04", b"MATLAB 5.0"])
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "a.npy").write_bytes(content)
    with pytest.raises(InputError, match=r"Cannot read a\.npy"):
        read_stack(tmp_path / "a.npy")


def test_shrinkage_and_variable_on_request(cli, tmp_path):
    np.savez(file := tmp_path / "a.npz", train=S, test=spoilt(7, np.ones((4, 4)))[:8])
    assert cli("import", file, "-l", tmp_path / "L", "--variable", "test", "--shrinkage", 0.1)[0] == 0
    assert cli("export", tmp_path / "out.npz", "-l", tmp_path / "L")[0] == 0
    with np.load(tmp_path / "out.npz") as stored:
        np.testing.assert_allclose(stored["matrices"][7], 0.9 + 0.1 * np.eye(4))


def test_importing_again_updates_the_matrices_and_keeps_edits(tmp_path, folder):
    np.savez(file := tmp_path / "a.npz", S=S, labels=LABELS, names=[f"trial {n}" for n in range(30)])
    with gdl.Library(tmp_path / "L") as library:
        hit = library.import_matrices(file).search(S[3], k=1)[0]
        assert (hit.region.image.path, hit.region.label) == ("trial 3", "move it")
        library.label([hit], "mine")
        np.savez(file, S=2 * S[:20])
        hit = library.import_matrices(file).search(2 * S[3], k=1)[0]
        assert (hit.region.label, hit.distance < 1e-6, len(library.images())) == ("mine", True, 20)
        assert len(library.import_matrices(S[:1]).images()) == 21
        with pytest.raises(InputError, match="holds 4×4 matrices, so 3×3"):
            library.import_matrices(spd_stack(5, 3))
        with pytest.raises(InputError, match="pictures need one of their own"):
            library.index(folder)


def test_the_commands_speak_of_matrices(cli, tmp_path):
    np.savez(tmp_path / "m.npz", matrices=[np.eye(2), 2 * np.eye(2)], labels=["image", "b"])
    library = "-l", tmp_path / "L"
    cli("import", tmp_path / "m.npz", *library)
    cli("exclude", "m[1]", *library)
    assert cli("list", *library)[1].splitlines() == [
        "matrix  size  label",
        "m[0]    2×2   image",
        "m[1]    2×2   b      excluded",
    ]
    assert cli("export", tmp_path / "o.csv", *library)[1].startswith("Wrote 1 matrix to")
    assert cli("delete", "--label", "b", "-y", *library)[1] == "Took the label from 1 matrix.\n"
    assert "library's matrices" in cli("exclude", "m[2]", *library)[2]
