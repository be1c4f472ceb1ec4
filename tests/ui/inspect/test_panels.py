import re

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QAbstractSlider, QComboBox, QInputDialog, QMenu, QScrollBar

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.ui.inspect.plot import Plot
from tests.driving import LEFT, PATIENCE, PLAIN
from tests.scenes import BALLS, TILES

Key = Qt.Key


def on_plot(plot, x, y):
    return plot.mapFromScene(plot.area.vb.mapViewToScene(QPointF(x, y)))


def drag(plot, points, button=LEFT):
    QTest.mousePress(plot.viewport(), button, PLAIN, points[0])
    for point in points[1:]:
        # pyqtgraph's scene drops moves that come within 10 ms of each other.
        QTest.qWait(15)
        QTest.mouseMove(plot.viewport(), point)
    QTest.mouseRelease(plot.viewport(), button, PLAIN, points[-1])


def type_keys(app, widget, *keys):
    for key in keys:
        QTest.keyClick(widget, key)
    app.settle()


def visit_all(app):
    for _ in app.panels.pages:
        app.press(Key.Key_F6)
        app.qtbot.waitUntil(lambda: not app.session.jobs.active(), timeout=PATIENCE)


def test_the_descriptor_is_rebuilt_atom_by_atom(searched, tab):
    searched.draw((20, 30, 230, 150))
    panel, names = tab("Code", "Matrix"), searched.session.library.store.row_names
    side = len(names)
    assert [panel.channels.item(n).text() for n in range(panel.channels.count())] == list(names[:-1])
    residuals = []
    for key in (Key.Key_Home, Key.Key_Right, Key.Key_End):
        QTest.keyClick(panel.atoms, key)
        matrix, built, residual = (panel.plot.values[:, n * (side + 1) :][:, :side] for n in range(3))
        np.testing.assert_allclose(built + residual, matrix, atol=1e-12)
        residuals.append(np.linalg.norm(residual))
    assert np.linalg.norm(matrix) == residuals[0] > residuals[1] > residuals[2]
    searched.click_card(searched.grid, 1)
    type_keys(searched, panel.whitened, Key.Key_Space)
    assert "selection" in panel.heading.text()
    np.testing.assert_allclose(np.diag(panel.plot.values), 1)


def test_beta_and_epsilon_preview_the_tuple_and_change_nothing(searched, tab):
    panel, dictionary = tab("Code", "β and ε"), searched.session.contents.dictionary
    trained = panel.tuples.text()
    assert trained.startswith(f"Query ⟨{', '.join(map(str, searched.finder.results.sct))}⟩")
    type_keys(searched, panel.beta, Key.Key_End)
    assert panel.tuples.text().startswith("Query ⟨⟩") and "would hold" in panel.bucket.text()
    QTest.mouseClick(panel.reset, LEFT)
    searched.settle()
    assert panel.tuples.text() == trained
    start = on_plot(panel.plot, -0.7, panel.threshold.value())
    QTest.mouseMove(panel.plot.viewport(), start)
    drag(panel.plot, [start - QPoint(0, rise) for rise in (0, 20, 40, 60)])
    searched.settle()
    assert panel.epsilon.amount > 10 * dictionary.epsilon and "would hold" in panel.bucket.text()
    assert searched.session.library.dictionary.key == dictionary.key


def test_why_splits_the_selected_results_distance(searched, tab):
    panel = tab("Why this match", "Eigenvalues")
    searched.click_card(searched.grid, 6)
    searched.settle()
    total = sum(np.sum(bars.opts["height"]) for bars in (panel.more, panel.less))
    assert total == pytest.approx(searched.grid.hits[6].distance ** 2, rel=1e-3)
    assert set(re.split(" [+−] ", panel.terms.row(0)[3])) <= set(searched.session.library.store.row_names)


def test_buckets_near_the_query_of_the_candidates_and_by_size(searched, tab):
    panel = tab("Bucket", "Exact tuples")
    assert panel.buckets.row(0)[2] == "nothing" and panel.buckets.count > 1

    def totals(column):
        return [int(str(panel.buckets.row(n)[column]).replace(",", "")) for n in range(panel.buckets.count)]

    type_keys(searched, panel.scope, Key.Key_Down, Key.Key_Down)
    assert 0.8 < sum(totals(1)) / searched.finder.results.compared < 1
    type_keys(searched, panel.scope, Key.Key_Down)
    sizes = totals(0)
    assert sum(sizes) == searched.session.contents.searchable.snapshot.live.sum()
    type_keys(searched, panel.buckets, Key.Key_Down)
    assert len(panel.members.cards) == sizes[1] and sizes == sorted(sizes, reverse=True)
    searched.click_card(panel.members, 0)
    assert searched.finder.selected == panel.members.cards[0].region


