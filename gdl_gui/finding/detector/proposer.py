"""A network small enough to score every position of every level. Its peaks are the candidates."""

import cv2
import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.lanes import SINGLES, larger, load, store, total
from gdl_gui.finding.detector import ellipses
from gdl_gui.finding.detector.features import SQUARE, cells_of
from gdl_gui.finding.detector.network import ELLIPSE_GAIN, OUTPUTS, Layers, Network
from gdl_gui.finding.detector.scene import Scene
from gdl_gui.finding.detector.whitening import whitening_of_cells

_CELLS, _CHANNELS = 6, SQUARE.channels
_INPUTS, _FIRST, _SECOND = _CELLS * _CELLS * _CHANNELS, 2 * SINGLES, SINGLES
# It puts the first window's centre on the level's corner.
_BORDER = _CELLS * SQUARE.cell // 2 + 1
_MOST_MOVE = 0.3


class Proposer(Network):
    grid = SQUARE

    @staticmethod
    def _layers(width: int) -> Layers:
        return [
            *(((width, _FIRST), 2 * width), ((_FIRST,), 0)),
            *(((_FIRST, _SECOND), _FIRST / 1.5), ((_SECOND,), 0)),
            *(((_SECOND, OUTPUTS), 4 * _SECOND), ((OUTPUTS,), 0)),
        ]

    @staticmethod
    def features(pixels: np.ndarray) -> np.ndarray:
        return cells_of(pixels, SQUARE).reshape(-1, _INPUTS)

    @classmethod
    def whitening_of(cls, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return whitening_of_cells(cls.features(background), _CHANNELS)

    def inputs(self, pixels: np.ndarray) -> np.ndarray:
        return (self.features(pixels) - self.mean) @ self.whitening

    def forward(self, parameters: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
        first = np.maximum(inputs @ parameters[0] + parameters[1], 0)
        second = np.maximum(first @ parameters[2] + parameters[3], 0)
        return [second @ parameters[4] + parameters[5], first, second]

    def backward(
        self, parameters: list[np.ndarray], inputs: np.ndarray, kept: list[np.ndarray], errors: np.ndarray
    ) -> list[np.ndarray]:
        first, second = kept
        at_second = errors @ parameters[4].T * (second > 0)
        at_first = at_second @ parameters[2].T * (first > 0)
        layers = (inputs, at_first), (first, at_second), (second, errors)
        return [gradient for below, above in layers for gradient in (below.T @ above, above.sum(axis=0))]

    def output_maps(self, scene: Scene) -> list[np.ndarray]:
        """For each level, (4, rows, columns): the logit, the shift and the logarithm of the size."""
        weights, biases, *middle, last, last_biases = self.parameters
        weights = self.whitening @ weights
        layers = weights, biases - self.mean @ weights, *middle, last.T.copy(), last_biases
        scene.cells = scene.cells or list(map(_level_cells, scene.levels))
        maps = [np.empty((4, *np.subtract(cells.shape[:2], _CELLS - 1)), np.float32) for cells in scene.cells]
        for cells, outputs in zip(scene.cells, maps, strict=True):
            _score_everywhere(cells, *layers, outputs)
        return maps

    def peaks(self, scene: Scene, least: float) -> tuple[np.ndarray, np.ndarray]:
        """The round windows at the local maxima above a logit, and their logits."""
        windows, logits = [], []
        for size, level, outputs in zip(scene.sizes, scene.levels, self.output_maps(scene), strict=True):
            is_peak = outputs[0] >= np.maximum(cv2.dilate(outputs[0], np.ones((3, 3), np.uint8)), least)
            rows, columns = np.nonzero(is_peak)
            moves = (outputs[1:, rows, columns].T / ELLIPSE_GAIN).clip(-_MOST_MOVE, _MOST_MOVE)
            step = SQUARE.cell * scene.extent / level.shape[1::-1]
            centres = scene.origin + np.column_stack([columns, rows]) * step + size * moves[:, :2]
            windows.append(ellipses.circles(centres, size * np.exp(moves[:, 2])))
            logits.append(outputs[0, rows, columns])
        return np.concatenate(windows), np.concatenate(logits)


def _level_cells(level: np.ndarray) -> np.ndarray:
    # The kernel needs three positions in a row.
    right = _BORDER + max(0, 2 * SQUARE.cell - level.shape[1])
    padded = cv2.copyMakeBorder(level, _BORDER, _BORDER, _BORDER, right, cv2.BORDER_REPLICATE)
    planes = np.empty((1, 3, *padded.shape[:2]), np.float32)
    cv2.split(padded, list(planes[0]))
    return cells_of(planes, SQUARE)[0]


@kernel
def _score_everywhere(
    cells: np.ndarray,
    first: np.ndarray,
    first_biases: np.ndarray,
    second: np.ndarray,
    second_biases: np.ndarray,
    last: np.ndarray,
    last_biases: np.ndarray,
    out: np.ndarray,
) -> None:
    """Three neighbouring positions at once, so that each weight is loaded a third as often."""
    flat, hidden, index = cells.ravel(), np.empty(3 * _FIRST, np.float32), np.uint64
    run = _CELLS * _CHANNELS
    for y in range(out.shape[1]):
        for start in range(0, out.shape[2], 3):
            x = min(start, out.shape[2] - 3)
            low_0 = low_1 = low_2 = load(first_biases, 0)
            high_0 = high_1 = high_2 = load(first_biases, 1)
            for row in range(_CELLS):
                corner = index(((y + row) * cells.shape[1] + x) * _CHANNELS)
                for step in range(run):
                    low, high = load(first, 2 * (row * run + step)), load(first, 2 * (row * run + step) + 1)
                    at = corner + index(step)
                    value_0, value_1 = flat[at], flat[at + index(_CHANNELS)]
                    value_2 = flat[at + index(2 * _CHANNELS)]
                    low_0, high_0 = low_0 + low * value_0, high_0 + high * value_0
                    low_1, high_1 = low_1 + low * value_1, high_1 + high * value_1
                    low_2, high_2 = low_2 + low * value_2, high_2 + high * value_2
            for number, sums in enumerate((low_0, high_0, low_1, high_1, low_2, high_2)):
                store(hidden, number, larger(sums, 0.0))
            sums_0 = sums_1 = sums_2 = load(second_biases, 0)
            for unit in range(_FIRST):
                weights = load(second, unit)
                sums_0 += weights * hidden[unit]
                sums_1 += weights * hidden[_FIRST + unit]
                sums_2 += weights * hidden[2 * _FIRST + unit]
            for number, sums in enumerate((sums_0, sums_1, sums_2)):
                for output in range(len(out)):
                    out[output, y, x + number] = (
                        total(larger(sums, 0.0) * load(last, output)) + last_biases[output]
                    )
