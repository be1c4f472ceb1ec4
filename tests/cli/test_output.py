import io
import sys

import pytest

from gdl_gui.cli.main import main


def test_output_survives_a_code_page_that_lacks_its_letters(library, monkeypatch):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit) as stopped:
        main(["train", "-l", str(library.path)])
    assert stopped.value.code == 0 and rb"\u03b2 = " in pipe.buffer.getvalue()


@pytest.mark.parametrize("command", [("find", "--class", "ball"), ("count",), ("search", "a.png")])
def test_an_export_that_cannot_be_written_is_refused_before_the_work(command, cli, tmp_path):
    (out := tmp_path / "out.csv").touch()
    asked = *command, "-l", tmp_path / "no library", "--export", out
    assert "no export format 'countz'" in cli(*asked, "--format", "countz")[2]
    assert "add --overwrite" in cli(*asked)[2]


def test_check_says_what_it_has_declared_complete(quick, folder, cli):
    quick.draw("a.png", (5, 5, 20, 20), "ball")
    assert cli("check", "a.png", "b.png", "-l", quick.path)[2].splitlines() == [
        "a.png is checked: it holds its 1 labelled box and no other object.",
        "b.png is checked: it has no labelled box, so it counts as empty.",
    ]
    (folder / "bad.png").write_bytes(b"junk")
    assert "not in a known image format" in cli("check", "bad.png", "-l", quick.index().path)[2]


def test_a_count_names_the_pictures_that_could_not_be_indexed(quick, folder, cli):
    (folder / "bad.png").write_bytes(b"junk")
    quick.index().draw("a.png", (40, 50, 60, 60), "ball")
    assert cli("count", "-l", quick.path)[2] == "bad.png could not be read, so its count is not known.\n"
