import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QTreeWidget, QVBoxLayout

from gdl_gui.learning.experiment import Outcome
from gdl_gui.search.evaluation import MethodScore
from gdl_gui.ui import theme
from gdl_gui.ui.dialogs import fill_table
from gdl_gui.ui.finder import Finder
from gdl_gui.ui.panels.panel import Panel
from gdl_gui.ui.panels.plot import Plot
from gdl_gui.ui.properties import having
from gdl_gui.ui.session import Session


class EvaluationPanel(Panel):
    title, purpose = "Evaluation", "How well each method does on this library."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.methods = having(
            QPushButton("Compare the methods"), toolTip="Holds out 5% of the regions as queries."
        )
        self.learning = having(
            QPushButton("Test learning"), toolTip="1-NN on the labels, before and after learning."
        )
        self.table, self.plot = (
            having(QTreeWidget(), accessibleName="Evaluation"),
            Plot("Evaluation", "method", "share correct"),
        )
        self.table.setToolTip(
            "Accuracy: the first answer is within 4/3 of the true nearest's distance.\n"
            "Recall: the share of the true ten nearest.\nCoverage: the share of the library looked at."
        )
        self._legend = self.plot.legend()
        self._bars = [self.plot.add_bars(colour, 0.4) for colour in (theme.QUERY, theme.HIT)]
        self.plot.name_positions("bottom", [])
        self.plot.area.setYRange(0, 1.25)
        buttons, side = QHBoxLayout(), QVBoxLayout()
        buttons.addWidget(self.methods)
        buttons.addWidget(self.learning)
        side.addLayout(buttons)
        side.addWidget(self.table)
        self.row.addLayout(side, 4)
        self.row.addWidget(self.plot, 5)
        start, library = session.jobs.start, session.library
        self.methods.clicked.connect(
            lambda: start(
                "work", lambda job: library.evaluate(progress=job), self._show_methods, title="Evaluating"
            )
        )
        self.learning.clicked.connect(
            lambda: start(
                "work",
                lambda job: library.evaluate_learning(progress=job),
                self._show_learning,
                title="Evaluating",
            )
        )
        fill_table(self.table, ("",), [("Press a button above to measure.",)])

    def refresh(self) -> None:
        self.reveal()

    def _show_methods(self, scores: list[MethodScore]) -> None:
        rows = [
            (s.method, f"{s.accuracy:.3f}", f"{s.recall:.3f}", f"{s.coverage:.2%}", f"{s.milliseconds:.2f}")
            for s in scores
        ]
        fill_table(self.table, ("Method", "Accuracy", "Recall", "Coverage", "ms"), rows)
        self._chart(
            [s.method for s in scores],
            {"accuracy": [s.accuracy for s in scores], "recall": [s.recall for s in scores]},
        )

    def _show_learning(self, outcomes: list[Outcome]) -> None:
        fill_table(
            self.table,
            ("Examples a class", "Learns a", "Before", "After"),
            [(*o[:2], f"{o[2]:.3f}", f"{o[3]:.3f}") for o in outcomes],
        )
        self._chart(
            [f"{o.method} {o.examples_per_class}" for o in outcomes],
            {"before": [o[2] for o in outcomes], "after": [o[3] for o in outcomes]},
        )

    def _chart(self, names: list[str], series: dict[str, list[float]]) -> None:
        self._legend.clear()
        for (name, values), shift, bars in zip(series.items(), (-0.2, 0.2), self._bars, strict=True):
            bars.setOpts(x=np.arange(len(names)) + shift, height=values)
            self._legend.addItem(bars, name)
        self.plot.name_positions(
            "bottom", [name.replace("multiprobe", "multi").replace(" ", "\n") for name in names]
        )
