"""How far a candidate is from the examples, whatever the networks make of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.augmentation import Specimens
from gdl_gui.finding.detector.features import (
    ANGLES,
    HARMONICS,
    POLAR,
    RINGS,
    covariance_factors,
    ring_harmonics,
)
from gdl_gui.finding.detector.scene import Scene
from gdl_gui.finding.detector.whitening import whitening_of_harmonics
from gdl_gui.spd.geometry import distance_table

# The inner rings of a window this much smaller than an ellipse stay on the object.
_WITHIN, _INNER_RINGS = 0.65, 5
_RIDGE = 3.0
_MOST_REFERENCES = 32
_ROLLS = np.exp(1j * np.outer(np.arange(HARMONICS), np.arange(2 * ANGLES) * np.pi / ANGLES)).astype(
    np.complex64
)


def pixels_within(scene: Scene, objects: np.ndarray) -> np.ndarray:
    """On the polar grid, with each ellipse made round."""
    return scene.pixels(objects[:, ellipses.CENTRE], _WITHIN * ellipses.matrices(objects), POLAR)


class Likeness(NamedTuple):
    """The geodesic distance between two covariances says whether they hold the same. It is shortened or
    lengthened by how well that is laid out alike, at the best turn.
    """

    mean: np.ndarray
    whitening: np.ndarray
    # The packed factors and the layouts of the examples, and then those of the counterexamples.
    references: list[tuple[np.ndarray, np.ndarray]]

    @staticmethod
    def among(
        rivals: Sequence[Specimens], examples: Sequence[Specimens], counterexamples: Sequence[Specimens]
    ) -> "Likeness":
        """What the `rivals` have in common says little, so layouts are whitened by them."""
        common = _inner(_pixels([*rivals, *examples[:1]]))
        made = Likeness(*whitening_of_harmonics(common, _INNER_RINGS, _RIDGE), [])
        for own in (examples, counterexamples):
            pixels = _pixels(own[:: len(own) // _MOST_REFERENCES + 1])
            layouts = np.stack([made._layouts(pixels), made._layouts(pixels[..., ::-1].copy())])
            made.references.append((covariance_factors(pixels), layouts.conj()))
        return made

    def measured(self, pixels: np.ndarray) -> list[np.ndarray]:
        """For `pixels_within` candidates: distances to the nearest example and counterexample; factors."""
        factors, layouts = covariance_factors(pixels), self._layouts(pixels)
        nearest = []
        for references, both_ways in self.references:
            by_harmonic = layouts @ both_ways.swapaxes(2, 3)
            cosines = (np.moveaxis(by_harmonic, 1, -1) @ _ROLLS).real.max(axis=(0, 3))
            distances = distance_table(factors, references) * np.exp(
                settings.LAYOUT_WEIGHT * (settings.USUAL_COSINE - cosines)
            )
            nearest.append(distances.min(axis=1, initial=np.inf) + 1e-3)
        return [*nearest, factors]

    def _layouts(self, pixels: np.ndarray) -> np.ndarray:
        """(HARMONICS, n, features), each of unit length."""
        real, imaginary = np.split(
            (_inner(pixels) - self.mean).transpose(1, 0, 2) @ self.whitening, 2, axis=2
        )
        return (real + 1j * imaginary) / np.sqrt(
            (real**2 + imaginary**2).sum(axis=(0, 2), keepdims=True) + 1e-9
        )


def _pixels(specimens: Sequence[Specimens]) -> np.ndarray:
    none = np.empty((0, 3, *POLAR.points.shape[1:]), np.float32)
    return np.concatenate([none, *(pixels_within(*one) for one in specimens)])


def _inner(pixels: np.ndarray) -> np.ndarray:
    harmonics = ring_harmonics(pixels)
    each = harmonics.shape[2] // 2 // RINGS
    inner = harmonics.reshape(len(pixels), HARMONICS, 2, RINGS, each)[:, :, :, :_INNER_RINGS]
    return inner.reshape(len(pixels), HARMONICS, 2 * _INNER_RINGS * each)
