from collections.abc import Callable
from itertools import islice

import numpy as np
from PySide6.QtCore import QRectF, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QToolButton

from gdl_gui.api import Snapshot
from gdl_gui.base.progress import Step
from gdl_gui.finding.places import one_for_each_place
from gdl_gui.finding.query import Query
from gdl_gui.inspection import grouping
from gdl_gui.inspection.mapping import LibraryMap, library_map, rasterised
from gdl_gui.regions.records import Region
from gdl_gui.search.hashing import HashTable
from gdl_gui.ui.canvas.heat import viridis
from gdl_gui.ui.inspect.layouts import choice, column, line
from gdl_gui.ui.inspect.map_plot import MapPlot
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs, theme
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption

_BY_LABEL, _BY_BUCKET, _BY_DISTANCE = range(3)
_REST = QColor(150, 150, 150, 140)
_MOST_MARKED, _MOST_EXAMPLES, _BATCH = 200, 8, 1000
_HINT = "Drag round dots to look at them. The wheel zooms, a right drag pans, and a double click fits."
_NO_ROWS = np.empty(0, np.int64)

Colouring = tuple[np.ndarray, list[tuple[str, QColor]]]


class MapPanel(Panel):
    title, purpose = "Map", "The whole library as dots: those that are alike lie together."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.lassoed, self._classes = _NO_ROWS, _NO_ROWS
        self._drawn_from: tuple[object, ...] = ()
        self.plot = MapPlot(session.thumbnails)
        self.colouring = choice(
            "What the colours show", "Colour by label", "Colour by heaviest atom", "Colour by distance"
        )
        self.count = Caption()
        self.cards = RegionCards(session, finder, "What is in the lasso", height=64)
        self.search = having(
            QToolButton(), text="Search", toolTip="Search with what is at the middle of the lasso"
        )
        self.label = having(QToolButton(), text="Label…", toolTip="Label everything in the lasso")
        self.row.addWidget(self.plot, 5)
        buttons = line(self.count, self.search, self.label, stretched=0)
        self.row.addLayout(column(self.colouring, self.cards, buttons, stretched=1), 2)
        self.cards.setMinimumWidth(2 * self.cards.item_size.width() + 20)
        self._redraw = QTimer(self, singleShot=True, interval=40)
        self._redraw.timeout.connect(self._draw_dots)
        for changed in (self.plot.area.vb.sigRangeChanged, self.plot.area.vb.sigResized):
            changed.connect(self._draw_soon)
        self.plot.picked.connect(finder.select)
        self.plot.opened.connect(lambda region: finder.search_regions([region]))
        self.plot.lassoed.connect(self._take)
        self.search.clicked.connect(lambda: self._with_places(_MOST_EXAMPLES, finder.search_regions))
        self.label.clicked.connect(lambda: self._with_places(None, self._ask_label))
        self.depends_on(session.contents_changed, finder.results_changed, finder.selection_changed)
        self.depends_on(self.colouring.currentIndexChanged)

    def refresh(self) -> None:
        searchable, table, query = self.searchable, self.hash_table, self.query
        mode = self.colouring.currentIndex()
        if not searchable or not searchable.snapshot.live.any():
            self._drawn_from = ()
            self.advise("The map appears here once something is indexed.")
            return
        snapshot = searchable.snapshot
        wanted = snapshot, mode, {_BY_BUCKET: table, _BY_DISTANCE: query and query.factor.tobytes()}.get(mode)
        if wanted == self._drawn_from:
            self.session.jobs.cancel(self.title)
            self._mark()
            return

        def show(made: tuple[LibraryMap, Colouring]) -> None:
            self._drawn_from = wanted
            self._show(made[0], *made[1])

        self.compute(
            lambda job: (library_map(searchable), _colouring(mode, snapshot, table, query, job)), show
        )

    def _show(self, new: LibraryMap, classes: np.ndarray, key: list[tuple[str, QColor]]) -> None:
        old, self._classes = self.plot.map, classes
        self.plot.set_map(new)
        self.plot.key.set_entries(key)
        is_same = old is not None and old.snapshot.file_name == new.snapshot.file_name
        self._show_lassoed(
            new.snapshot, self.lassoed[new.snapshot.live[self.lassoed]] if is_same else _NO_ROWS
        )
        self._draw_dots()
        self._mark()

    def _draw_soon(self) -> None:
        if not self._redraw.isActive():
            self._redraw.start()

    def _draw_dots(self) -> None:
        """One picture of the part in view: Qt would take seconds over 100,000 separate dots."""
        if (shown := self.plot.map) is None:
            return
        classes, view = self._classes, self.plot.in_view
        box, ratio = self.plot.area.vb, self.devicePixelRatioF()
        size = max(1, round(box.width() * ratio)), max(1, round(box.height() * ratio))
        palette = np.zeros((256, 4), np.uint8)
        for number, (_, colour) in enumerate(self.plot.key.entries):
            palette[number] = colour.red(), colour.green(), colour.blue(), colour.alpha()

        def work(_: Job) -> np.ndarray:
            seen = int(((shown.points >= view[0]) & (shown.points <= view[1])).all(axis=1).sum())
            dot = np.clip(0.5 * np.sqrt(size[0] * size[1] / max(seen, 1)), 2 * ratio, 5 * ratio)
            return palette[rasterised(shown.points, classes, view, size, round(dot))]

        def show(pixels: np.ndarray) -> None:
            self.plot.dots.setImage(pixels, levels=None, autoLevels=False)
            self.plot.dots.setRect(QRectF(*view[0], *(view[1] - view[0])))

        self.session.jobs.start("dots", work, show, supersedes=True)

    def _mark(self) -> None:
        if (shown := self.plot.map) is None or shown.snapshot.descriptor != self.fingerprint:
            return
        plot, results = self.plot, self.finder.results
        subjects = self.query_subject(), self.selected_subject()
        is_current = results is not None and results.query.descriptor == shown.snapshot.descriptor
        hits = results[:_MOST_MARKED] if results and is_current else []

        def work(_: Job) -> list[np.ndarray]:
            sets = [[hit.factor for hit in hits], *([one.factor()] if one else [] for one in subjects)]
            return [shown.place(np.array(factors)) if factors else np.empty((0, 2)) for factors in sets]

        def show(places: list[np.ndarray]) -> None:
            for item, points in zip((plot.results, plot.query, plot.selected), places, strict=True):
                item.setData(*points.T)

        self.session.jobs.start("map marks", work, show, self.session.noted.emit, supersedes=True)

    def _take(self, outline: np.ndarray) -> None:
        if shown := self.plot.map:

            def show(rows: np.ndarray) -> None:
                # Indexing may have replaced the map meanwhile.
                self._show_lassoed(shown.snapshot, rows) if shown is self.plot.map else self._take(outline)

            self.session.jobs.start("lasso", lambda _: shown.within(outline), show, supersedes=True)

    def _show_lassoed(self, snapshot: Snapshot, rows: np.ndarray) -> None:
        self.lassoed = rows
        self.cards.show_rows(snapshot, rows, placeholder=_HINT)
        self.count.setText(f"{len(rows):,} taken" if len(rows) else "")
        for button in (self.search, self.label):
            button.setEnabled(bool(len(rows)))

    def _with_places(self, most: int | None, then: Callable[[list[Region]], object]) -> None:
        if shown := self.plot.map:
            # Imported matrices cannot overlap.
            is_distinct = self.session.library.state.holds_matrices
            places = islice(
                self.lassoed if is_distinct else one_for_each_place(shown.snapshot, self.lassoed), most
            )

            def gather(job: Job) -> list[Region]:
                regions: list[Region] = []
                while len(rows := np.fromiter(islice(places, _BATCH), np.int64)):
                    regions += shown.snapshot.regions(rows)
                    job(Step("Gathering places", len(regions)))
                return regions

            self.session.jobs.start("places", gather, then, title="Gathering places", supersedes=True)

    def _ask_label(self, regions: list[Region]) -> None:
        session = self.session

        def give(label: str) -> None:
            session.editor.edit_many(
                "Label", len(regions), lambda: session.library.boxes.labelling(regions, label)
            )

        prompt = f"Label for {len(regions):,} {self.session.things}"
        dialogs.choose_text(self, prompt, "", sorted(session.contents.labels), give)


