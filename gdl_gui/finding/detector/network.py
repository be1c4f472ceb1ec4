"""What the proposer and the judge share: their outputs, their loss, and training by Adam."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.base.progress import Progress, Step
from gdl_gui.finding.detector.features import Grid

# A logit, and the object's ellipse in the window's coordinates, times ELLIPSE_GAIN.
OUTPUTS, ELLIPSE_GAIN = 6, 3
TRAINING = "Learning what to look for"
_BATCH, _RATE, _DECAY = 128, 6e-3, 0.1
# Each is a parameter's shape and the inverse of its first variance, or 0 to start at zero.
Layers = list[tuple[tuple[int, ...], float]]


class Views(NamedTuple):
    """Windows on or near an object."""

    inputs: np.ndarray
    # (n, 7): how well each is centred, from 0 to 1; the outputs for its ellipse; and whether those count.
    targets: np.ndarray


def joined(*parts: Views) -> Views:
    return Views(*map(np.concatenate, zip(*parts, strict=True)))


class Network(ABC):
    grid: ClassVar[Grid]

    def __init__(self, mean: np.ndarray, whitening: np.ndarray, random: np.random.Generator) -> None:
        """Untrained. Its inputs are `features`, less the mean, times the whitening."""
        self.mean, self.whitening, layers = mean, whitening, self._layers(mean.shape[-1])
        self._shapes, self._steps = [shape for shape, _ in layers], 0
        first = [random.normal(size=shape).ravel() * (fan and fan**-0.5) for shape, fan in layers]
        self._ends = np.cumsum([len(values) for values in first])[:-1]
        # The parameters, their gradients, and Adam's two moments.
        self._state = np.zeros((4, sum(map(len, first))), np.float32)
        self._state[0] = np.concatenate(first)

    def _split(self, flat: np.ndarray) -> list[np.ndarray]:
        return [
            part.reshape(shape) for part, shape in zip(np.split(flat, self._ends), self._shapes, strict=True)
        ]

    @property
    def weights(self) -> np.ndarray:
        """All the parameters in a row."""
        return self._state[0]

    @property
    def parameters(self) -> list[np.ndarray]:
        return self._split(self.weights)

    @staticmethod
    @abstractmethod
    def _layers(width: int) -> Layers:
        """For features of that width."""

    @staticmethod
    @abstractmethod
    def features(pixels: np.ndarray) -> np.ndarray:
        """Of pixels on its grid."""

    @classmethod
    @abstractmethod
    def whitening_of(cls, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the whitening that suit the pixels of random windows."""

    @abstractmethod
    def inputs(self, pixels: np.ndarray) -> np.ndarray:
        """The whitened features of pixels on its grid."""

    @abstractmethod
    def forward(self, parameters: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
        """The (n, OUTPUTS) outputs, followed by whatever `backward` needs."""

    @abstractmethod
    def backward(
        self, parameters: list[np.ndarray], inputs: np.ndarray, kept: list[np.ndarray], errors: np.ndarray
    ) -> list[np.ndarray]:
        """The gradient for each parameter, given that for the outputs."""

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        parameters = self.parameters
        batches = np.array_split(inputs, len(inputs) // (2 * _BATCH) + 1)
        return np.concatenate([self.forward(parameters, batch)[0] for batch in batches])

    def train(
        self,
        views: Views,
        unlabelled: Sequence[np.ndarray],
        negatives: Sequence[np.ndarray],
        steps: int,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        """Half of each batch is views. The pools of other inputs share the other half equally.

        unlabelled: pools that are mostly background. One that the network is sure is an object is let be.
        negatives: pools that are surely not the object.
        """
        pools = [(pool, kind is unlabelled) for kind in (unlabelled, negatives) for pool in kind if len(pool)]
        half, each = _BATCH // 2, _BATCH // 2 // len(pools)
        lenient = np.repeat([is_lenient for _, is_lenient in pools], each)
        parameters, rate = self.parameters, _RATE * (0.7 if self._steps else 1)
        for step in range(1, steps + 1):
            progress(Step(TRAINING))
            rows = random.integers(len(views.inputs), size=half)
            others = [pool[random.integers(len(pool), size=each)] for pool, _ in pools]
            inputs, targets = np.concatenate([views.inputs[rows], *others]), views.targets[rows]
            outputs, *kept = self.forward(parameters, inputs)
            errors, chances = np.zeros_like(outputs), (1 + np.tanh(outputs[:, 0] / 2)) / 2
            errors[:half, 0] = chances[:half] - targets[:, 0]
            errors[half:, 0] = chances[half:] * (1 - lenient * chances[half:] ** 2)
            errors[:half, 1:] = (
                ((outputs[:half, 1:] - targets[:, 1:-1]) / 0.3).clip(-1, 1) * targets[:, -1:] / 2
            )
            gradients = self.backward(parameters, inputs, kept, errors / len(inputs))
            np.concatenate([gradient.ravel() for gradient in gradients], out=self._state[1])
            self._steps += 1
            schedule = min(step / 0.15, (steps + 1 - step) / 0.85) / steps
            _adam(self._state, np.float32(rate * schedule), np.float32(1 / (1 - 0.99**self._steps)))


@kernel
def _adam(state: np.ndarray, rate: np.float32, correction: np.float32) -> None:
    single, values, gradients, first, second = np.float32, state[0], state[1], state[2], state[3]
    for at in range(len(values)):
        first[at] += single(0.1) * (gradients[at] - first[at])
        second[at] += single(0.01) * (gradients[at] * gradients[at] - second[at])
        step = first[at] / (np.sqrt(second[at] * correction) + single(1e-7))
        values[at] -= rate * (step + single(_DECAY) * values[at])
