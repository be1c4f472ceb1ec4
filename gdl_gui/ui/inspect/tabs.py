"""The views of Inspect. Each begins with pictures and plain words; its further pages hold the mathematics."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QTabWidget, QToolButton, QWidget

from gdl_gui.ui.canvas.canvas import Canvas
from gdl_gui.ui.inspect.atlas import AtlasPanel
from gdl_gui.ui.inspect.atom_book import AtomBook
from gdl_gui.ui.inspect.atom_popup import AtomPopup
from gdl_gui.ui.inspect.atom_search import AtomSearchPanel
from gdl_gui.ui.inspect.bucket import BucketPanel
from gdl_gui.ui.inspect.classes import ClassesPanel
from gdl_gui.ui.inspect.code import CodePanel
from gdl_gui.ui.inspect.descriptor import DescriptorPanel
from gdl_gui.ui.inspect.eigenvalues import EigenvaluePanel
from gdl_gui.ui.inspect.evaluation import EvaluationPanel
from gdl_gui.ui.inspect.layouts import column, line
from gdl_gui.ui.inspect.loadings import LoadingsPanel
from gdl_gui.ui.inspect.map import MapPanel
from gdl_gui.ui.inspect.metric import MetricPanel
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.sparsity import SparsityPanel
from gdl_gui.ui.inspect.training import TrainingPanel
from gdl_gui.ui.inspect.tuples import TuplesPanel
from gdl_gui.ui.inspect.why import WhyPanel
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Handlers
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.picker import SWITCH_STYLE
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption


class View(QWidget):
    """One tab: a button for each of its pages, and a line on the page in sight."""

    def __init__(self, pages: dict[str, Panel]) -> None:
        super().__init__()
        self.pages = list(pages.values())
        self.buttons, self._stack, self._purpose = QButtonGroup(self), QStackedWidget(), Caption()
        for number, (text, page) in enumerate(pages.items()):
            button = having(
                QToolButton(), text=text, checkable=True, toolTip=page.purpose, styleSheet=SWITCH_STYLE
            )
            self.buttons.addButton(button, number)
            self._stack.addWidget(page)
        switch = having(line(*self.buttons.buttons()), spacing=0)
        top = having(line(switch, self._purpose), spacing=10)
        top.setContentsMargins(4, 4, 4, 0)
        self.setLayout(layout := column(top, self._stack))
        layout.setContentsMargins(0, 0, 0, 0)
        self.buttons.button(0).setHidden(len(pages) == 1)
        self.buttons.idClicked.connect(lambda number: self.show_page(self.pages[number]))
        self.show_page(self.pages[0])

    @property
    def page(self) -> Panel:
        return self.pages[self._stack.currentIndex()]

    def show_page(self, page: Panel) -> None:
        self.buttons.button(self.pages.index(page)).setChecked(True)
        self._stack.setCurrentWidget(page)
        self._purpose.setText(page.purpose)


class PanelTabs(QTabWidget):
    def __init__(self, session: Session, finder: Finder, canvas: Canvas) -> None:
        super().__init__()
        having(self, accessibleName="Inspection", usesScrollButtons=False, documentMode=True)
        book = self.book = AtomBook(session)
        self.why, self.eigenvalues = WhyPanel(session, finder, book), EigenvaluePanel(session, finder, book)
        self.code, self.descriptor = CodePanel(session, finder, book), DescriptorPanel(session, finder)
        self.sparsity = SparsityPanel(session, finder)
        self.bucket, self.tuples = BucketPanel(session, finder, book), TuplesPanel(session, finder)
        self.atlas = AtlasPanel(session, finder, book, canvas)
        self.atom_search, self.classes = (
            AtomSearchPanel(session, finder, book),
            ClassesPanel(session, finder, book),
        )
        self.loadings, self.map = LoadingsPanel(session, finder, book), MapPanel(session, finder)
        self.training, self.learning = TrainingPanel(session, finder), MetricPanel(session, finder)
        self.evaluation = EvaluationPanel(session, finder)
        views: dict[str, dict[str, Panel]] = {
            "Why this match": {"In pictures": self.why, "Eigenvalues": self.eigenvalues},
            "Code": {"In pictures": self.code, "Matrix": self.descriptor, "β and ε": self.sparsity},
            "Bucket": {"Tree": self.bucket, "Exact tuples": self.tuples},
            "Atoms": {
                "Atlas": self.atlas,
                "Search": self.atom_search,
                "By class": self.classes,
                "Loadings": self.loadings,
            },
            "Map": {"Map": self.map},
            "Learning": {"Dictionary": self.training, "Metric": self.learning, "Evaluation": self.evaluation},
        }
        self.views = [View(pages) for pages in views.values()]
        self.pages = [page for view in self.views for page in view.pages]
        for title, view in zip(views, self.views, strict=True):
            self.setTabToolTip(self.addTab(view, title), view.page.purpose)
        self.handlers: Handlers = {
            "train": partial(self._show_and, self.training, self.training.ask),
            "learn": partial(self._show_and, self.learning, self.learning.learn),
            "next_panel": partial(self._step, 1),
            "previous_panel": partial(self._step, -1),
        }
        workspace = session.parent()
        assert isinstance(workspace, QWidget)
        self.popup = AtomPopup(workspace, book)
        session.atom_pointed.connect(self.popup.point_at)
        for signal in (session.mode_changed, session.models_changed, self.currentChanged):
            signal.connect(self.popup.hide)
        book.opened.connect(lambda atom: self._show_and(self.atlas, partial(self.atlas.open, atom)))

    @property
    def page(self) -> Panel:
        return self.views[self.currentIndex()].page

    def setCurrentWidget(self, widget: QWidget) -> None:
        """A view, or a page of one."""
        view = next(view for view in self.views if widget is view or widget in view.pages)
        if isinstance(widget, Panel):
            view.show_page(widget)
        super().setCurrentWidget(view)

    def _step(self, direction: int) -> None:
        self.setCurrentWidget(self.pages[(self.pages.index(self.page) + direction) % len(self.pages)])
        self.tabBar().setFocus()

    def _show_and(self, panel: Panel, act: Callable[[], None]) -> None:
        self.setCurrentWidget(panel)
        act()
