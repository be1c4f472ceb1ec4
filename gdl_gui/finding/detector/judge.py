"""The network that looks closely at each candidate, at sixteen turns at once.

Its first layer is a convolution round the rings of the polar grid, done on their harmonics. The later layers
treat every turn alike. So what it learns of an object at one angle, it knows at all.
"""

import numpy as np

from gdl_gui.finding.detector.features import ANGLES, FOURIER, HARMONICS, POLAR, RINGS, ring_harmonics
from gdl_gui.finding.detector.network import OUTPUTS, Layers, Network
from gdl_gui.finding.detector.whitening import whitening_of_harmonics

_UNITS = 32
# The outputs that no turn changes: the logit and the size.
_UNTURNED = np.array([1, 0, 0, 1, 0, 0], np.float32)


def _turns() -> np.ndarray:
    """For each turn, what takes its ellipse back upright. Elongation turns twice as fast as a shift."""
    turns, angles = np.zeros((ANGLES, OUTPUTS, OUTPUTS), np.float32), np.arange(ANGLES) * 2 * np.pi / ANGLES
    turns[:, 3, 3] = 1
    for first, speed in ((1, 1), (4, 2)):
        cosine, sine = np.cos(speed * angles), np.sin(speed * angles)
        turns[:, first : first + 2, first : first + 2] = np.array(
            [[cosine, sine], [-sine, cosine]]
        ).transpose(2, 0, 1)
    return turns / 4


_TURNS = _turns()


class Judge(Network):
    grid = POLAR

    features = staticmethod(ring_harmonics)

    @staticmethod
    def _layers(width: int) -> Layers:
        return [
            *(((HARMONICS, width, _UNITS), 2 * HARMONICS * width), ((_UNITS,), 0)),
            *(((_UNITS, _UNITS), _UNITS / 1.5), ((_UNITS, _UNITS), 4 * _UNITS), ((_UNITS,), 0)),
            *(((_UNITS, OUTPUTS), 4 * _UNITS), ((OUTPUTS,), 0)),
        ]

    @classmethod
    def whitening_of(cls, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return whitening_of_harmonics(cls.features(background), RINGS)

    def inputs(self, pixels: np.ndarray) -> np.ndarray:
        centred = self.features(pixels) - self.mean
        out = np.empty_like(centred)
        np.matmul(centred.transpose(1, 0, 2), self.whitening, out=out.transpose(1, 0, 2))
        return out

    def forward(self, parameters: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
        filters, filter_biases, own, shared, biases, last, last_biases = parameters
        count, (real, imaginary) = len(inputs), np.split(filters, 2, axis=1)
        complex_product = np.stack([filters, np.concatenate([-imaginary, real], axis=1)], axis=1)
        harmonics = inputs.transpose(1, 0, 2)[:, None] @ complex_product
        harmonics[0, 0] += filter_biases
        first = (FOURIER.T @ harmonics.reshape(2 * HARMONICS, count * _UNITS)).reshape(ANGLES, count, _UNITS)
        pooled = np.maximum(first, 0, out=first).mean(axis=0)
        second = (first.reshape(-1, _UNITS) @ own).reshape(first.shape)
        second += pooled @ shared + biases
        by_turn = (np.maximum(second, 0, out=second).reshape(-1, _UNITS) @ last).reshape(
            ANGLES, count, OUTPUTS
        )
        outputs = (by_turn @ _TURNS).sum(axis=0)
        # The logit is a soft maximum: it is enough for the object to be there at one turn.
        logits = 2 * by_turn[..., 0]
        shares = np.exp(logits - logits.max(axis=0))
        outputs[:, 0] = logits.max(axis=0) + np.log(shares.mean(axis=0))
        return [outputs + _UNTURNED * last_biases, first, pooled, second, shares / shares.sum(axis=0)]

    def backward(
        self, parameters: list[np.ndarray], inputs: np.ndarray, kept: list[np.ndarray], errors: np.ndarray
    ) -> list[np.ndarray]:
        (_, _, own, shared, _, last, _), (first, pooled, second, shares) = parameters, kept
        by_turn = errors @ _TURNS.transpose(0, 2, 1)
        by_turn[..., 0] = 2 * shares * errors[:, 0]
        by_turn, second = by_turn.reshape(-1, OUTPUTS), second.reshape(-1, _UNITS)
        at_second = by_turn @ last.T
        at_second *= second > 0
        at_pooled = at_second.reshape(first.shape).sum(axis=0)
        at_first = (at_second @ own.T).reshape(first.shape)
        at_first += at_pooled @ shared.T / ANGLES
        at_first *= first > 0
        at_harmonics = (FOURIER @ at_first.reshape(ANGLES, -1)).reshape(HARMONICS, 2, len(inputs), _UNITS)
        products = inputs.transpose(1, 2, 0)[:, None] @ at_harmonics
        real, imaginary = np.split(products[:, 1], 2, axis=1)
        return [
            products[:, 0] + np.concatenate([imaginary, -real], axis=1),
            at_harmonics[0, 0].sum(axis=0),
            first.reshape(-1, _UNITS).T @ at_second,
            pooled.T @ at_pooled,
            at_pooled.sum(axis=0),
            second.T @ by_turn,
            _UNTURNED * errors.sum(axis=0),
        ]
