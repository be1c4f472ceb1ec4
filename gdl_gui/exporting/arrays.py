"""Regions' matrices and codes as one NumPy archive."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations.output import refuse_existing, writing
from gdl_gui.formats.matrices import InParts, write_npz
from gdl_gui.spd.factors import to_matrices
from gdl_gui.storage.store import Store

_ENTRIES_AT_ONCE = 500_000


def export_arrays(
    store: Store, out: Path, results: Results | None, overwrite: bool, progress: Progress
) -> int:
    if not overwrite:
        refuse_existing([out])
    snapshot, dictionary = store.space.snapshot(), store.space.dictionary()
    if results is None:
        rows = snapshot.listed_rows()
        regions, factors = snapshot.regions(rows), snapshot.factors
    else:
        regions = [hit.region for hit in results]
        factors = np.array([hit.factor for hit in results]).reshape(-1, snapshot.factors.shape[1])
        rows = np.arange(len(factors))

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
    if results is not None:
        arrays["distances"] = np.array([hit.distance for hit in results])
    if dictionary:
        codes = InParts((len(rows), dictionary.atom_count), in_parts("Coding", dictionary.coefficients))
        arrays |= {"codes": codes, "dictionary": dictionary.atoms}
        arrays |= {"whitener": dictionary.whitener, "beta": dictionary.beta, "epsilon": dictionary.epsilon}
    with writing(out) as file:
        write_npz(file, arrays)
    return len(regions)
