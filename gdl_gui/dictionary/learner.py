"""Training as users see it: preprocessing, the choice of β, stopping and the report."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gdl_gui.base.arguments import NUMBER, WHOLE_NUMBER, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.estimator import Transformer
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.dictionary.coding import MAX_ATOMS, Coder, fold, outer_products, reconstruct
from gdl_gui.dictionary.model import AtomTuple, Dictionary, preprocess
from gdl_gui.dictionary.online import OnlineDescent, code_batch, first_atoms
from gdl_gui.spd.factors import as_real_array, as_stack, factorize, to_matrices, unpack
from gdl_gui.spd.geometry import rough_mean_factor

SAMPLE_SIZE = 20_000
_MAX_STEPS = 300
_CHECK_EVERY = 10
_CHECKED_MATRICES = 512
_TOLERANCE = 1e-3


@dataclass
class TrainingReport:
    """Objectives are means over matrices of (13), after preprocessing."""

    iterations: int = 0
    # Whether the held-out objective fell by under 0.1% across the last three checks.
    converged: bool = False
    batch_objectives: list[float] = field(default_factory=list)
    # (iteration, objective). With fewer than 100 matrices nothing is held out, and this is over all of them.
    held_out_objectives: list[tuple[int, float]] = field(default_factory=list)
    # (iteration, mean tuple size, atoms in use), on the same matrices.
    held_out_usage: list[tuple[int, float, int]] = field(default_factory=list)
    mean_tuple_size: float = 0.0
    atoms_used: int = 0
    atoms_replaced: int = 0

    def summary(self) -> str:
        ending = "Converged" if self.converged else "Still improving"
        return (
            f"{ending} after {self.iterations} iterations, with {self.mean_tuple_size:.1f} atoms in the "
            f"mean tuple and {self.atoms_used} atoms in use."
        )


class DictionaryLearner(Transformer):
    """Learns a dictionary over SPD matrices by Algorithm 1 of Sra and Cherian.

    Matrices are whitened by their mean and divided by their trace, so β and ε do not depend on their scale.

    n_atoms: the dictionary's size. None takes 4p, and at least 48.
    beta: the price of each atom used, from 0 to below 1. None finds the one that gives `tuple_size`.
    random_state: seeds the sample and the first atoms.
    n_iter: the number of mini-batches. None runs until converged, for at most 300.
    batch_size: the matrices in a mini-batch.
    epsilon: an atom is in a matrix's tuple if its coefficient exceeds this.
    tuple_size: the mean number of atoms in a tuple to aim for, when β is not given.

    After fitting, `dictionary_` holds the result, with its (p, n_atoms) `atoms`, and `report_` says how
    training went.
    """

    _dictionary: Dictionary
    _descent: OnlineDescent | None = None

    def __init__(
        self,
        n_atoms: int | None = None,
        beta: float | None = None,
        random_state: int | None = 0,
        *,
        n_iter: int | None = None,
        batch_size: int = 256,
        epsilon: float = 1e-3,
        tuple_size: float = 7.5,
    ) -> None:
        self.n_atoms, self.beta, self.random_state = n_atoms, beta, random_state
        self.n_iter, self.batch_size, self.epsilon, self.tuple_size = n_iter, batch_size, epsilon, tuple_size

    @property
    def is_fitted(self) -> bool:
        return self.__sklearn_is_fitted__()

    @property
    def dictionary_(self) -> Dictionary:
        self._require_fitted()
        return self._dictionary

    def fit(self, S: Any, y: Any = None, progress: Progress = silent) -> Self:
        """Trains a new dictionary. Returns the learner.

        S: (n, p, p) SPD matrices. Of more than 20,000, a seeded sample is used.
        y: ignored.
        progress: called with each step; it cancels by raising `Cancelled`.
        """
        return self.fit_factors(factorize(as_stack(S)), progress)

    def fit_factors(self, factors: np.ndarray, progress: Progress = silent) -> Self:
        """`fit`, for matrices that are already factorised. Returns the learner.

        factors: (n, p(p + 1)/2) Cholesky factors, each a lower triangle packed row by row.
        progress: as for `fit`.
        """
        self._check_settings()
        random = np.random.default_rng(self.random_state)
        sample = factors[random.permutation(len(factors))[:SAMPLE_SIZE]]
        whitener = _whitener(sample)
        held = min(_CHECKED_MATRICES, len(sample) // 10) if len(sample) >= 100 else 0
        checked = preprocess(to_matrices(sample[: held or len(sample)]), whitener)
        batches = _Batches(sample[held:], whitener, self.batch_size)
        descent, report = self._start(batches, random, progress), TrainingReport()
        limit = self.n_iter or _MAX_STEPS
        while descent.steps < limit and not (report.converged and self.n_iter is None):
            _advance(descent, batches[descent.steps], report)
            progress(Step("Training", descent.steps, limit, report.batch_objectives[-1]))
            if descent.steps % _CHECK_EVERY == 0 or descent.steps == limit:
                _check(descent, checked, report, self.epsilon)
        self._adopt(descent, whitener, report, batches[0])
        return self

    def partial_fit(self, S: Any, y: Any = None) -> Self:
        """Makes one pass over S, going on from earlier calls. Returns the learner.

        S: (n, p, p) SPD matrices. The first call's fix the whitening and β. Each call's are held out from
            all earlier ones, so `report_` checks convergence on them.
        y: ignored.
        """
        self._check_settings()
        known = self._dictionary if self.is_fitted else None
        factors = factorize(as_stack(S, side=known.side if known else None))
        if known and not len(factors):
            return self
        random = np.random.default_rng(self.random_state)
        whitener = known.whitener if known else _whitener(factors)
        batches = _Batches(factors[random.permutation(len(factors))], whitener, self.batch_size)
        if known:
            descent = self._descent or OnlineDescent(known.atoms, known.beta)
        else:
            descent = self._start(batches, random, silent)
        report = self.report_ if known else TrainingReport()
        _check(descent, batches[0], report, self.epsilon)
        for number in range(batches.count):
            _advance(descent, batches[number], report)
        self._adopt(descent, whitener, report, batches[0])
        return self

    def transform(self, S: Any) -> np.ndarray:
        """Returns the (n, n_atoms) codes: each atom's coefficient, never negative and mostly zero.

        S: (n, p, p) SPD matrices, or one (p, p).
        """
        return self.dictionary_.coefficients(self._factors(S))

    def inverse_transform(self, codes: Any, like: Any = None) -> np.ndarray:
        """Returns the (n, p, p) matrices that codes stand for, in the units of the training matrices.

        They are approximations, and singular where a code has fewer than p atoms.

        codes: (n, n_atoms), from `transform`.
        like: (n, p, p) matrices whose scales to restore, such as those that were coded. A code does not hold
            its matrix's scale, so by default each gets that of the training matrices' mean.
        """
        dictionary = self.dictionary_
        codes = np.atleast_2d(as_real_array(codes, "The codes"))
        if codes.shape[1:] != (dictionary.atom_count,):
            raise InputError(f"The codes must have shape (n, {dictionary.atom_count}), not {codes.shape}.")
        traces = np.full(len(codes), dictionary.side)
        if like is not None:
            traces = dictionary.correlations(self._factors(like))[1]
        if len(traces) != len(codes):
            raise InputError(f"There are {len(codes)} codes, but `like` holds {len(traces)} matrices.")
        return reconstruct(codes * traces[:, None], np.linalg.solve(dictionary.whitener, dictionary.atoms))

    def tuples(self, S: Any) -> list[AtomTuple]:
        """Returns each matrix's Subspace Combination Tuple: its atoms with coefficients above ε, ascending.

        S: (n, p, p) SPD matrices, or one (p, p).
        """
        codes = self.dictionary_.encode(self._factors(S))
        return [codes.tuple_of(row) for row in range(codes.row_count)]

    def save(self, path: PathLike) -> None:
        """Writes the dictionary to the file `path`, without pickle."""
        write_whole(path, self.dictionary_.to_bytes())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Returns a fitted learner with the dictionary in the file `path`."""
        return cls.of(Dictionary.read(path))

    @classmethod
    def of(cls, dictionary: Dictionary) -> Self:
        """Returns a fitted learner with this `dictionary`, such as a library's."""
        learner = cls(dictionary.atom_count, dictionary.beta, epsilon=dictionary.epsilon)
        learner._dictionary, learner.report_ = dictionary, TrainingReport()
        learner.n_features_in_ = dictionary.side
        return learner

    def __getstate__(self) -> dict[str, Any]:
        """Without the tables that the dictionary derives, which are many times its size."""
        return self.__dict__ | ({"_dictionary": replace(self._dictionary)} if self.is_fitted else {})

    def _check_settings(self) -> None:
        require_or_none(WHOLE_NUMBER, n_atoms=self.n_atoms, n_iter=self.n_iter)
        require(WHOLE_NUMBER, batch_size=self.batch_size)
        require_or_none(NUMBER, beta=self.beta)
        require(NUMBER, epsilon=self.epsilon, tuple_size=self.tuple_size)
        if self.n_atoms is not None and not 1 <= self.n_atoms <= MAX_ATOMS:
            raise InputError(f"A dictionary needs 1 to {MAX_ATOMS} atoms, not {self.n_atoms}.")
        for name, value in (("β", self.beta), ("ε", self.epsilon)):
            if value is not None and not 0 <= value < 1:
                raise InputError(
                    f"{name} must be at least 0 and below 1 (traces are scaled to 1), not {value}."
                )
        counts = {"iterations": self.n_iter, "batch size": self.batch_size, "tuple size": self.tuple_size}
        for name, value in counts.items():
            if value is not None and value < 1:
                raise InputError(f"The {name} must be at least 1, not {value}.")

    def _factors(self, S: Any) -> np.ndarray:
        return factorize(as_stack(S, side=self.dictionary_.side))

    def _start(self, batches: "_Batches", random: np.random.Generator, progress: Progress) -> OnlineDescent:
        p = batches[0].shape[1]
        atoms = first_atoms(batches[0], self.n_atoms or min(max(4 * p, 48), MAX_ATOMS), random)
        if self.beta is not None:
            return OnlineDescent(atoms, self.beta)
        # Tuples shrink as the atoms fit the data, so β is set again during a short trial run.
        # A p×p matrix needs at most p(p + 1)/2 atoms, and nearly that many only as β vanishes.
        wanted = min(self.tuple_size, 0.35 * p * (p + 1), 0.6 * atoms.shape[1])
        trial = OnlineDescent(atoms, 0.0)
        for number in range(41):
            progress(Step("Choosing β", number, 40))
            if number in (0, 10, 40):
                trial.beta = _beta_for(batches[number], trial.atoms, wanted, self.epsilon)
            trial.step(batches[number])
        return OnlineDescent(atoms, trial.beta)

    def _adopt(
        self, descent: OnlineDescent, whitener: np.ndarray, report: TrainingReport, batch: np.ndarray
    ) -> None:
        used = code_batch(batch, descent.atoms, descent.beta).codes > self.epsilon
        report.mean_tuple_size = float(used.sum(axis=1).mean())
        report.atoms_used, report.atoms_replaced = descent.atoms_in_use, descent.replaced
        self._descent, self.report_, self.n_features_in_ = descent, report, len(whitener)
        self._dictionary = Dictionary(descent.atoms, whitener, descent.beta, self.epsilon)


