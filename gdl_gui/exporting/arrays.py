"""Regions' matrices and codes as one NumPy archive."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.exporting.selection import Selected
from gdl_gui.finding.hits import factors_in
from gdl_gui.formats.annotations.output import writing
from gdl_gui.formats.matrices import InParts, write_npz
from gdl_gui.spd.factors import to_matrices
from gdl_gui.storage.store import Store

_ENTRIES_AT_ONCE = 500_000


def export_arrays(
    store: Store, out: Path, objects: Sequence[Selected] | None, are_hits: bool, progress: Progress
) -> int:
    """Of `objects`, with their distances if they `are_hits`; or else of every region."""
    snapshot, dictionary = store.space.snapshot(), store.space.dictionary()
    if objects is None:
        rows = snapshot.listed_rows()
        regions, factors = snapshot.regions(rows), snapshot.factors
    else:
        regions, factor_in = (
            [one.region for one in objects],
            lru_cache(1)(partial(factors_in, store, snapshot)),
        )
        own = []
        for done, (region, _, hit) in enumerate(objects):
            progress(Step("Describing", done, len(objects)))
            own.append(hit.factor if hit else factor_in(region.image)(region))
        factors, rows = np.reshape(own, (-1, snapshot.factors.shape[1])), np.arange(len(own))

    def in_parts(stage: str, convert: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        stride = 1 + _ENTRIES_AT_ONCE // factors.shape[1]
        for first in range(0, len(rows), stride):
            progress(Step(stage, first, len(rows)))
            yield convert(factors[rows[first : first + stride]])

    side = store.space.side
    arrays: dict[str, Any] = {
        "matrices": InParts((len(rows), side, side), in_parts("Writing matrices", to_matrices)),
        "ids": np.array([region.id for region in regions], str),
        "images": np.array([region.image.path for region in regions], str),
        "pages": np.array([region.image.page for region in regions], np.int64),
        "boxes": np.array([region.box for region in regions], np.int64).reshape(-1, 4),
        "labels": np.array([region.label for region in regions], str),
        "descriptor": store.space.fingerprint,
    }
    if are_hits:
        arrays["distances"] = np.array([one.hit.distance for one in objects or () if one.hit])
    if dictionary:
        codes = InParts((len(rows), dictionary.atom_count), in_parts("Coding", dictionary.coefficients))
        arrays |= {"codes": codes, "dictionary": dictionary.atoms}
        arrays |= {"whitener": dictionary.whitener, "beta": dictionary.beta, "epsilon": dictionary.epsilon}
    with writing(out) as file:
        write_npz(file, arrays)
    return len(regions)
