"""The controls of one channel: whether it is shown, its colour and its contrast."""

import math

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QDoubleSpinBox,
    QGridLayout,
    QMenu,
    QToolButton,
    QWidget,
)

from gdl_gui.formats.display import COLOURS, ChannelDisplay, Colour, with_auto_contrast
from gdl_gui.ui.canvas.levels_bar import LevelsBar
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import menu_text, tooltip

_WIDEST_NAME = 110


class ChannelRow(QObject):
    changed = Signal()

    def __init__(self, grid: QGridLayout, name: str, channel: ChannelDisplay, samples: np.ndarray) -> None:
        """It adds its widgets to `grid`. `samples` are raw values of the picture on show."""
        super().__init__(grid)
        self.channel, self.samples = channel, samples
        self.shown = having(QCheckBox(), toolTip=tooltip(f"Show {name}"))
        metrics = self.shown.fontMetrics()
        self.shown.setText(menu_text(metrics.elidedText(name, Qt.TextElideMode.ElideRight, _WIDEST_NAME)))
        self.colour = having(
            QToolButton(), toolTip="Colour", popupMode=QToolButton.ToolButtonPopupMode.InstantPopup
        )
        self.colour.setMenu(self._colour_menu())
        self.bar = LevelsBar(samples, channel)
        span = channel.high - channel.low
        span = min(span, float(np.ptp(samples.astype(np.float64))) or span) if len(samples) else span
        self._decimals = max(0, 4 - math.floor(math.log10(span))) if samples.dtype.kind == "f" else 0
        self.low, self.high = (
            having(QDoubleSpinBox(), decimals=self._decimals, keyboardTracking=False, toolTip=tip)
            for tip in ("The raw value that is shown as black", "The raw value that is shown at full colour")
        )
        for field in (self.low, self.high):
            field.setFixedWidth(field.fontMetrics().horizontalAdvance("0" * max(6, self._decimals + 3)) + 28)
            field.setRange(-1e12, 1e12)
            field.setSingleStep(max(span / 100, 10.0**-self._decimals))
        self.auto = having(QToolButton(), text="Auto", toolTip="Fit this channel's contrast to this picture")
        widgets: dict[str, QWidget] = {"shown": self.shown, "colour": self.colour, "black": self.low}
        widgets |= {"histogram": self.bar, "full colour": self.high, "auto-contrast": self.auto}
        row = grid.rowCount()
        for column, (purpose, widget) in enumerate(widgets.items()):
            widget.setAccessibleName(f"{name}: {purpose}")
            grid.addWidget(widget, row, column)
        self.show_channel(channel)
        self.shown.clicked.connect(
            lambda: self._change(self.channel._replace(is_shown=self.shown.isChecked()))
        )
        self.low.valueChanged.connect(lambda low: self._set_levels(low, self.channel.high))
        self.high.valueChanged.connect(lambda high: self._set_levels(self.channel.low, high))
        self.bar.dragged.connect(self._set_levels)
        self.auto.clicked.connect(lambda: self._change(with_auto_contrast(self.channel, self.samples)))

    def show_channel(self, channel: ChannelDisplay) -> None:
        self.channel = channel
        self.shown.setChecked(channel.is_shown)
        self.colour.setIcon(_swatch(channel.colour))
        self.bar.show_channel(channel)
        for field, value in ((self.low, channel.low), (self.high, channel.high)):
            field.blockSignals(True)
            field.setValue(value)
            field.blockSignals(False)

    def _change(self, channel: ChannelDisplay) -> None:
        self.show_channel(channel)
        self.changed.emit()

    def _set_levels(self, low: float, high: float) -> None:
        """The one that was moved stops short of the other."""
        least = 10.0**-self._decimals
        if low != self.channel.low:
            low = min(round(low, self._decimals), high - least)
        else:
            high = max(round(high, self._decimals), low + least)
        self._change(self.channel._replace(low=low, high=high))

    def _colour_menu(self) -> QMenu:
        menu = QMenu(self.colour)
        for name, colour in COLOURS.items():
            menu.addAction(_swatch(colour), name, lambda colour=colour: self._set_colour(QColor(*colour)))
        menu.addAction("Other…", self._choose_colour)
        return menu

    def _choose_colour(self) -> None:
        dialog = QColorDialog(QColor(*self.channel.colour), self.colour)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(self._set_colour)
        dialog.open()

    def _set_colour(self, colour: QColor) -> None:
        self._change(self.channel._replace(colour=(colour.red(), colour.green(), colour.blue())))


def _swatch(colour: Colour) -> QIcon:
    square = QPixmap(14, 14)
    square.fill(QColor("#666666"))
    with QPainter(square) as painter:
        painter.fillRect(1, 1, 12, 12, QColor(*colour))
    return QIcon(square)
