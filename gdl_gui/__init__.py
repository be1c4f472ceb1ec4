"""Image region search over covariance descriptors, and fast nearest neighbours for SPD matrices.

Names are imported on first use, so that the window can appear before NumPy has loaded.
"""

import importlib
from typing import Any

_HOMES = {
    "InputError": "base.errors",
    "Cancelled": "base.errors",
    "shrink": "spd.factors",
    "geodesic_distance": "spd.geometry",
    "logdet_divergence": "spd.divergences",
    "jensen_bregman_divergence": "spd.divergences",
    "frobenius_distance": "spd.divergences",
    "log_euclidean_distance": "spd.divergences",
    "LogDetMetric": "learning.metric",
    "LogDetKernel": "learning.kernel",
    "OnlineMetric": "learning.online",
    "Constraints": "learning.constraints",
    "bregman_projections": "learning.projections",
    "HyperplaneIndex": "learning.hashing",
    "local_features": "learning.pyramid_match",
    "pyramid_match_kernel": "learning.pyramid_match",
    "karcher_mean": "spd.geometry",
    "sparse_code": "dictionary.coding",
    "low_rank_code": "dictionary.coding",
    "reconstruct": "dictionary.coding",
    "DictionaryLearner": "dictionary.learner",
    "SPDIndex": "search.index",
    "SPDClassifier": "learning.classifier",
    "select_dictionary": "search.selection",
    "evaluate": "search.evaluation",
    "describe": "indexing.describe",
    "outline": "finding.outlines.outlining",
    "Library": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gdl_gui' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"gdl_gui.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
