"""Gives the picture on show its colours, contrast and scale, and holds the controls for them."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QScrollArea, QToolButton, QVBoxLayout, QWidget

from gdl_gui.formats.display import Display, channel_samples, with_auto_contrast
from gdl_gui.inspection.pictures import PictureKind
from gdl_gui.regions.calibration import Calibration
from gdl_gui.ui.canvas.calibration_form import CalibrationForm
from gdl_gui.ui.canvas.channel_row import ChannelRow
from gdl_gui.ui.canvas.picture_view import PictureView
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption

_ROWS_IN_VIEW = 5
_PHOTOGRAPH = ("red", "green", "blue")


class ChannelsPanel(QWidget):
    """It is hidden until its `switch`, which belongs in the picture's title bar, is pressed."""

    def __init__(self, session: Session, view: PictureView) -> None:
        super().__init__()
        self._session, self._pictures, self._view = session, session.library.pictures, view
        self._kind: PictureKind | None = None
        self.rows: list[ChannelRow] = []
        self.switch = having(
            QToolButton(), text="Channels", checkable=True, toolTip="Colours, contrast and pixel size"
        )
        self.auto = having(QToolButton(), text="Auto-contrast", toolTip="Fit the contrast to this picture")
        self.reset = having(QToolButton(), text="Reset", toolTip="Go back to the first colours and contrast")
        self.calibrate = having(QToolButton(), text="Pixel size and names…")
        self._size = having(Caption(), alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._scroller = having(QScrollArea(), widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        buttons = having(QHBoxLayout(), spacing=4)
        for widget in (self.auto, self.reset, self._size, self.calibrate):
            buttons.addWidget(widget, widget is self._size)
        layout = having(QVBoxLayout(self), spacing=2)
        layout.setContentsMargins(4, 0, 4, 2)
        layout.addWidget(self._scroller)
        layout.addLayout(buttons)
        self.hide()
        # Thumbnails are made again only when a drag pauses.
        self._pause = QTimer(self, singleShot=True, interval=80)
        self._pause.timeout.connect(session.thumbnails.renew)
        self.switch.toggled.connect(self._open)
        self.auto.clicked.connect(self.auto_contrast)
        self.reset.clicked.connect(lambda: self._kind and self._choose(self._kind.plain))
        self.calibrate.clicked.connect(self.edit_calibration)
        session.picture_changed.connect(self._show_picture)
        session.contents_changed.connect(self._follow_library)
        if session.library.state.holds_matrices:
            self.switch.hide()

    def toggle(self) -> None:
        if not self.switch.isHidden():
            self.switch.toggle()

    def auto_contrast(self) -> None:
        """A photograph's colours are stretched together, which keeps their balance."""
        if self._kind and (picture := self._view.picture) and (display := self._view.display):
            samples = channel_samples(picture)
            if self._view.calibration.channel_names == _PHOTOGRAPH:
                samples = [np.concatenate(samples)] * 3
            self._choose(tuple(map(with_auto_contrast, display, samples)))

    def edit_calibration(self) -> None:
        if self._kind and self._session.image:
            CalibrationForm(self, self._session, self._session.image)

    def _open(self, is_open: bool) -> None:
        self.setVisible(is_open)
        self._fill()

    def _show_picture(self) -> None:
        self._kind, calibration = self._facts()
        self._view.set_display(self._kind and self._pictures.display(self._kind))
        self._view.set_calibration(calibration)
        self._fill()

    def _follow_library(self) -> None:
        """Indexing may have learnt of the picture, or a pixel size may have been typed."""
        # Not before the session has put the picture's newest record in place.
        QTimer.singleShot(0, self, self._show_if_changed)

    def _show_if_changed(self) -> None:
        if not self._session.is_closed and self._facts() != (self._kind, self._view.calibration):
            self._show_picture()

    def _facts(self) -> tuple[PictureKind | None, Calibration]:
        image, picture = self._session.image, self._session.picture
        if picture is None or (image and image.is_matrix):
            return None, Calibration()
        return self._pictures.kind(image, picture), self._pictures.calibration(
            image
        ) if image else Calibration()

    def _fill(self) -> None:
        picture, calibration, display = self._session.picture, self._view.calibration, self._view.display
        # While the next picture loads the rows stay, so that the canvas keeps its size.
        self.setEnabled(bool(picture and display))
        if self.isHidden() or not picture or not display:
            return
        grid = having(QGridLayout(sheet := QWidget()), horizontalSpacing=4, verticalSpacing=1)
        grid.setContentsMargins(0, 0, 0, 0)
        names = calibration.channel_names or [f"channel {number + 1}" for number in range(len(display))]
        self.rows = list(map(partial(ChannelRow, grid), names, display, channel_samples(picture)))
        for row in self.rows:
            row.changed.connect(self._take_rows)
        self._scroller.setWidget(sheet)
        self._scroller.setFixedHeight(round(sheet.sizeHint().height() * min(1, _ROWS_IN_VIEW / len(display))))
        self._size.setText(
            f"1 pixel = {calibration.size_text}" if calibration.pixel_size else "No pixel size"
        )
        self.calibrate.setEnabled(bool(self._session.image) and not self._session.library.state.is_read_only)

    def _take_rows(self) -> None:
        self._choose(tuple(row.channel for row in self.rows))

    def _choose(self, display: Display) -> None:
        if kind := self._kind:
            self._pictures.set_display(kind, display)
            self._view.set_display(display)
            for row, channel in zip(() if self.isHidden() else self.rows, display, strict=False):
                row.show_channel(channel)
            self._pause.start()
            # Each job saves the newest display, so those that a drag has queued write nothing.
            self._session.jobs.start("display", lambda _: self._pictures.save_display(kind), must_finish=True)
