"""What the user has decided of the set as a whole: excluded pictures, and dismissed false alarms."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from gdl_gui.base.errors import InputError
from gdl_gui.labelling.doubled import Doubled
from gdl_gui.labelling.duplicates import Duplicate
from gdl_gui.labelling.suggestions import Suggestion
from gdl_gui.storage.store import Store

Finding = Suggestion | Doubled | Duplicate
F = TypeVar("F", bound=Finding)

_KIND = "dismissal"
_KEY = "[0-9a-f]{12}"
_REGION = _KEY + 4 * "-[0-9]{1,9}"
_FINDING = re.compile(rf"(mislabel|unlabelled):{_REGION}|doubled:{_REGION}\+{_REGION}|copy:{_KEY}\+{_KEY}")


class Standing(NamedTuple):
    """How far each picture has come, by its id."""

    # How many boxes have each label.
    labels: Mapping[int, Mapping[str, int]]
    checked: frozenset[int]

    def totals(self) -> dict[str, int]:
        totals = Counter[str]()
        for own in self.labels.values():
            for label, count in own.items():
                totals[label] += count
        return dict(sorted(totals.items()))


class Curation:
    """`Library.curation`. Each change returns the one that undoes it."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database

    def standing(self) -> Standing:
        labels: dict[int, dict[str, int]] = {}
        for image, label, count in self._store.labels.counts_by_image():
            labels.setdefault(image, {})[label] = count
        return Standing(labels, frozenset(self._store.labels.checks.labels_by_image()))

    def set_excluded(self, wanted: Mapping[int, bool]) -> dict[int, bool]:
        """`wanted` says, by image id, whether each is to be excluded."""
        self._database.require_writable()
        with self._database.transaction():
            known = self._store.images.by_id()
            before = {id: bool(known[id].excluded) for id in wanted if id in known}
            for id in before:
                self._store.images.update(known[id], excluded=wanted[id])
        return before

    def set_dismissed(self, wanted: Mapping[str, bool]) -> dict[str, bool]:
        """`wanted` says, by a finding's id, whether each is to be dismissed."""
        for id in wanted:
            keys = re.findall(_KEY, id) if _FINDING.fullmatch(id) else []
            if not keys or not all(map(self._store.images.with_key, keys)):
                raise InputError(f"{id!r} is not the id of anything that a review of this library lists.")
        with self._database.transaction():
            before = {id: self._database.document(_KIND, id) is not None for id in wanted}
            for id, is_dismissed in wanted.items():
                self._database.set_document(_KIND, id, b"" if is_dismissed else None)
        return before

    def sifted(self, findings: Iterable[F], dismissed: bool | None = False) -> list[F]:
        """Without those of excluded pictures. `dismissed` is as for `Library.likely_mislabels`."""
        ids, known = set(self._database.document_names(_KIND)), self._store.images.by_id()
        return [
            one
            for one in findings
            if dismissed in (None, one.id in ids)
            and all(id in known and known[id].is_usable for id in images_of(one))
        ]


def images_of(finding: Finding) -> Sequence[int]:
    """The ids of the pictures that `finding` is about."""
    if isinstance(finding, Duplicate):
        return finding.image.id, finding.original.id
    return (finding.region.image.id,)
