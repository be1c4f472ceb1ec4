"""Many views of a few objects: moved, turned, stretched, relit, recoloured and put on other backgrounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.features import SQUARE
from gdl_gui.finding.detector.network import ELLIPSE_GAIN, Network, Views
from gdl_gui.finding.detector.scene import Scene
from gdl_gui.regions.boxes import intersection_over_union

# A view is a perfect one from the second of these overlaps with its object, and none at all below the first.
_OVERLAPS = (0.35, 0.65)
_LEAST_OVERLAP_TO_PLACE = 0.3
# Recolouring mixes an object's differences from its surroundings by a random matrix round this one.
_RECOLOURING_MEAN = np.diag([-0.2, -0.7, -0.7])
_RECOLOURING_SPREAD = np.array([[0.5, 0.5, 0.5], [0.1, 0.4, 0.4], [0.1, 0.4, 0.4]])


class Specimens(NamedTuple):
    """Objects of one scene."""

    scene: Scene
    ellipses: np.ndarray


class Augmenter:
    """Makes one network's views. `background` is the pixels of random windows on its grid."""

    def __init__(
        self, network: Network, background: np.ndarray, recolours: bool, random: np.random.Generator
    ) -> None:
        self._network, self._random, self._recolours = network, random, recolours
        self._background = background.reshape(len(background), 3, -1)
        # Colour that grey pictures never have would give the views away.
        self._has_colour = np.abs(self._background[:200]).max(axis=(0, 2))[:, None] > 1e-3

    def views(self, specimens: Sequence[Specimens], count: int, centred: bool = False) -> Views:
        """About as many of each object. Unless they are all to be `centred`, half are well off it."""
        random, grid = self._random, self._network.grid
        every = np.concatenate([own.ellipses for own in specimens])
        owners = np.repeat(np.arange(len(specimens)), [len(own.ellipses) for own in specimens])
        chosen = np.resize(random.permutation(len(every)), count)
        objects, is_far = every[chosen], (random.random(count) < 0.5) & (not centred)
        # The proposer's windows are always round; the judge's are squeezed more with each look.
        squeezes = 0.0 if grid is SQUARE else np.where(is_far, random.uniform(-0.5, 1.5, count).clip(0, 1), 1)
        windows = ellipses.windows_on(objects, squeezes)
        # Shifts are in units of the object, which is made plumper if it is too thin to be hit.
        plump = objects.copy()
        plump[:, ellipses.LOG_SIZE] = windows[:, ellipses.LOG_SIZE]
        plump[:, ellipses.ELONGATION] += (
            windows[:, ellipses.ELONGATION] - ellipses.windows_on(objects)[:, ellipses.ELONGATION]
        )
        bodies = ellipses.matrices(plump)
        shifts = (
            random.normal(size=(count, 2))
            * np.where(is_far, settings.FAR_SHIFT, settings.NEAR_SHIFT)[:, None]
        )
        zooms = np.exp(random.normal(size=count) * np.where(is_far, settings.FAR_ZOOM, settings.NEAR_ZOOM))
        # Or a piece of a long thing would pass for the whole.
        lengthenings = (
            random.normal(0, settings.FAR_LENGTH, count)
            * (is_far * squeezes)
            * ellipses.excess_elongation(objects).clip(0, 1)
        )
        windows[:, ellipses.LOG_SIZE] += lengthenings / 2
        windows[:, ellipses.ELONGATION] += lengthenings[:, None] / 2 * ellipses.directions(objects)
        frames = ellipses.matrices(windows) @ self._distortions(zooms)
        moves = bodies @ shifts[:, :, None]

        pixels = np.empty((count, 3, *grid.points.shape[1:]), np.float32)
        for owner in np.unique(owners[chosen]):
            rows = owners[chosen] == owner
            centres = objects[rows, ellipses.CENTRE] + moves[rows, :, 0]
            pixels[rows] = specimens[owner].scene.pixels(centres, frames[rows], grid)
        to_body = np.concatenate([np.linalg.inv(bodies) @ frames, shifts[:, :, None]], axis=2)
        self._alter(pixels.reshape(count, 3, -1), to_body.astype(np.float32), centred)

        to_window = np.linalg.inv(frames)
        seen = ellipses.images_of_disc(-(to_window @ moves)[:, :, 0], to_window @ ellipses.matrices(objects))
        squares = np.column_stack([shifts - zooms[:, None] / 2, zooms, zooms])
        overlaps = intersection_over_union(squares, (-0.5, -0.5, 1, 1)) * np.exp(-np.abs(lengthenings))
        targets = [
            np.interp(overlaps, _OVERLAPS, (0, 1)),
            ELLIPSE_GAIN * seen,
            overlaps > _LEAST_OVERLAP_TO_PLACE,
        ]
        return Views(self._network.inputs(pixels), np.column_stack(targets).astype(np.float32))

    def _distortions(self, zooms: np.ndarray) -> np.ndarray:
        count = len(zooms)
        stretches = ellipses.circles(np.zeros((count, 2)), zooms)
        stretches[:, ellipses.ELONGATION] = self._random.normal(0, settings.STRETCH, (count, 2))
        angles, mirrors = self._random.uniform(0, 2 * np.pi, count), self._random.choice([-1, 1], count)
        turns = np.array(
            [[np.cos(angles) * mirrors, -np.sin(angles)], [np.sin(angles) * mirrors, np.cos(angles)]]
        )
        return ellipses.matrices(stretches) @ turns.transpose(2, 0, 1)

    def _alter(self, pixels: np.ndarray, to_body: np.ndarray, keeps_colours: bool) -> None:
        """In place, on (n, 3, points). `to_body` takes the grid to where the object is a unit disc."""
        random, single, points = self._random, np.float32, self._network.grid.points.reshape(2, -1)

        def some(share: float) -> tuple[np.ndarray, np.ndarray]:
            """Some of the views, and how far each of their points is outside the object, from 0 to 1."""
            rows = np.flatnonzero(random.random(len(pixels)) < share)
            radii = np.sqrt(np.square(to_body[rows, :, :2] @ points + to_body[rows, :, 2:]).sum(axis=1))
            return rows, ((radii[:, None] - 0.48) / 0.15).clip(0, 1)

        def mean_outside(values: np.ndarray, outside: np.ndarray) -> np.ndarray:
            return values @ outside.transpose(0, 2, 1) / (outside.sum(axis=2, keepdims=True) + 1)

        rows, outside = some(settings.PASTED_SHARE)
        change = self._background[random.integers(len(self._background), size=len(rows))] - pixels[rows]
        # Mostly the new background is lit like the old, or the seam would be what stands out.
        change -= np.sqrt(random.random((len(rows), 1, 1), single)) * mean_outside(change, outside)
        pixels[rows] += outside * change

        if self._recolours and not keeps_colours:
            rows, outside = some(settings.RECOLOURED_SHARE)
            mixing = (
                random.normal(_RECOLOURING_MEAN, _RECOLOURING_SPREAD, (len(rows), 3, 3)) * self._has_colour
            )
            own = pixels[rows]
            pixels[rows] += (1 - outside) * (mixing.astype(single) @ (own - mean_outside(own, outside)))

        gains = (2 ** random.normal(0, settings.CONTRAST, (len(pixels), 1, 1))).astype(single)
        spreads = np.array([[settings.BRIGHTNESS], [settings.TINT], [settings.TINT]]) * self._has_colour
        offsets = random.normal(0, spreads, (len(pixels), 3, 1)) + (1 - gains) * pixels.mean(
            axis=2, keepdims=True
        )
        pixels *= gains
        pixels += offsets.astype(single)
