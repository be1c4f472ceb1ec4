"""The pages that explain in pictures, as a student uses them."""

import re

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QToolTip

from gdl_gui.api import Library
from gdl_gui.regions.boxes import same_place
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.chips import chip_areas
from tests.driving import LEFT, PLAIN
from tests.scenes import BALLS, TILES

Key = Qt.Key


def point(app, widget, at):
    QTest.mouseMove(app.window.windowHandle(), widget.mapTo(app.window, at.toPoint()))


def is_red(colour):
    return colour.red() > 1.5 * colour.green()


def click_atom(grid, atom):
    index = grid.model().index(grid.atoms.index(atom))
    grid.scrollTo(index)
    QTest.mouseClick(grid.viewport(), LEFT, PLAIN, grid.visualRect(index).center())


def test_a_match_is_explained_and_its_atom_is_named(searched, tab):
    app, atoms, why = searched, searched.session.library.atoms, tab("Why this match")
    query, result = app.finder.query.origins[0], app.finder.compared_region
    expected = atoms.compare(query, result)
    atom, area = next(iter(why.board.mosaics().items()))
    assert why.summary.text() == expected.sentence("best result") and atom == next(iter(expected.shared))
    painted = why.board.grab().toImage()
    assert (
        painted.pixelColor((area.bottomLeft() + QPointF(20, -2)).toPoint()).name()
        == theme.atom_colour(atom).name()
    )
    assert is_red(painted.pixelColor(area.center().toPoint()))
    point(app, why.board, area.center() + QPointF(0, area.height() + 50))
    place, image = why.board.enlarged()
    assert image is why.board.match.portraits[0].lit[atom] and place.width() > 2 * area.width()

    QTest.mouseClick(why.board, LEFT, PLAIN, area.center().toPoint())
    app.settle()
    atlas = app.panels.page
    assert atlas is app.panels.atlas and atlas.grid.current == atom
    assert [card.region for card in atlas.examples.cards] == atoms.examples(atom, 30)
    atlas.grid.setFocus()
    app.press(Key.Key_Return)
    QTest.keyClicks(app.window.focusWidget(), "<b>bold 1")
    # The name goes to the atom that it was typed for, whichever is clicked next.
    click_atom(atlas.grid, other := next(one for one in atlas.grid.atoms if one != atom))
    QTest.mouseClick(atlas.in_picture, LEFT, PLAIN, QPoint(8, atlas.in_picture.height() // 2))
    app.settle()
    assert atoms.names() == {atom: "<b>bold 1"} and (atlas.grid.current, atlas.name.text()) == (other, "")
    assert app.canvas.heat.cover.image is not None
    assert "“<b>bold 1”" in tab("Why this match").summary.text() and app.canvas.heat.cover.image is None

    app.enter("Search")
    chips, popup = app.results.chips, app.panels.popup
    point(app, chips, chip_areas(QRectF(chips.rect()), len(chips.atoms))[chips.atoms.index(atom)].center())
    assert popup.isVisible() and popup.atom == atom and popup.parentWidget().rect().contains(popup.geometry())
    assert is_red(popup.grab().toImage().pixelColor(popup.width() // 2, popup.width() // 2))
    app.point_at(app.canvas)
    assert not popup.isVisible()
    app.press(Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    app.settle()
    assert atoms.names() == app.panels.book.names == {}


def test_a_name_that_is_being_typed_is_kept_when_the_library_closes(searched, tab):
    app, atlas, path = searched, tab("Atoms"), searched.session.library.path
    atom = atlas.grid.current
    QTest.mouseClick(atlas.name, LEFT)
    QTest.keyClicks(atlas.name, "half typ")
    app.press(Key.Key_W, Qt.KeyboardModifier.ControlModifier)
    assert app.window.workspace is None
    with Library(path) as library:
        assert library.atoms.names() == {atom: "half typ"}


def test_the_code_the_tree_the_search_and_the_classes_agree_with_the_library(searched, tab, folder):
    app, library = searched, searched.session.library
    query = app.finder.query.origins[0]
    shares, areas = library.atoms.code(query), tab("Code").board.mosaics()
    first, second = list(shares)[:2]
    assert list(areas) == list(shares)
    ratio = (areas[second].width() / areas[first].width()) ** 2
    np.testing.assert_allclose(ratio, shares[second] / shares[first], rtol=1e-6)

    panel, buckets = tab("Bucket"), library.atoms.buckets(query)
    deepest = [key for key in buckets if buckets[key]][-1]
    assert panel.tree.currentItem().branch.key == deepest
    assert {card.region for card in panel.members.cards} == set(buckets[deepest])
    item = panel.tree.topLevelItem(0)
    QTest.mouseClick(panel.tree.viewport(), LEFT, PLAIN, panel.tree.visualItemRect(item).center())
    app.settle()
    members = [card.region for card in panel.members.cards]
    assert members and not any(one.image == query.image and same_place(one.box, query.box) for one in members)
    for key, expected in buckets.items():
        assert (item.branch.key, len(item.branch.rows)) == (key, len(expected))
        item = item.child(0)
    panel.tree.setCurrentItem(largest := panel.tree.topLevelItem(1))
    QTest.keyClick(panel.tree, Key.Key_Right)
    assert (
        0
        < sum(len(largest.child(n).branch.rows) for n in range(largest.childCount()))
        <= len(largest.branch.rows)
    )

    panel = tab("Atoms", "Search")
    click_atom(panel.grid, first)
    click_atom(panel.grid, second)
    QTest.keyClick(panel.grid, Key.Key_Space)
    app.settle()
    assert f"with atom {first}, without atom {second}" in panel.summary.text()
    assert [card.region for card in panel.cards.cards] == library.atoms.search([first], [second], 1000) != []

    for name in BALLS:
        library.draw(folder / name, BALLS[name], "ball")
        library.draw(folder / name, TILES[name], "tile")
    library.catch_up()
    classes = tab("Atoms", "By class").classes
    assert classes.usage.labels == ["ball", "tile"] and first in classes.atoms_of(0)
    QTest.mouseClick(
        classes.viewport(),
        LEFT,
        PLAIN,
        classes.visualRect(classes.model().index(1)).topLeft() + QPoint(160, 50),
    )
    app.settle()
    assert app.panels.atlas.grid.current == classes.atoms_of(1)[0] and "tile" in app.panels.atlas.facts.text()


def test_a_matrix_is_shown_as_one_and_a_denser_code_is_offered_adopted_and_undone(app, tab, tmp_path):
    samples = np.random.default_rng(0).normal(size=(80, 20, 60))
    matrices, channels = samples @ samples.swapaxes(1, 2), [f"C{number}" for number in range(20)]
    np.savez(tmp_path / "stack.npz", covs=matrices, labels=["rest", "move"] * 40, ch_names=channels)
    app.open(tmp_path / "stack.npz")
    assert app.status.message.text() == "80 matrices"
    app.click_card(app.browser.images, 3)
    panel, sparse = tab("Code"), app.session.contents.dictionary
    before, view = panel.board.code, app.picture.matrix
    np.testing.assert_allclose(view.matrix, matrices[3])
    QTest.mouseMove(view, (view.area().topLeft() + QPointF(5.5, 2.5) * view.area().width() / 20).toPoint())
    assert f"C2 × C5: {matrices[3, 2, 5]:.4g}" in QToolTip.text()
    QToolTip.hideText()
    texts = [label.text() for label in app.window.findChildren(QLabel) if label.isVisible()]
    assert " stack[3]  ·  20×20 matrix  ·  move" in texts
    assert not re.search("image|box|picture|region", " ".join([*texts, *app.grid.details(0)]))
    assert "which is little" in panel.kept.text() and not panel.adopt.isVisible()
    QTest.keyClick(panel.denser, Key.Key_Space)
    app.settle()
    dense = panel.board.code
    assert dense.kept > before.kept + 0.1 and app.session.library.dictionary.key == sparse.key
    QTest.mouseClick(panel.adopt, LEFT)
    app.settle()
    assert app.finder.results.sct == tuple(sorted(dense.shares)) and not panel.denser.isChecked()
    app.press(Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    app.settle()
    assert app.session.library.dictionary.key == sparse.key
