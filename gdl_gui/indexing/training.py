"""A library's dictionary: training one, and taking one from a file."""

from dataclasses import replace
from typing import NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike
from gdl_gui.base.progress import Progress
from gdl_gui.dictionary.learner import SAMPLE_SIZE, DictionaryLearner, TrainingReport
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.indexing.training_record import keep_record
from gdl_gui.search.selection import Trial, select_for_factors
from gdl_gui.storage.space import Space


class TrainingOutcome(NamedTuple):
    dictionary: Dictionary
    report: TrainingReport
    # The cross-validation grid, if there was one.
    trials: list[Trial]


def train(
    space: Space, learner: DictionaryLearner | None, progress: Progress, automatic: bool = False
) -> TrainingOutcome:
    """With no learner, one is chosen by cross-validation."""
    snapshot = space.searchable(progress).snapshot
    sample, trials = snapshot.factors[snapshot.sample_rows(SAMPLE_SIZE)], list[Trial]()
    if learner is None:
        learner, _, trials = select_for_factors(sample, progress=progress)
    else:
        learner.fit_factors(sample, progress)
    if not learner.report_.mean_tuple_size:
        raise InputError(f"With β = {learner.dictionary_.beta:g} every code is empty; choose a smaller one.")
    dictionary = replace(learner.dictionary_, descriptor=space.fingerprint)
    space.adopt(dictionary, int(snapshot.live.sum()) if automatic else 0, progress)
    keep_record(space, dictionary, learner.report_, trials)
    space.save_caches()
    return TrainingOutcome(dictionary, learner.report_, trials)


def require_fit(what: str, descriptor: str, side: int, space: Space) -> None:
    """Something made from plain matrices names no descriptor, and only its size must fit."""
    if descriptor not in ("", space.fingerprint):
        raise InputError(
            f"That {what} was made for the descriptor {descriptor}, "
            f"but this library uses {space.fingerprint}."
        )
    if side != space.side:
        raise InputError(
            f"That {what} is for {side}×{side} matrices, but this library's are {space.side}×{space.side}."
        )


def load_dictionary(space: Space, path: PathLike, progress: Progress) -> Dictionary:
    dictionary = Dictionary.read(path)
    require_fit("dictionary", dictionary.descriptor, dictionary.side, space)
    space.adopt(dictionary := replace(dictionary, descriptor=space.fingerprint), progress=progress)
    space.save_caches()
    return dictionary
