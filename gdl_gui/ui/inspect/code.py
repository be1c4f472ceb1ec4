"""A region's code as its atoms' mosaics, each as large as its weight."""

import math
from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QCheckBox, QPushButton

from gdl_gui.base.text import counted
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.inspection.comparing import Shares, code_shares
from gdl_gui.inspection.reconstruction import ENOUGH_KEPT, denser, share_kept
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.board import Board
from gdl_gui.ui.inspect.layouts import column, headline, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.portraits import Portrait, portrait
from gdl_gui.ui.inspect.why import share_text
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption
from gdl_gui.ui.widgets.thumbnails import paint_fitted

_MARGIN, _SMALLEST, _LARGEST, _MOST_SHOWN = 8, 38, 260, 40


class Code(NamedTuple):
    name: str
    dictionary: Dictionary
    shares: Shares
    kept: float
    portrait: Portrait


class CodeBoard(Board):
    """The region at the left, in which the atom under the pointer lights up."""

    def __init__(self, book: AtomBook) -> None:
        super().__init__(book, "The atoms of the code")
        self.code: Code | None = None

    def mosaics(self) -> dict[int, QRectF]:
        if not self.code or not self.code.shares:
            return {}
        shares = dict(list(self.code.shares.items())[:_MOST_SHOWN])
        under, largest = 2 * self.fontMetrics().height() + _MARGIN, float(_LARGEST)
        while True:
            areas = self._flowed(shares, largest, under)
            whole = QRectF()
            for area in areas.values():
                whole |= area
            if largest < _SMALLEST or (
                whole.bottom() + under < self.height() and whole.right() < self.width()
            ):
                return areas
            largest *= 0.95

    def paint(self, painter: QPainter) -> None:
        if (code := self.code) is None:
            return
        crop, lit = self._crop_area(), None if self.pointed is None else code.portrait.lit.get(self.pointed)
        paint_fitted(painter, crop, lit or code.portrait.plain)
        self.write(painter, self.line_under(crop), code.name.capitalize())
        if self.pointed is not None:
            self.write(painter, self.line_under(crop, 1), self.book.title(self.pointed))
            self.book.paint(painter, crop.translated(0, self.line_under(crop, 2).top()), self.pointed)
        elif code.portrait.lit:
            self.write(painter, self.line_under(crop, 1), "Point at a mosaic to find it here.", faint=True)
        for atom, area in self.mosaics().items():
            self.book.paint(painter, area, atom)
            self.write(painter, self.line_under(area), share_text(code.shares[atom]))
            self.book.paint_name(painter, self.line_under(area, 1), atom)

    def _crop_area(self) -> QRectF:
        side = min(0.26 * self.width(), self.height() / 2 - 2 * self.fontMetrics().height())
        return QRectF(_MARGIN, _MARGIN, side, side)

    def _flowed(self, shares: Shares, largest: float, under: int) -> dict[int, QRectF]:
        start, heaviest = self._crop_area().right() + 3 * _MARGIN, max(shares.values())
        areas, left, top, bottom = {}, start, float(_MARGIN), 0.0
        for atom, share in shares.items():
            side = max(largest * math.sqrt(share / heaviest), _SMALLEST)
            if left > start and left + side + _MARGIN > self.width():
                left, top = start, bottom + under
            areas[atom] = QRectF(left, top, side, side)
            left, bottom = left + side + _MARGIN, max(bottom, top + side)
        return areas


class CodePanel(Panel):
    title, purpose = "Code", "The atoms that the selection, or else the query, is built from."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        self.summary, self.board = headline(), CodeBoard(book)
        self.kept = Caption(
            "Kept: one less the norm of the residual over that of the whitened matrix.", wraps=True
        )
        self.denser = having(QCheckBox("Denser code"), toolTip="Try a lower β, which lets more atoms in")
        self.adopt = having(QPushButton("Use for the library"), toolTip="Code everything again with this β")
        below = line(self.kept, self.denser, self.adopt, stretched=0)
        self.row.addLayout(column(self.summary, self.board, below, stretched=1))
        self.adopt.clicked.connect(self._adopt)
        session.models_changed.connect(lambda: self.denser.setChecked(False))
        self.depends_on(finder.query_changed, finder.selection_changed, session.models_changed)
        self.depends_on(self.denser.toggled, session.thumbnails.renewed)

    def refresh(self) -> None:
        table, subject = self.hash_table, self.selected_subject() or self.query_subject()
        if not table or not subject:
            self.advise("A sparse code appears here once you search and the dictionary is trained.")
            return
        library, is_denser = self.session.library, self.denser.isChecked()

        def work(_: Job) -> Code:
            factor = subject.factor()
            dictionary = denser(factor, table.dictionary) if is_denser else table.dictionary
            shares = code_shares(dictionary, factor)
            shown = portrait(library, subject, dictionary, shares)
            return Code(subject.name, dictionary, shares, share_kept(factor, dictionary), shown)

        self.compute(work, lambda code: self._show(code, table.dictionary.beta, is_denser))

    def _show(self, code: Code, usual_beta: float, is_denser: bool) -> None:
        count = len(code.shares)
        self.summary.setText(
            f"The {code.name} is built from {counted(count, 'atom')}."
            + (
                f" These are the {_MOST_SHOWN} heaviest."
                if count > _MOST_SHOWN
                else " The larger a mosaic, the more of that atom there is." * bool(count)
            )
        )
        kept = f"keeps {code.kept:.0%} of the matrix"
        if is_denser:
            self.kept.setText(
                f"With β = {code.dictionary.beta:.2g} in place of {usual_beta:.2g}, the code {kept}."
            )
        elif code.kept < ENOUGH_KEPT:
            self.kept.setText(f"This code {kept}, which is little. A denser one keeps more.")
        else:
            self.kept.setText(f"This code {kept}.")
        self.adopt.setVisible(is_denser and not self.session.library.state.is_read_only)
        self.board.code = code
        self.board.update()

    def _adopt(self) -> None:
        if code := self.board.code:
            self.recode(code.dictionary.beta, code.dictionary.epsilon)
