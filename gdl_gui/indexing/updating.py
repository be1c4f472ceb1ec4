"""The steps that bring a library up to date, in their order."""

from collections.abc import Callable
from concurrent.futures import Executor

from gdl_gui.base.progress import Progress
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.indexing.describing import Estimate, describe_pending, estimate, pending_work
from gdl_gui.indexing.fitting import answer_refit
from gdl_gui.indexing.importing import index_matrices
from gdl_gui.indexing.rereading import reread
from gdl_gui.indexing.scanning import scan
from gdl_gui.indexing.training import train
from gdl_gui.storage.store import Store


def update(
    store: Store,
    progress: Progress,
    executor: Executor | None,
    confirm: Callable[[Estimate], None] | None,
    refit: bool | None,
) -> None:
    """Rescans the folders, describes what is new or changed, and trains a dictionary if one is due."""
    if not store.matrix_side:
        scan(store, progress)
    if refit is not None:
        answer_refit(store, refit)
    if confirm:
        confirm(estimate(store, pending_work(store)))
    catch_up(store, progress, executor)
    store.sketches.fill_in(store.images.by_id(), progress)
    space = store.space
    space.rows.compact()
    if space.needs_dictionary():
        train(space, DictionaryLearner(), progress, automatic=True)
    elif len(space.snapshot().factors):
        space.save_caches(progress)


def catch_up(store: Store, progress: Progress, executor: Executor | None = None) -> None:
    if store.matrix_side:
        index_matrices(store, progress)
    else:
        reread(store, progress)
        describe_pending(store, pending_work(store), progress, executor)
