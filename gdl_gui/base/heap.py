"""Binary heaps over a pair of arrays, for kernels. The smallest (key, item) is on top."""

import numpy as np

from gdl_gui.base.compiled import integer, routine


@routine
def sink(keys: np.ndarray, items: np.ndarray, size: int, at: int, key: float, item: int) -> None:
    """Puts (key, item) in place of the entry `at` and restores the order below it."""
    child = 2 * at + 1
    while child < size:
        right = min(child + 1, size - 1)
        child += (keys[right] < keys[child]) | ((keys[right] == keys[child]) & (items[right] < items[child]))
        if key < keys[child] or (key == keys[child] and item <= items[child]):
            break
        keys[at], items[at] = keys[child], items[child]
        at, child = child, 2 * child + 1
    keys[at], items[at] = key, item


@routine
def heapify(keys: np.ndarray, items: np.ndarray, size: int) -> None:
    for at in range(size // 2 - 1, -1, -1):
        sink(keys, items, size, at, keys[at], items[at])


@routine
def pop(keys: np.ndarray, items: np.ndarray, size: int) -> int:
    """Moves the top entry to the place just past the new size, which it returns."""
    size -= 1
    key, item = keys[0], items[0]
    sink(keys, items, size, integer(0), keys[size], items[size])
    keys[size], items[size] = key, item
    return size


@routine
def keep_smallest(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Offers an entry to a collection of the len(keys) smallest, held negated. Returns its new size.

    Once it is full, -keys[0] is the largest key kept. Among equal keys the smaller item stays.
    """
    if size < len(keys):
        keys[size], items[size] = -key, -item
        size += 1
        if size == len(keys):
            heapify(keys, items, size)
    elif -key > keys[0] or (-key == keys[0] and -item > items[0]):
        sink(keys, items, size, integer(0), -key, -item)
    return size


@routine
def sort_kept(keys: np.ndarray, items: np.ndarray, size: int) -> None:
    """Turns what `keep_smallest` holds into a plain ascending list."""
    heapify(keys, items, size)
    for remaining in range(size, 1, -1):
        pop(keys, items, remaining)
    for at in range(size):
        keys[at], items[at] = -keys[at], -items[at]


@routine
def push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Adds an entry, ordered by its key alone, and returns the new size."""
    at = size
    while at and keys[(at - 1) >> 1] > key:
        keys[at], items[at] = keys[(at - 1) >> 1], items[(at - 1) >> 1]
        at = (at - 1) >> 1
    keys[at], items[at] = key, item
    return size + 1
