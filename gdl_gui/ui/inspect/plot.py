"""A pyqtgraph plot that follows the theme, has labelled axes, and can be saved."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QPoint, QPointF, QSize, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import write_whole
from gdl_gui.ui.shell.actions import add_choice
from gdl_gui.ui.widgets import dialogs


class _Sample(pg.ItemSample):
    def mouseClickEvent(self, event: object) -> None:
        """A stray click would hide the series, with nothing to say how to get it back."""


class Plot(pg.GraphicsView):
    """`area` is its pyqtgraph PlotItem. It reads titles and labels as HTML, so put no user's text there."""

    def __init__(self, name: str, across: str, up: str) -> None:
        super().__init__()
        self.setAntialiasing(True)
        self.setAccessibleName(name)
        self.setMinimumSize(120, 90)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.area = pg.PlotItem(enableMenu=False)
        self.setCentralItem(self.area)
        self.area.hideButtons()
        self.area.layout.setContentsMargins(2, 8, 6, 3)
        self.area.setMouseEnabled(False, False)
        for side, text in (("bottom", across), ("left", up)):
            self.area.setLabel(side, text)
            self.area.showLabel(side, bool(text))
            self.area.getAxis(side).enableAutoSIPrefix(False)
        self._follow_theme()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def value_at(self, position: QPointF) -> QPointF:
        """The data's coordinates under a point of the widget."""
        return self.area.vb.mapSceneToView(self.mapToScene(position.toPoint()))

    def legend(self, columns: int = 2) -> pg.LegendItem:
        return self.area.addLegend(
            offset=(-4, 1),
            colCount=columns,
            verSpacing=-6,
            labelTextColor=self.palette().text().color(),
            sampleType=_Sample,
        )

    def name_positions(self, side: str, names: Sequence[str]) -> None:
        """Ticks 0, 1, 2… get these names, which are drawn as plain text."""
        self.area.getAxis(side).setTicks([list(enumerate(names))])

    def add_bars(self, colour: QColor, width: float, name: str | None = None) -> pg.BarGraphItem:
        """An empty series, for `setOpts` to fill."""
        bars = pg.BarGraphItem(x=[0], height=[0], width=width, brush=colour, pen=pg.mkPen(None), name=name)
        self.area.addItem(bars)
        return bars

    def save(self, path: Path) -> None:
        """pyqtgraph's own SVG exporter cannot read the closed paths that recent Qt writes."""
        buffer, area, suffix = QBuffer(), self.viewport().rect(), path.suffix.lower()
        if suffix == ".svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setResolution(self.logicalDpiX())
            drawing.setSize(area.size())
            drawing.setViewBox(area)
            with QPainter(drawing) as painter:
                painter.fillRect(area, self.palette().base())
                self.scene().render(painter, area, area)
        elif suffix == ".png":
            from pyqtgraph.exporters import ImageExporter

            picture = ImageExporter(self.scene())
            picture.parameters()["width"] *= 3
            picture.export(toBytes=True).save(buffer, "PNG")
        else:
            raise InputError(f"Cannot write {path}; use a name ending in .png or .svg.")
        write_whole(path, bytes(buffer.data().data()))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.offer_saving(event.globalPos())

    def offer_saving(self, where: QPoint) -> None:
        menu = QMenu(self)
        for suffix in ("png", "svg"):
            add_choice(
                menu,
                f"Save as {suffix.upper()}…",
                partial(dialogs.choose_target, self, "Save the plot", f"plot.{suffix}", self.save),
            )
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(where)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "area"):
            self._follow_theme()

    def _follow_theme(self) -> None:
        ink = self.palette().text().color()
        self.setBackground(self.palette().base().color())
        for side in ("bottom", "left"):
            self.area.getAxis(side).setPen(self.palette().placeholderText().color())
            self.area.getAxis(side).setTextPen(ink)
        if self.area.legend:
            self.area.legend.setLabelTextColor(ink)
            for _, label in self.area.legend.items:
                label.setText(label.text)
