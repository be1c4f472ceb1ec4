"""The tiles that a detector is trained on, with what is known and what is guessed of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.features import Grid
from gdl_gui.finding.detector.lesson import Lesson, TrainingPicture
from gdl_gui.finding.detector.network import TRAINING
from gdl_gui.finding.detector.patches import Colours
from gdl_gui.finding.detector.scene import Scales, Scene
from gdl_gui.finding.detector.tokens import TokenGrid, TokenSource
from gdl_gui.regions.boxes import intersection_over_smaller
from gdl_gui.regions.overlaps import best_matches

# A window that overlaps an object less than this does not show it.
_APART = 0.3
# A detection that overlaps one of the user's boxes this much is on a place that they have spoken of.
_SPOKEN_FOR = 0.2


@dataclass(eq=False)
class TrainingTile:
    """A training picture, or one tile of a large one."""

    scene: Scene
    tokens: TokenGrid
    known: TrainingPicture
    # The boxes and round windows of the known objects, and of the detections that may be objects too.
    possible: np.ndarray = field(init=False)
    # The proposer's windows, and the judge's inputs for them.
    candidates: np.ndarray = field(init=False)
    inputs: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.leave_in_doubt(np.empty((0, 5)))

    @property
    def objects(self) -> np.ndarray:
        """The known ones whose centres are on this tile."""
        boxes, bounds = self.known.objects, self.scene.bounds
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return boxes[((centres >= bounds[:2]) & (centres < bounds[2:])).all(axis=1)]

    def leave_in_doubt(self, detections: np.ndarray) -> None:
        """All but the known objects and these ellipses counts as background from now on."""
        objects = np.vstack([ellipses.inscribed(self.known.objects), detections])
        long = objects[ellipses.excess_elongation(objects) > 0]
        self.possible = ellipses.bounding_boxes(np.vstack([objects, ellipses.windows_on(long, 0)]))

    def is_background(self, boxes: np.ndarray) -> np.ndarray:
        return best_matches(boxes, self.possible, _APART) < 0

    def is_unexplained(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes are on places of which the user has said nothing."""
        known = np.vstack([self.known.objects, self.known.others])
        return (best_matches(boxes, known, _SPOKEN_FOR) < 0) & (not self.known.is_checked)

    def random_windows(
        self, count: int, grid: Grid, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The boxes and pixels of windows anywhere, at the sizes that are looked for."""
        scene = self.scene
        centres = random.uniform(scene.bounds[:2], scene.bounds[2:], (count, 2))
        sizes = np.exp(random.uniform(np.log(0.87 * scene.sizes[0]), np.log(scene.sizes[-1]), count))
        boxes = np.column_stack([centres - sizes[:, None] / 2, sizes, sizes])
        return boxes, scene.pixels(centres, sizes[:, None, None] * np.eye(2), grid)


def training_tiles(
    lesson: Lesson,
    scales: Scales,
    colours: Colours,
    tokens: TokenSource,
    is_draft: bool,
    progress: Progress,
) -> Iterator[TrainingTile]:
    """Checked pictures and the others each have a budget, which the tiles with most known boxes get first."""
    positions = {True: settings.CHECKED_POSITIONS, False: settings.TRAINING_POSITIONS}
    if is_draft:
        positions = dict.fromkeys(positions, settings.DRAFT_POSITIONS)
    tiles = dict.fromkeys(positions, settings.MOST_TRAINING_TILES)
    for known in lesson.pictures:
        kind = known.is_checked
        if min(positions[kind], tiles[kind]) <= 0 or (picture := known.load()) is None:
            continue
        grid, boxes = tokens.grid(picture), np.vstack([known.objects, known.others])

        def held(bounds: np.ndarray, boxes: np.ndarray = boxes) -> float:
            return intersection_over_smaller(boxes, (*bounds[:2], *(bounds[2:] - bounds[:2]))).sum()

        for bounds in sorted(scales.tiles_of(picture), key=held, reverse=True):
            if min(positions[kind], tiles[kind]) > 0:
                progress(Step(TRAINING))
                scene = Scene(picture, bounds, scales, colours)
                positions[kind], tiles[kind] = positions[kind] - scene.positions, tiles[kind] - 1
                yield TrainingTile(scene, grid, known)
