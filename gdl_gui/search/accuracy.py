"""How good an approximate answer is."""

import numpy as np

_NEAR_ENOUGH = 0.75


def is_correct(true_distance: np.ndarray, returned_distance: np.ndarray) -> np.ndarray:
    """The paper's test for (16), d(true nearest) / d(returned) > 0.75. An exact duplicate is correct."""
    return (true_distance > _NEAR_ENOUGH * returned_distance) | (returned_distance <= true_distance + 1e-9)


def recall(true_distances: np.ndarray, returned_distances: np.ndarray) -> float:
    """The share of the true k nearest that were returned, for (m, k) distances. Ties count alike."""
    return float((returned_distances <= true_distances[:, -1:] * (1 + 1e-9) + 1e-12).mean())
