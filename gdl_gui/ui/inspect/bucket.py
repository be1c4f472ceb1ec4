from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdl_gui.api import Searchable
from gdl_gui.dictionary.model import AtomTuple
from gdl_gui.inspection.buckets import buckets_by_size, candidate_rows, difference, members, tuples_around
from gdl_gui.search.collection import Found
from gdl_gui.search.hashing import HashTable
from gdl_gui.ui.inspect.layouts import choice, column, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.region_cards import MOST_CARDS, RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import TERMS, Caption, tuple_text

_NEAR_QUERY, _NEAR_SELECTION, _CANDIDATES, _ALL = range(4)
_HEADINGS = {
    "Members": "How many indexed regions have exactly this tuple.",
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


class BucketPanel(Panel):
    title, purpose = "Bucket", TERMS["bucket"]

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self._view: _View | None = None
        self.scope = choice(
            "Which buckets", "Near the query", "Near the selection", "The search's candidates", "All, by size"
        )
        self.summary, self.buckets = Caption(TERMS["bucket"]), Table("Buckets", _HEADINGS)
        self.members = RegionCards(session, finder, "The bucket's members", lines=2, height=44)
        both = line(self.buckets, self.members)
        both.setStretch(0, 5)
        both.setStretch(1, 4)
        self.row.addLayout(column(line(self.scope, self.summary), both))
        self.buckets.moved.connect(self._list_members)
        finder.selection_changed.connect(self._follow_selection)
        self.depends_on(finder.results_changed, session.models_changed, session.indexed)
        self.depends_on(self.scope.currentIndexChanged)

    def refresh(self) -> None:
        searchable, table, scope = self.searchable, self.hash_table, self.scope.currentIndex()
        if not searchable or not table:
            self.advise("The buckets appear here once indexing has ended and the dictionary is trained.")
            return
        live, results = searchable.snapshot.live, self.finder.results
        subject = self.selected_subject() if scope == _NEAR_SELECTION else self.query_subject()
        are_detections = results is not None and results.are_detections
        if are_detections or (
            results is not None and results.query.descriptor != searchable.snapshot.descriptor
        ):
            results = None

        def work(_: Job) -> _View:
            factor = subject.factor() if subject else None
            candidates = np.empty(0, np.int64) if results is None else candidate_rows(searchable, results)
            if scope == _ALL or subject is None or factor is None:
                advice = {_ALL: "", _NEAR_SELECTION: "Select a region. "}.get(scope, "Search first. ")
                listing = _by_size(table, np.flatnonzero(live), f"{advice}The library's", "regions")
            elif scope == _CANDIDATES and are_detections:
                listing = _Listing(
                    "Only a ranking by distance takes candidates from the index.", 0, lambda _: ()
                )
            elif scope == _CANDIDATES:
                listing = _by_size(table, candidates, "The last search's", "candidates")
            else:
                listing = _around(table, live, factor, subject.name)
            return _View(searchable, table, listing, factor, candidates)

        self.compute(work, self._show)

    def _follow_selection(self) -> None:
        if self.scope.currentIndex() == _NEAR_SELECTION:
            self.invalidate()

    def _show(self, view: _View) -> None:
        self._view, table, listing = view, view.table, view.listing
        own = None if view.factor is None else table.dictionary.encode(view.factor[None]).tuple_of(0)
        is_candidate = np.zeros_like(live := view.searchable.snapshot.live)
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
        snapshot, searcher = view.searchable
        rows = members(view.table, snapshot.live, view.listing.atoms(number))
        empty = "No indexed region has exactly this tuple. Choose a bucket near it."

        def show(found: Found) -> None:
            self.members.show_rows(snapshot, found.rows, lambda n: f"d {found.distances[n]:.3f}", empty)

        self.session.jobs.cancel("members")
        if (factor := view.factor) is None:
            self.members.show_rows(snapshot, rows, placeholder=empty)
        else:
            self.session.jobs.start(
                "members", lambda _: searcher.collection.scan(rows, factor, MOST_CARDS), show
            )


def _by_size(table: HashTable, rows: np.ndarray, whose: str, what: str) -> _Listing:
    buckets = buckets_by_size(table, rows)
    count, alone = len(buckets.sizes), int((buckets.sizes == 1).sum())
    summary = f"{whose} {len(rows):,} {what} lie in {count:,} buckets, {alone:,} of them one to a bucket."
    return _Listing(summary, count, buckets.atoms)


def _around(table: HashTable, live: np.ndarray, factor: np.ndarray, name: str) -> _Listing:
    tuples = tuples_around(table, live, factor)
    size = len(members(table, live, tuples[0]))
    state = f"holds {size:,}" if size else "is empty, as it often is"
    summary = f"The {name}'s bucket {tuple_text(tuples[0])} {state}."
    return _Listing(summary, len(tuples), tuples.__getitem__, int(not size))
