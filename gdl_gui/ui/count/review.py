from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from gdl_gui.labelling.duplicates import Duplicate
from gdl_gui.labelling.suggestions import Suggestion, Voters
from gdl_gui.regions.records import Region
from gdl_gui.ui.inspect.layouts import choice, column, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.cards import Card
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import Caption

_MISLABELS, _UNLABELLED, _DUPLICATES = range(3)
_FOUND = (
    "Boxes whose neighbours mostly have another label",
    "Boxes with no label, for which one can be suggested",
    "Pictures that are nearly copies of earlier ones",
)
_NONE_FOUND = (
    "None found. A label is checked once four boxes have it.",
    "Label a few boxes and draw others: labels are then suggested for those.",
    "No picture is nearly a copy of another.",
)
_SUGGESTION_HEADINGS = {
    "Label": "The label it has now.",
    "Suggested": "The label that its five nearest labelled boxes vote for.",
    "Vote": "That label's share of the vote. A nearer neighbour counts for more.",
    "Picture": "Where the box is.",
}
_DUPLICATE_HEADINGS = {
    "Difference": "One minus the correlation of the reduced pictures; for matrices, their distance.",
    "Picture": "The later of the two.",
    "Is like": "The earlier picture that it is most like.",
}


class ReviewPanel(Panel):
    title = "Review"
    purpose = "Likely mislabels, labels for boxes that have none, and near-duplicate pictures."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.suggestions: list[Suggestion] = []
        self.duplicates: list[Duplicate] = []
        self._voters = Voters()
        self._listed_from: tuple[object, ...] = ()
        self._is_listing = self._is_looking = False
        self.kind = choice(
            "What to review", "Likely mislabels", "Unlabelled boxes", "Near-duplicate pictures"
        )
        self.summary = Caption()
        self.accept = having(QPushButton("Accept"), toolTip="Give this box the suggested label (Enter)")
        self.boxes = Table("Suggested labels", _SUGGESTION_HEADINGS)
        self.copies = Table("Near-duplicates", _DUPLICATE_HEADINGS)
        self.evidence = RegionCards(session, finder, "The region and its neighbours", lines=2, height=44)
        tables = column(self.boxes, self.copies, self.evidence)
        for number, share in enumerate((2, 2, 1)):
            tables.setStretch(number, share)
        self.row.addLayout(column(line(self.kind, self.accept, stretched=0), self.summary, tables))
        self.boxes.moved.connect(self._show_suggestion)
        self.copies.moved.connect(self._show_duplicate)
        for table in (self.boxes, self.copies):
            table.setTextElideMode(Qt.TextElideMode.ElideLeft)
            table.clicked.connect(self._select_first_card)
        for signal in (self.accept.clicked, self.boxes.activated):
            signal.connect(self._accept)
        session.jobs.changed.connect(self._notice_cancelling)
        self.depends_on(session.contents_changed, self.kind.currentIndexChanged, self.kind.activated)

    def refresh(self) -> None:
        if (searchable := self.searchable) is None:
            self._listed_from = ()
            self.advise("There is something to review once the library is indexed.")
            return
        kind, snapshot = self.kind.currentIndex(), searchable.snapshot
        wanted = kind, self.session.contents.images_version if kind == _DUPLICATES else snapshot
        if wanted == self._listed_from:
            return
        if wanted[:1] != self._listed_from[:1]:
            self._list(kind, [], [])
            self.summary.setText("Looking…")
            self.evidence.set_cards([])
            self.reveal()
        self._listed_from = wanted
        if kind == _DUPLICATES:
            self.compute(
                self.session.library.near_duplicates,
                lambda found: self._list(kind, [], found),
                "Finding copies",
            )
        else:
            find = self._voters.likely_mislabels if kind == _MISLABELS else self._voters.unlabelled_boxes
            self.compute(
                partial(find, snapshot), lambda found: self._list(kind, found, []), "Comparing labels"
            )
        self._is_looking = True

    def _notice_cancelling(self) -> None:
        if self._is_looking and not self.session.jobs.active(self.title):
            self._is_looking, self._listed_from = False, ()
            self.summary.setText("Stopped. Choose the list again to start afresh.")

    def _list(self, kind: int, suggestions: list[Suggestion], duplicates: list[Duplicate]) -> None:
        current = self._row_among(suggestions)
        self.suggestions, self.duplicates, self._is_looking = suggestions, duplicates, False
        self.summary.setText(f"{_FOUND[kind]}: {len(suggestions) + len(duplicates):,}")
        self.evidence.set_cards([], _NONE_FOUND[kind])
        self.accept.setEnabled(bool(suggestions))
        self.boxes.setVisible(kind != _DUPLICATES)
        self.copies.setVisible(kind == _DUPLICATES)
        self._is_listing = True
        self.boxes.set_rows(len(suggestions), lambda n: _suggestion_row(suggestions[n]), current)
        self.copies.set_rows(len(duplicates), lambda n: _duplicate_row(duplicates[n]), self.copies.current)
        self._is_listing = False

    def _row_among(self, suggestions: list[Suggestion]) -> int:
        """The current box stays current in a new list, or Enter would accept one that was never looked at."""
        row = self.boxes.current
        if not 0 <= row < len(self.suggestions):
            return row
        wanted = self.suggestions[row].region
        places = [(one.region.image.id, one.region.box) for one in suggestions]
        return places.index(place) if (place := (wanted.image.id, wanted.box)) in places else row

    def _show_suggestion(self, number: int) -> None:
        one = self.suggestions[number]
        voters = zip(one.neighbours, one.distances, strict=True)
        self._show_cards(
            [Card(one.region, "this box"), *(Card(region, f"d {d:.3f}") for region, d in voters)]
        )

    def _show_duplicate(self, number: int) -> None:
        one = self.duplicates[number]
        pair = (one.image, "this one"), (one.original, "is like")
        self._show_cards([Card(Region(image, image.whole, source="whole"), text) for image, text in pair])

    def _show_cards(self, cards: Sequence[Card]) -> None:
        self.evidence.set_cards(cards)
        if not self._is_listing:
            self._select_first_card()

    def _select_first_card(self) -> None:
        self.finder.select(self.evidence.cards[0].region)

    def _accept(self) -> None:
        """The row goes at once, so that Enter can be pressed again before the list is made afresh."""
        if 0 <= (number := self.boxes.current) < len(self.suggestions):
            rest = self.suggestions.copy()
            self.session.jobs.cancel(self.title)
            self.session.editor.edit("Label", self.session.library.boxes.accepting([rest.pop(number)]))
            self._list(self.kind.currentIndex(), rest, [])
            if rest:
                self._select_first_card()


def _suggestion_row(one: Suggestion) -> tuple[str, ...]:
    return one.region.label, one.label, f"{one.share:.0%}", one.region.image.title


def _duplicate_row(one: Duplicate) -> tuple[str, ...]:
    return f"{one.difference:.4f}", one.image.title, one.original.title
