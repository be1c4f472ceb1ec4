"""Lists of what may be wrong in a labelled set. Each row is mended or dismissed with one key."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QPushButton

from gdl_gui.api import Snapshot
from gdl_gui.labelling.curating import Finding, images_of
from gdl_gui.labelling.doubled import Doubled
from gdl_gui.labelling.duplicates import Duplicate
from gdl_gui.labelling.suggestions import Voters
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Region, Status
from gdl_gui.ui.count.review_lists import COPIES, DOUBLED, LISTS, MISLABELS, ReviewList
from gdl_gui.ui.inspect.layouts import choice, column, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import Caption

_CARD_SIDE = 146


class _Evidence(RegionCards):
    def label_of(self, region: Region) -> str:
        return region.label

    def caption_of(self, row: int) -> str:
        """Which of two copies to keep depends on their sizes and labels. The table has their names."""
        image, _, _, source = self.cards[row].region
        if source != "whole" or image.is_matrix:
            return super().caption_of(row)
        boxes = sum(self._session.contents.standing.labels.get(image.id, {}).values())
        return f"{image.width}×{image.height}, {boxes:,} labelled"


class ReviewPanel(Panel):
    title = "Review"
    purpose = "Likely mislabels, labels for boxes that have none, copied pictures and doubled boxes."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        # All that was found, and the rows on show: those that stand, or else the dismissed ones.
        self._found: Sequence[Finding] = []
        self.findings: list[Finding] = []
        self._voters = Voters()
        # The list on show, and what it was made from.
        self._list: ReviewList | None = None
        self._snapshot: Snapshot | None = None
        self._pictures: dict[int, Status] = {}
        self._is_listing = self._is_looking = self._is_new = False
        self.kind = choice("What to review", *(session.worded(one.title) for one in LISTS))
        self.dismissed = having(QCheckBox("Dismissed"), toolTip="Show the false alarms, to take one back")
        self.summary, self.mend, self.dismiss = Caption(), QPushButton(), QPushButton()
        self.table = Table("Findings", MISLABELS.headings, widest_column=120)
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.evidence = _Evidence(session, finder, "What was compared", lines=2, height=_CARD_SIDE)
        top, buttons = (
            line(self.kind, self.dismissed, stretched=0),
            line(self.mend, self.dismiss, shares=(1, 1)),
        )
        self.row.addLayout(
            column(top, self.summary, self.table, buttons, self.evidence, shares=(0, 0, 1, 0, 2))
        )
        self.table.moved.connect(self._show_evidence)
        self.table.clicked.connect(self._select_first_card)
        for signal in (self.mend.clicked, self.table.activated):
            signal.connect(self._mend)
        self.dismiss.clicked.connect(self.toggle_dismissal)
        self.dismissed.toggled.connect(self._sift)
        for signal in (self.dismissed.clicked, self.kind.activated):
            signal.connect(lambda: self.table.setFocus())
        session.jobs.changed.connect(self._notice_cancelling)
        self.depends_on(session.contents_changed, self.kind.currentIndexChanged, self.kind.activated)

    def refresh(self) -> None:
        if (searchable := self.searchable) is None:
            self._list = None
            self.advise("There is something to review once the library is indexed.")
            return
        wanted, snapshot = LISTS[self.kind.currentIndex()], searchable.snapshot
        if wanted is not self._list:
            self._list, self._found, self._is_looking, self._is_new = wanted, [], True, True
            worded = self.session.worded
            self.table.fill([], {worded(name): worded(tip) for name, tip in wanted.headings.items()})
            self.reveal()
        elif snapshot is self._snapshot or (wanted is COPIES and self._has_same_copies(snapshot)):
            self._sift()
            return
        self._snapshot, self._pictures = snapshot, _usable(snapshot) if wanted is COPIES else {}
        self.compute(self._work(wanted, snapshot), self._take, "Reviewing")
        self._is_looking = True
        self._sift()

    def toggle_dismissal(self) -> None:
        if one := self._current():
            wanted, text = not self.dismissed.isChecked(), self.dismiss.text().partition(" (")[0]
            self.session.editor.change(
                text, 1, lambda: {one.id: wanted}, self.session.library.curation.set_dismissed
            )
            self._go_past(one)

    def _work(self, wanted: ReviewList, snapshot: Snapshot) -> Callable[[Job], Sequence[Finding]]:
        library = self.session.library
        if wanted is COPIES or wanted is DOUBLED:
            return partial(
                library.near_duplicates if wanted is COPIES else library.doubled_boxes, dismissed=None
            )
        voters = self._voters
        return partial(voters.likely_mislabels if wanted is MISLABELS else voters.unlabelled_boxes, snapshot)

    def _has_same_copies(self, snapshot: Snapshot) -> bool:
        """Finding them reads every picture. One that leaves matters only if it linked two others."""
        now, pairs = _usable(snapshot), Counter(id for one in self._found for id in images_of(one))
        return now.items() <= self._pictures.items() and all(id in now for id in pairs if pairs[id] > 1)

    def _notice_cancelling(self) -> None:
        if self._is_looking and not self.session.jobs.active(self.title):
            self._is_looking, self._list = False, None
            self.summary.setText("Stopped. Choose the list again to start afresh.")

    def _take(self, found: Sequence[Finding]) -> None:
        is_new, self._is_new = self._is_new, False
        self._found, self._is_looking = found, False
        self._sift()
        # The picture follows a new list's first row, unless the user has turned to something else.
        if is_new and self.table.hasFocus():
            self._select_first_card()

    def _sift(self) -> None:
        self._show(self.session.library.curation.sifted(self._found, self.dismissed.isChecked()))

    def _show(self, findings: list[Finding]) -> None:
        """The current row stays current in a new list, or Enter would act on one that was never looked at."""
        if not (listed := self._list):
            return
        worded = self.session.worded
        is_dismissed, is_waiting = self.dismissed.isChecked(), self._is_looking and not self._found
        self.summary.setText(
            "Looking…"
            if is_waiting
            else f"{'Dismissed' if is_dismissed else worded(listed.found)}: {len(findings):,}"
        )
        self.mend.setText(worded(listed.remedy[0]))
        self.mend.setToolTip(worded(listed.remedy[1]))
        self.dismiss.setText("List it again (X)" if is_dismissed else "False alarm (X)")
        for button in (self.mend, self.dismiss):
            button.setEnabled(bool(findings))
        if findings and findings == self.findings:
            return
        row, current, ids = self.table.current, self._current(), [one.id for one in findings]
        self.findings, self._is_listing = findings, True
        nothing = "Nothing here was dismissed." if is_dismissed else worded(listed.none_found)
        self.evidence.set_cards([], "" if is_waiting else nothing)
        row = ids.index(current.id) if current and current.id in ids else row
        self.table.set_rows(len(findings), lambda number: listed.row(findings[number]), row)
        self._is_listing = False

    def _current(self) -> Finding | None:
        return self.findings[row] if 0 <= (row := self.table.current) < len(self.findings) else None

    def _show_evidence(self, number: int) -> None:
        if self._list:
            self.evidence.set_cards(self._list.cards(self.findings[number]))
            self.evidence.set_current(0)
            if not self._is_listing:
                self._select_first_card()

    def _select_first_card(self) -> None:
        if self.evidence.cards:
            self.evidence.set_current(0)
            self.finder.select(self.evidence.cards[0].region)

    def _mend(self) -> None:
        session, is_second = self.session, self.evidence.currentIndex().row() == 1
        if not (one := self._current()):
            return
        if isinstance(one, Duplicate):
            session.set_excluded([one.original if is_second else one.image], True)
            self._go_past(one)
            return
        if isinstance(one, Doubled):
            dropped, kept = (one.other, one.region) if is_second else (one.region, one.other)
            # One box with two labels cannot lose one of them by being deleted.
            edit = Edit.saving(kept) if kept.box == dropped.box else Edit.deleting(dropped)
            session.editor.edit("Delete a box", [edit])
        else:
            session.editor.edit("Label", session.library.boxes.accepting([one]))
        # A list that is being made is out of date now, and so is this row.
        session.jobs.cancel(self.title)
        self._found, self._is_looking = [other for other in self._found if other is not one], False
        self._go_past(one)

    def _go_past(self, one: Finding) -> None:
        """The row goes at once, so that the key can be pressed again before the list is made afresh."""
        rest = [other for other in self.findings if other is not one]
        self._show(self.session.library.curation.sifted(rest, self.dismissed.isChecked()))
        self._select_first_card()
        self.table.setFocus()


def _usable(snapshot: Snapshot) -> dict[int, Status]:
    return {id: image.status for id, image in snapshot.images.items() if image.is_usable}
