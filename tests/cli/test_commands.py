import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import gdl_gui as gdl
from tests.matrices import reference_distances
from tests.scenes import BALLS

BOX = "40,50,60,60"


@pytest.fixture
def run(cli, library):
    def with_json(*arguments):
        code, out, _ = cli(*arguments, "--library", library.path, "--json")
        assert code == 0
        return json.loads(out)

    return with_json


def test_index_list_search_and_npz_agree(cli, folder, tmp_path):
    (folder / "broken.jpg").write_bytes(b"no picture")
    indexed = json.loads(cli("index", folder, "--json")[1])
    assert indexed["images"] == 6 and [problem["path"] for problem in indexed["problems"]] == ["broken.jpg"]
    listed = json.loads(cli("list", "--library", folder, "--json")[1])
    assert len(listed["regions"]) == indexed["regions"] and {one["source"] for one in listed["regions"]} == {
        "whole",
        "window",
    }
    assert cli("export", tmp_path / "all.npz", "--library", indexed["library"], "--format", "npz")[0] == 0
    with np.load(tmp_path / "all.npz") as file:
        stored = dict(file)
    assert stored["ids"].tolist() == [one["id"] for one in listed["regions"]]
    assert stored["codes"].shape == (indexed["regions"], stored["dictionary"].shape[1])

    found = json.loads(
        cli(
            "search", folder / "a.png", "--box", BOX, "-l", folder, "--other-images", "--no-refine", "--json"
        )[1]
    )
    distances = reference_distances(stored["matrices"], gdl.describe(folder / "a.png", BALLS["a.png"])[0])
    best = np.argmin(np.where(stored["images"] == "a.png", np.inf, distances))
    assert found["query"]["sct"] and found["results"][0]["id"] == stored["ids"][best]
    assert found["results"][0]["distance"] == pytest.approx(distances[best])
    assert found["results"][0]["sct"] == np.flatnonzero(stored["codes"][best] > stored["epsilon"]).tolist()


def test_train_save_load_and_refusal(run, cli, library, tmp_path):
    file = tmp_path / "dictionary.npz"
    trained = run("train", "--atoms", 20, "--beta", 0.1, "--iterations", 15, "--save", file)
    assert (trained["atoms"], trained["beta"], trained["iterations"]) == (20, 0.1, 15)
    assert len(run("train", "--cross-validate")["trials"]) == 30
    assert run("train", "--load", file)["atoms"] == library.dictionary.atom_count == 20
    assert "--overwrite" in cli("train", "--save", file, "-l", library.path)[2]
    assert (
        "every code is empty" in cli("train", "--beta", 0.99, "-l", library.path)[2]
        and library.dictionary.beta == 0.1
    )
    run("index", "--descriptor", "texture")
    code, _, error = cli("train", "--load", file, "-l", library.path)
    assert code == 1 and "made for the descriptor appearance" in error


def test_feedback_saving_and_exporting_a_search(run, tmp_path):
    first = run("search", "a.png", "--box", BOX, "-k", 8)["results"]
    marks = ("--relevant", first[0]["id"], "--irrelevant", first[7]["id"])
    marked = run("search", "a.png", "--box", BOX, *marks, "--save-as", "balls")["results"]
    assert [one["score"] for one in marked] == sorted(one["score"] for one in marked)
    cutoff = (marked[4]["score"] + marked[5]["score"]) / 2
    again = run(
        "search", "--saved", "balls", "--cutoff", cutoff, "--export", tmp_path / "n.csv", "--format", "counts"
    )
    # A cut-off also looks through the pictures, which may give an object a nearer box.
    scores = {one["image"]: one["score"] for one in again["results"]}
    assert len(again["results"]) == 5 and all(scores[one["image"]] <= one["score"] for one in marked[:5])
    assert marked[0]["id"] in [one["id"] for one in again["results"]]
    assert (tmp_path / "n.csv").read_text("utf-8-sig").split() == [
        "image,page,count",
        *(f"{name},0,1" for name in BALLS),
    ]


