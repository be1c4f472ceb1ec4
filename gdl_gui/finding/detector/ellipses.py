"""Objects as ellipses, which keep their shape when they turn, as boxes do not.

A row is the centre x, y and the logarithm of the SPD matrix that takes a disc of diameter 1 to the ellipse:
its size, its elongation along x, and its elongation along the diagonal.
"""

import numpy as np

from gdl_gui.finding.detector import settings

CENTRE, LOG_SIZE, ELONGATION = slice(0, 2), 2, slice(3, 5)


def circles(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.column_stack([centres, np.log(sizes), np.zeros((len(sizes), 2))])


def matrices(ellipses: np.ndarray) -> np.ndarray:
    """(n, 2, 2)."""
    along, across = ellipses[:, ELONGATION].T
    length = np.hypot(along, across) + 1e-9
    even, odd = np.cosh(length), np.sinh(length) / length
    entries = np.stack([even + odd * along, odd * across, odd * across, even - odd * along], axis=1)
    return (np.exp(ellipses[:, LOG_SIZE, None]) * entries).reshape(-1, 2, 2)


def images_of_disc(centres: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The ellipses that any (n, 2, 2) linear maps make of the disc."""
    moments = maps @ maps.transpose(0, 2, 1)
    area = np.sqrt(moments[:, 0, 0] * moments[:, 1, 1] - moments[:, 0, 1] ** 2)
    elongation = np.stack([(moments[:, 0, 0] - moments[:, 1, 1]) / 2, moments[:, 0, 1]], axis=1)
    elongation /= area[:, None]
    length = np.hypot(*elongation.T)[:, None] + 1e-9
    return np.column_stack([centres, np.log(area) / 2, elongation * np.arcsinh(length) / length / 2])


def inscribed(boxes: np.ndarray, correlation: float = 0) -> np.ndarray:
    """The ellipses that touch all sides of (n, 4) boxes, and lean along a diagonal by that much."""
    lean = np.array([[1, 0], [correlation, np.sqrt(1 - correlation**2)]])
    return images_of_disc(boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:, None] * lean)


def bounding_boxes(ellipses: np.ndarray) -> np.ndarray:
    sides = np.sqrt((matrices(ellipses) ** 2).sum(axis=2))
    return np.hstack([ellipses[:, CENTRE] - sides / 2, sides])


def elongations(ellipses: np.ndarray) -> np.ndarray:
    """Half the logarithm of each one's aspect."""
    return np.hypot(*ellipses[:, ELONGATION].T)


def directions(ellipses: np.ndarray) -> np.ndarray:
    """Their elongations along x and the diagonal, scaled to length 1."""
    return ellipses[:, ELONGATION] / (elongations(ellipses)[:, None] + 1e-9)


def proportions(ellipses: np.ndarray) -> np.ndarray:
    """(n, 2): what no turn changes, the size in octaves and the elongation."""
    return np.column_stack([ellipses[:, LOG_SIZE] / np.log(2), elongations(ellipses)])


def excess_elongation(ellipses: np.ndarray) -> np.ndarray:
    """How much of each one's elongation its window takes on."""
    return np.maximum(elongations(ellipses) - settings.MOST_ELONGATION, 0)


def windows_on(ellipses: np.ndarray, squeeze: np.ndarray | float = 1.0) -> np.ndarray:
    """The ellipses through which objects are looked at: circles of their own size, unless they are long.

    For a long one, a `squeeze` of 0 gives a larger circle, and 1 a window that is narrower instead.
    """
    excess = excess_elongation(ellipses)
    windows = ellipses.copy()
    windows[:, LOG_SIZE] += excess * (1 - squeeze)
    windows[:, ELONGATION] = directions(ellipses) * (excess * squeeze)[:, None]
    return windows


def seen_through(windows: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Ellipses that are given in the coordinates of their windows, in those of the picture."""
    frames = matrices(windows)
    centres = windows[:, CENTRE] + (frames @ seen[:, CENTRE, None])[:, :, 0]
    return images_of_disc(centres, frames @ matrices(seen))
