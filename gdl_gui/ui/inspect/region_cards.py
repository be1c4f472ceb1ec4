"""Cards in a panel, joined to the window's one selection."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QSize

from gdl_gui.api import Searchable, Snapshot
from gdl_gui.regions.records import Region
from gdl_gui.search.collection import Neighbours
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.cards import Card, CardView, LazyCards

# Qt visits every card when it lays them out or selects them all.
MOST_CARDS = 1000


class RegionCards(CardView):
    def __init__(self, session: Session, finder: Finder, name: str, lines: int = 1, height: int = 50) -> None:
        super().__init__(session.thumbnails, name, QSize(max(height, 64), height), lines)
        self._session, self._finder = session, finder
        self._shown: tuple[Snapshot, np.ndarray] | None = None
        self.setSelectionMode(CardView.SelectionMode.ExtendedSelection)
        self.picked.connect(finder.select)
        self.opened.connect(lambda region: finder.search_regions([region]))
        finder.selection_changed.connect(self._follow_selection)
        session.editor.saved.connect(self.viewport().update)

    def show_rows(
        self,
        snapshot: Snapshot,
        rows: np.ndarray,
        heading: Callable[[int], str] = lambda _: "",
        placeholder: str = "",
    ) -> None:
        """The same rows again keep their selection and their place."""
        rows = rows[:MOST_CARDS]
        is_same = self._shown is not None and np.array_equal(self._shown[1], rows)
        cards = LazyCards(len(rows), lambda n: Card(snapshot.region(rows[n]), heading(n)))
        self._shown = snapshot, rows
        if is_same and len(cards) == self.count:
            self.cards, self.placeholder = cards, placeholder
            self.viewport().update()
        else:
            self.set_cards(cards, placeholder)
            self._follow_selection(scroll=False)

    def show_nearest(
        self, searchable: Searchable, rows: np.ndarray, factor: np.ndarray | None, placeholder: str
    ) -> None:
        """By their distance from a matrix, if there is one."""
        (snapshot, searcher), lane = searchable, self.accessibleName()

        def show(found: Neighbours) -> None:
            self.show_rows(snapshot, found.rows, lambda n: f"d {found.distances[n]:.3f}", placeholder)

        self._session.jobs.cancel(lane)
        if factor is None:
            self.show_rows(snapshot, rows, placeholder=placeholder)
        else:
            self._session.jobs.start(lane, lambda _: searcher.collection.scan(rows, factor, MOST_CARDS), show)

    def label_of(self, region: Region) -> str:
        saved = self._session.library.boxes.under(region)
        return saved.label if saved else ""

    def _follow_selection(self, scroll: bool = True) -> None:
        if self._shown is None or not self.isVisible():
            return
        (snapshot, rows), region = self._shown, self._finder.selected
        found = (
            np.flatnonzero(
                (snapshot.image_ids[rows] == region.image.id)
                & (snapshot.boxes[rows] == region.box).all(axis=1)
            ).tolist()
            if region
            else []
        )
        if self.currentIndex().row() not in found:
            self.set_current(found[0] if found else None, scroll=scroll)