def test_training_shows_the_automatic_run_and_then_a_new_one(searched, tab):
    panel = tab("Learning", "Dictionary")
    assert len(panel.held_out.xData) == len(panel.tuple_size.xData) == len(panel.in_use.xData) > 0
    panel.train(n_atoms=20, n_iter=20)
    searched.settle()
    assert len(panel.curve.xData) == 20 and panel.in_use.yData.max() <= 20 and "×20" in panel.summary.text()


def test_the_map_is_hovered_clicked_lassoed_searched_from_and_labelled(searched, tab):
    panel = tab("Map")
    plot, shown = panel.plot, panel.plot.map
    dot = on_plot(plot, *shown.points[shown.points[:, 0].argmax()].tolist())
    QTest.mouseMove(plot.viewport(), dot)
    hovered = plot.hovered
    QTest.mouseClick(plot.viewport(), LEFT, PLAIN, dot)
    searched.settle()
    assert hovered and searched.finder.selected == hovered
    assert [len(item.data) for item in (plot.query, plot.selected, plot.results)] == [1, 1, 50]

    centre = on_plot(plot, *shown.place(searched.finder.query.factor[None])[0])
    corners = [centre + QPoint(x, y) for x, y in ((-40, -20), (40, -20), (40, 20), (-40, 20))]
    drag(plot, corners)
    searched.settle()
    low, high = np.sort([plot.value_at(QPointF(corners[n])).toTuple() for n in (0, 2)], axis=0)
    expected = shown.rows[((shown.points > low) & (shown.points < high)).all(axis=1)]
    assert sorted(panel.lassoed) == expected.tolist() and len(panel.cards.cards) == len(expected) > 1
    QTest.mouseClick(panel.search, LEFT)
    searched.settle()
    assert searched.finder.query.origins[0].id == panel.cards.cards[0].region.id

    QTest.mouseClick(panel.label, LEFT)
    searched.type_answer("<b>ball")
    assert searched.session.contents.labels["<b>ball"] > 1 and plot.key.entries[0][0] == "<b>ball"
    searched.press(Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    searched.settle()
    assert not searched.session.contents.labels
    searched.click_card(panel.cards, 0)
    searched.click_card(panel.cards, 1, Qt.KeyboardModifier.ShiftModifier)
    searched.press(Key.Key_S)
    searched.settle()
    assert len(searched.finder.query.examples) == 2

    fitted = plot.in_view
    type_keys(searched, plot, Key.Key_Plus)
    assert np.ptp(plot.in_view[:, 0]) == pytest.approx(np.ptp(fitted[:, 0]) / 1.5)
    type_keys(searched, plot, Key.Key_Home, Key.Key_Return)
    assert len(panel.lassoed) == len(plot.map.rows)
    for beginning in ("atom ", "d ≤"):
        type_keys(searched, panel.colouring, Key.Key_Down)
        assert plot.key.entries[0][0].startswith(beginning)


def test_labels_are_suggested_and_mislabels_put_right(app, tab, folder):
    (folder / "copy.png").write_bytes((folder / "b.png").read_bytes())
    app.open(folder)
    library = app.session.library
    for name in list(BALLS)[1:]:
        library.draw(folder / name, BALLS[name], "tile" if name == "c.png" else "ball")
        library.draw(folder / name, TILES[name], "tile")
    library.catch_up()
    app.enter("Count")
    app.count.setCurrentWidget(panel := app.count.review)
    app.settle()
    assert panel.table.count == 1 and panel.table.row(0)[:2] == ("tile", "ball")
    type_keys(app, panel.table, Key.Key_Return)
    assert app.session.contents.labels == {"ball": 5, "tile": 5} and panel.table.count == 0

    app.enter("Search")
    app.show("a.png")
    app.draw(TILES["a.png"])
    app.enter("Count")
    type_keys(app, panel.kind, Key.Key_Down)
    assert panel.table.row(0)[:2] == ("", "tile")
    QTest.mouseClick(panel.table.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(5, 5))
    app.press(Key.Key_L)
    app.settle()
    QTest.keyClick(app.dialog(QInputDialog), Key.Key_Return)
    app.enter("Search")
    app.draw(BALLS["a.png"])
    app.press(Key.Key_G)
    app.enter("Count")
    assert app.session.contents.labels == {"ball": 6, "tile": 6}
    type_keys(app, panel.kind, Key.Key_Down)
    assert panel.table.count == 1 and set(panel.table.row(0)[1:]) == {"b.png", "copy.png"}


def test_hidden_panels_do_no_work_and_empty_ones_say_what_to_do(app, tab, folder, monkeypatch):
    app.open(folder)
    assert "Search" in tab("Why this match").advice.text()
    refreshed = set()
    for panel in app.panels.pages:
        monkeypatch.setattr(panel, "refresh", lambda title=panel.title: refreshed.add(title))
    app.draw(BALLS["a.png"])
    app.click_card(app.grid, 0)
    app.settle()
    assert refreshed == {"Why this match"}
    for kind in (QAbstractItemView, QAbstractSlider, QComboBox, Plot):
        for widget in app.panels.findChildren(kind):
            is_part = isinstance(widget, QScrollBar) or widget.parent().inherits("QFrame")
            assert is_part or widget.accessibleName()


def test_a_plot_is_saved_from_its_menu_and_all_can_be(searched, tab, tmp_path):
    plot = tab("Map").plot
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.RightButton)
    menu = plot.findChild(QMenu)
    QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(menu.actions()[0]).center())
    searched.choose_path(tmp_path / "map.png")
    assert QImage(str(tmp_path / "map.png")).width() > 2 * plot.width()
    visit_all(searched)
    for plot in searched.panels.findChildren(Plot):
        plot.save(tmp_path / "plot.svg")
        assert "<text" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("descriptor", "side", "regions"), [("texture", 5, "all"), ("faces", 40, "whole")])
