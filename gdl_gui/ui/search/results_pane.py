"""The query, the filters, the cut-off and the results."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QMenu, QToolButton, QVBoxLayout, QWidget

from gdl_gui.base.text import counted
from gdl_gui.finding.scope import sub_folders
from gdl_gui.regions.records import SOURCES
from gdl_gui.ui.search.cutoff import CutoffSlider
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.results_grid import ResultsGrid
from gdl_gui.ui.shell.actions import add_choice
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import TERMS, Caption, menu_text, tuple_text
from gdl_gui.ui.widgets.thumbnails import paint_fitted, to_image

_MOST_IN_MENU = 30
_FIRST_CUTOFF_RANK = 20


class _QueryPreview(QWidget):
    def __init__(self, finder: Finder, smooth: bool) -> None:
        super().__init__()
        self._finder, self._smooth = finder, smooth
        self.setFixedSize(QSize(52, 52))
        self.setToolTip("The query")
        finder.query_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        examples = self._finder.query.examples[-4:] if self._finder.query else ()
        side = self.width() / (1 if len(examples) < 2 else 2)
        with QPainter(self) as painter:
            paint_fitted(painter, QRectF(self.rect()), None)
            for number, example in enumerate(examples):
                paint_fitted(
                    painter,
                    QRectF(number % 2 * side, number // 2 * side, side, side),
                    to_image(example.preview),
                    self._smooth,
                )


class ResultsPane(QWidget):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self.grid, self.slider = ResultsGrid(session, finder), CutoffSlider()
        self.caption = Caption(TERMS["tuple"])
        self.filters = having(
            QToolButton(), text="Filters", popupMode=QToolButton.ToolButtonPopupMode.InstantPopup
        )
        self.filters.setMenu(QMenu(self))
        self.filters.menu().aboutToShow.connect(self._offer_filters)
        self.limit = having(
            QCheckBox("Cut-off"), toolTip="Turn the ranking into a set: everything up to a distance"
        )
        self.counts = having(QToolButton(), text="Counts", toolTip="How many results each picture has")
        top, middle, layout = QHBoxLayout(), QHBoxLayout(), having(QVBoxLayout(self), spacing=4)
        top.addWidget(_QueryPreview(finder, not session.library.state.holds_matrices))
        top.addWidget(self.caption, 1)
        top.addWidget(self.filters)
        middle.addWidget(self.limit)
        middle.addWidget(self.slider, 1)
        middle.addWidget(self.counts)
        layout.setContentsMargins(2, 2, 4, 0)
        layout.addLayout(top)
        layout.addLayout(middle)
        layout.addWidget(self.grid, 1)
        self.limit.clicked.connect(self._toggle_cutoff)
        self.counts.clicked.connect(self._show_counts)
        self.slider.chosen.connect(finder.set_cutoff)
        finder.profile_changed.connect(lambda: self.slider.set_values(finder.profile))
        for signal in (finder.query_changed, finder.results_changed):
            signal.connect(self._describe)
        self._describe()

    def _describe(self) -> None:
        finder, results, query = self._finder, self._finder.results, self._finder.query
        boxes = len(query.examples) if query else 0
        lines = [{0: "No query yet", 1: "Query"}.get(boxes, f"Query: {boxes} boxes")]
        if query and query.marks:
            lines[0] += f",  {len(query.marked(True))} ✓  {len(query.marked(False))} ✗"
        if results is not None:
            lines.append("No dictionary yet" if results.sct is None else tuple_text(results.sct))
            if results.cutoff is not None:
                counts = results.counts()
                total = sum(counts.values())
                own = ", with the query" if total > len(results) else ""
                lines.append(f"{total:,} in {counted(len(counts), 'picture')}{own}")
        self.caption.setText("\n".join(lines))
        self.limit.setChecked(finder.cutoff is not None)
        self.slider.place(finder.cutoff)
        for widget in (self.limit, self.slider, self.counts):
            widget.setEnabled(results is not None)
        self._count_filters()

    def _count_filters(self) -> None:
        active = sum(bool(value) for value in vars(self._finder.choices["filters"]).values())
        self.filters.setText(f"Filters ({active})" if active else "Filters")

    def _toggle_cutoff(self, is_on: bool) -> None:
        hits = self.grid.hits[:_FIRST_CUTOFF_RANK]
        self._finder.set_cutoff(hits[-1].value if is_on and hits else None)

    def _show_counts(self) -> None:
        results = self._finder.results
        counts = list(results.counts().items()) if results is not None else []
        note = "Click a row to see its picture."
        if results is not None and results.cutoff is None:
            note = f"These are only the first {len(results):,} results. Set a cut-off to count everything."
        rows = ((count, image.title) for image, count in counts)
        table = dialogs.show_table(self, "Results in each picture", ("Count", "Picture"), rows, note)
        for signal in (table.clicked, table.activated):
            signal.connect(lambda index: self._session.show_image(counts[index.row()][0]))

    def _filter(self, **changes: Any) -> None:
        self._finder.choose(filters=replace(self._finder.choices["filters"], **changes))
        self._count_filters()

    def _offer_filters(self) -> None:
        menu, filters, contents = self.filters.menu(), self._finder.choices["filters"], self._session.contents
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        for name, text in (("other_images", "Other images only"), ("unlabelled", "Not yet labelled")):
            add_choice(
                menu,
                text,
                partial(self._filter, **{name: not getattr(filters, name)}),
                getattr(filters, name),
            )
        for name, anything, values in (
            ("folder", "", sorted(sub_folders(contents.images))),
            ("label", None, sorted(contents.labels)),
            ("source", None, SOURCES),
        ):
            submenu = menu.addMenu(name.title())
            for value in (anything, *values[:_MOST_IN_MENU]):
                add_choice(
                    submenu,
                    menu_text(value or "Any"),
                    partial(self._filter, **{name: value}),
                    getattr(filters, name) == value,
                )
            if len(values) > _MOST_IN_MENU:
                add_choice(submenu, "Another…", partial(self._ask_filter, name, values))

    def _ask_filter(self, name: str, values: Sequence[str]) -> None:
        def choose(value: str) -> None:
            if value in values:
                self._filter(**{name: value})
            else:
                self._session.noted.emit(f"There is no {name} called {value!r}.")

        dialogs.choose_text(self, f"Only this {name}", "", values, choose)
