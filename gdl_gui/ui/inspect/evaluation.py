from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtWidgets import QPushButton

from gdl_gui.learning.experiment import Outcome
from gdl_gui.search.evaluation import MethodScore
from gdl_gui.ui.inspect.layouts import column, line
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.table import Table

_METHOD_HEADINGS = {
    "Method": "How the nearest are looked for.",
    "Accuracy": "How often the first answer is within 4/3 of the true nearest's distance.",
    "Recall": "The share of the true ten nearest that were returned.",
    "Coverage": "The share of the library that was looked at.",
    "ms": "Milliseconds a query.",
}
_LEARNING_HEADINGS = {
    "Examples": "How many of each class were learnt from.",
    "Learns a": "What was learnt.",
    "Before": "1-NN accuracy without learning.",
    "After": "1-NN accuracy with it.",
}


class EvaluationPanel(Panel):
    title, purpose = "Evaluation", "How well each method does on this library."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.methods = having(
            QPushButton("Compare the methods"), toolTip="Holds out 5% of the library as queries."
        )
        self.learning = having(
            QPushButton("Test learning"), toolTip="1-NN on the labels, before and after learning."
        )
        self.table = Table("Evaluation", {"Result": ""})
        self.plot = Plot("Evaluation", "method", "share correct")
        self.table.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 43)
        self._legend = self.plot.legend()
        self._bars = [self.plot.add_bars(colour, 0.4) for colour in (theme.QUERY, theme.HIT)]
        self.plot.area.setYRange(0, 1.35)
        self.plot.area.getAxis("bottom").setHeight(3 * self.fontMetrics().height() + 10)
        buttons = line(self.methods, self.learning, shares=(1, 1))
        self.row.addLayout(column(buttons, self.table, self.plot, shares=(0, 1, 1)))
        library = session.library
        self.methods.clicked.connect(lambda: self._start(library.evaluate, self._show_methods))
        self.learning.clicked.connect(lambda: self._start(library.evaluate_learning, self._show_learning))
        session.models_changed.connect(self._clear)
        self._clear()

    def refresh(self) -> None:
        self.reveal()

    def _clear(self) -> None:
        """The figures hold only for the dictionary and the metric that they were measured with."""
        self.table.fill([("Press a button above to measure.",)], {"Result": ""})
        self._legend.clear()
        for bars in self._bars:
            bars.setOpts(x=[0], height=[0])
        self.plot.name_positions("bottom", [])

    def _start(self, evaluate: Callable[..., Any], show: Callable[[Any], None]) -> None:
        self.session.jobs.start("work", lambda job: evaluate(progress=job), show, title="Evaluating")

    def _show_methods(self, scores: list[MethodScore]) -> None:
        rows = [
            (s.method, f"{s.accuracy:.3f}", f"{s.recall:.3f}", f"{s.coverage:.2%}", f"{s.milliseconds:.2f}")
            for s in scores
        ]
        self.table.fill(rows, _METHOD_HEADINGS)
        self._chart(
            [s.method for s in scores],
            {"accuracy": [s.accuracy for s in scores], "recall": [s.recall for s in scores]},
        )

    def _show_learning(self, outcomes: list[Outcome]) -> None:
        rows = [
            (o.examples_per_class, o.method, f"{o.original_accuracy:.3f}", f"{o.learned_accuracy:.3f}")
            for o in outcomes
        ]
        self.table.fill(rows, _LEARNING_HEADINGS)
        self._chart(
            [f"{o.method} {o.examples_per_class}" for o in outcomes],
            {
                "before": [o.original_accuracy for o in outcomes],
                "after": [o.learned_accuracy for o in outcomes],
            },
        )

    def _chart(self, names: list[str], series: dict[str, list[float]]) -> None:
        self._legend.clear()
        for (name, values), shift, bars in zip(series.items(), (-0.2, 0.2), self._bars, strict=True):
            bars.setOpts(x=np.arange(len(names)) + shift, height=values)
            self._legend.addItem(bars, name)
        names = [name.replace("multiprobe", "multi") for name in names]
        # On two lines by turns, or they would run into each other.
        self.plot.name_positions("bottom", [f"\n{name}" if n % 2 else name for n, name in enumerate(names)])
