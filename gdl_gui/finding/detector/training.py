"""Trains the window detector: on augmented examples, then by self-training on its best detections."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.base.threads import map_watched
from gdl_gui.descriptors.semantic.grids import unit_length
from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.augmentation import Specimens
from gdl_gui.finding.detector.examples import scales_for, specimen_of
from gdl_gui.finding.detector.features import SQUARE
from gdl_gui.finding.detector.judge import Judge
from gdl_gui.finding.detector.learner import Learner
from gdl_gui.finding.detector.lesson import Lesson, suppress_detections
from gdl_gui.finding.detector.likeness import Likeness
from gdl_gui.finding.detector.network import TRAINING
from gdl_gui.finding.detector.patches import Colours
from gdl_gui.finding.detector.proposer import Proposer
from gdl_gui.finding.detector.threshold import Checked, choose_threshold
from gdl_gui.finding.detector.tiles import TrainingTile, training_tiles
from gdl_gui.finding.detector.tokens import TokenSource
from gdl_gui.finding.detector.windows import Judged, WindowDetector

T = TypeVar("T")

# So many of the best candidates show what all look-alikes have in common.
_RIVALS = 600
# Whatever share is to be proposed, no peak below this logit is.
_LEAST_PEAK = -9


class Survey(NamedTuple):
    """What the detector makes of one tile."""

    tile: TrainingTile
    candidates: Judged
    # One for each object, best first, with their scores, and whether the user has said nothing of them.
    found: Judged
    scores: np.ndarray
    is_new: np.ndarray


class DetectorTrainer:
    """Every step has a random generator of its own, so the number of threads changes nothing."""

    def __init__(self, lesson: Lesson, is_draft: bool, progress: Progress) -> None:
        """A draft sees only the first picture or so, and does not train on its own detections."""
        self._lesson, self._is_draft, self._progress = lesson, is_draft, progress
        first = next((picture for one in lesson.pictures if (picture := one.load())), None)
        if first is None:
            raise InputError("None of the library's pictures can be read; rescan it.")
        colours = Colours.suited_to(lesson.examples, first, lesson.channels)
        examples, counterexamples = (
            [specimen_of(patch, colours) for patch in own]
            for own in (lesson.examples, lesson.counterexamples)
        )
        self._examples, self._counterexamples = examples, counterexamples
        shapes = np.concatenate([one.ellipses for one in examples])
        shapes[:, ellipses.LOG_SIZE] += np.log([patch.scale for patch in lesson.examples])
        scales, tokens = scales_for(shapes), TokenSource(lesson.descriptor, lesson.size)
        self.tiles = list(training_tiles(lesson, scales, colours, tokens, is_draft, progress))
        self._is_checked = any(tile.known.is_checked for tile in self.tiles)
        self._effort = settings.CHECKED_EFFORT if self._is_checked else 1
        self._proposing, self._judging = self._together(
            lambda _: Learner(Proposer, self.tiles, examples, counterexamples),
            lambda _: Learner(Judge, self.tiles, examples, counterexamples),
        )
        proportions = ellipses.proportions(shapes)
        distance_weight = settings.CHECKED_DISTANCE_WEIGHT if self._is_checked else settings.DISTANCE_WEIGHT
        squared_count = len(counterexamples) ** 2
        self.detector = WindowDetector(
            colours,
            scales,
            self._proposing.network,
            self._judging.network,
            tokens,
            excess_elongation=float(np.median(ellipses.excess_elongation(shapes))),
            mean_proportions=proportions.mean(axis=0),
            variance_of_proportions=proportions.var(axis=0),
            distance_weight=distance_weight,
            usual_distance=settings.MOST_USUAL_DISTANCE,
            token_weights=np.zeros(self.tiles[0].tokens.tokens.shape[2], np.float32),
            counter_weight=squared_count / (squared_count + settings.FEW_COUNTEREXAMPLES**2),
        )

    def run(self) -> list[Survey]:
        """Leaves `detector` ready, and returns what it finds on the tiles."""
        self._together(
            partial(self._proposing.train, settings.PROPOSER_STEPS),
            partial(self._judging.train, settings.JUDGE_STEPS),
        )
        self._propose()
        self.detector.likeness = Likeness.among(
            self._on_tiles(self._rivals), self._examples, self._counterexamples
        )
        self._weigh_tokens([])
        surveys = self._survey()
        first_count = sum(int((one.found.logits > 0).sum()) for one in surveys)
        rounds = () if self._is_draft else settings.ADOPTED
        for number, (least, share) in enumerate(rounds, 1):
            adopted = self._adopt(surveys, least, share, first_count)
            self._train_again(surveys, adopted, with_proposer=number == len(rounds) - 1)
            surveys = self._survey()
        return surveys

    def _together(self, *steps: Callable[[Progress], Any]) -> list[Any]:
        return map_watched(lambda step, watch: step(watch), steps, TRAINING, self._progress)

    def _on_tiles(self, work: Callable[[TrainingTile], T]) -> list[T]:
        return map_watched(lambda tile, _: work(tile), self.tiles, TRAINING, self._progress)

    def _rivals(self, tile: TrainingTile) -> Specimens:
        """The candidates that the judge likes best at first sight."""
        objects, logits = self.detector.seen(tile.candidates, tile.inputs)
        return Specimens(
            tile.scene, objects[np.argsort(-logits, kind="stable")[: _RIVALS // len(self.tiles)]]
        )

    def _propose(self) -> None:
        """Sets the proposer's threshold, and gives each tile its candidates."""
        detector = self.detector
        peaks = dict(self._on_tiles(lambda one: (one, detector.proposer.peaks(one.scene, _LEAST_PEAK))))
        logits = np.concatenate([logits for _, logits in peaks.values()])
        count = int(settings.PROPOSED_SHARE * sum(tile.scene.positions for tile in self.tiles))
        detector.least_proposed = min(_nth_best(logits, count, _LEAST_PEAK), settings.ALWAYS_PROPOSED)

        def look(tile: TrainingTile) -> None:
            tile.candidates = detector.candidates(tile.scene, *peaks[tile])
            tile.inputs = detector.look(tile.scene, tile.candidates)

        self._on_tiles(look)

    def _survey(self) -> list[Survey]:
        """It also brings the usual distance and likeness up to date, which centres the scores."""
        detector = self.detector

        def survey(tile: TrainingTile, candidates: Judged) -> Survey:
            scores = detector.scores(candidates)
            kept = suppress_detections(candidates.boxes, scores)
            found = candidates.taken(kept)
            return Survey(tile, candidates, found, scores[kept], tile.is_unexplained(found.boxes))

        judged = self._on_tiles(
            lambda one: detector.judged(one.scene, one.tokens, one.candidates, one.inputs)
        )
        new = new_detections(list(map(survey, self.tiles, judged)))
        if len(new.logits):
            order = np.argsort(-detector.scores(new), kind="stable")
            better = new.taken(order[: max(8, int((new.logits > 2).sum()) // 2)])
            floor, factor = settings.USUAL_BEYOND_NEAREST
            near = floor - factor * _nth_best(-new.distances[order[:200]], 4, 0)
            detector.usual_distance = min(
                float(np.median(better.distances)), near, settings.MOST_USUAL_DISTANCE
            )
            detector.usual_likeness = float(np.median(better.tokens @ detector.token_weights))
        surveys = list(map(survey, self.tiles, judged))
        checked = [
            Checked(one.found.boxes, one.scores, one.tile.objects)
            for one in surveys
            if one.tile.known.is_checked
        ]
        detector.threshold = choose_threshold(np.concatenate([one.scores for one in surveys]), checked)
        return surveys

    def _adopt(self, surveys: list[Survey], least: int, share: float, first_count: int) -> list[Specimens]:
        """The best new detections. The next best are left in doubt, and all else becomes background."""
        scores = np.concatenate([one.scores[one.is_new] for one in surveys])
        count = max(least * self._effort, int(share * (scores > 0).sum())) + 1
        count = min(count, int((scores >= float(self._is_checked)).sum()))
        doubtful = min(_nth_best(scores, int(settings.DOUBTFUL * first_count), -np.inf), 0)
        for tile, _, found, own, is_new in surveys:
            tile.leave_in_doubt(found.ellipses[is_new & (own >= doubtful)])
        adopted = _best_across_tiles(surveys, count)
        self._weigh_tokens([one.tokens for one in adopted])
        pairs = zip(self.tiles, adopted, strict=True)
        return [Specimens(tile.scene, found.ellipses) for tile, found in pairs if len(found.ellipses)]

    def _weigh_tokens(self, adopted: list[np.ndarray]) -> None:
        """By how the examples' tokens differ from those of the candidates that are background."""
        signatures = [patch.token for patch in self._lesson.examples if patch.token is not None]
        if not signatures or not len(self.detector.token_weights):
            return
        boxes = [ellipses.bounding_boxes(tile.candidates) for tile in self.tiles]
        pairs = zip(self.tiles, boxes, strict=True)
        background = np.concatenate([tile.tokens.at(own[tile.is_background(own)]) for tile, own in pairs])
        if len(background) < 2:
            return
        typical = background.mean(axis=0)
        wanted = np.vstack([*signatures * 2, *(tokens - typical for tokens in adopted)]).mean(axis=0)
        spread = (background - typical).T @ (background - typical) / len(background)
        weights = np.linalg.solve(
            spread + settings.TOKEN_RIDGE * np.eye(len(spread), dtype=np.float32), wanted
        )
        self.detector.token_weights = settings.TOKEN_WEIGHT * unit_length(weights)

    def _train_again(self, surveys: list[Survey], adopted: list[Specimens], with_proposer: bool) -> None:
        wrong = [tile.is_background(ellipses.bounding_boxes(tile.candidates)) for tile in self.tiles]

        # Where most candidates are objects, so are many of the rest, which must not be learned as background.
        is_cluttered = self._is_checked or sum(map(np.sum, wrong)) > settings.CLUTTER * sum(map(len, wrong))

        def train_judge(progress: Progress) -> None:
            hard_negatives = [
                np.concatenate([tile.inputs[own], candidates.inputs[tile.is_background(candidates.boxes)]])
                for (tile, candidates, *_), own in zip(surveys, wrong, strict=True)
            ]
            steps = settings.ROUND_STEPS * self._effort
            # Given twice, the pool has twice the share of each batch.
            self._judging.train(steps, progress, adopted, [hard_negatives] * 2 if is_cluttered else [])

        def train_proposer(progress: Progress) -> None:
            """What it drops is lost for good, so hard negatives teach it only once pictures are checked."""
            pools = [list(map(self._proposer_inputs, self.tiles, wrong))] if self._is_checked else []
            self._proposing.train(settings.PROPOSER_STEPS, progress, adopted, pools)

        self._together(train_judge, *[train_proposer] * with_proposer)
        if with_proposer:
            self._propose()

    def _proposer_inputs(self, tile: TrainingTile, rows: np.ndarray) -> np.ndarray:
        windows = tile.candidates[rows]
        pixels = tile.scene.pixels(windows[:, ellipses.CENTRE], ellipses.matrices(windows), SQUARE)
        return self.detector.proposer.inputs(pixels)


def new_detections(surveys: Sequence[Survey]) -> Judged:
    return Judged(*map(np.concatenate, zip(*(one.found.taken(one.is_new) for one in surveys), strict=True)))


def _best_across_tiles(surveys: Sequence[Survey], count: int) -> list[Judged]:
    """For each tile, its part of the `count` new detections that have most to teach."""
    merits = [
        np.where(one.is_new, one.scores - settings.CROWDING * np.log1p(np.arange(len(one.scores))), -np.inf)
        for one in surveys
    ]
    least = _nth_best(np.concatenate(merits), count - 1, np.inf) if count else np.inf
    return [one.found.taken(own >= least) for one, own in zip(surveys, merits, strict=True)]


def _nth_best(values: np.ndarray, rank: int, otherwise: float) -> float:
    """Counting from 0; the worst if there are too few."""
    return float(np.sort(values)[::-1][min(rank, len(values) - 1)]) if len(values) else otherwise
