"""One network with the examples and the background that it learns from."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.augmentation import Augmenter, Specimens
from gdl_gui.finding.detector.judge import Judge
from gdl_gui.finding.detector.network import Views, joined
from gdl_gui.finding.detector.proposer import Proposer
from gdl_gui.finding.detector.tiles import TrainingTile

Kind = TypeVar("Kind", Proposer, Judge)

# The examples keep at least this share of their views, however many detections are adopted.
_LEAST_EXAMPLE_SHARE = 0.25
_VIEWS_OF_A_FEW = 60


class Learner(Generic[Kind]):
    """Makes an untrained `network`, and the views and background windows that `train` draws on.

    kind: the network's class.
    tiles: where the background is sampled.
    examples, counterexamples: what is sought, and what the user has said is not.
    """

    def __init__(
        self,
        kind: type[Kind],
        tiles: Sequence[TrainingTile],
        examples: Sequence[Specimens],
        counterexamples: Sequence[Specimens],
    ) -> None:
        self._tiles, self._example_count = tiles, len(examples)
        self._random = random = np.random.default_rng(0)
        # The proposer's views cost half as much.
        multiple = 2 if kind is Proposer else 1
        self._view_count = settings.VIEWS * multiple
        each = settings.BACKGROUND_WINDOWS * multiple // len(tiles)
        self._boxes, pixels = zip(
            *(tile.random_windows(each, kind.grid, random) for tile in tiles), strict=True
        )
        background = np.concatenate(pixels)
        self.network: Kind = kind(*kind.whitening_of(background), random)
        self._background = self.network.inputs(background)
        # Once the user has shown what is not wanted, colour may be what tells it apart.
        self._trusts_counterexamples = len(counterexamples) >= settings.FEW_COUNTEREXAMPLES
        recolours = not self._trusts_counterexamples and not any(tile.known.is_checked for tile in tiles)
        self._augmenter = Augmenter(self.network, background, recolours, random)
        self._views = self._augmenter.views(examples, self._view_count * min(1 + len(examples) // 4, 3))
        self._counter_views = self._background[:0]
        if counterexamples:
            self._counter_views = self._augmenter.views(
                counterexamples, self._view_count // 2, centred=True
            ).inputs

    def train(
        self,
        steps: int,
        progress: Progress,
        adopted: Sequence[Specimens] = (),
        hard_negatives: Sequence[Sequence[np.ndarray]] = (),
    ) -> None:
        """Trains on from where it was.

        steps: how many mini-batches.
        adopted: detections that count as further examples.
        hard_negatives: pools of false alarms, each with the network's inputs for every tile.
        """
        views = self._views
        if count := sum(len(one.ellipses) for one in adopted):
            share = max(_LEAST_EXAMPLE_SHARE, 2 * self._example_count / count)
            kept = self._random.permutation(len(views.inputs))[: int(share * len(views.inputs))]
            new = self._augmenter.views(adopted, self._view_count)
            views = joined(Views(views.inputs[kept], views.targets[kept]), new)
        is_clear = np.concatenate(list(map(TrainingTile.is_background, self._tiles, self._boxes)))
        unlabelled, negatives = [self._background[is_clear if is_clear.any() else ...]], []
        if self._trusts_counterexamples:
            negatives.append(self._counter_views)
        else:
            unlabelled[0] = np.concatenate([unlabelled[0], self._counter_views[:_VIEWS_OF_A_FEW]])
        for pool in hard_negatives:
            for is_checked, pools in ((False, unlabelled), (True, negatives)):
                pairs = zip(self._tiles, pool, strict=True)
                if own := [inputs for tile, inputs in pairs if tile.known.is_checked == is_checked]:
                    pools.append(np.concatenate(own))
        self.network.train(views, unlabelled, negatives, steps, self._random, progress)
