"""How a library is indexed, and what its index holds."""

from pathlib import Path

import numpy as np

from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.dictionary.learner import TrainingReport
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.indexing.describing import Estimate, estimate, pending_work
from gdl_gui.indexing.fitting import Refit, proposed_refit
from gdl_gui.indexing.training_record import record_of
from gdl_gui.regions.records import Region
from gdl_gui.search.selection import Trial
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store
from gdl_gui.storage.walking import Stamp, stamp_of


class IndexState:
    """`Library.state`. Any thread may call it, and other processes may change it at any moment."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def revision(self) -> int:
        """Changes whenever anyone has committed anything."""
        return self._store.database.revision

    @property
    def is_read_only(self) -> bool:
        """If so it can be searched and exported, but whatever would change it raises `InputError`."""
        return self._store.database.is_read_only

    @property
    def holds_matrices(self) -> bool:
        """Imported ones, in place of pictures."""
        return bool(self._store.matrix_side)

    @property
    def region_mode(self) -> str:
        """As `regions` of `Library.index`; "whole" for imported matrices."""
        return self._store.region_mode

    @property
    def density(self) -> str:
        return self._store.density

    @property
    def descriptor_name(self) -> str:
        return self._store.descriptor_name

    @property
    def descriptor(self) -> Descriptor:
        """A library of matrices has none."""
        return self._store.descriptor

    @property
    def fingerprint(self) -> str:
        """Of the descriptor. Queries and snapshots name the one they were made with."""
        return self._store.space.fingerprint

    @property
    def row_names(self) -> tuple[str, ...]:
        """The feature behind each row of a matrix; for imported ones, their channel names if they had any."""
        return self._store.row_names

    @property
    def factor_type(self) -> str:
        """The NumPy type in which factors are stored."""
        return self._store.space.rows.dtype.name

    @property
    def stored_metric(self) -> bytes:
        """Empty if there is none. Comparing these is quicker than reading `Library.metric`."""
        content = self._store.database.document("metric", self.fingerprint)
        # Whether it is in use depends on the intensity range.
        return content + repr(self._store.intensity_ranges()).encode() if content else b""

    @property
    def proposed_refit(self) -> Refit | None:
        """The channels or ranges that wait for `Library.index(refit=True)`, if any."""
        return proposed_refit(self._store)

    @property
    def why_empty(self) -> str:
        """Why the last scan found no readable picture, if it found none."""
        return self._store.database.setting("why empty") or ""

    def changes_on_disk(self) -> dict[Path, Stamp]:
        """The folders in which files have come or gone since `index`, and the files that it saw half written.

        It asks the system once for each folder, and lists none. The values differ while the changes go on.
        """
        stamps = self._store.stamps
        return {path: now for path, stamp in stamps.items() if (now := stamp_of(path)) != stamp}

    def is_empty(self) -> bool:
        return not len(self._store.space.snapshot().factors)

    def region_count(self) -> int:
        return int(self._store.space.snapshot().live.sum())

    def searchable(self, progress: Progress = silent) -> Searchable | None:
        """The index at this moment, ready to search; None while it is empty."""
        return None if self.is_empty() else self._store.space.searchable(progress)

    def factor(self, region: Region) -> np.ndarray:
        """The region's matrix: from the index if it is there, or else from its picture."""
        return self._store.factor(region)

    def estimate(self, density: str) -> Estimate:
        """How much there would be to index at that density."""
        return estimate(self._store, pending_work(self._store, density))

    def training_record(self, dictionary: Dictionary) -> tuple[TrainingReport, list[Trial]] | None:
        """None for a dictionary that was trained elsewhere."""
        return record_of(self._store.space, dictionary)
