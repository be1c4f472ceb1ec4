"""Trains the window detector: first on altered copies of the examples, then on its own best detections."""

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
from gdl_gui.finding.detector.lesson import Lesson
from gdl_gui.finding.detector.likeness import Likeness
from gdl_gui.finding.detector.network import TRAINING
from gdl_gui.finding.detector.patches import Colours
from gdl_gui.finding.detector.proposer import Proposer
from gdl_gui.finding.detector.sheets import Sheet, training_sheets
from gdl_gui.finding.detector.threshold import Checked, choose_threshold
from gdl_gui.finding.detector.tokens import TokenSource
from gdl_gui.finding.detector.windows import Judged, WindowDetector, one_for_each_object

T = TypeVar("T")

_RIVALS = 600


class Survey(NamedTuple):
    """What the detector makes of one sheet."""

    sheet: Sheet
    candidates: Judged
    # One for each object, with their scores, and whether the user has said nothing of them.
    found: Judged
    scores: np.ndarray
    is_new: np.ndarray


class Training:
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
        self.sheets = list(training_sheets(lesson, scales, colours, tokens, is_draft, progress))
        self._is_checked = any(sheet.known.is_checked for sheet in self.sheets)
        self._proposing, self._judging = self._together(
            lambda _: Learner(Proposer, self.sheets, examples, counterexamples),
            lambda _: Learner(Judge, self.sheets, examples, counterexamples),
        )
        proportions = ellipses.proportions(shapes)
        self.detector = WindowDetector(
            colours,
            scales,
            self._proposing.network,
            self._judging.network,
            tokens,
            float(np.median(ellipses.excess_elongation(shapes))),
            proportions.mean(axis=0),
            proportions.var(axis=0),
            settings.CHECKED_DISTANCE_WEIGHT if self._is_checked else settings.DISTANCE_WEIGHT,
            settings.MOST_USUAL_DISTANCE,
            np.zeros(self.sheets[0].tokens.tokens.shape[2], np.float32),
            len(counterexamples) ** 2 / (len(counterexamples) ** 2 + settings.FEW_COUNTEREXAMPLES**2),
        )

    def run(self) -> list[Survey]:
        """Leaves `detector` ready, and returns what it finds on the sheets."""
        self._together(
            partial(self._proposing.train, settings.PROPOSER_STEPS),
            partial(self._judging.train, settings.JUDGE_STEPS),
        )
        self._propose()
        self.detector.likeness = Likeness.among(
            self._on_sheets(self._rivals), self._examples, self._counterexamples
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

    def _on_sheets(self, work: Callable[[Sheet], T]) -> list[T]:
        return map_watched(lambda sheet, _: work(sheet), self.sheets, TRAINING, self._progress)

    def _rivals(self, sheet: Sheet) -> Specimens:
        """The candidates that the judge likes best at first sight."""
        objects, logits = self.detector.seen(sheet.candidates, sheet.inputs)
        return Specimens(
            sheet.scene, objects[np.argsort(-logits, kind="stable")[: _RIVALS // len(self.sheets)]]
        )

    def _propose(self) -> None:
        detector = self.detector
        peaks = dict(
            zip(
                self.sheets,
                self._on_sheets(lambda sheet: detector.proposer.peaks(sheet.scene, -9)),
                strict=True,
            )
        )
        logits = np.concatenate([logits for _, logits in peaks.values()])
        count = int(settings.PROPOSED_SHARE * sum(sheet.scene.positions for sheet in self.sheets))
        detector.least_proposed = min(_nth_best(logits, count, -9), settings.ALWAYS_PROPOSED)

        def look(sheet: Sheet) -> None:
            sheet.candidates = detector.candidates(sheet.scene, *peaks[sheet])
            sheet.inputs = detector.look(sheet.scene, sheet.candidates)

        self._on_sheets(look)

    def _survey(self) -> list[Survey]:
        """It also brings the usual distance and likeness up to date, which centres the scores."""
        detector = self.detector

        def survey(sheet: Sheet, candidates: Judged) -> Survey:
            scores = detector.scores(candidates)
            kept = one_for_each_object(candidates.boxes, scores)
            found = candidates.taken(kept)
            return Survey(sheet, candidates, found, scores[kept], sheet.is_unexplained(found.boxes))

        judged = self._on_sheets(
            lambda one: detector.judged(one.scene, one.tokens, one.candidates, one.inputs)
        )
        new = new_detections(list(map(survey, self.sheets, judged)))
        if len(new.logits):
            order = np.argsort(-detector.scores(new), kind="stable")
            better = new.taken(order[: max(8, int((new.logits > 2).sum()) // 2)])
            floor, factor = settings.USUAL_BEYOND_NEAREST
            near = floor - factor * _nth_best(-new.distances[order[:200]], 4, 0)
            detector.usual_distance = min(
                float(np.median(better.distances)), near, settings.MOST_USUAL_DISTANCE
            )
            detector.usual_likeness = float(np.median(better.tokens @ detector.token_weights))
        surveys = list(map(survey, self.sheets, judged))
        checked = [
            Checked(one.found.boxes, one.scores, one.sheet.objects)
            for one in surveys
            if one.sheet.known.is_checked
        ]
        detector.threshold = choose_threshold(np.concatenate([one.scores for one in surveys]), checked)
        return surveys

    def _adopt(self, surveys: list[Survey], least: int, share: float, first_count: int) -> list[Specimens]:
        """The best new detections. The next best are left in doubt, and all else becomes background."""
        scores = np.concatenate([one.scores[one.is_new] for one in surveys])
        count = max(
            least * (settings.CHECKED_EFFORT if self._is_checked else 1), int(share * (scores > 0).sum())
        )
        sure = max(_nth_best(scores, count, 0), float(self._is_checked))
        doubtful = min(_nth_best(scores, int(settings.DOUBTFUL * first_count), -np.inf), 0)
        for sheet, _, found, own, is_new in surveys:
            sheet.leave_in_doubt(found.ellipses[is_new & (own >= doubtful)])
        adopted = [one.found.taken(one.is_new & (one.scores >= sure)) for one in surveys]
        self._weigh_tokens([one.tokens for one in adopted])
        pairs = zip(self.sheets, adopted, strict=True)
        return [Specimens(sheet.scene, found.ellipses) for sheet, found in pairs if len(found.ellipses)]

    def _weigh_tokens(self, adopted: list[np.ndarray]) -> None:
        """By how the examples' tokens differ from those of the candidates that are background."""
        signatures = [patch.token for patch in self._lesson.examples if patch.token is not None]
        if not signatures or not len(self.detector.token_weights):
            return
        boxes = [ellipses.bounding_boxes(sheet.candidates) for sheet in self.sheets]
        pairs = zip(self.sheets, boxes, strict=True)
        background = np.concatenate([sheet.tokens.at(own[sheet.is_background(own)]) for sheet, own in pairs])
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
        missed = [sheet.is_background(ellipses.bounding_boxes(sheet.candidates)) for sheet in self.sheets]

        # Where most candidates are objects, so are many of the rest, which must not be learned as background.
        is_cluttered = self._is_checked or sum(map(np.sum, missed)) > settings.CLUTTER * sum(map(len, missed))

        def train_judge(progress: Progress) -> None:
            mistakes = [
                np.concatenate([sheet.inputs[own], candidates.inputs[sheet.is_background(candidates.boxes)]])
                for (sheet, candidates, *_), own in zip(surveys, missed, strict=True)
            ]
            steps = settings.ROUND_STEPS * (settings.CHECKED_EFFORT if self._is_checked else 1)
            self._judging.train(steps, progress, adopted, [mistakes, mistakes] if is_cluttered else [])

        def train_proposer(progress: Progress) -> None:
            """What it drops is lost for good, so it learns from mistakes only once pictures are checked."""
            pools = [list(map(self._proposer_inputs, self.sheets, missed))] if self._is_checked else []
            self._proposing.train(settings.PROPOSER_STEPS, progress, adopted, pools)

        self._together(train_judge, *[train_proposer] * with_proposer)
        if with_proposer:
            self._propose()

    def _proposer_inputs(self, sheet: Sheet, rows: np.ndarray) -> np.ndarray:
        windows = sheet.candidates[rows]
        pixels = sheet.scene.pixels(windows[:, ellipses.CENTRE], ellipses.matrices(windows), SQUARE)
        return self.detector.proposer.inputs(pixels)


def new_detections(surveys: Sequence[Survey]) -> Judged:
    return Judged(*map(np.concatenate, zip(*(one.found.taken(one.is_new) for one in surveys), strict=True)))


def _nth_best(values: np.ndarray, rank: int, otherwise: float) -> float:
    """Counting from 0; the worst if there are too few."""
    return float(np.sort(values)[::-1][min(rank, len(values) - 1)]) if len(values) else otherwise
