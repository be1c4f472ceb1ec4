"""Trains the kind of detector that suits a lesson."""

import numpy as np

from gdl_gui.base.progress import Progress
from gdl_gui.base.threads import serial_blas
from gdl_gui.descriptors.semantic.grids import unit_length
from gdl_gui.finding.detector import settings
from gdl_gui.finding.detector.lesson import Detector, Lesson
from gdl_gui.finding.detector.textures import texture_detector
from gdl_gui.finding.detector.tokens import GrowingDetector
from gdl_gui.finding.detector.training import DetectorTrainer, Survey, new_detections

_COMPARED, _ADOPTED, _ADOPTED_WEIGHT = 8, 3, 0.5


def train_detector(lesson: Lesson, progress: Progress, is_draft: bool = False) -> Detector:
    """The same lesson gives the same detector.

    lesson: the examples of one class, and the pictures to train on.
    is_draft: learn from the examples and the first picture alone, which takes a fifth as long.
    """
    with serial_blas():
        if textured := texture_detector(lesson):
            return textured
        trainer = DetectorTrainer(lesson, is_draft, progress)
        surveys = trainer.run()
        return (None if is_draft else _growing_detector(lesson, trainer, surveys)) or trainer.detector


def _growing_detector(
    lesson: Lesson, trainer: DetectorTrainer, surveys: list[Survey]
) -> GrowingDetector | None:
    """With tokens, if the best detections are like the examples neither in looks nor in kind."""
    wanted, unwanted = (
        [patch.token for patch in own if patch.token is not None]
        for own in (lesson.examples, lesson.counterexamples)
    )
    new, grid = new_detections(surveys), surveys[0].tile.tokens
    if not wanted or not grid.tokens.size or lesson.size < settings.FEWEST_TOKENS_ACROSS * grid.step[0]:
        return None
    signature = unit_length(np.mean(wanted, axis=0))
    best = new.taken(np.argsort(-trainer.detector.scores(new), kind="stable")[:_COMPARED])
    if len(best.logits) and (
        best.distances.mean() < settings.LIKE_IN_LOOKS
        or (best.tokens @ signature).mean() > settings.LIKE_IN_KIND
    ):
        return None
    detector = GrowingDetector(
        trainer.detector.token_source, signature, np.reshape(unwanted, (-1, len(signature)))
    )
    # Its own best answers widen its idea of the kind.
    grown = []
    # The tiles of one picture share its tokens, so one stands for all.
    for tile in {id(one.tile.tokens): one.tile for one in surveys}.values():
        found = detector.grown(tile.tokens)
        found = found.taken(tile.is_unexplained(found.boxes))
        grown += [(logit, tile.tokens, box) for box, logit in zip(found.boxes, found.logits, strict=True)]
    grown = sorted(grown, key=lambda one: -one[0])[:_ADOPTED]
    adopted = np.reshape([grid.signature(box) for _, grid, box in grown], (-1, len(signature)))
    weights = _ADOPTED_WEIGHT * np.maximum(adopted @ signature, 0) ** 2 / len(wanted)
    return detector._replace(signature=unit_length(signature + weights @ adopted).astype(np.float32))
