"""The canvas with the picture on show, its title and its heat map."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSlider, QVBoxLayout, QWidget

from gdl_gui.descriptors.matching import Sweep
from gdl_gui.regions.records import Region
from gdl_gui.ui.canvas.canvas import Canvas
from gdl_gui.ui.canvas.channels_panel import ChannelsPanel
from gdl_gui.ui.canvas.matrix_view import MatrixView
from gdl_gui.ui.canvas.readout import Readout
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption

_NO_PICTURES = "No readable pictures here."


class PicturePane(QWidget):
    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self._heated: tuple[object, object] = (None, None)
        self.canvas, self.title = Canvas(), Caption(elide=Qt.TextElideMode.ElideLeft)
        self.heat = having(
            QCheckBox("Heat map"), toolTip="Show how like the query each place of this picture is (H)"
        )
        self.only_draw = having(
            QCheckBox("Draw only"), toolTip="Draw and correct boxes without searching from them (A)"
        )
        self.opacity = having(
            QSlider(Qt.Orientation.Horizontal),
            minimum=10,
            maximum=100,
            value=60,
            maximumWidth=80,
            visible=False,
        )
        self.opacity.setAccessibleName("Heat map opacity")
        self.opacity.setToolTip("Heat map opacity")
        self.channels, self.readout = ChannelsPanel(session, self.canvas), Readout(self.canvas, self.title)
        bar = QHBoxLayout()
        bar.addWidget(self.title, 1)
        bar.addWidget(self.readout, 1)
        bar.addWidget(self.only_draw)
        bar.addWidget(self.channels.switch)
        # In this order, so that the tick stays under the pointer when the slider appears.
        bar.addWidget(self.opacity)
        bar.addWidget(self.heat)
        layout = having(QVBoxLayout(self), spacing=2)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.addLayout(bar)
        layout.addWidget(self.channels)
        layout.addWidget(self.canvas, 1)
        self.matrix = MatrixView(session) if session.library.state.holds_matrices else None
        if self.matrix:
            layout.addWidget(self.matrix, 1)
            for widget in (self.canvas, self.readout, self.only_draw, self.heat):
                widget.hide()
            session.contents_changed.connect(self._show_title)
        else:
            session.mode_changed.connect(self._follow_mode)
        self.heat.toggled.connect(self.opacity.setVisible)
        self.opacity.valueChanged.connect(self._set_opacity)
        session.picture_changed.connect(self._show_picture)
        session.contents_changed.connect(self._say_what_is_missing)
        for signal in (self.heat.toggled, finder.query_changed, session.picture_changed):
            signal.connect(self._update_heat)

    def _follow_mode(self) -> None:
        """A count has no query to make a heat map of."""
        if is_counting := self._session.mode is Mode.COUNT:
            self.heat.setChecked(False)
        self.heat.setVisible(not is_counting)
        self.only_draw.setChecked(False)
        self.only_draw.setVisible(self._session.mode is Mode.SEARCH)
        self._show_title()

    def _show_picture(self) -> None:
        picture, canvas = self._session.picture, self.canvas
        self.readout.clear()
        canvas.abandon_gesture()
        canvas.set_picture(picture)
        canvas.active = None
        canvas.is_editable = not self._session.library.state.holds_matrices
        self._show_title()
        self._say_what_is_missing()

    def _show_title(self) -> None:
        image, picture = self._session.image, self._session.picture
        # Inspect leaves room for the name alone.
        has_room = self.matrix or self._session.mode is not Mode.INSPECT
        size = f"  ·  {picture.width}×{picture.height}" if picture and has_room else ""
        if image and image.is_matrix:
            saved = self._session.library.boxes.exactly_at(Region(image, image.whole))
            size += " matrix" + (f"  ·  {saved.label}" if saved and saved.label else "")
        self.title.setText(f" {image.title if image else 'A picture from outside the library'}{size}")

    def _say_what_is_missing(self) -> None:
        session = self._session
        waiting = session.image or session.jobs.active("index") or session.jobs.active("picture")
        self.canvas.message = session.picture_problem or (
            "Loading…"
            if waiting
            else f"{session.library.state.why_empty or _NO_PICTURES} Try File → Add a folder."
        )
        self.canvas.update()

    def _set_opacity(self, percent: int) -> None:
        self.canvas.heat.opacity = percent / 100
        self.canvas.update()

    def _update_heat(self) -> None:
        query, picture, session = self._finder.query, self._session.picture, self._session
        wanted = (
            (query.examples, picture)
            if self.heat.isChecked() and query and self.canvas.is_editable
            else (None, None)
        )
        if wanted[0] is self._heated[0] and wanted[1] is self._heated[1]:
            return
        self._heated = wanted
        session.jobs.cancel("heat")
        self.canvas.heat.clear()
        self.canvas.update()
        if query and picture and wanted[0]:
            session.jobs.start(
                "heat",
                lambda job: session.library.queries.heat(query, picture, job),
                self._show_heat,
                session.noted.emit,
            )

    def _show_heat(self, grid: Sweep) -> None:
        """The scale starts at the best result anywhere, so a picture with nothing like it stays dark."""
        distances = [hit.distance for hit in self._finder.results or () if hit.confidence != 1]
        distances = distances or [grid.values.min()]
        far = max(float(np.median(grid.values)), 1.5 * min(distances))
        near = min(*distances, float(np.percentile(grid.values, 1)))
        self.canvas.heat.show(grid, grid.values, far, near, "distance to the query")
        self.canvas.update()
