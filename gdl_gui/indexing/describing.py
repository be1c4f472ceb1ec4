"""Describes whatever a library lacks. Stopped at any point, it goes on from there next time."""

import time
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.base.threads import results_in_order, watched_pool
from gdl_gui.descriptors import windows
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.indexing.tasks import Described, DescribingTask, describe_file, describe_picture
from gdl_gui.indexing.workers import check_worker, load_of
from gdl_gui.regions.records import Image
from gdl_gui.storage.rows import NewShard
from gdl_gui.storage.store import Store

_COMMIT_SECONDS = 0.5
_BOOKKEEPING_BYTES = 215


class Pending(NamedTuple):
    image: Image
    # Empty if the image is indexed already and only saved boxes are added.
    recipe: str
    task: DescribingTask


class Estimate(NamedTuple):
    images: int
    regions: int
    bytes: int

    @property
    def is_long(self) -> bool:
        return self.bytes > 200e6

    def __str__(self) -> str:
        return f"{self.images:,} pictures, about {self.regions:,} regions and {self.bytes / 1e6:,.0f} MB"


def pending_work(store: Store, density: str | None = None) -> list[Pending]:
    """With a density, what would be pending if the library had that one."""
    if store.matrix_side:
        return []
    name, channels = store.descriptor_name, store.channels
    snapshot = store.space_of(name, channels).snapshot()
    mode, density, pending = store.region_mode, density or store.density, []
    ranges = {kind: store.intensity_range(kind) for kind in snapshot.sample_types}
    recipes = {kind: f"{mode} {density} {windows.VERSION} {[*(ends or ())]}" for kind, ends in ranges.items()}
    for image in snapshot.lacking(recipes):
        recipe, ends = recipes[image.sample_type], ranges[image.sample_type]
        if snapshot.recipe_of(image.id) == recipe:
            recipe, regions, saved = "", "annotations", snapshot.undescribed(image)
        else:
            regions, saved = mode, list(filter(image.contains, snapshot.saved.get(image.id, ())))
        task = DescribingTask(
            image.file, image.page, image.whole, ends, name, channels, regions, density, saved
        )
        pending.append(Pending(image, recipe, task))
    return pending


def estimate(store: Store, pending: list[Pending]) -> Estimate:
    regions = sum(
        len(task.saved)
        + (task.regions != "annotations")
        + (task.regions == "all") * windows.window_budget(*task.whole[2:], task.density)
        for _, _, task in pending
    )
    side = store.space.side
    entries = side * (side + 1) // 2
    per_region = (4 + 2 * store.space.keeps_logarithms(regions)) * entries + _BOOKKEEPING_BYTES
    return Estimate(len(pending), regions, regions * per_region)


def describe_pending(
    store: Store, pending: list[Pending], progress: Progress = silent, executor: Executor | None = None
) -> None:
    """Results are committed in the order given, and what was finished is kept if the rest is cancelled."""
    finished: list[tuple[Pending, Described | str]] = []
    committed = time.monotonic()
    with watched_pool() as (pool, watch):

        def submit(one: Pending) -> Future[Described | str]:
            if executor:
                return executor.submit(_describe_elsewhere, one.task, _versions(one.task))
            return pool.submit(_describe_here, store, one, watch)

        outcomes = results_in_order(
            submit, pending, lambda one: load_of(one.image, executor), "Indexing", progress
        )
        try:
            for pair in zip(pending, outcomes, strict=True):
                finished.append(pair)
                if time.monotonic() > committed + _COMMIT_SECONDS:
                    _commit(store, finished)
                    committed = time.monotonic()
        finally:
            outcomes.close()
            _commit(store, finished)


def _describe_here(store: Store, one: Pending, watch: Progress) -> Described | str:
    """A box added to an indexed image needs no second decoding, nor a second run of a model."""
    with suppress(InputError):
        if not one.recipe:
            return describe_picture(one.task, store.picture(one.image), watch)
    return describe_file(one.task, watch)


def _describe_elsewhere(task: DescribingTask, versions: str) -> Described | str:
    check_worker(task.file, _versions(task), versions)
    return describe_file(task)


def _versions(task: DescribingTask) -> str:
    return f"{descriptor_named(task.descriptor, task.channels).fingerprint} {windows.VERSION}"


def _commit(store: Store, finished: list[tuple[Pending, Described | str]]) -> None:
    batch, shards = finished.copy(), []
    finished.clear()
    if not batch:
        return
    with store.database.transaction():
        for (image, recipe, _), outcome in batch:
            # Another process may have found the file changed, or forgotten it, in the meantime.
            current = store.images.with_key(image.key)
            if current is None or current.status != image.status:
                continue
            if isinstance(outcome, str):
                store.images.update(current, problem=outcome)
                continue
            if recipe:
                store.images.update(current, fingerprint=outcome.fingerprint)
                store.keep_derived(image._replace(fingerprint=outcome.fingerprint), outcome.derived)
            shards.append(NewShard(image.id, recipe, outcome.automatic, outcome.boxes, outcome.factors))
        task = batch[0][0].task
        store.space_of(task.descriptor, task.channels).rows.append(shards)