def _colouring(
    mode: int, snapshot: Snapshot, table: HashTable | None, query: Query | None, job: Job
) -> Colouring:
    if mode == _BY_LABEL:
        groups = grouping.by_label(snapshot)
        colours = [theme.label_colour(name) for name in groups.names]
        return _coloured(groups, colours, "the rest" if groups.names else "no labels yet")
    if mode == _BY_BUCKET and table:
        groups = grouping.by_bucket(snapshot, table)
        return _coloured(groups, list(map(theme.atom_colour, groups.atoms)), "other atoms")
    if mode == _BY_DISTANCE and query:
        return _coloured(grouping.by_distance(snapshot, query.factor, job), _viridis(), "")
    lacking = "no dictionary yet" if mode == _BY_BUCKET else "search first"
    return np.zeros(snapshot.live.sum(), np.uint8), [(lacking, _REST)]


def _viridis() -> list[QColor]:
    return [QColor(*rgb) for rgb in viridis(np.linspace(0.95, 0.15, grouping.MOST_GROUPS)[None])[0].tolist()]


def _coloured(groups: grouping.Groups, colours: list[QColor], rest: str) -> Colouring:
    key = list(zip(groups.names, colours, strict=False))
    return groups.classes, [*key, (rest, _REST)] if rest else key
