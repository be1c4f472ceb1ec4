"""The switch between detections and the ranking, and a button for what the results call for next."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QSizePolicy, QToolButton, QWidget

from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.picker import SWITCH_STYLE
from gdl_gui.ui.widgets.properties import having

_DETECTIONS = "Every object like the query, each once, surest first. A detector learns from your box (D)"
_NO_DETECTIONS = "Detections need a box on part of a picture, in a library that indexes all regions"
_RANKING = "The regions at the least distance from the query, whatever they show (D)"
_LESS_SURE = (0.2, 0.05, 0.0)


class ViewBar(QWidget):
    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self._finder = finder
        self.detections = having(QToolButton(), text="Objects", checkable=True)
        self.ranking = having(QToolButton(), text="Nearest regions", checkable=True, toolTip=_RANKING)
        self.prompt = QToolButton()
        # Its coming and going must not resize the pane.
        self.prompt.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.prompt.setStyleSheet(f"QToolButton {{ background: {theme.QUERY.name()}; color: black; }}")
        self.setStyleSheet(SWITCH_STYLE)
        group, layout = QButtonGroup(self), having(QHBoxLayout(self), spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        for button in (self.detections, self.ranking):
            group.addButton(button)
            layout.addWidget(button)
            button.clicked.connect(lambda: finder.scheduler.prefer_detections(self.detections.isChecked()))
        layout.addSpacing(8)
        layout.addWidget(self.prompt, 1)
        layout.addStretch()
        self.prompt.clicked.connect(self._follow_prompt)
        finder.state_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        finder, step = self._finder, self._next_step()
        (self.detections if finder.scheduler.is_detecting else self.ranking).setChecked(True)
        self.detections.setEnabled(finder.scheduler.can_detect)
        self.detections.setToolTip(_DETECTIONS if finder.scheduler.can_detect else _NO_DETECTIONS)
        self.prompt.setText(step[0] if step else "")
        self.prompt.setVisible(bool(step))

    def _follow_prompt(self) -> None:
        if step := self._next_step():
            step[1]()

    def _next_step(self) -> tuple[str, Callable[[], object]] | None:
        finder, results = self._finder, self._finder.results
        if finder.stages.is_waiting:
            return "Show newer results (R)", finder.stages.show_newest
        if finder.scheduler.is_stopped:
            return "Look through the rest", finder.scheduler.run_again
        if results is None or not results.are_detections or finder.scheduler.is_busy:
            return None
        lower = [confidence for confidence in _LESS_SURE if confidence < finder.scheduler.min_confidence]
        if lower and all(hit.confidence == 1 for hit in results):
            return "Show less sure results", partial(finder.set_min_confidence, lower[0])
        return None
