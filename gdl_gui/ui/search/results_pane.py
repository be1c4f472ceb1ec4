"""The query, the filters, the threshold and the results."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from functools import partial
from itertools import takewhile
from typing import Any

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QMenu, QToolButton, QVBoxLayout, QWidget

from gdl_gui.base.text import counted
from gdl_gui.finding.scope import sub_folders
from gdl_gui.regions.records import SOURCES
from gdl_gui.ui.search.bucket_button import BucketButton
from gdl_gui.ui.search.confidence import ConfidenceSlider
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.results_grid import ResultsGrid
from gdl_gui.ui.search.semantic_offer import SemanticOffer
from gdl_gui.ui.search.view_bar import ViewBar
from gdl_gui.ui.shell.actions import add_choice
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs
from gdl_gui.ui.widgets.chips import ChipRow
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption, menu_text
from gdl_gui.ui.widgets.threshold import HistogramSlider, NumberField
from gdl_gui.ui.widgets.thumbnails import paint_fitted, to_image

_MOST_IN_MENU = 30
_FIRST_CUTOFF_RANK = 20
_SWITCHES = {
    "other_images": "Other pictures only",
    "unlabelled": "Not yet labelled",
    "one_per_image": "One hit for each picture",
}


class _QueryPreview(QWidget):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self._finder, self._thumbnails = finder, session.thumbnails
        self._smooth = not session.library.state.holds_matrices
        self.setFixedSize(QSize(58, 58))
        self.setToolTip("The query")
        finder.query_changed.connect(self.update)
        session.thumbnails.ready.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        examples = self._finder.query.examples[-4:] if self._finder.query else ()
        side = self.width() / (1 if len(examples) < 2 else 2)
        with QPainter(self) as painter:
            paint_fitted(painter, QRectF(self.rect()), None)
            for number, example in enumerate(examples):
                # Its own copy has fixed colours, but needs no picture.
                shown = self._thumbnails.get(example.region) if example.region else None
                paint_fitted(
                    painter,
                    QRectF(number % 2 * side, number // 2 * side, side, side),
                    to_image(example.preview) if shown is None or shown.isNull() else shown,
                    self._smooth,
                )


class ResultsPane(QWidget):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self.grid, self.slider = ResultsGrid(session, finder), HistogramSlider("Cut-off")
        self.slider.setToolTip(
            f"How many {session.things} lie at each distance. Click or drag to keep all up to one."
        )
        self.field = NumberField("The cut-off", blank="none")
        self.views, self.confidence = ViewBar(finder), ConfidenceSlider()
        self.caption = Caption()
        self.chips = ChipRow()
        self.chips.pointed.connect(session.atom_pointed)
        self.bucket = BucketButton(session, finder)
        # Nothing above the cards changes its height, or they would move.
        self.caption.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.slider.setFixedHeight(2 * self.field.sizeHint().height())
        self.confidence.setFixedHeight(self.slider.height())
        self.filters = having(
            QToolButton(), text="Filters", popupMode=QToolButton.ToolButtonPopupMode.InstantPopup
        )
        self.filters.setMenu(QMenu(self))
        self.filters.menu().aboutToShow.connect(self._offer_filters)
        self.limit = having(
            QCheckBox("Cut-off"), toolTip="Turn the ranking into a set: everything up to a distance"
        )
        self.count = having(
            QToolButton(),
            text="Count these…",
            toolTip="Name them, correct them on the pictures, and get a table",
        )
        top, middle, layout = QHBoxLayout(), QHBoxLayout(), having(QVBoxLayout(self), spacing=4)
        top.addWidget(_QueryPreview(session, finder))
        top.addLayout(about := having(QGridLayout(), spacing=2), 1)
        for number, part in enumerate((self.caption, self.filters, self.chips, self.bucket)):
            about.addWidget(
                part, *divmod(number, 2), Qt.AlignmentFlag.AlignRight if number % 2 else Qt.AlignmentFlag(0)
            )
        about.setColumnStretch(0, 1)
        middle.addLayout(cutoff := having(QVBoxLayout(), spacing=0))
        cutoff.addWidget(self.limit)
        cutoff.addWidget(self.field)
        middle.addWidget(self.slider, 1)
        middle.addWidget(self.confidence, 1)
        middle.addWidget(self.count)
        layout.setContentsMargins(2, 2, 4, 0)
        layout.addLayout(top)
        layout.addWidget(self.views)
        layout.addLayout(middle)
        for widget in (self.views, self.count):
            widget.setVisible(not session.library.state.holds_matrices)
        layout.addWidget(self.grid, 1)
        self.offer = SemanticOffer(session)
        layout.addWidget(self.offer)
        self.limit.clicked.connect(self._toggle_cutoff)
        self.field.chosen.connect(finder.set_cutoff)
        self.field.refused.connect(session.noted)
        self.field.returnPressed.connect(self.grid.setFocus)
        self.slider.tried.connect(self.field.place)
        self.slider.chosen.connect(finder.set_cutoff)
        self.confidence.chosen.connect(finder.set_min_confidence)
        finder.scheduler.profile_changed.connect(lambda: self.slider.set_values(finder.scheduler.profile))
        finder.state_changed.connect(self._describe)
        self._describe()

    def _describe(self) -> None:
        finder, results, query = self._finder, self._finder.results, self._finder.query
        boxes = len(query.examples) if query else 0
        lines = [{0: "No query yet", 1: "Query"}.get(boxes, self._session.worded(f"Query: {boxes} boxes"))]
        if query and query.marks:
            lines[0] += f",  {len(query.marked(True))} ✓  {len(query.marked(False))} ✗"
        self.chips.set_atoms(results.sct or () if results is not None else ())
        self.bucket.setEnabled(bool(self.chips.atoms))
        self.caption.setText("\n".join(filter(None, [*lines, _tally(finder)])))
        self.limit.setChecked(finder.scheduler.cutoff is not None)
        self.slider.place(finder.scheduler.cutoff)
        if not self.slider.isSliderDown():
            self.field.place(finder.scheduler.cutoff)
        self.confidence.place(finder.scheduler.min_confidence)
        self.confidence.setVisible(finder.scheduler.is_detecting)
        for widget in (self.limit, self.field, self.slider):
            widget.setVisible(not finder.scheduler.is_detecting)
        for control in (self.limit, self.field, self.slider, self.confidence):
            control.setEnabled(results is not None)
        self.count.setEnabled(query is not None and finder.scheduler.can_detect)
        self._count_filters()

    def _count_filters(self) -> None:
        active = sum(bool(value) for value in vars(self._finder.choices["filters"]).values())
        self.filters.setText(f"Filters ({active})" if active else "Filters")

    def _toggle_cutoff(self, is_on: bool) -> None:
        hits = self.grid.hits[:_FIRST_CUTOFF_RANK]
        self._finder.set_cutoff(_rounded_up(hits[-1].value) if is_on and hits else None)

    def _filter(self, **changes: Any) -> None:
        self._finder.choose(filters=replace(self._finder.choices["filters"], **changes))
        self._count_filters()

    def _offer_filters(self) -> None:
        menu, filters, contents = self.filters.menu(), self._finder.choices["filters"], self._session.contents
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        for name, text in _SWITCHES.items():
            add_choice(
                menu,
                self._session.worded(text),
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


def _rounded_up(value: float) -> float:
    return float(Context(prec=4, rounding=ROUND_CEILING).create_decimal_from_float(value))


def _tally(finder: Finder) -> str:
    """How many there are, or why that is not yet known."""
    if not (listing := finder.stages.newest):
        return ""
    results, total = listing.results, sum(listing.counts.values())
    if finder.scheduler.is_stopped:
        return (
            f"Stopped at {total:,}: not a full count" if results.are_detections else "Stopped: no count yet"
        )
    if finder.scheduler.is_detecting and finder.scheduler.is_busy:
        if not results.are_detections:
            return "Nearest regions, for now…"
        if finder.query and finder.query.marks and not finder.query.trained:
            return "Learning from your marks…"
        if results.is_partial and results.coverage:
            looked_at, pictures, _ = results.coverage
            return f"{total:,} so far, after {looked_at:,} of {counted(pictures, 'picture')}…"
        return "Counting again…"
    if not listing.counts_pictures:
        return ""
    found = f"{total:,} in {counted(len(listing.counts), 'picture')}"
    if left := listing.unindexed + len(results.coverage.unread if results.coverage else ()):
        return f"{found}; {left:,} more not looked at"
    own = {region.id for region in results.query.origins}
    # Detections are sorted by confidence, so the user's own boxes come first.
    first = takewhile(lambda hit: hit.confidence == 1, results)
    return found + ", with the query" * (total > len(results) or any(hit.region.id in own for hit in first))
