from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdl_gui.api import Searchable
from gdl_gui.base.text import counted
from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.inspection.bucket_tree import others_than
from gdl_gui.inspection.buckets import buckets_by_size, candidate_rows, difference, members, tuples_around
from gdl_gui.search.hashing import HashTable
from gdl_gui.ui.inspect.layouts import choice, column, headline, line
from gdl_gui.ui.inspect.panel import NO_DICTIONARY, Panel
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import TERMS, tuple_text

_NEAR_QUERY, _NEAR_SELECTION, _CANDIDATES, _ALL = range(4)
_HEADINGS = {
    "Members": "How many have exactly this tuple, the query itself left out.",
    "Candidates": "How many of the last search's candidates came from this bucket.",
    "Differs by": "The atoms it has (+) and lacks (−), against the tuple of the query or the selection.",
    "Tuple": TERMS["tuple"],
}


class _Listing(NamedTuple):
    summary: str
    length: int
    atoms: Callable[[int], AtomTuple]
    first: int = 0


class _View(NamedTuple):
    searchable: Searchable
    table: HashTable
    listing: _Listing
    # What the buckets are compared with, if anything.
    factor: np.ndarray | None
    candidates: np.ndarray
    # The rows that count as members.
    allowed: np.ndarray


class TuplesPanel(Panel):
    title, purpose = "Exact tuples", "The paper's buckets: exactly the same atoms, whatever their weights."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._view: _View | None = None
        self.scope = choice(
            "Which buckets", "Near the query", "Near the selection", "The search's candidates", "All, by size"
        )
        self.summary, self.buckets = headline(), Table("Tuples", _HEADINGS)
        self.members = RegionCards(session, finder, "What has that tuple", lines=2, height=76)
        both = line(self.buckets, self.members, shares=(5, 3))
        self.row.addLayout(column(line(self.summary, self.scope, stretched=0), both))
        self.buckets.moved.connect(self._list_members)
        finder.selection_changed.connect(self._follow_selection)
        self.depends_on(finder.results_changed, session.models_changed, session.indexed)
        self.depends_on(self.scope.currentIndexChanged, session.images_changed)

    def refresh(self) -> None:
        searchable, table, scope = self.searchable, self.hash_table, self.scope.currentIndex()
        if not searchable or not table:
            self.advise(NO_DICTIONARY)
            return
        results, things = self.finder.results, self.session.things
        subject = self.selected_subject() if scope == _NEAR_SELECTION else self.query_subject()
        are_detections = results is not None and results.are_detections
        if are_detections or (
            results is not None and results.query.descriptor != searchable.snapshot.descriptor
        ):
            results = None

        def work(_: Job) -> _View:
            factor = subject.factor() if subject else None
            live = others_than(searchable.snapshot, subject.origins if subject and scope != _ALL else ())
            candidates = np.empty(0, np.int64) if results is None else candidate_rows(searchable, results)
            if scope == _ALL or subject is None or factor is None:
                advice = {_ALL: "", _NEAR_SELECTION: "Select something. "}.get(scope, "Search first. ")
                listing = _by_size(table, np.flatnonzero(live), f"{advice}The library's", things)
            elif scope == _CANDIDATES and are_detections:
                listing = _Listing(
                    "Only a ranking by distance takes candidates from the index.", 0, lambda _: ()
                )
            elif scope == _CANDIDATES:
                listing = _by_size(table, candidates[live[candidates]], "The last search's", "candidates")
            else:
                listing = _around(table, live, factor, subject.name)
            return _View(searchable, table, listing, factor, candidates, live)

        self.compute(work, self._show)

    def _follow_selection(self) -> None:
        if self.scope.currentIndex() == _NEAR_SELECTION:
            self.invalidate()

    def _show(self, view: _View) -> None:
        self._view, table, listing = view, view.table, view.listing
        own = None if view.factor is None else table.dictionary.encode(view.factor[None]).tuple_of(0)
        is_candidate = np.zeros_like(live := view.allowed)
        is_candidate[view.candidates] = True

        def row(number: int) -> tuple[object, ...]:
            rows = members(table, live, atoms := listing.atoms(number))
            differs = "" if own is None else difference(atoms, own) or "nothing"
            return f"{len(rows):,}", is_candidate[rows].sum() or "", differs, tuple_text(atoms)

        self.summary.setText(listing.summary)
        self.buckets.set_rows(listing.length, row, listing.first)
        if not listing.length:
            self.members.show_rows(
                view.searchable.snapshot, view.candidates, placeholder="There were no candidates."
            )

    def _list_members(self, number: int) -> None:
        if (view := self._view) is None:
            return
        rows = members(view.table, view.allowed, view.listing.atoms(number))
        empty = "Nothing else has exactly this tuple. Choose one near it."
        self.members.show_nearest(view.searchable, rows, view.factor, empty)


def _by_size(table: HashTable, rows: np.ndarray, whose: str, what: str) -> _Listing:
    buckets = buckets_by_size(table, rows)
    count, alone = len(buckets.sizes), int((buckets.sizes == 1).sum())
    summary = f"{whose} {len(rows):,} {what} lie in {count:,} buckets, {alone:,} of them one to a bucket."
    return _Listing(summary, count, buckets.atoms)


def _around(table: HashTable, live: np.ndarray, factor: np.ndarray, name: str) -> _Listing:
    tuples = tuples_around(table, live, factor)
    size = len(members(table, live, tuples[0]))
    state = f"holds {counted(size, 'other')}" if size else "holds nothing else, as is usual"
    summary = f"The {name}'s bucket {tuple_text(tuples[0])} {state}."
    return _Listing(summary, len(tuples), tuples.__getitem__, int(not size))
