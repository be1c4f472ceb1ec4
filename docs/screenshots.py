"""Makes the manual's pictures from the sample, with no display.

    python docs/screenshots.py [NAME...]

To add one, write a function under `@shot` that sets the window up and returns what to photograph. It is saved
as docs/pictures/NAME.jpg; the README's is docs/window.png. Each begins in Search, with the sample's own
search ranked by distance. They share one library, and are taken in the order of this file.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QInputDialog, QWidget

import gdl_gui as gdl
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.window import SAMPLE_QUERY, Window
from gdl_gui.ui.widgets import theme

FOLDER = Path(__file__).parent / "pictures"
NUCLEUS = ("nuclei-1.jpg", (162, 85, 32, 24))
SHOTS: dict[str, Callable[["Studio"], QWidget]] = {}


class Studio:
    """The window at 1366×768, with the sample open. Its attributes are those of the workspace."""

    def __init__(self) -> None:
        theme.apply("light")
        preferences.prefer_detections(False)
        self.window = Window()
        self.window.resize(1366, 768)
        self.window.show()
        self.window.open_sample()
        self.settle()
        self.results.offer.decline.click()

    def __getattr__(self, name: str):
        return getattr(self.window.workspace, name)

    def settle(self) -> None:
        """Until no job has run for a while."""
        quiet = 0
        while quiet < 10:
            QApplication.processEvents()
            time.sleep(0.02)
            is_idle = self.window.workspace and self.session.is_idle and not self.window.jobs.active()
            quiet = quiet + 1 if is_idle else 0

    def region(self, picture: str, box: tuple[int, ...]) -> Region:
        return Region(next(one for one in self.session.contents.images if one.path == picture), Box(*box))

    def search(self, picture: str, box: tuple[int, ...]) -> None:
        region = self.region(picture, box)
        self.session.show_image(region.image)
        self.finder.search_regions([region])
        self.settle()

    def enter(self, workspace: str) -> None:
        """One of "search", "count" and "inspect"."""
        self.window.commands[workspace].trigger()
        self.settle()

    def inspect(self, page: QWidget) -> QWidget:
        self.enter("inspect")
        self.panels.setCurrentWidget(page)
        self.settle()
        return self.panels

    def start_afresh(self) -> None:
        self.session.atom_pointed.emit(None, QPoint())
        self.session.undo_stack.setIndex(0)
        self.crops.open("")
        self.count.setCurrentIndex(0)
        self.enter("search")
        self.finder.scheduler.prefer_detections(False)
        self.search(*SAMPLE_QUERY)


def shot(function: Callable[[Studio], QWidget]) -> Callable[[Studio], QWidget]:
    SHOTS[function.__name__.replace("_", "-")] = function
    return function


@shot
def window(studio: Studio) -> QWidget:
    studio.finder.scheduler.prefer_detections(True)
    return studio.window


@shot
def search(studio: Studio) -> QWidget:
    studio.search(*NUCLEUS)
    studio.finder.scheduler.prefer_detections(True)
    return studio.window


@shot
def nearest(studio: Studio) -> QWidget:
    studio.search("brick-2.jpg", (140, 110, 80, 80))
    return studio.window


# Training decides the atoms' numbers, so each name goes to the heaviest atom of a box that shows the thing.
_NAMED = {
    "faint specks": ("galaxies-1.jpg", (238, 322, 20, 20)),
    "smooth red": ("retina-4.jpg", (450, 38, 20, 20)),
    "vessels": ("retina-3.jpg", (182, 91, 256, 256)),
    "mortar joints": ("brick-2.jpg", (168, 232, 24, 24)),
    "bright core": ("galaxies-3.jpg", (42, 334, 20, 20)),
    "pink rim": ("galaxies-2.jpg", (222, 126, 20, 20)),
    "level edge": SAMPLE_QUERY,
    "orange glow": ("galaxies-3.jpg", (405, 261, 38, 38)),
}


def _name_atoms(studio: Studio) -> None:
    atoms = studio.session.library.atoms
    for name, place in _NAMED.items():
        atoms.rename(next(iter(atoms.code(studio.region(*place)))), name)


@shot
def inspect_atlas(studio: Studio) -> QWidget:
    _name_atoms(studio)
    panels = studio.inspect(studio.panels.atlas)
    panels.atlas.open(next(atom for atom, name in panels.book.names.items() if name == "vessels"))
    return panels


@shot
def inspect_why(studio: Studio) -> QWidget:
    _name_atoms(studio)
    return studio.inspect(studio.panels.why)


@shot
def inspect_code(studio: Studio) -> QWidget:
    studio.search("coffee.jpg", (130, 20, 300, 300))
    panels = studio.inspect(page := studio.panels.code)
    page.board.point_at(next(iter(page.board.mosaics())))
    return panels


@shot
def inspect_bucket(studio: Studio) -> QWidget:
    _name_atoms(studio)
    studio.search(*_NAMED["mortar joints"])
    return studio.inspect(studio.panels.bucket)


def _label_results(studio: Studio, label: str, count: int) -> list[Region]:
    regions = [hit.region for hit in studio.finder.results[:count]]
    studio.session.editor.edit("Label", studio.session.library.boxes.labelling(regions, label))
    studio.settle()
    return regions


@shot
def curating_label(studio: Studio) -> QWidget:
    _label_results(studio, "galaxy", 14)
    studio.search(*_NAMED["mortar joints"])
    _label_results(studio, "brick", 6)
    studio.search(*SAMPLE_QUERY)
    studio.browser.label_opened.emit("galaxy")
    studio.settle()
    studio.crops.cards.setCurrentIndex(studio.crops.cards.model().index(4, 0))
    return studio.window


@shot
def curating_review(studio: Studio) -> QWidget:
    galaxies = _label_results(studio, "galaxy", 14)
    studio.search(*_NAMED["mortar joints"])
    _label_results(studio, "brick", 6)
    studio.session.editor.edit("Label", studio.session.library.boxes.labelling(galaxies[2:3], "brick"))
    studio.enter("count")
    studio.count.setCurrentWidget(studio.count.review)
    studio.finder.select(galaxies[2])
    return studio.window


@shot
def count(studio: Studio) -> QWidget:
    studio.search(*NUCLEUS)
    studio.results.count.click()
    dialog = studio.window.findChild(QInputDialog)
    dialog.setTextValue("nucleus")
    dialog.accept()
    return studio.window


@shot
def channels(studio: Studio) -> QWidget:
    studio.search(*NUCLEUS)
    studio.picture.channels.toggle()
    studio.picture.channels.auto_contrast()
    return studio.window


@shot
def matrices(studio: Studio) -> QWidget:
    """The covariances of boxes on three textures stand in for someone's own matrices."""
    kinds, boxes = (
        ("brick", "grass", "gravel"),
        [(x, y, 48, 48) for x in range(0, 200, 24) for y in (0, 64, 128)],
    )
    stacks = [
        gdl.describe(studio.region(f"{kind}-1.jpg", boxes[0]).image.file, boxes, "texture") for kind in kinds
    ]
    file = Path(os.environ["GDL_HOME"]) / "textures.npz"
    labels, rows = np.repeat(kinds, len(boxes)), ["x", "y", "I", "Ix", "Iy"]
    np.savez(file, matrices=np.concatenate(stacks), labels=labels, channel_names=rows)
    studio.window.open_path(file)
    studio.settle()
    first = studio.session.contents.images[0]
    studio.search(first.path, first.whole)
    return studio.window


def main(names: list[str]) -> None:
    if unknown := set(names) - SHOTS.keys():
        sys.exit(f"There is no shot called {min(unknown)}; choose from {', '.join(SHOTS)}.")
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(GDL_HOME=home, QT_QPA_PLATFORM="offscreen")
        QApplication([])
        studio = Studio()
        try:
            for name in (one for one in SHOTS if one in names or not names):
                studio.start_afresh()
                subject = SHOTS[name](studio)
                studio.settle()
                if name == "window":
                    subject.grab().save(str(FOLDER.parent / "window.png"))
                else:
                    subject.grab().save(str(FOLDER / f"{name}.jpg"), quality=85)
        finally:
            studio.window.close()


if __name__ == "__main__":
    main(sys.argv[1:])
