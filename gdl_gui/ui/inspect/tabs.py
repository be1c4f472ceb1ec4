from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QStyleOptionTab, QTabBar, QTabWidget

from gdl_gui.ui.canvas.canvas import Canvas
from gdl_gui.ui.inspect.bucket import BucketPanel
from gdl_gui.ui.inspect.code import CodePanel
from gdl_gui.ui.inspect.descriptor import DescriptorPanel
from gdl_gui.ui.inspect.dictionary import DictionaryPanel
from gdl_gui.ui.inspect.evaluation import EvaluationPanel
from gdl_gui.ui.inspect.map import MapPanel
from gdl_gui.ui.inspect.metric import MetricPanel
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.training import TrainingPanel
from gdl_gui.ui.inspect.why import WhyPanel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Handlers
from gdl_gui.ui.shell.session import Session


class _SnugTabBar(QTabBar):
    """In a small window its tabs close up, so that all stay in sight and the panels keep a usable width."""

    def minimumTabSizeHint(self, index: int) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self.tabText(index)) + 12
        return QSize(width, self.tabSizeHint(index).height())

    def initStyleOption(self, option: QStyleOptionTab, index: int) -> None:
        super().initStyleOption(option, index)
        # The style would clip the title to keep its own wide margins.
        option.text = ""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for index in range(self.count()):
                painter.drawText(self.tabRect(index), Qt.AlignmentFlag.AlignCenter, self.tabText(index))


class PanelTabs(QTabWidget):
    def __init__(self, session: Session, finder: Finder, canvas: Canvas) -> None:
        super().__init__()
        self.setAccessibleName("Inspection")
        self.setTabBar(_SnugTabBar())
        self.setUsesScrollButtons(False)
        self.setDocumentMode(True)
        self.code, self.bucket = CodePanel(session, finder), BucketPanel(session, finder)
        self.training, self.learning = TrainingPanel(session, finder), MetricPanel(session, finder)
        self.evaluation = EvaluationPanel(session, finder)
        self.descriptor, self.why = DescriptorPanel(session, finder), WhyPanel(session, finder)
        self.dictionary, self.map = DictionaryPanel(session, finder, canvas), MapPanel(session, finder)
        of_the_search = self.code, self.bucket, self.descriptor, self.why
        of_the_library = self.dictionary, self.training, self.map, self.learning, self.evaluation
        for panel in (*of_the_search, *of_the_library):
            self.setTabToolTip(self.addTab(panel, panel.title), panel.purpose)
        self.handlers: Handlers = {
            "train": partial(self._show_and, self.training, self.training.ask),
            "learn": partial(self._show_and, self.learning, self.learning.learn),
            "next_panel": partial(self._step, 1),
            "previous_panel": partial(self._step, -1),
        }

    def _step(self, direction: int) -> None:
        self.setCurrentIndex((self.currentIndex() + direction) % self.count())
        self.tabBar().setFocus()

    def _show_and(self, panel: Panel, act: Callable[[], None]) -> None:
        self.setCurrentWidget(panel)
        act()