class _Batches:
    """An endless cycle of preprocessed mini-batches, each made when it is first needed."""

    def __init__(self, factors: np.ndarray, whitener: np.ndarray, size: int) -> None:
        self._whitener = whitener
        self._parts = np.array_split(factors, max(1, len(factors) // size))
        self._made: dict[int, np.ndarray] = {}
        self.count = len(self._parts)

    def __getitem__(self, number: int) -> np.ndarray:
        number %= self.count
        if number not in self._made:
            self._made[number] = preprocess(to_matrices(self._parts[number]), self._whitener)
        return self._made[number]


def _whitener(factors: np.ndarray) -> np.ndarray:
    if not len(factors):
        raise InputError("There are no matrices to learn a dictionary from.")
    left, singular, _ = np.linalg.svd(unpack(rough_mean_factor(factors)))
    return left / singular @ left.T


def _beta_for(batch: np.ndarray, atoms: np.ndarray, tuple_size: float, epsilon: float) -> float:
    """Bisects on log β."""
    coder, correlations = Coder(atoms), fold(batch) @ outer_products(atoms)
    low, high = 1e-5, 1.0
    for _ in range(10):
        beta = np.sqrt(low * high)
        too_long = (coder.solve(correlations - beta) > epsilon).sum() > tuple_size * len(batch)
        low, high = (beta, high) if too_long else (low, beta)
    return float(f"{low:.3g}")


def _advance(descent: OnlineDescent, batch: np.ndarray, report: TrainingReport) -> None:
    report.batch_objectives.append(float(descent.step(batch).objectives.mean()))
    report.iterations += 1


def _check(descent: OnlineDescent, matrices: np.ndarray, report: TrainingReport, epsilon: float) -> None:
    history, coded = report.held_out_objectives, code_batch(matrices, descent.atoms, descent.beta)
    objective, used = float(coded.objectives.mean()), coded.codes > epsilon
    report.held_out_usage.append((report.iterations, float(used.sum() / len(used)), int(used.any(0).sum())))
    history.append((report.iterations, objective))
    report.converged = len(history) > 3 and history[-4][1] - objective <= _TOLERANCE * objective
