"""Work on pictures that later searches with the same examples can use. It never changes an answer."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from gdl_gui.descriptors.matching import Tightened
from gdl_gui.finding.query import Example, Query
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_KEPT_QUERIES = 16


@dataclass
class PictureWork:
    """What is known of one picture for one set of examples."""

    # By the box that was fitted.
    fits: dict[Box, Tightened] = field(default_factory=dict)
    # By a tile's corner: the distances and boxes of its best places.
    swept: dict[tuple[int, ...], list[tuple[float, Box]]] = field(default_factory=dict)


_ByPicture = dict[tuple[object, ...], PictureWork]
# Gives the work on a picture, to be read and added to.
WorkOn = Callable[[Image], PictureWork]


class SearchCache:
    """One for each open library, shared by all threads. It holds the work of the last few queries."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        # Holding the examples keeps their id from being given to others.
        self._queries: OrderedDict[int, tuple[tuple[Example, ...], _ByPicture]] = OrderedDict()

    def for_query(self, query: Query) -> WorkOn:
        """For one search. A picture whose pixels or intensity range have changed starts with nothing."""
        with self._lock:
            _, pictures = self._queries.setdefault(id(query.examples), (query.examples, {}))
            self._queries.move_to_end(id(query.examples))
            if len(self._queries) > _KEPT_QUERIES:
                self._queries.popitem(last=False)
        range_of = cache(self._store.intensity_range)

        def work_on(image: Image) -> PictureWork:
            # Only a file's first page has a fingerprint.
            key = image.id, image.fingerprint or image.status, range_of(image.sample_type)
            return pictures.get(key) or pictures.setdefault(key, PictureWork())

        return work_on
