"""The detector for things of one shape: they are proposed everywhere, judged closely, and scored."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.features import POLAR
from gdl_gui.finding.detector.judge import Judge
from gdl_gui.finding.detector.lesson import Detections, suppress_detections
from gdl_gui.finding.detector.likeness import Likeness, pixels_within
from gdl_gui.finding.detector.network import ELLIPSE_GAIN
from gdl_gui.finding.detector.patches import Colours
from gdl_gui.finding.detector.proposer import Proposer
from gdl_gui.finding.detector.scene import Scales, Scene
from gdl_gui.finding.detector.tokens import TokenGrid, TokenSource
from gdl_gui.regions.suppression import suppress_overlaps
from gdl_gui.spd.geometry import logarithm_vectors

_MOST_MOVE = 0.7
_WINDOWS_AT_ONCE = 512


class Judged(NamedTuple):
    """Candidates of one scene, with the evidence for each."""

    ellipses: np.ndarray
    boxes: np.ndarray
    logits: np.ndarray
    # By `Likeness`, to the nearest example and to the nearest counterexample.
    distances: np.ndarray
    counter_distances: np.ndarray
    factors: np.ndarray
    # With no columns, unless the descriptor is `semantic`.
    tokens: np.ndarray
    # What the judge saw at its last look.
    inputs: np.ndarray

    def taken(self, rows: np.ndarray) -> "Judged":
        return Judged(*(column[rows] for column in self))


def _in_batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _WINDOWS_AT_ONCE + 1)


def _boxes_in(scene: Scene, objects: np.ndarray) -> np.ndarray:
    """Their boxes, cut to the picture."""
    boxes = ellipses.bounding_boxes(objects)
    near = boxes[:, :2].clip(0, scene.picture_size - 1)
    far = np.maximum(np.minimum(boxes[:, :2] + boxes[:, 2:], scene.picture_size), near + 1)
    return np.hstack([near, far - near])


@dataclass
class WindowDetector:
    """Training sets its fields, and nothing changes them afterwards."""

    colours: Colours
    scales: Scales
    proposer: Proposer
    judge: Judge
    token_source: TokenSource
    # Of the examples: how much longer they are than a round window holds, and their proportions.
    excess_elongation: float
    mean_proportions: np.ndarray
    variance_of_proportions: np.ndarray
    distance_weight: float
    usual_distance: float
    # A candidate's token times these, less `usual_likeness`, is added to its score.
    token_weights: np.ndarray
    # How much it counts against a candidate to be nearer to a counterexample, from 0 to 1.
    counter_weight: float
    likeness: Likeness = field(init=False)
    usual_likeness: float = 0.0
    least_proposed: float = -np.inf
    threshold: float = 0.0

    def detect(self, picture: Picture, progress: Progress) -> Detections:
        tiles, tokens = self.scales.tiles_of(picture), self.token_source.grid(picture)
        boxes, scores, factors = [], [], []
        for tile in tiles:
            progress(Step("Detecting"))
            scene = Scene(picture, tile, self.scales, self.colours)
            windows = self.candidates(scene, *self.proposer.peaks(scene, self.least_proposed))
            progress(Step("Detecting"))
            judged = self.judged(scene, tokens, windows, self.look(scene, windows))
            boxes.append(judged.boxes)
            factors.append(judged.factors)
            scores.append(self.scores(judged))
        every = np.concatenate(scores)
        # Doubtful detections are believed beside sure ones. Alone in a picture, they count for less.
        every += min(every.max(initial=-np.inf), 0)
        logits = (every - self.threshold) / settings.SCORE_PER_LOGIT
        kept = suppress_detections(found := np.concatenate(boxes), logits)
        looks = logarithm_vectors(np.concatenate(factors)[kept]).astype(np.float32)
        return Detections(found[kept], logits[kept], looks)

    def candidates(self, scene: Scene, windows: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """The proposer's peaks that belong to the scene's own tile, thinned."""
        centres, slack = windows[:, ellipses.CENTRE], np.exp(windows[:, ellipses.LOG_SIZE, None]) / 2
        wanted = ((centres > scene.bounds[:2] - slack) & (centres < scene.bounds[2:] + slack)).all(axis=1)
        wanted &= logits >= self.least_proposed
        boxes = ellipses.bounding_boxes(windows[wanted])
        return windows[wanted][
            suppress_overlaps(boxes, logits[wanted], over_union=settings.CANDIDATE_OVERLAP)
        ]

    def look(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """The judge's inputs."""
        return np.concatenate(
            [
                self.judge.inputs(scene.pixels(part[:, ellipses.CENTRE], ellipses.matrices(part), POLAR))
                for part in _in_batches(windows)
            ]
        )

    def judged(self, scene: Scene, tokens: TokenGrid, windows: np.ndarray, inputs: np.ndarray) -> Judged:
        """Each look moves the window onto the object. Long things take more, to get their angle right."""
        objects, logits = self.seen(windows, inputs)
        # In a round window a thin thing is faint, so it is not given up at once.
        reprieves = [-np.inf, 2 * settings.HOPELESS] if self.excess_elongation > settings.LONG else []
        for least in (*reprieves, settings.HOPELESS):
            hopeful = np.flatnonzero(logits > least)
            boxes = ellipses.bounding_boxes(objects[hopeful])
            kept = hopeful[suppress_overlaps(boxes, logits[hopeful], over_union=settings.CANDIDATE_OVERLAP)]
            windows = ellipses.windows_on(objects[kept])
            inputs = self.look(scene, windows)
            objects, logits = self.seen(windows, inputs)
        boxes = _boxes_in(scene, objects)
        visible = boxes[:, 2:].prod(axis=1) / ellipses.bounding_boxes(objects)[:, 2:].prod(axis=1)
        kept = np.flatnonzero((logits > settings.HOPELESS_AT_LAST) & (visible > settings.LEAST_VISIBLE))
        objects, boxes = objects[kept], boxes[kept]
        measures = [self.likeness.measured(pixels_within(scene, part)) for part in _in_batches(objects)]
        near, counter, factors = map(np.concatenate, zip(*measures, strict=True))
        return Judged(objects, boxes, logits[kept], near, counter, factors, tokens.at(boxes), inputs[kept])

    def seen(self, windows: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ellipses that the judge sees through those windows, and its logits."""
        outputs, most = self.judge(inputs).astype(np.float64), _MOST_MOVE + self.excess_elongation
        seen = (outputs[:, 1:] / ELLIPSE_GAIN).clip(-most, most)
        return ellipses.seen_through(windows, seen), outputs[:, 0]

    def scores(self, judged: Judged) -> np.ndarray:
        """A network that has met no look-alikes accepts them, so distance from the examples counts too."""
        remoteness = np.log(judged.distances / self.usual_distance)
        remoteness += self.counter_weight * np.log(np.maximum(judged.distances / judged.counter_distances, 1))
        deviations = ellipses.proportions(judged.ellipses) - self.mean_proportions
        oddness = (deviations**2 / (np.square(settings.SPREADS) + self.variance_of_proportions)).sum(
            axis=1
        ) / 2
        oddness = settings.ODDNESS_EASING * np.log1p(oddness / settings.ODDNESS_EASING)
        sizes = ellipses.windows_on(judged.ellipses, 0)[:, ellipses.LOG_SIZE]
        least = np.log(settings.TOO_SMALL * self.scales.sizes[self.scales.finer])
        oddness += settings.TOO_SMALL_WEIGHT * np.maximum(least - sizes, 0) / np.log(2)
        likeness = judged.tokens @ self.token_weights - self.usual_likeness
        return judged.logits - self.distance_weight * remoteness - oddness + likeness
