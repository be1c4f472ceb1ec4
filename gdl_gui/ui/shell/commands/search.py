"""Asking, marking and saving searches."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QApplication

from gdl_gui.formats.images import SUFFIXES
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.search.results_grid import ResultsGrid
from gdl_gui.ui.search.search_boxes import SearchBoxes
from gdl_gui.ui.shell.actions import Actions, Handlers, add_choice
from gdl_gui.ui.shell.commands.selection import selection
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import dialogs
from gdl_gui.ui.widgets.text import ask, menu_text


class SearchCommands:
    def __init__(
        self, session: Session, finder: Finder, boxes: SearchBoxes, grid: ResultsGrid, actions: Actions
    ) -> None:
        self._session, self._finder, self._actions = session, finder, actions
        self._boxes, self._grid = boxes, grid
        self.handlers: Handlers = {
            "search_selected": self._search_selected,
            "search_whole": boxes.search_whole,
            "new_box": boxes.draw_in_the_middle,
            "search_file": lambda: dialogs.choose_file(
                boxes.canvas, "Search with a picture", SUFFIXES, self.search_with
            ),
            "paste": lambda: self.search_with_dropped(QApplication.clipboard().mimeData()),
            "switch_results": lambda: finder.scheduler.prefer_detections(not finder.scheduler.is_detecting),
            "show_newer": finder.stages.show_newest,
            "thorough": self._look_through_all,
            "relevant": partial(self._mark, True),
            "irrelevant": partial(self._mark, False),
            "clear_marks": finder.clear_marks,
            "back": partial(finder.step, -1),
            "forward": partial(finder.step, 1),
            "save_search": self._save,
            "/saved": self._offer_saved,
            "/marked": self._offer_marked,
        }

    def search_with(self, source: Any) -> None:
        """Shows a file or pixels, and searches with the whole of it."""
        pictures = self._session.library.pictures
        self._finder.select(None)
        if isinstance(source, Path) and (image := pictures.at(source)) and image.is_usable:
            self._session.show_image(image)
            self._finder.search_box(image.whole)
        else:
            self._session.show_outside(lambda: pictures.read_outside(source), self._boxes.search_whole)

    def search_with_dropped(self, data: QMimeData | None) -> None:
        if data and (files := [url.toLocalFile() for url in data.urls() if url.isLocalFile()]):
            self.search_with(Path(files[0]))
        elif data and data.hasImage() and not (image := QImage(data.imageData())).isNull():
            self.search_with(_pixels_of(image))
        else:
            self._session.noted.emit("There is no picture to search with: copy one first.")

    def _search_selected(self) -> None:
        if regions := selection(self._session, self._finder, self._boxes, self._grid):
            self._finder.search_regions(regions)

    def _look_through_all(self) -> None:
        if self._finder.scheduler.is_detecting and not self._finder.scheduler.is_stopped:
            self._session.noted.emit("Detections always come from every picture.")
        else:
            self._finder.scheduler.run_again(thorough=True)

    def _mark(self, relevant: bool) -> None:
        if self._grid.isVisible() and (hits := self._grid.selected_hits()):
            # Someone who is correcting a picture wants to stay on it.
            if not (self._finder.scheduler.is_detecting and self._boxes.canvas.hasFocus()):
                self._grid.advance()
            self._finder.mark(hits, relevant)
        else:
            self._session.noted.emit("Select a result first.")

    def _save(self) -> None:
        query, library = self._finder.query, self._session.library

        def keep(name: str) -> None:
            if query and name in library.saved_searches():
                ask(
                    self._boxes.canvas,
                    f"Replace the saved search {name}?",
                    {"Replace": lambda: library.save_search(name, query)},
                )
            elif query and name:
                library.save_search(name, query)

        if query:
            dialogs.choose_text(self._boxes.canvas, "Name this search", "", (), keep)

    def _offer_saved(self) -> None:
        menu, library, query = self._actions.menus["/saved"], self._session.library, self._finder.query
        for name in library.saved_searches():
            add_choice(menu, menu_text(name), partial(self._run_saved, name))
        menu.addSeparator()
        add_choice(
            menu,
            "Run one from a file…",
            lambda: dialogs.choose_file(self._boxes.canvas, "Run a saved search", [".npz"], self._run_saved),
        )
        if query:
            write = partial(library.export_search, query=query)
            add_choice(
                menu,
                "Write this one to a file…",
                lambda: dialogs.choose_target(self._boxes.canvas, "Save the search", "search.npz", write),
            )

    def _offer_marked(self) -> None:
        menu = self._actions.menus["/marked"]
        for one in self._session.library.marked_searches.all():
            add_choice(menu, menu_text(one.title), partial(self._finder.open_marked, one.query_id))
        if menu.isEmpty():
            menu.addAction("No search has marks").setEnabled(False)

    def _run_saved(self, name: str | Path) -> None:
        self._finder.open_query(lambda: self._session.library.saved_search(name))


def _pixels_of(image: QImage) -> np.ndarray:
    """RGB, over white as files are."""
    flat = QImage(image.size(), QImage.Format.Format_RGBX8888)
    flat.fill("white")
    image.setDevicePixelRatio(1)
    with QPainter(flat) as painter:
        painter.drawImage(0, 0, image)
    return np.frombuffer(flat.constBits(), np.uint8).reshape(flat.height(), flat.width(), 4)[:, :, :3].copy()
