"""Why two regions match: one sentence, then the atoms that they share and those that they do not."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QCursor, QImage, QMouseEvent, QPainter

from gdl_gui.inspection.comparing import Comparison, Shares, compare_codes
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.board import Board
from gdl_gui.ui.inspect.layouts import column, headline
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.portraits import Portrait, portrait
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.text import Caption
from gdl_gui.ui.widgets.thumbnails import paint_fitted

_MARGIN, _GAP, _GROUP_GAP, _NARROWEST = 8, 6, 14, 116
_ENLARGED, _NOWHERE = 340, QPointF(-1, -1)
_HELP = (
    "An atom is a pattern that the library has learned, and its mosaic shows the {things} that have most of "
    "it. Below that, it is outlined where it lies, with its share of each code. Click a mosaic to name it."
)


class Match(NamedTuple):
    comparison: Comparison
    # Both of these are of the query and then of the other.
    names: tuple[str, str]
    portraits: tuple[Portrait, Portrait]


class _Group(NamedTuple):
    heading: str
    atoms: list[int]


class MatchBoard(Board):
    """A column for each atom: its mosaic, then the query and the result with it lit up."""

    def __init__(self, session: Session, book: AtomBook) -> None:
        super().__init__(book, "The atoms of the query and the result")
        self.match: Match | None = None
        self._session, self._pointer = session, _NOWHERE

    def groups(self) -> list[_Group]:
        """As many atoms as there is room for: one of each kind, and then mostly shared ones."""
        if self.match is None:
            return []
        found, other = self.match.comparison, self.match.names[1].split()[-1]
        kinds: dict[str, Shares] = {
            "Both have": found.shared,
            "More in query": found.more_in_query,
            f"More in {other}": found.more_in_result,
        }
        turns = sorted(
            (rank / (3 if shares is kinds["Both have"] else 1), atom)
            for shares in kinds.values()
            for rank, atom in enumerate(shares)
        )
        shown = {atom for _, atom in turns[: max(3, (self.width() - 2 * _GROUP_GAP) // _NARROWEST - 1)]}
        groups = []
        for heading, shares in kinds.items():
            if atoms := [atom for atom in shares if atom in shown]:
                rest = f" ({len(atoms)} of {len(shares)})" * (len(atoms) < len(shares))
                groups.append(_Group(heading + rest * (len(atoms) > 1), atoms))
        return groups

    def mosaics(self) -> dict[int, QRectF]:
        groups, height = self.groups(), self.fontMetrics().height()
        count = sum(len(group.atoms) for group in groups)
        across = (self.width() - 2 * _MARGIN - len(groups) * _GROUP_GAP - count * _GAP) / (count + 1)
        side = min(across, (self.height() - 2 * _MARGIN - height - 6) / 3 - height - 2 * _GAP)
        areas, left = {}, _MARGIN + side + _GAP
        for group in groups:
            left += _GROUP_GAP
            for atom in group.atoms:
                areas[atom] = QRectF(left, _MARGIN + height + 6, side, side)
                left += side + _GAP
        return areas

    def point_at(self, atom: int | None) -> None:
        super().point_at(atom)
        self._session.atom_pointed.emit(atom, QCursor.pos())

    def paint(self, painter: QPainter) -> None:
        if self.match is None or not (areas := self.mosaics()):
            return
        for heading, atoms in self.groups():
            whole = areas[atoms[0]].united(areas[atoms[-1]])
            height, line = self.fontMetrics().height(), whole.top() - 4
            self.write(painter, QRectF(whole.left(), _MARGIN, whole.width() + _GROUP_GAP, height), heading)
            painter.fillRect(QRectF(whole.left(), line, whole.width(), 1), self.palette().placeholderText())
        for atom, area in areas.items():
            self.book.paint(painter, area, atom)
            self.book.paint_name(painter, self.line_under(area), atom)
        for name, shown, code, cells in self._rows(areas):
            paint_fitted(painter, cells[None], shown.plain)
            self.write(painter, self.line_under(cells[None]), name.capitalize())
            for atom in areas:
                if atom in code:
                    paint_fitted(painter, cells[atom], shown.lit.get(atom, shown.plain))
                    self.write(painter, self.line_under(cells[atom]), share_text(code[atom]))
                else:
                    painter.setPen(self.palette().placeholderText().color())
                    painter.drawText(cells[atom], Qt.AlignmentFlag.AlignCenter, "none")
        if enlarged := self.enlarged():
            painter.fillRect(enlarged[0].adjusted(-4, -4, 4, 4), self.palette().placeholderText())
            paint_fitted(painter, *enlarged)

    def enlarged(self) -> tuple[QRectF, QImage] | None:
        """The crop under the pointer, and where to show it larger."""
        for _, shown, _, cells in self._rows(self.mosaics()):
            for atom, cell in cells.items():
                image = shown.plain if atom is None else shown.lit.get(atom)
                if image and cell.contains(self._pointer):
                    side = min(_ENLARGED, self.width(), self.height()) - 2 * _MARGIN
                    size = image.size().toSizeF().scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio)
                    left = min(cell.center().x() - size.width() / 2, self.width() - _MARGIN - size.width())
                    top = min(cell.center().y() - size.height() / 2, self.height() - _MARGIN - size.height())
                    return QRectF(QPointF(max(left, _MARGIN), max(top, _MARGIN)), size), image
        return None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._pointer = event.position()
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._pointer = _NOWHERE

    def _rows(
        self, areas: dict[int, QRectF]
    ) -> Iterator[tuple[str, Portrait, Shares, dict[int | None, QRectF]]]:
        """For the query and the other: a cell under each mosaic, and under None one for the plain crop."""
        if self.match is None or not areas:
            return
        first, under = next(iter(areas.values())), self.fontMetrics().height() + 2 * _GAP
        top = first.bottom() + under
        height = min((self.height() - top) / 2 - under, 1.4 * first.width())
        lefts: dict[int | None, float] = {
            None: _MARGIN,
            **{atom: area.left() for atom, area in areas.items()},
        }
        found = self.match.comparison
        for name, shown, code in zip(
            self.match.names, self.match.portraits, (found.query, found.result), strict=True
        ):
            yield (
                name,
                shown,
                code,
                {atom: QRectF(left, top, first.width(), height) for atom, left in lefts.items()},
            )
            top += height + under


def share_text(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "<1%"


class WhyPanel(Panel):
    title = "Why this match"
    purpose = "The query against the selected result, or else the best one."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        self.summary, self.board = headline(), MatchBoard(session, book)
        self.help = Caption(wraps=True)
        self.row.addLayout(column(self.summary, self.board, self.help, stretched=1))
        self.depends_on(finder.results_changed, finder.selection_changed, session.models_changed)
        self.depends_on(book.renamed, session.thumbnails.renewed)

    def refresh(self) -> None:
        query, other = self.query_subject(), self.compared_subject()
        if not query or not other:
            self.advise("Search, then select a result, to see what it shares with the query.")
            return
        if not (searchable := self.searchable) or not (table := self.hash_table):
            self.advise("The atoms appear here once indexing has ended and the dictionary is trained.")
            return
        library, dictionary, names = self.session.library, table.dictionary, self.board.book.names

        def work(_: Job) -> Match:
            typical = searchable.snapshot.background
            found = compare_codes(dictionary, query.factor(), other.factor(), typical, names)
            own = portrait(library, query, dictionary, found.query)
            return Match(
                found, (query.name, other.name), (own, portrait(library, other, dictionary, found.result))
            )

        self.compute(work, lambda match: self._show(match, query.note))

    def _show(self, match: Match, note: str) -> None:
        self.summary.setText(match.comparison.sentence(match.names[1]))
        self.help.setText(f"{_HELP.format(things=self.session.things)} {note}".strip())
        self.board.match = match
        self.board.update()
