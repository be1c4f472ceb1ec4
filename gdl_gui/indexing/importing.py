"""Users' own SPD matrices as a library. Each is stored whole, so the file they came from may go."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.stacks import Stack, read_stack, stack_of, with_channel_names
from gdl_gui.regions.boxes import Box
from gdl_gui.spd.factors import factorize, shrink, side_of
from gdl_gui.storage.labels import Annotated
from gdl_gui.storage.matrix_rows import store_matrices, stored_factors
from gdl_gui.storage.rows import NewShard
from gdl_gui.storage.store import Store

_BATCH = 4096


class CheckedMatrices(NamedTuple):
    # None for an array.
    file: Path | None
    # Without its matrices.
    stack: Stack
    factors: np.ndarray


def check_matrices(
    given: Any,
    labels: Any = None,
    names: Any = None,
    variable: str | None = None,
    shrinkage: float = 0.0,
    channel_names: Any = None,
) -> CheckedMatrices:
    """It needs no library, so that none is made for matrices that are refused."""
    if isinstance(given, CheckedMatrices):
        return given
    file = Path(given).expanduser().resolve() if isinstance(given, str | os.PathLike) else None
    name = file.name if file else "The array"
    stack = read_stack(file, variable, labels, names) if file else stack_of(given, "S", labels, names)
    if not len(stack.matrices):
        raise InputError(f"{name} holds no matrices.")
    factors = factorize(shrink(stack.matrices, shrinkage) if shrinkage else stack.matrices, name)
    if channel_names is not None:
        stack = with_channel_names(stack, channel_names)
    return CheckedMatrices(file, stack._replace(matrices=np.empty(0)), factors)


def import_matrices(store: Store, matrices: CheckedMatrices, progress: Progress) -> None:
    """A matrix is known by its file and its values, name or row, so importing again keeps edited labels."""
    store.database.require_writable()
    file, stack, factors = matrices
    source, p = file or Path(f"array{len(store.images.roots()) + 1}"), side_of(factors)
    if store.matrix_side != p and store.images.roots():
        held = f"{store.matrix_side}×{store.matrix_side} matrices" if store.matrix_side else "pictures"
        raise InputError(f"This library holds {held}, so {p}×{p} matrices need one of their own.")
    places = np.arange(len(factors))[:, None] if stack.places is None else stack.places
    names = [
        name or f"{source.stem}{place}"
        for name, place in zip(stack.names or [""] * len(factors), places.tolist(), strict=True)
    ]
    with store.database.transaction():
        store.database.set_setting("matrix side", p)
        store.images.add_root(source)
        ids = store_matrices(store, source, names, factors, progress)
        labelled = [
            Annotated(id, Box(0, 0, p, p), label, source.name)
            for id, label in zip(ids, stack.labels or (), strict=False)
            if label
        ]
        store.labels.replace_annotations(((id, source.name) for id in ids), labelled)
        notes = [note for _, note in stack.notes] + _name_channels(store, stack.channel_names)
        store.images.set_problems(source, "import", [(source.name, note) for note in notes])


def _name_channels(store: Store, names: list[str] | None) -> list[str]:
    """Returns a note if they disagree with those of another file."""
    known = store.database.setting("row names")
    if names and known and names != known and len(store.images.roots()) > 1:
        return ["Its channels are not named as the library's are, so its matrices may not be comparable."]
    if names:
        store.database.set_setting("row names", names)
    return []


def index_matrices(store: Store, progress: Progress) -> None:
    snapshot = store.space.snapshot()
    if len(snapshot.shards) == len(snapshot.images):
        return
    pending = [
        image for id, image in snapshot.images.items() if image.is_readable and id not in snapshot.shards
    ]
    for first in range(0, len(pending), _BATCH):
        progress(Step("Indexing", first, len(pending)))
        batch = pending[first : first + _BATCH]
        whole, factors = np.array([batch[0].whole]), stored_factors(store, batch)[:, None]
        store.space.rows.append(
            [
                NewShard(image.id, "matrix", 1, whole, factor)
                for image, factor in zip(batch, factors, strict=True)
            ]
        )
