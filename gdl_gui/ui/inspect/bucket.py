"""The buckets as a tree, which narrows atom by atom down to the whole tuple."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTreeWidget, QTreeWidgetItem

from gdl_gui.api import Searchable, Snapshot
from gdl_gui.inspection.bucket_tree import Branch, BucketTree, others_than
from gdl_gui.inspection.comparing import code_shares
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.layouts import choice, column, headline, line
from gdl_gui.ui.inspect.panel import NO_DICTIONARY, Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.chips import ChipRow
from gdl_gui.ui.widgets.painting import paint_line
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.table import Index
from gdl_gui.ui.widgets.text import Caption, tuple_text

_OF_QUERY, _OF_SELECTION = range(2)
_SIDE, _GAP, _TEXT_WIDTH = 48, 3, 90
_HELP = (
    "Each step keeps only those whose next heaviest atom is also the same. The {name}'s own steps come "
    "first, and it is never counted. The other branches follow."
)


class _View(NamedTuple):
    searchable: Searchable
    tree: BucketTree
    name: str
    # Those of the query or the selection, if there is one.
    factor: np.ndarray | None
    path: list[Branch]
    # The children of the root, and of each branch of the path.
    levels: list[list[Branch]]


class BranchItem(QTreeWidgetItem):
    def __init__(self, parent: QTreeWidgetItem, branch: Branch, is_own: bool) -> None:
        super().__init__(parent, [f"{tuple_text(branch.key)}: {len(branch.rows):,}"])
        self.branch, self.is_own = branch, is_own
        if not is_own:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class _Delegate(QStyledItemDelegate):
    """The last atom's mosaic, its name, the count, and a few of the members."""

    def __init__(self, tree: QTreeWidget, session: Session, book: AtomBook) -> None:
        super().__init__(tree)
        self._tree, self._thumbnails, self._book = tree, session.thumbnails, book
        self.snapshot: Snapshot | None = None

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        item = self._tree.itemFromIndex(index)
        is_empty = isinstance(item, BranchItem) and not len(item.branch.rows)
        return QSize(_SIDE, _SIDE // (1 + is_empty) + 2 * _GAP)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item, palette = self._tree.itemFromIndex(index), option.palette
        if not isinstance(item, BranchItem) or self.snapshot is None:
            return
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            highlight = palette.highlight().color()
            painter.fillRect(option.rect, palette.base())
            painter.fillRect(option.rect, QColor(highlight.red(), highlight.green(), highlight.blue(), 60))
        (key, rows), area = item.branch, QRectF(option.rect).adjusted(_GAP, _GAP, -_GAP, -_GAP)
        side = area.height()
        self._book.paint(painter, QRectF(area.left(), area.top(), side, side), key[-1], numbered=False)
        start = area.left() + side + 2 * _GAP
        left = max(0.53 * area.right(), start + _TEXT_WIDTH)
        room = int(max(area.right() + _GAP - left, 0) // (_SIDE + _GAP))
        spread = rows[np.linspace(0, len(rows) - 1, min(room, len(rows))).astype(np.int64)]
        for number, region in enumerate(self.snapshot.regions(spread)):
            square = QRectF(left + number * (_SIDE + _GAP), area.top(), _SIDE, _SIDE)
            self._thumbnails.paint(painter, square, region)
        before = "" if len(key) == 1 else "+ " if item.is_own else f"{'… ' * (len(key) > 2)}{key[-2]} + "
        name = f"{before}{key[-1]} {self._book.names.get(key[-1], '')}".strip()
        if len(rows):
            font, ink = painter.font(), palette.text().color()
            text = QRectF(start, area.top() + 6, left - start - _GAP, side / 2 - 6)
            paint_line(painter, text.translated(0, text.height()), f"{len(rows):,} in it", ink)
            font.setBold(item.is_own)
            painter.setFont(font)
        else:
            text = QRectF(start, area.top(), area.right() - start, side)
            name, ink = f"{name}: no others", palette.placeholderText().color()
        paint_line(painter, text, name, ink, Qt.TextElideMode.ElideRight)
        painter.restore()


class BucketPanel(Panel):
    title, purpose = "Bucket", "What else has the same heaviest atoms."

    def __init__(self, session: Session, finder: Finder, book: AtomBook) -> None:
        super().__init__(session, finder)
        self._view: _View | None = None
        self.scope = choice("Whose buckets", "Of the query", "Of the selection")
        self.summary, self.help, self.chips = headline(), Caption(wraps=True), ChipRow()
        self.tree = having(QTreeWidget(), accessibleName="Buckets", headerHidden=True, indentation=12)
        self.tree.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self._delegate = _Delegate(self.tree, session, book)
        self.tree.setItemDelegate(self._delegate)
        self.members = RegionCards(session, finder, "The bucket's members", lines=2, height=76)
        both = line(self.tree, column(self.chips, self.members), shares=(5, 3))
        self.row.addLayout(column(line(self.summary, self.scope, stretched=0), both, self.help, stretched=1))
        self.tree.currentItemChanged.connect(self._list_members)
        self.tree.itemExpanded.connect(self._unfold)
        self.chips.pointed.connect(session.atom_pointed)
        for signal in (book.changed, session.thumbnails.ready):
            signal.connect(self._repaint)
        finder.selection_changed.connect(self._follow_selection)
        self.depends_on(finder.query_changed, session.models_changed, session.indexed)
        self.depends_on(self.scope.currentIndexChanged, session.images_changed)

    def refresh(self) -> None:
        searchable, table = self.searchable, self.hash_table
        if not searchable or not table:
            self.advise(NO_DICTIONARY)
            return
        subject = (
            self.selected_subject() if self.scope.currentIndex() == _OF_SELECTION else self.query_subject()
        )

        def work(_: Job) -> _View:
            factor = subject.factor() if subject else None
            tree = BucketTree(
                table.codes, others_than(searchable.snapshot, subject.origins if subject else ())
            )
            path = [] if factor is None else tree.path(tuple(code_shares(table.dictionary, factor)))
            levels = [tree.children(branch) for branch in (tree.root, *path)]
            return _View(searchable, tree, subject.name if subject else "", factor, path, levels)

        self.compute(work, self._show)

    def _follow_selection(self) -> None:
        # Choosing one of the members must not pull the tree from under the user.
        if self.scope.currentIndex() == _OF_SELECTION and not self.members.hasFocus():
            self.invalidate()

    def _repaint(self) -> None:
        self.tree.viewport().update()

    def _show(self, view: _View) -> None:
        self.tree.clear()
        self._view, self._delegate.snapshot = view, view.searchable.snapshot
        parent, own = self.tree.invisibleRootItem(), []
        for step, branches in zip([*view.path, None], view.levels, strict=True):
            own += [BranchItem(parent, step, is_own=True)] if step else []
            for branch in branches:
                if not step or branch.key != step.key:
                    BranchItem(parent, branch, is_own=False)
            if step:
                parent = own[-1]
        for item in own[:-1]:
            item.setExpanded(True)
        in_company = [item for item in own if len(item.branch.rows)]
        self.summary.setText(self._sentence(view, len(in_company)))
        self.help.setText(_HELP.format(name=view.name) if view.path else "")
        if first := in_company[-1] if in_company else self.tree.topLevelItem(0):
            self.tree.setCurrentItem(first)
        else:
            self.chips.set_atoms(())
            self.members.set_cards([])

    def _sentence(self, view: _View, depth: int) -> str:
        if not view.name:
            advice = "Select something" if self.scope.currentIndex() == _OF_SELECTION else "Search"
            everything = f"All {len(view.tree.root.rows):,} {self.session.things}"
            return f"{everything}, by their heaviest atom. {advice} to follow one down."
        if not view.path:
            return f"The {view.name}'s tuple is empty."
        if not depth:
            return f"Nothing else has the {view.name}'s heaviest atom as its own."
        count = len(view.path[depth - 1].rows)
        others = (
            f"{count:,} other {self.session.things} share" if count > 1 else f"One other {self.thing} shares"
        )
        if depth == len(view.path):
            return f"{others} the {view.name}'s whole tuple."
        atoms = f"{depth} heaviest atoms" if depth > 1 else "heaviest atom"
        return f"{others} the {view.name}'s {atoms}, out of the {len(view.path)} in its tuple."

    def _unfold(self, item: BranchItem) -> None:
        if self._view and not item.is_own and not item.childCount():
            for branch in self._view.tree.children(item.branch):
                BranchItem(item, branch, is_own=False)
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.DontShowIndicatorWhenChildless)

    def _list_members(self, item: BranchItem | None) -> None:
        if item and (view := self._view):
            self.chips.set_atoms(item.branch.key)
            empty = "Nothing else has all of these as its heaviest atoms. Choose a step above."
            self.members.show_nearest(view.searchable, item.branch.rows, view.factor, empty)
