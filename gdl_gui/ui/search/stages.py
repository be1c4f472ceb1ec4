"""Decides when a newer stage of a search replaces the cards on show."""

from PySide6.QtCore import QObject, Signal

from gdl_gui.finding.query import Query
from gdl_gui.finding.results import Results, Stage
from gdl_gui.ui.search.listing import Listing

CARDS_IN_VIEW = 20
# A look that is under way replaces an earlier detector's cards once it has as many, or this many.
_ENOUGH_CARDS = 200
# Each stage reorders the cards, so a growing list is shown again only when it is this much longer.
_GROWTH = 1.5


class Stages(QObject):
    shown_changed = Signal()
    # Anything at all.
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.shown: Listing | None = None
        self._newer: Listing | None = None
        self._is_held = self._is_owed = self._has_ended = False

    @property
    def results(self) -> Results | None:
        """Those on the cards."""
        return self.shown.results if self.shown else None

    @property
    def newest(self) -> Listing | None:
        return self._newer or self.shown

    @property
    def is_waiting(self) -> bool:
        """Whether there are newer results that the user should be told of."""
        if not self._newer or not self.shown or self._is_owed:
            return False
        return self._is_held or not self.shown.results.are_detections

    def hold(self, is_held: bool) -> None:
        """The cards stay as they are while the user is working on them."""
        if is_held != self._is_held:
            self._is_held = is_held
            self._settle()

    def begin(self, is_asked: bool, keeps_newer: bool = False) -> None:
        """A search starts. What the user asks for while holding the cards may move them, once."""
        self._is_owed, self._has_ended = is_asked and self._is_held, False
        if not keeps_newer:
            self._newer = None
        self.changed.emit()

    def offer(self, listing: Listing) -> None:
        self._newer = listing
        self._settle()

    def end(self) -> None:
        self._has_ended = True
        self._settle()
        self._is_owed = False

    def show_newest(self) -> None:
        if self._newer:
            self.show(self._newer)

    def show(self, listing: Listing | None) -> None:
        self.shown, self._newer, self._is_owed = listing, None, False
        self.shown_changed.emit()
        self.changed.emit()

    def _settle(self) -> None:
        if self._newer and self._is_due(self._newer.results):
            self.show_newest()
        else:
            self.changed.emit()

    def _is_due(self, newer: Results) -> bool:
        if not self.shown or not answers(shown := self.shown.results, newer.query):
            return True
        if self._is_held and shown and not self._is_owed:
            return False
        if self._has_ended:
            return True
        if not newer.are_detections:
            # The one move that is owed goes to the last stage.
            return not self._is_owed or shown.are_detections
        return not newer.is_partial or len(newer) >= _fewest_to_replace(shown, newer)


def answers(results: Results | None, query: Query) -> bool:
    """Whether they are for the same boxes and filters."""
    if results is None:
        return False
    return results.query.examples is query.examples and results.query.filters == query.filters


def _fewest_to_replace(shown: Results, newer: Results) -> float:
    """The first few detections would empty the grid, only for it to fill again."""
    if not shown.are_detections or shown.stage is Stage.DRAFTED:
        return min(len(shown), CARDS_IN_VIEW)
    is_same_look = shown.query.trained is newer.query.trained and shown.min_confidence == newer.min_confidence
    if shown.is_partial and is_same_look:
        return _GROWTH * len(shown)
    return min(len(shown), _ENOUGH_CARDS)
