"""Changed pictures, incomplete exports and read-only libraries, through the window."""

from PIL import Image
from PySide6.QtWidgets import QTableView

from tests.scenes import BALLS, TILES, ground
from tests.storage.contents import file_contents, saved

A = BALLS["a.png"]


def settle_first_problem(app, button):
    app.window.commands["problems"].trigger()
    dialog = app.dialog()
    table = dialog.findChild(QTableView)
    table.activated.emit(table.model().index(0, 0))
    app.answer(button)
    dialog.accept()


def test_boxes_are_brought_back_and_those_outside_deleted_from_the_problems(app, quick, folder):
    quick.draw("a.png", A, "ball"), quick.draw("a.png", TILES["a.png"], "tile")
    Image.fromarray(ground(9, 160, 120)).save(folder / "a.png")
    app.open(quick.path)
    settle_first_problem(app, "Keep the boxes on it")
    settle_first_problem(app, "Delete the boxes outside")
    assert (saved(quick), quick.problems(), quick.images(missing=True)) == ([("a.png", A, "ball")], [], [])


def test_an_export_says_what_it_left_out(app, quick, folder, tmp_path):
    quick.draw("a.png", A, "ball"), quick.draw("b.png", A, "ball")
    (folder / "b.png").unlink()
    app.open(quick.path)
    (tmp_path / "out").mkdir()
    app.export("All labelled", "Folder of crops", tmp_path / "out")
    assert "b.png is left out" in app.answer("OK")


def test_a_read_only_library_is_searched_without_complaint(app, library, read_only):
    library.close()
    read_only(library.path)
    before = file_contents(library.path)
    app.open(library.path)
    app.draw(A)
    app.window.commands["auto_contrast"].trigger()
    app.settle()
    assert len(app.finder.results) > 5 and file_contents(library.path) == before


def test_a_folder_of_unread_files_says_why_in_one_line(app, tmp_path):
    for number in range(30):
        (tmp_path / f"scans/{number}").mkdir(parents=True)
        (tmp_path / f"scans/{number}/a.czi").touch()
    app.open(tmp_path / "scans")
    assert "Zeiss CZI files are not read" in app.canvas.message
    app.window.commands["problems"].trigger()
    dialog = app.dialog()
    table = dialog.findChild(QTableView)
    assert table.model().rowCount() == 1
    table.activated.emit(table.model().index(0, 0))
    assert [one.model().rowCount() for one in dialog.findChildren(QTableView)] == [1, 30]
    dialog.accept()
