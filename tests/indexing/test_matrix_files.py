"""Matrices as they are really saved."""

import struct

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import gdl_gui as gdl
from gdl_gui.base.errors import InputError
from gdl_gui.formats import variables
from gdl_gui.formats.stacks import read_stack
from tests.indexing.test_matrices import LABELS, S, cells

CHANNELS = ["Fz", "Cz", "Pz", "Öz"]
NUMBERS = np.arange(30) % 3
RECORDINGS = np.random.default_rng(0).normal(size=(30, 4, 50))
STRING = object()


def save_v73(path, contents):
    """As MATLAB does: axes reversed, text as UTF-16, and cells as references."""

    def write(group, name, value):
        kind = "double"
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for field, inner in value.items():
                write(node, field, inner)
        elif value is STRING:
            node, kind = group.create_dataset(name, data=np.uint32([[0xDD000000, 2, 1, 1, 1, 1]])), "string"
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=np.uint16([[*map(ord, value)]]).T), "char"
        elif isinstance(value, list):
            held = group.file.require_group("#refs#")
            references = [[write(held, str(len(held)), cell).ref] for cell in value]
            node, kind = group.create_dataset(name, data=references, dtype=h5py.ref_dtype), "cell"
        else:
            stored = np.ascontiguousarray(np.atleast_2d(value).T)
            pairs = [("real", "f8"), ("imag", "f8")]
            node = group.create_dataset(name, data=stored.view(pairs) if stored.dtype.kind == "c" else stored)
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in contents.items():
            write(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + b"\0" * (-len(content) % 8)


def save_v7(path, contents):
    """SciPy writes no `string`, which is an array of class 17 that names itself and has no dimensions."""

    def stored(value):
        if isinstance(value, dict):
            return {name: stored(inner) for name, inner in value.items() if inner is not STRING}
        return cells(value) if isinstance(value, list) else value

    savemat(path, stored(contents), do_compression=True)
    handle = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"")
    for name in (name for name, value in contents.items() if value is STRING):
        names = b"".join(element(1, text) for text in (name.encode(), b"MCOS", b"string"))
        body = element(6, struct.pack("<II", 17, 0)) + names + element(14, handle + element(6, bytes(4)))
        path.write_bytes(path.read_bytes() + element(14, body))


@pytest.mark.parametrize("save", [save_v7, save_v73])
@pytest.mark.parametrize(
    "contents",
    [
        {"C": S.T, "labels": LABELS, "channels": CHANNELS, "note": STRING, "site": STRING},
        {"C": list(S), "y": LABELS, "label": CHANNELS, "X": RECORDINGS},
        {
            "subject": {
                "eeg": {"C": S.T + 0j, "labels": LABELS},
                "chanlocs": {"labels": CHANNELS},
                "age": 31.0,
            }
        },
        {
            "trials": [{"cov": one, "label": text} for one, text in zip(S, LABELS, strict=True)],
            "ch": CHANNELS,
        },
    ],
    ids=lambda contents: " ".join(contents),
)
def test_matlab_files(save, contents, tmp_path):
    save(tmp_path / "a.mat", contents)
    stack = read_stack(tmp_path / "a.mat")
    np.testing.assert_allclose(stack.matrices, S)
    assert (stack.labels, stack.channel_names, stack.notes) == (LABELS, CHANNELS, ())


def test_a_struct_array(tmp_path):
    trials = np.empty(30, [("cov", object), ("label", object)])
    trials["cov"], trials["label"] = cells(S), LABELS
    savemat(tmp_path / "a.mat", {"trials": trials})
    stack = read_stack(tmp_path / "a.mat")
    assert np.array_equal(stack.matrices, S)
    assert stack.labels == LABELS


@pytest.mark.parametrize("save", [save_v7, save_v73])
def test_a_matlab_file_past_the_limit_is_refused_before_it_is_unpacked(save, tmp_path, monkeypatch):
    save(path := tmp_path / "a.mat", {"S": np.zeros((4, 4, 9000)), "note": STRING})
    monkeypatch.setattr(variables, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="limit"):
        read_stack(path)


