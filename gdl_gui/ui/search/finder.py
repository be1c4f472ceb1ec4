"""The current search: its query, marks, history and selection."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from gdl_gui.base.errors import InputError
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.query import Example, Filters, Query
from gdl_gui.finding.results import Results
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.search.methods import DEFAULT_METHOD
from gdl_gui.ui.search.keeping import keep_marks, read_marked
from gdl_gui.ui.search.remembering import History, Marking, Markings
from gdl_gui.ui.search.scheduler import Scheduler
from gdl_gui.ui.search.stages import Stages
from gdl_gui.ui.shell.editing import Reversible
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session


class Finder(QObject):
    """What the user asks for. `scheduler` runs it, and `stages` holds the answers."""

    query_changed = Signal()
    results_changed = Signal()
    selection_changed = Signal()
    # Also when `selected` was None already, as it is after Select all.
    deselected = Signal()
    # The kind of results that is wanted, how far the search has come, or what waits to be shown.
    state_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._library = session, session.library
        self.stages = Stages(self)
        self.scheduler = Scheduler(session, self.stages)
        # The one region that every panel compares with the query.
        self.selected: Region | None = None
        self.choices: dict[str, Any] = {"method": DEFAULT_METHOD, "measure": "geodesic", "filters": Filters()}
        self._history, self._markings, self._asked_count = History(), Markings(), 0
        self.stages.shown_changed.connect(self.results_changed)
        self.stages.changed.connect(self.state_changed)
        self.scheduler.adopted.connect(self._remember)
        self.scheduler.query_changed.connect(self._follow_query)
        self.scheduler.state_changed.connect(self.state_changed)

    @property
    def query(self) -> Query | None:
        return self.scheduler.query

    @property
    def results(self) -> Results | None:
        """Those on the cards. `stages` may have newer ones."""
        return self.stages.results

    @property
    def compared_region(self) -> Region | None:
        """The selection, or else the best result that is not the query itself."""
        if self.selected or not (results := self.results):
            return self.selected
        own = {region.id for region in results.query.origins}
        return next((hit.region for hit in results if hit.region.id not in own), None)

    def search_regions(self, regions: Sequence[Region], add: bool = False) -> None:
        self._ask(lambda: list(map(self._library.queries.example_of, regions)), add)

    def search_box(self, box: Box, add: bool = False) -> None:
        """A box of the picture on show, which may be from outside the library."""
        image, picture = self._session.image, self._session.picture
        if image:
            self.search_regions([Region(image, box)], add)
        elif picture:
            self._ask(lambda: [self._library.queries.example_in(picture, box)], add)

    def open_query(self, make: Callable[[], Query]) -> None:
        self._asked_count += 1
        self._come_into_sight()
        self.scheduler.ask(make)

    def open_marked(self, query_id: str) -> None:
        """One of `Library.marked_searches`, unless the user asks for another search while it is read."""
        # A second copy could overwrite the marks of the first.
        if (steps := self._history.steps_to(lambda query: query.id == query_id)) is not None:
            self.step(steps)
            return
        asked = self._asked_count

        def show(query: Query) -> None:
            if self._asked_count == asked:
                self._show_origin(query)
                self.open_query(lambda: query)

        read_marked(self._session, query_id, show)

    def choose(self, **choices: Any) -> None:
        """Sets the method, measure or filters, from now on. A cut-off means nothing to another measure."""
        if any(self.choices[name] != value for name, value in choices.items()):
            self.choices |= choices
            if query := self.query:
                if query.cutoff is not None and query.measure != self.choices["measure"]:
                    query = replace(query, cutoff=None)
                self.revise(replace(query, **choices))

    def revise(self, query: Query) -> None:
        """Replaces the current query."""
        before = self._history.current
        if query is not before and (query.marks or before.marks):
            keep_marks(self._session, query)
        self.scheduler.adopt(query, is_new=False)
        self.scheduler.run_again()

    def mark(self, hits: Sequence[Hit], relevant: bool) -> None:
        """Marking again as before takes the mark away."""
        if query := self.query:
            if not query.marks:
                query = replace(query, has_earlier_cutoff=query.cutoff is not None)
            undone = all(query.mark_on(hit.region) is relevant for hit in hits)
            for hit in hits:
                # A view would keep the factors of all the results alive.
                query = query.with_mark(hit.region, hit.factor.copy(), None if undone else relevant)
            # For a moment after a change of descriptor, the cards are still those of the one before.
            if self.results is not None and self.results.query.descriptor != query.descriptor:
                query = self._library.queries.with_marks_renewed(query)
            self._revise_undoably("Mark", query)

    def clear_marks(self) -> None:
        if self.query and self.query.marks:
            self._revise_undoably("Clear the marks", self.query.with_marks(()))

    def _revise_undoably(self, text: str, query: Query) -> None:
        if before := self.query:
            self.revise(query)
            redo, undo = (partial(self._restore_marks, self._markings.of(one)) for one in (query, before))
            self._session.undo_stack.push(Reversible(text, redo, undo))

    def _restore_marks(self, wanted: Marking) -> None:
        """Goes to the search they were made in, and changes nothing else of it but what they had taught."""
        if (steps := self._history.steps_to(wanted.is_of)) is not None:
            self._history.step(steps)
            self.scheduler.forget_asked()
            self.revise(wanted.put_on(self._history.current, self._library.queries))

    def adjust(self, hit: Region, moved: Region) -> None:
        """The results show the user's own box in place of a hit."""
        if query := self.query:
            self.select(moved)
            self.revise(query.with_adjustment(hit, moved))

    def step(self, direction: int) -> None:
        if self._history.step(direction):
            self._come_into_sight()
            self._show_origin(self._history.current)
            self.revise(self._history.current)

    def _come_into_sight(self) -> None:
        self.select(None)
        if self._session.mode is Mode.COUNT:
            self._session.enter(Mode.SEARCH)

    def _show_origin(self, query: Query) -> None:
        for region in query.origins[-1:]:
            self._session.show_image(region.image)

    def select(self, region: Region | None) -> None:
        if region != self.selected:
            self.selected = region
            if region:
                self._session.show_image(region.image)
            self.selection_changed.emit()
        if region is None:
            self.deselected.emit()

    def set_cutoff(self, cutoff: float | None) -> None:
        if (query := self.query) and not self.scheduler.is_detecting and cutoff != query.cutoff:
            is_earlier = cutoff is not None and (query.has_earlier_cutoff or not query.marks)
            self.revise(replace(query, cutoff=cutoff, has_earlier_cutoff=is_earlier))

    def set_min_confidence(self, confidence: float) -> None:
        if self.query:
            self.revise(replace(self.query, min_confidence=confidence))

    def _ask(self, examples: Callable[[], list[Example]], add: bool) -> None:
        earlier = self.query if add else None
        choices = self.choices | {"metric": self._session.contents.metric}

        def make() -> Query:
            kept = self._library.queries.renewed(earlier) if earlier else None
            if kept and kept.descriptor != self._library.state.fingerprint:
                raise InputError(
                    "The search's other examples were made with another descriptor; draw them again."
                )
            limits = {"cutoff": earlier.cutoff, "min_confidence": earlier.min_confidence} if earlier else {}
            return self._library.queries.of(
                [*(kept.examples if kept else ()), *examples()], **choices, **limits
            )

        self.open_query(make)

    def _remember(self, query: Query, is_new: bool) -> None:
        if is_new:
            self._history.add(query)
        self._history.current = query

    def _follow_query(self) -> None:
        self.choices = {name: getattr(self.query, name) for name in self.choices}
        self.query_changed.emit()
