"""The query's hash bucket and its neighbours, for inspection."""

from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import Tuple
from gdl_gui.library.space import Searchable

_NEIGHBOURS = 8


class BucketView(NamedTuple):
    atoms: Tuple
    # How it differs from the query's tuple.
    added: Tuple
    lacking: Tuple
    # Its members, nearest first.
    rows: np.ndarray
    distances: np.ndarray


def buckets_around(searchable: Searchable, query: np.ndarray) -> list[BucketView]:
    """The query's own bucket, even if empty, then the nearest others. Nothing without a dictionary."""
    snapshot, searcher = searchable
    if (table := searcher.table) is None:
        return []
    code = table.dictionary.encode(query[None])
    own = code.tuple_of(0)
    members, views = table.bucket(own), []
    for atoms, rows in [
        (own, members[snapshot.live[members]]),
        *table.nearest_buckets(code, _NEIGHBOURS, snapshot.live),
    ]:
        found = searcher.collection.scan(rows, query, len(rows))
        added, lacking = (tuple(sorted({*a} - {*b})) for a, b in ((atoms, own), (own, atoms)))
        views.append(BucketView(atoms, added, lacking, found.rows, found.distances))
    return views
