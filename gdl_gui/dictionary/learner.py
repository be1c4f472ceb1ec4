"""Training as users see it: preprocessing, the choice of β, stopping and the report."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from gdl_gui.base.arguments import NUMBER, WHOLE_NUMBER, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.dictionary.coding import MAX_ATOMS, Coder, fold, outer_products
from gdl_gui.dictionary.model import AtomTuple, Dictionary, preprocess
from gdl_gui.dictionary.online import OnlineDescent, code_batch, first_atoms
from gdl_gui.spd.factors import as_stack, factorize, to_matrices, unpack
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


class DictionaryLearner:
    """Learns a dictionary over SPD matrices by Algorithm 1 of Sra and Cherian.

    Matrices are whitened by their mean and divided by their trace, so β and ε do not depend on their scale.
    `n_atoms=None` takes 4p atoms, and at least 48. `beta=None` finds the β that gives tuples of about
    `tuple_size` atoms. `n_iter=None` runs until converged, for at most 300 mini-batches.
    After fitting, `dictionary_` holds the result and `report_` says how training went.
    """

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
        require_or_none(WHOLE_NUMBER, n_atoms=n_atoms, n_iter=n_iter)
        require(WHOLE_NUMBER, batch_size=batch_size)
        require_or_none(NUMBER, beta=beta)
        require(NUMBER, epsilon=epsilon, tuple_size=tuple_size)
        if n_atoms is not None and not 1 <= n_atoms <= MAX_ATOMS:
            raise InputError(f"A dictionary needs 1 to {MAX_ATOMS} atoms, not {n_atoms}.")
        for name, value in (("β", beta), ("ε", epsilon)):
            if value is not None and not 0 <= value < 1:
                raise InputError(
                    f"{name} must be at least 0 and below 1 (traces are scaled to 1), not {value}."
                )
        for name, value in (("iterations", n_iter), ("batch size", batch_size), ("tuple size", tuple_size)):
            if value is not None and value < 1:
                raise InputError(f"The {name} must be at least 1, not {value}.")
        self.n_atoms, self.beta, self.random_state = n_atoms, beta, random_state
        self.n_iter, self.batch_size, self.epsilon, self.tuple_size = n_iter, batch_size, epsilon, tuple_size
        self.report_ = TrainingReport()
        self._dictionary: Dictionary | None = None
        self._descent: OnlineDescent | None = None

    @property
    def is_fitted(self) -> bool:
        return self._dictionary is not None

    @property
    def dictionary_(self) -> Dictionary:
        if self._dictionary is None:
            raise InputError("This DictionaryLearner has not been fitted yet; call fit first.")
        return self._dictionary

    def fit(self, S: Any, progress: Progress = silent) -> Self:
        """Trains on the (n, p, p) stack S, or on a seeded sample of 20,000 of it."""
        return self.fit_factors(factorize(as_stack(S)), progress)

    def fit_factors(self, factors: np.ndarray, progress: Progress = silent) -> Self:
        """`fit`, for packed Cholesky factors."""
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

    def partial_fit(self, S: Any) -> Self:
        """One pass over S, continuing from earlier calls. The first call fixes the whitening and β.

        Each call's matrices are held out from all earlier ones, so `report_` checks convergence on them.
        """
        known = self._dictionary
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
        _check(descent, batches[0], self.report_, self.epsilon)
        for number in range(batches.count):
            _advance(descent, batches[number], self.report_)
        self._adopt(descent, whitener, self.report_, batches[0])
        return self

    def transform(self, S: Any) -> np.ndarray:
        """(n, n_atoms) coefficients of the preprocessed matrices."""
        return self.dictionary_.coefficients(self._factors(S))

    def tuples(self, S: Any) -> list[AtomTuple]:
        """Each matrix's Subspace Combination Tuple: the atoms whose coefficient exceeds ε, ascending."""
        codes = self.dictionary_.encode(self._factors(S))
        return [codes.tuple_of(row) for row in range(codes.row_count)]

    def save(self, path: PathLike) -> None:
        write_whole(path, self.dictionary_.to_bytes())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls.of(Dictionary.read(path))

    @classmethod
    def of(cls, dictionary: Dictionary) -> Self:
        learner = cls(dictionary.atom_count, dictionary.beta, epsilon=dictionary.epsilon)
        learner._dictionary = dictionary
        return learner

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
        self._descent, self.report_ = descent, report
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