def test_evaluate_prints_a_table_and_draws_it(run, cli, library, tmp_path):
    scores = run("evaluate", "--method", "exact", "--method", "bucket", "--plot", tmp_path / "plot.svg")[
        "methods"
    ]
    assert [(one["method"], one["accuracy"] == 1) for one in scores] == [("exact", True), ("bucket", False)]
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}rect")) == 1 + 2 * 5
    assert cli("evaluate", "--method", "scan", "-l", library.path)[1].split()[:3] == [
        "method",
        "accuracy",
        "recall",
    ]


def test_a_metric_is_learned_saved_applied_and_forgotten(cli, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(240) % 3
    # The class shows only in one entry, beneath larger noise in the others.
    logs = random.normal(size=(240, 6)) * [0.05, 1, 1, 1, 1, 1] + 0.3 * labels[:, None] * np.eye(6)[0]
    np.savez(tmp_path / "m.npz", matrices=np.exp(logs)[:, :, None] * np.eye(6), labels=labels)

    def run(*arguments):
        return json.loads(cli(*arguments, "-l", tmp_path / "library", "--json")[1])

    def precision():
        return np.mean([one["label"] == "0" for one in run("search", "m[0]")["results"]])

    run("import", tmp_path / "m.npz")
    before, learned = precision(), run("learn", "--save", tmp_path / "metric")
    assert (
        learned["in_use"]
        and learned["precision_after"] > learned["precision_before"]
        and precision() > before
    )
    assert not run("learn", "--forget")["in_use"] and precision() == before
    assert run("learn", "--load", tmp_path / "metric")["in_use"] and precision() > before
    assert [one["examples_per_class"] for one in run("evaluate", "--learning")["learning"]] == [5, 10, 15, 30]


def test_sub_folders_serve_as_labels(cli, tmp_path):
    from PIL import Image

    from tests.scenes import ground

    for number in range(14):
        (tmp_path / "in" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(ground(number, 48, 48) // (1 + 3 * (number % 2))).save(
            tmp_path / "in" / "ab"[number % 2] / f"{number}.png"
        )
    cli("index", tmp_path / "in", "--regions", "whole")
    rows = json.loads(cli("evaluate", "--by-folder", "-l", tmp_path / "in", "--json")[1])["learning"]
    assert [row["method"] for row in rows] == ["metric", "kernel"] and rows[0]["learned_accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("index", "no-such-folder"), "does not exist"),
        (("index", "--descriptor", "best"), "choose from appearance"),
        (("search", "a.png", "--box", "1,2,3"), "X,Y,W,H"),
        (("search", "a.png", "-k", "0"), "at least 1"),
        (("search",), "either an image"),
        (("export", "out.xyz"), "--format"),
        (("learn",), "two different labels"),
    ],
)
def test_a_mistake_is_one_sentence(cli, library, arguments, cause):
    code, out, error = cli(*arguments, "--library", library.path)
    assert (code, out, error.count("\n")) == (1, "", 1) and cause in error


def test_a_label_cannot_drive_the_terminal(cli, library):
    library.draw("b.png", BALLS["b.png"], "\x1b[2J[bold]x")
    out = cli("search", "a.png", "--label", "\x1b[2J[bold]x", "-l", library.path)[1]
    assert r"\x1b[2J[bold]x" in out and "\x1b" not in out


def test_neither_the_command_line_nor_the_api_imports_qt(library):
    script = (
        "import sys, gdl_gui; from gdl_gui.cli.main import app;"
        "[getattr(gdl_gui, name) for name in gdl_gui.__all__];"
        "app(['search', 'a.png', '-l', sys.argv[1]], standalone_mode=False);"
        "sys.exit('PySide6' in sys.modules)"
    )
    assert (
        "exact over"
        in subprocess.run(
            [sys.executable, "-c", script, library.path], capture_output=True, text=True, check=True
        ).stdout
    )


def test_json_has_the_notes_of_an_export(run, library, folder, tmp_path):
    for name in ("a.png", "b.png"):
        library.draw(name, BALLS[name], "ball")
    assert run("search", "a.png", "--box", BOX, "--export", tmp_path / "hits.csv")["notes"] == []
    (folder / "b.png").write_bytes(b"damaged")
    assert "b.png" in " ".join(run("export", tmp_path / "crops", "--format", "crops")["notes"])
