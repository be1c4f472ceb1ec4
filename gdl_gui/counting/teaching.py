"""Teaches each class from the saved boxes, and keeps its detector until they change."""

import hashlib
import io
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.counting.recipes import Recipe, Taught, content_key
from gdl_gui.counting.rules import Rules
from gdl_gui.finding.detector.view import DetectorView
from gdl_gui.finding.lessons import Said, said_of_classes, train_class
from gdl_gui.finding.query import TrainedClass
from gdl_gui.regions.records import Image
from gdl_gui.storage.store import Store

_KIND = "detector"


class Teacher:
    """Its methods are slow, and are called on worker threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, Taught] = {}

    def taught(self, labels: Sequence[str], rules: Rules, progress: Progress) -> list[Taught]:
        """For those of the labels that have saved boxes. The same teaching gives the very same objects."""
        store = self._store
        if rules.channels and rules.channels[-1] >= store.channels:
            raise InputError(
                f"The pictures have channels 0 to {store.channels - 1}: no channel {rules.channels[-1]}."
            )
        searchable, taught = store.space.searchable(progress), []
        view = DetectorView(rules.channels, store.intensity_ranges())
        for said in said_of_classes(store, searchable.snapshot, labels):
            if not said.objects:
                continue
            checked = [searchable.snapshot.images[id] for id in sorted(said.checked)]
            pictures = dict.fromkeys([*(one.image for one in (*said.objects, *said.others)), *checked])
            digest = self._digest(said, pictures, view)
            if not (known := self._remembered(said.label, digest)):
                trained = train_class(store, searchable, said, view, progress)
                keys = frozenset(map(content_key, pictures))
                known = self._keep(Taught(trained, digest, len(said.objects), len(said.checked), keys))
            taught.append(known)
        return taught

    def taught_without(
        self, one: Taught, left_out: Collection[int], progress: Progress
    ) -> TrainedClass | None:
        """As if the pictures with those ids were not there. None if that leaves it no example."""
        searchable = self._store.space.searchable(progress)
        (said,) = said_of_classes(self._store, searchable.snapshot, [one.trained.label])
        if not (said := said.without(left_out)).objects:
            return None
        return train_class(self._store, searchable, said, one.trained.view, progress, left_out=left_out)

    def _digest(self, said: Said, pictures: Iterable[Image], view: DetectorView) -> str:
        boxes = [[one.id for one in own] for own in (said.objects, said.others)]
        # A later page has no fingerprint, and a stack that is written again often keeps its size.
        contents = [(content_key(one), one.fingerprint or one.modified, one.rereadings) for one in pictures]
        seen = view.channels, sorted((kind, *ends) for kind, ends in view.intensity_ranges.items())
        facts = boxes, contents, sorted(said.checked), seen, self._store.descriptor.fingerprint
        return hashlib.blake2b(ascii(facts).encode(), digest_size=16).hexdigest()

    def _remembered(self, label: str, digest: str) -> Taught | None:
        if (known := self._known.get(label)) and known.digest == digest:
            return known
        # One that cannot be read is only taught again.
        with suppress(InputError):
            if content := self._store.database.document(_KIND, label):
                (stored,) = Recipe.read(io.BytesIO(content)).taught
                if stored.digest == digest:
                    self._known[label] = stored
                    return stored
        return None

    def _keep(self, taught: Taught) -> Taught:
        """Returns it as it is read back, so that it detects exactly what a recipe of it will."""
        content, label = Recipe(Rules(), (taught,), {}).to_bytes(), taught.trained.label
        if not (database := self._store.database).is_read_only:
            with database.transaction():
                for gone in set(database.document_names(_KIND)) - self._store.labels.counts().keys():
                    database.set_document(_KIND, gone, None)
                database.set_document(_KIND, label, content)
        (self._known[label],) = Recipe.read(io.BytesIO(content)).taught
        return self._known[label]
