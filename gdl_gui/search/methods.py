"""The search methods by name. The window lists them before any is imported."""

from collections.abc import Iterable

from gdl_gui.base.arguments import NUMBER, SEVERAL, TEXT, require
from gdl_gui.base.errors import InputError

DEFAULT_METHOD = "exact"
DEFAULT_COVERAGE = 0.01
METHODS = {
    "exact": "The true nearest, found through lower bounds. Usually the fastest too.",
    "nested": "Ranks 1% of the library, looked up by the query's heaviest atoms. Never empty.",
    "multiprobe": "Reads every sparse code, and ranks the 1% that are most alike.",
    "bucket": "The paper's method: ranks only the query's own bucket, which is often empty.",
    "tree": "The true nearest, from a geodesic metric tree.",
    "scan": "The true nearest, by measuring everything.",
    "l2lsh": "Baseline: ranks what collides under ℓ₂ hashing of matrix logarithms.",
    "ham": "Baseline: ranks what collides under Hamming hashing of matrix logarithms.",
    "vec": "Baseline: ranks what collides under ℓ₂ hashing of the raw matrices.",
    "klsh": "Baseline: ranks what collides under kernelised hashing.",
}
HASHED_METHODS = ("nested", "multiprobe", "bucket")
BASELINES = ("l2lsh", "ham", "vec", "klsh")
EXACT_METHODS = ("exact", "tree", "scan")


def checked_method(name: str) -> str:
    require(TEXT, method=name)
    if name.lower() not in METHODS:
        raise InputError(f"There is no search method called {name!r}; choose from {', '.join(METHODS)}.")
    return name.lower()


def checked_methods(names: Iterable[str]) -> list[str]:
    """One name stands for a list of one."""
    require(SEVERAL, methods=names)
    return list(map(checked_method, [names] if isinstance(names, str) else names))


def checked_coverage(coverage: float) -> float:
    require(NUMBER, coverage=coverage)
    if not 0 < coverage <= 1:
        raise InputError(f"Coverage must be above 0 and at most 1, not {coverage}.")
    return float(coverage)