@pytest.mark.parametrize(
    ("arrays", "labels"),
    [
        ({"X": RECORDINGS, "C": S, "V": np.linalg.eigh(S)[1], "y": NUMBERS, "info": cells([{}])}, "012"),
        ({"C": S + 1e-17j, "labels": np.eye(3)[NUMBERS]}, "012"),
        ({"C": S, "Y": np.eye(3, dtype=bool)[NUMBERS].T, "classes": ["a", "b", "c"]}, "abc"),
        ({"X_test": S, "y_train": 0 * NUMBERS, "y_test": NUMBERS}, "012"),
        ({"field": S.reshape(5, 3, 2, 4, 4), "labels": NUMBERS.reshape(5, 3, 2)}, "012"),
        ({"field": S.reshape(5, 6, 4, 4).T, "labels": NUMBERS.reshape(5, 6).T}, "012"),
    ],
)
def test_the_stack_and_its_labels_are_found(arrays, labels, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    stack = read_stack(tmp_path / "a.npz")
    np.testing.assert_allclose(stack.matrices, S)
    assert (stack.labels, stack.notes) == (list(labels) * 10, ())


@pytest.mark.parametrize(
    ("name", "arrays", "reason"),
    [
        ("a.npz", {"labels": cells(LABELS)}, "labels cannot be read, since it holds Python objects"),
        ("a.npz", {"y": NUMBERS[1:]}, "y has the shape (29,)"),
        ("a.npz", {"labels": np.ones((30, 2))}, "labels has the shape (30, 2)"),
        ("a.npz", {"condition": NUMBERS}, "if condition holds them"),
        ("7.mat", {"labels": STRING}, "cellstr"),
        ("73.mat", {"labels": STRING}, "cellstr"),
    ],
)
def test_labels_are_never_dropped_in_silence(name, arrays, reason, cli, tmp_path):
    save = {"7.mat": save_v7, "73.mat": save_v73}.get(name, lambda path, held: np.savez(path, **held))
    save(tmp_path / name, {"S": S} | arrays)
    code, out, _ = cli("import", tmp_path / name, "-l", tmp_path / "L")
    assert code == 0
    assert "No labels were taken" in out
    assert reason in out


def test_a_field_names_its_places_and_leaves_out_its_background(tmp_path):
    field = S.reshape(5, 6, 4, 4).copy()
    field[0], field[1, 0] = 0, np.nan
    with gdl.Library(tmp_path / "L") as library:
        hit = library.import_matrices(field, np.arange(30).reshape(5, 6)).search(S[15], k=1)[0]
        assert (hit.region.image.path, hit.region.label, len(library.images())) == ("array1[2, 3]", "15", 23)
        assert "7 places" in library.problems()[0].reason


def test_channel_names_name_the_rows(tmp_path):
    np.savez(file := tmp_path / "a.npz", S=S, ch_names=CHANNELS)
    with gdl.Library(tmp_path / "L") as library:
        assert library.import_matrices(file).state.row_names == tuple(CHANNELS)
        assert not library.problems()
        with pytest.raises(InputError, match="4 rows, but there are 3 channel names"):
            library.import_matrices(S, channel_names=CHANNELS[1:])
        assert library.import_matrices(S, channel_names=CHANNELS[::-1]).state.row_names == tuple(CHANNELS)
        assert "may not be comparable" in library.problems()[0].reason


def test_a_label_follows_its_name_when_rows_are_dropped_added_or_shuffled(tmp_path):
    names, rows = np.array([f"trial {n}" for n in range(30)]), [29, 7, 25, 3, 1]
    np.savez(file := tmp_path / "a.npz", S=S[:20], names=names[:20])
    with gdl.Library(tmp_path / "L") as library:
        library.import_matrices(file)
        for row in (2, 3):
            library.label(library.search(S[row], k=1)[:1], f"was {row}")
        np.savez(file, S=S[rows], names=names[rows])
        assert [image.path for image in library.import_matrices(file).images()] == names[rows].tolist()
        assert [library.search(S[row], k=1)[0].region.label for row in rows] == ["", "", "", "was 3", ""]
        np.savez(file, S=S, names=names)
        assert library.import_matrices(file).search(S[2], k=1)[0].region.label == "was 2"


def test_a_label_follows_a_matrix_with_no_name_and_never_passes_to_a_new_one(tmp_path):
    np.savez(file := tmp_path / "a.npz", S=S[:20])
    with gdl.Library(tmp_path / "L") as library:
        library.import_matrices(file)
        for row in (0, 3):
            library.label(library.search(S[row], k=1)[:1], f"was {row}")
        np.savez(file, S=S[rows := [29, 7, 3, 1]])
        library.import_matrices(file)
        assert [library.search(S[row], k=1)[0].region.label for row in rows] == ["", "", "was 3", ""]


def test_labels_of_trials_go_with_every_band_and_subject(tmp_path):
    stack, labels = np.eye(2) * np.arange(1, 4)[:, None, None], np.array([7, 8, 9])
    np.savez(tmp_path / "a.npz", trainCovs=np.stack([stack, stack], axis=1), trainLabels=labels)
    assert read_stack(tmp_path / "a.npz").labels == list("778899")
    subjects = np.array([(stack.T, labels), (stack.T, labels - 3)], [("covs", "O"), ("labels", "O")])
    savemat(tmp_path / "a.mat", {"subjects": subjects})
    found = read_stack(tmp_path / "a.mat")
    assert (found.matrices[:, 0, 0].tolist(), found.labels) == ([1, 2, 3] * 2, list("789456"))
