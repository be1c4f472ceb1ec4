"""Checks on the arrays that users pass to the learners."""

from typing import Any

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.spd.factors import as_real_array


def as_numbers(values: Any, name: str) -> np.ndarray:
    array = as_real_array(values, name)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must not hold NaN or infinite entries.")
    return array.astype(np.float64, copy=False)


def as_vectors(values: Any, name: str, dimension: int | None = None) -> np.ndarray:
    """`values` with shape (n, d); one vector counts as one row."""
    array = np.atleast_2d(as_numbers(values, name))
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(f"{name} must have shape (n, d), not {array.shape}.")
    if dimension is not None and array.shape[1] != dimension:
        raise InputError(f"{name} must have {dimension} columns here, not {array.shape[1]}.")
    return array


def as_classes(labels: Any, count: int, name: str = "labels") -> np.ndarray:
    """Labels of any sortable kind as numbers from 0."""
    if labels is None:
        raise InputError("Learning from labels requires y to be passed, but the target y is None.")
    try:
        array = np.asarray(labels)
        kinds, classes = np.unique(array, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be all numbers or all text.") from error
    if array.shape != (count,):
        raise InputError(f"There are {count} rows, but the {name} have shape {array.shape}.")
    if kinds.dtype.kind == "f" and not np.isfinite(kinds).all():
        raise InputError(f"The {name} must not be NaN or infinite.")
    return classes


def as_kernel(values: Any, count: int | None = None) -> np.ndarray:
    kernel = as_numbers(values, "The kernel")
    if kernel.ndim != 2 or not kernel.size or kernel.shape != (count or len(kernel),) * 2:
        raise InputError(f"The kernel must have shape ({count or 'n'}, {count or 'n'}), not {kernel.shape}.")
    if np.abs(kernel - kernel.T).max() > 1e-5 * np.abs(kernel).max():
        raise InputError("The kernel must be symmetric.")
    return kernel
