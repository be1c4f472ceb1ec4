"""The dictionary and the metric, and how good they are: a part of `Library`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gdl_gui.api.indexing import Indexing
from gdl_gui.base.arguments import FUNCTION, PATH, refuse_unknown, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, silent
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.indexing import training
from gdl_gui.labelling import metric_learning
from gdl_gui.learning.experiment import Outcome
from gdl_gui.learning.model import Metric
from gdl_gui.learning.supervised import LearningReport
from gdl_gui.search.evaluation import MethodScore, evaluate_factors
from gdl_gui.search.methods import DEFAULT_COVERAGE, METHODS, checked_coverage, checked_methods

_MOST_EVALUATED = 50_000


class Learning(Indexing):
    @property
    def dictionary(self) -> Dictionary | None:
        """None until indexing has ended."""
        return self.store.space.dictionary()

    def train(
        self,
        n_atoms: int | None = None,
        beta: float | None = None,
        *,
        cross_validate: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> training.TrainingOutcome:
        """Replaces the dictionary. Returns it, the training report, and any cross-validation trials.

        n_atoms: its size; by default chosen from the matrices' side.
        beta: the price of each atom used; by default whatever gives tuples of about seven.
        cross_validate: choose the size, β and ε by accuracy instead.
        options: the other parameters of `DictionaryLearner`.
        """
        refuse_unknown(options, self.train, DictionaryLearner)
        require(FUNCTION, progress=progress)
        if cross_validate and (n_atoms is not None or beta is not None):
            raise InputError("Cross-validation chooses the number of atoms and β itself, so give neither.")
        learner = DictionaryLearner(n_atoms, beta, **options)
        self.catch_up(progress)
        return training.train(self.store.space, None if cross_validate else learner, progress)

    def save_dictionary(self, path: PathLike) -> None:
        """Writes the dictionary to the file `path`."""
        require(PATH, path=path)
        if self.dictionary is None:
            raise InputError("This library has no dictionary yet.")
        write_whole(path, self.dictionary.to_bytes())

    def load_dictionary(self, path: PathLike, progress: Progress = silent) -> Dictionary:
        """Replaces the dictionary with the one in the file `path`, and codes every region again."""
        require(PATH, path=path)
        return training.load_dictionary(self.store.space, path, progress)

    @property
    def metric(self) -> Metric | None:
        """The learned metric that ranks searches, if there is one."""
        return metric_learning.stored_metric(self.store)

    def learn_metric(self, by_folder: bool = False, progress: Progress = silent) -> LearningReport:
        """Learns from the labels, and adopts the result if the report says that it `helped`.

        by_folder: learn from whole pictures, labelled by their sub-folder, instead.
        """
        self.catch_up(progress)
        return metric_learning.learn_metric(self.store, by_folder, progress)

    def save_metric(self, path: PathLike) -> None:
        """Writes the learned metric to the file `path`."""
        require(PATH, path=path)
        if self.metric is None:
            raise InputError("This library has no learned metric.")
        write_whole(path, self.metric.to_bytes())

    def load_metric(self, path: PathLike | None) -> None:
        """Adopts the metric in the file `path`. With None, the library goes back to the geodesic distance."""
        require_or_none(PATH, path=path)
        metric_learning.set_metric(self.store, None if path is None else Metric.read(path))

    def evaluate(
        self,
        methods: Iterable[str] = METHODS,
        coverage: float = DEFAULT_COVERAGE,
        progress: Progress = silent,
    ) -> list[MethodScore]:
        """Scores search methods on up to 50,000 of the regions, holding 5% out as queries.

        methods: their names.
        coverage: the share of the regions that a hashing method may shortlist.
        """
        methods, coverage = checked_methods(methods), checked_coverage(coverage)
        self.catch_up(progress)
        snapshot = self.store.space.snapshot()
        factors = snapshot.factors[snapshot.sample_rows(_MOST_EVALUATED)].astype(np.float64)
        return evaluate_factors(factors, methods, coverage, dictionary=self.dictionary, progress=progress)

    def evaluate_learning(self, by_folder: bool = False, progress: Progress = silent) -> list[Outcome]:
        """1-NN accuracy before and after learning, at 5, 10, 15 and 30 examples a class.

        by_folder: as for `learn_metric`.
        """
        self.catch_up(progress)
        return metric_learning.learning_experiment(self.store, by_folder, progress)
