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
APART = 0.3


@dataclass(eq=False)
class Sheet:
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
        """The known ones whose centres are on its own tile."""
        boxes, tile = self.known.objects, self.scene.tile
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return boxes[((centres >= tile[:2]) & (centres < tile[2:])).all(axis=1)]

    def leave_in_doubt(self, detections: np.ndarray) -> None:
        """All but the known objects and these ellipses counts as background from now on."""
        objects = np.vstack([ellipses.inscribed(self.known.objects), detections])
        long = objects[ellipses.excess_elongation(objects) > 0]
        self.possible = ellipses.bounding_boxes(np.vstack([objects, ellipses.windows_on(long, 0)]))

    def is_background(self, boxes: np.ndarray) -> np.ndarray:
        return best_matches(boxes, self.possible, APART) < 0

    def is_unexplained(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes are on places of which the user has said nothing."""
        spoken_for = best_matches(boxes, np.vstack([self.known.objects, self.known.others]), 0.2) >= 0
        return ~spoken_for & (not self.known.is_checked)

    def random_windows(
        self, count: int, grid: Grid, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The boxes and pixels of windows anywhere, at the sizes that are looked for."""
        scene = self.scene
        centres = random.uniform(scene.tile[:2], scene.tile[2:], (count, 2))
        sizes = np.exp(random.uniform(np.log(0.87 * scene.sizes[0]), np.log(scene.sizes[-1]), count))
        boxes = np.column_stack([centres - sizes[:, None] / 2, sizes, sizes])
        return boxes, scene.pixels(centres, sizes[:, None, None] * np.eye(2), grid)


def training_sheets(
    lesson: Lesson,
    scales: Scales,
    colours: Colours,
    tokens: TokenSource,
    is_draft: bool,
    progress: Progress,
) -> Iterator[Sheet]:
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

        def held(tile: np.ndarray, boxes: np.ndarray = boxes) -> float:
            return intersection_over_smaller(boxes, (*tile[:2], *(tile[2:] - tile[:2]))).sum()

        for tile in sorted(scales.tiles_of(picture), key=held, reverse=True):
            if min(positions[kind], tiles[kind]) > 0:
                progress(Step(TRAINING))
                scene = Scene(picture, tile, scales, colours)
                positions[kind], tiles[kind] = positions[kind] - scene.positions, tiles[kind] - 1
                yield Sheet(scene, grid, known)