def test_every_panel_follows_a_change_of_descriptor(searched, descriptor, side, regions):
    searched.click_card(searched.grid, 0)
    searched.session.index(descriptor=descriptor, regions=regions)
    while searched.session.jobs.active("index"):
        searched.press(Key.Key_F6)
        searched.finder.select(
            Region(searched.session.image, Box(9, 9, 50, 50 + searched.panels.currentIndex()))
        )
        searched.qtbot.wait(40)
    searched.settle()
    visit_all(searched)
    assert [panel.title for panel in searched.panels.pages if panel.body.isHidden()] == ["By class"]
    assert searched.panels.eigenvalues.terms.count == len(searched.panels.loadings.plot.values) == side


@pytest.mark.parametrize(("count", "side"), [(60, 6), (2, 1)])
def test_every_panel_works_on_imported_matrices(app, tmp_path, count, side):
    samples = np.random.default_rng(0).normal(size=(count, side, 20))
    np.save(tmp_path / "stack.npy", samples @ samples.swapaxes(1, 2))
    app.open(tmp_path / "stack.npy")
    app.finder.search_regions([app.session.contents.searchable.snapshot.region(0)])
    app.settle()
    visit_all(app)
    assert [panel.title for panel in app.panels.pages if panel.body.isHidden()] == ["By class"]
    assert app.panels.descriptor.heading.text() == f"The query is a {side}×{side} matrix."
    assert len(app.panels.map.plot.map.rows) == count


def test_the_grid_marks_its_choice_and_the_methods_are_charted(app, tab, tmp_path):
    samples = np.random.default_rng(0).normal(size=(150, 4, 8))
    np.save(tmp_path / "stack.npy", samples @ samples.swapaxes(1, 2))
    app.open(tmp_path / "stack.npy")
    panel = tab("Learning", "Dictionary")
    panel.train(cross_validate=True)
    app.settle()
    chosen, row = app.session.contents.dictionary, panel.grid.row(panel.grid.current)
    assert panel.grid.isVisible() and panel.grid.count > 1
    assert row[:3] == [str(chosen.atom_count), f"{chosen.beta:.2g}", f"{chosen.epsilon:g}"]
    panel = tab("Learning", "Evaluation")
    QTest.mouseClick(panel.methods, LEFT)
    app.settle()
    assert [label.text for _, label in panel.plot.area.legend.items] == ["accuracy", "recall"]
    assert panel.table.row(0)[1] == "1.000"
