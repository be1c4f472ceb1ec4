"""Ways to sort a library's live rows into a few named groups, for colouring the map."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.inspection.bucket_tree import BucketTree
from gdl_gui.search.hashing import HashTable
from gdl_gui.spd.geometry import distances_from
from gdl_gui.storage.snapshot import Snapshot

MOST_GROUPS = 7
_QUANTILES = (0.002, 0.01, 0.05, 0.15, 0.35, 0.65, 1.0)
_BATCH = 4096


class Groups(NamedTuple):
    names: list[str]
    # One for each live row, ascending: its place in `names`, or their count if it is in no group.
    classes: np.ndarray
    # For buckets, the atom of each.
    atoms: Sequence[int] = ()


def by_label(snapshot: Snapshot) -> Groups:
    """The commonest labels, the rarest of them first."""
    labels = {row: one.label for row, one in snapshot.saved_rows.items() if one.label}
    names = [name for name, _ in Counter(labels.values()).most_common(MOST_GROUPS)][::-1]
    numbers = {name: number for number, name in enumerate(names)}
    classes = np.full(len(snapshot.live), len(names))
    classes[list(labels)] = [numbers.get(label, len(names)) for label in labels.values()]
    return Groups(names, classes[snapshot.live])


def by_bucket(snapshot: Snapshot, table: HashTable) -> Groups:
    """The largest buckets by heaviest atom. Those of whole tuples are too small to be seen."""
    tree = BucketTree(table.codes, snapshot.live)
    branches = tree.children(tree.root)[:MOST_GROUPS]
    classes = np.full(len(snapshot.live), len(branches))
    for number, branch in enumerate(branches):
        classes[branch.rows] = number
    return Groups(
        [f"atom {one.key[0]}" for one in branches], classes[snapshot.live], [one.key[0] for one in branches]
    )


def by_distance(snapshot: Snapshot, query: np.ndarray, progress: Progress) -> Groups:
    """Bands of geodesic distance, narrowest near the query."""
    rows = np.flatnonzero(snapshot.live)
    distances = np.empty(len(rows))
    for first in range(0, len(rows), _BATCH):
        progress(Step("Measuring", first, len(rows)))
        distances[first : first + _BATCH] = distances_from(
            query, snapshot.factors[rows[first : first + _BATCH]]
        )
    limits = np.quantile(distances, _QUANTILES)
    return Groups([f"d ≤ {limit:.3g}" for limit in limits], np.searchsorted(limits, distances))
