"""The results as cards, with their tuples and the buttons that mark them."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QCursor, QEnterEvent, QFocusEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QListView

from gdl_gui.finding.hits import Hit
from gdl_gui.finding.results import Results
from gdl_gui.regions.records import Region
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.stages import answers
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.cards import Card, CardView, LazyCards
from gdl_gui.ui.widgets.chips import atom_at, paint_chips
from gdl_gui.ui.widgets.painting import paint_line, paint_tag
from gdl_gui.ui.widgets.text import TERMS, confidence_text, tuple_text

_BUTTON = 20


class ResultsGrid(CardView):
    """It holds newer stages back while the pointer is over it, or keys are working through it."""

    _is_pointed_at = _is_keyed = False
    _pointed_row = -1
    _pointed_atom: int | None = None

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session.thumbnails, "Results", QSize(112, 100), lines=1)
        self.setMouseTracking(True)
        self._session, self._finder = session, finder
        self._results: Results | None = None
        self._labels: dict[str, str] = {}
        # A partial stage may lack some of what was selected: the rows that it has, and the whole of it.
        self._carried: tuple[list[int], list[Region]] | None = None
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.picked.connect(finder.select)
        self.opened.connect(lambda region: finder.search_regions([region]))
        self.verticalScrollBar().valueChanged.connect(self._page_on)
        session.jobs.changed.connect(self._page_on)
        finder.results_changed.connect(self._show)
        finder.query_changed.connect(self.viewport().update)
        for signal in (finder.selection_changed, finder.deselected):
            signal.connect(self._follow_selection)
        for signal in (session.editor.saved, session.contents_changed):
            signal.connect(self._forget_labels)
        self._show()

    @property
    def hits(self) -> list[Hit]:
        return self._results or []

    def selected_hits(self) -> list[Hit]:
        return [self.hits[row] for row in self.selected_rows()]

    def advance(self) -> None:
        """To the result after the selection."""
        if (rows := self.selected_rows()) and rows[-1] + 1 < len(self.hits):
            self.set_current(rows[-1] + 1)
            self._finder.select(self.hits[rows[-1] + 1].region)

    def button_area(self, row: int, relevant: bool) -> QRectF:
        card = QRectF(self.visualRect(self.model().index(row, 0)))
        return QRectF(
            card.right() - 4 - _BUTTON * (1 + relevant) - relevant, card.top() + 4, _BUTTON, _BUTTON
        )

    def chips_area(self, row: int) -> QRectF:
        line = self.line(self.card_area(row), 0)
        return line.adjusted(
            self.fontMetrics().horizontalAdvance(f"d {self.hits[row].distance:.2f} "), 1, 0, -1
        )

    def label_of(self, region: Region) -> str:
        if region.id not in self._labels:
            saved = self._session.library.boxes.under(region)
            self._labels[region.id] = saved.label if saved else ""
        return self._labels[region.id]

    def details(self, row: int) -> list[str]:
        hit = self.hits[row]
        lines = [*super().details(row), TERMS["confidence"] * (hit.confidence is not None), TERMS["distance"]]
        return (
            [*lines, f"{tuple_text(hit.sct)}  {TERMS['tuple']} Solid chips are shared with the query."]
            if hit.sct is not None
            else lines
        )

    def paint_item(self, painter: QPainter, area: QRectF, row: int) -> None:
        hit, query = self.hits[row], self._finder.query
        mark = query.mark_on(hit.region) if query else None
        # A rejected card keeps its place until the results move on.
        painter.setOpacity(0.35 if mark is False else 1)
        self.paint_crop(painter, area, hit.region)
        paint_line(painter, self.line(area, 0), f"d {hit.distance:.2f}", self.palette().text().color())
        if hit.confidence is not None:
            paint_tag(painter, area.topLeft(), confidence_text(hit.confidence), QColor(0, 0, 0, 140))
        elif hit.score is not None:
            paint_tag(painter, area.topLeft(), f"s {hit.score:.2f}", QColor(0, 0, 0, 140))
        if hit.sct is not None and self._results is not None:
            paint_chips(painter, self.chips_area(row), hit.sct, self._results.sct or ())
        painter.setOpacity(1)
        for relevant, sign, colour in ((True, "✓", theme.GOOD), (False, "✗", theme.BAD)):
            if mark is not relevant and row not in (self._pointed_row, self.currentIndex().row()):
                continue
            button = self.button_area(row, relevant)
            painter.fillRect(button, colour if mark is relevant else QColor(0, 0, 0, 120))
            painter.setPen(QColor("white"))
            painter.drawText(button, Qt.AlignmentFlag.AlignCenter, sign)

    def event(self, event: QEvent) -> bool:
        # Every key comes by here, even one that a menu's shortcut then takes.
        if event.type() == QEvent.Type.ShortcutOverride and self.selectionModel().hasSelection():
            self._set_use(self._is_pointed_at, True)
        return super().event(event)

    def enterEvent(self, event: QEnterEvent) -> None:
        self._set_use(True, self._is_keyed)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        row = self.indexAt(event.position().toPoint()).row()
        atoms = self.hits[row].sct if row >= 0 else None
        self._point_at(row, atom_at(self.chips_area(row), atoms, event.position()) if atoms else None)

    def viewportEvent(self, event: QEvent) -> bool:
        # The card's tooltip would cover what is shown of the atom.
        if event.type() == QEvent.Type.ToolTip and self._pointed_atom is not None:
            return True
        return super().viewportEvent(event)

    def _point_at(self, row: int, atom: int | None) -> None:
        if row != self._pointed_row:
            self.viewport().update()
        if atom != self._pointed_atom:
            self._session.atom_pointed.emit(atom, QCursor.pos())
        self._pointed_row, self._pointed_atom = row, atom

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(-1, None)
        # Naming a label in a dialog is still work on the cards.
        self._set_use(False, self._is_keyed and QApplication.activeModalWidget() is not None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self.window().focusWidget() is not self:
            self._set_use(self._is_pointed_at, False)

    def _set_use(self, is_pointed_at: bool, is_keyed: bool) -> None:
        self._is_pointed_at, self._is_keyed = is_pointed_at, is_keyed
        if not self._session.is_closed:
            self._finder.stages.hold(is_pointed_at or is_keyed)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._mark_at(event.position()):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._mark_at(event.position()):
            super().mouseDoubleClickEvent(event)

    def _mark_at(self, point: QPointF) -> bool:
        row = self.indexAt(point.toPoint()).row()
        for relevant in (True, False):
            if row >= 0 and self.button_area(row, relevant).contains(point):
                self._finder.mark([self.hits[row]], relevant)
                return True
        return False

    def _row_of(self, region: Region | None) -> int | None:
        listing = self._finder.stages.shown
        return next(iter(listing.rows_of([region])), None) if listing and region else None

    def _show(self) -> None:
        finder, before, chosen = self._finder, self._results, [hit.region for hit in self.selected_hits()]
        if self._carried and self._carried[0] == self.selected_rows():
            chosen = self._carried[1]
        results = self._results = finder.results
        hits, listing = self.hits, finder.stages.shown
        is_same = is_same_kind = False
        if before is not None and results is not None and before.query.examples is results.query.examples:
            is_same, is_same_kind = True, before.are_detections == results.are_detections
        self._labels.clear()
        self.set_cards(
            LazyCards(len(hits), lambda row: _card(hits[row])),
            finder.scheduler.problem or _advice(results, self._session),
            is_same_kind,
        )
        current = self._row_of(finder.selected)
        if listing and is_same and (current is not None or len(chosen) > 1):
            self.set_current(current, listing.rows_of(chosen), scroll=not is_same_kind)
        is_growing = is_same and results is not None and results.is_partial
        self._carried = (self.selected_rows(), chosen) if is_growing else None
        if current is None and finder.selected in chosen and _was_dropped(finder.selected, before, results):
            # A key must never act on a result that the user has put out of the list.
            finder.select(None)
        if not is_same:
            self._set_use(self._is_pointed_at, False)

    def _follow_selection(self) -> None:
        if (row := self._row_of(self._finder.selected)) is None or row != self.currentIndex().row():
            self.set_current(row)

    def _forget_labels(self) -> None:
        self._labels.clear()
        self.viewport().update()

    def _page_on(self) -> None:
        bar = self.verticalScrollBar()
        if bar.value() and bar.value() >= bar.maximum() - self.item_size.height():
            self._finder.scheduler.load_more()


def _was_dropped(region: Region, before: Results | None, results: Results | None) -> bool:
    """Whether it has left the list at the user's word, and not by a newer stage."""
    if before is None or results is None or not answers(before, results.query):
        return True
    if before.are_detections and results.are_detections and before.min_confidence != results.min_confidence:
        return True
    return before.cutoff != results.cutoff or results.query.mark_on(region) is False


def _card(hit: Hit) -> Card:
    if hit.confidence is not None:
        return Card(hit.region, f"{confidence_text(hit.confidence)} · d {hit.distance:.3f}")
    return Card(
        hit.region,
        f"d {hit.distance:.3f}" if hit.score is None else f"d {hit.distance:.2f} · s {hit.score:.2f}",
    )


def _advice(results: Results | None, session: Session) -> str:
    if results is None:
        return (
            "Click a matrix to find its nearest."
            if session.library.state.holds_matrices
            else "Drag a box on the picture, and everything like it appears here."
        )
    if results.are_detections:
        return (
            "Nothing found so far."
            if results.is_partial
            else "Nothing found. Lower the confidence, or check the filters."
        )
    if results.method == "bucket":
        return "The query's own bucket holds nothing else. Inspect shows the nearest ones."
    return (
        "Nothing is within the cut-off."
        if results.cutoff is not None
        else "Nothing is left: check the filters."
    )
