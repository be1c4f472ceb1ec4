"""Users' own SPD matrices as a library. Each is stored whole, so the file they came from may go."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.matrices import Stack, as_texts, read_stack
from gdl_gui.regions.boxes import Box
from gdl_gui.spd.factors import as_stack, factorize, shrink, side_of
from gdl_gui.storage.labels import Annotated
from gdl_gui.storage.rows import NewShard
from gdl_gui.storage.store import Store

_BATCH = 4096


class CheckedMatrices(NamedTuple):
    # None for an array.
    file: Path | None
    factors: np.ndarray
    labels: list[str] | None
    names: list[str] | None


def check_matrices(
    given: Any, labels: Any = None, names: Any = None, variable: str | None = None, shrinkage: float = 0.0
) -> CheckedMatrices:
    """It needs no library, so that none is made for matrices that are refused."""
    if isinstance(given, CheckedMatrices):
        return given
    file = Path(given).expanduser().resolve() if isinstance(given, str | os.PathLike) else None
    stack = read_stack(file, variable) if file else Stack(as_stack(given), None, None)
    name, count = file.name if file else "The array", len(stack.matrices)
    if not count:
        raise InputError(f"{name} holds no matrices.")
    return CheckedMatrices(
        file,
        factorize(shrink(stack.matrices, shrinkage) if shrinkage else stack.matrices, name),
        stack.labels if labels is None else as_texts(labels, count, "labels"),
        stack.names if names is None else as_texts(names, count, "names"),
    )


def import_matrices(
    store: Store,
    given: Any,
    labels: Any,
    names: Any,
    variable: str | None,
    shrinkage: float,
    progress: Progress,
) -> None:
    """A matrix is known by its file and row, so importing a file again updates it and keeps edited labels."""
    store.database.require_writable()
    file, factors, labels, names = check_matrices(given, labels, names, variable, shrinkage)
    source, p = file or Path(f"array{len(store.images.roots()) + 1}"), side_of(factors)
    if store.matrix_side != p and store.images.roots():
        held = f"{store.matrix_side}×{store.matrix_side} matrices" if store.matrix_side else "pictures"
        raise InputError(f"This library holds {held}, so {p}×{p} matrices need one of their own.")
    names = [name or f"{source.stem}[{row}]" for row, name in enumerate(names or [""] * len(factors))]
    with store.database.transaction():
        store.database.set_setting("matrix side", p)
        store.images.add_root(source)
        ids = store.images.set_matrices(source, names, factors, p, progress)
        labelled = [
            Annotated(id, Box(0, 0, p, p), label, source.name)
            for id, label in zip(ids, labels or (), strict=False)
            if label
        ]
        store.labels.replace_annotations(((id, source.name) for id in ids), labelled)


def index_matrices(store: Store, progress: Progress) -> None:
    snapshot = store.space.snapshot()
    if len(snapshot.shards) == len(snapshot.images):
        return
    pending = [
        image for id, image in snapshot.images.items() if image.is_usable and id not in snapshot.shards
    ]
    for first in range(0, len(pending), _BATCH):
        progress(Step("Indexing", first, len(pending)))
        store.space.rows.append(
            [
                NewShard(image.id, "matrix", 1, np.array([image.whole]), store.matrix_factor(image)[None])
                for image in pending[first : first + _BATCH]
            ]
        )
