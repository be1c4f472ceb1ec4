from collections.abc import Sequence

import numpy as np

from gdl_gui.inspection.explaining import Explanation, explain_distance
from gdl_gui.ui.inspect.layouts import column
from gdl_gui.ui.inspect.panel import Panel
from gdl_gui.ui.inspect.plot import Plot
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.table import Table
from gdl_gui.ui.widgets.text import TERMS, Caption

_HEADINGS = {
    "Term": "One generalised eigenvalue λ of the two matrices.",
    "Share": "Its (log λ)² as a share of the squared distance.",
    "It has": "How much the region varies in this mix of features, against the query.",
    "Mostly of": "The features that make up most of the mix, largest first.",
}
_IDENTICAL = 1e-4


class WhyPanel(Panel):
    title = "Why this match"
    purpose = "Which features the distance between the query and a result comes from."

    def __init__(self, session: Session, finder: Finder) -> None:
        super().__init__(session, finder)
        self.plot = Plot("Terms of the squared distance", "eigenvalue λ, by effect", "(log λ)²")
        self.plot.legend(columns=1)
        self.more = self.plot.add_bars(theme.HIT, 0.8, "result has more")
        self.less = self.plot.add_bars(theme.QUERY, 0.8, "result has less")
        self.summary, self.terms = Caption(TERMS["distance"], wraps=True), Table("Terms", _HEADINGS)
        self.row.addWidget(self.plot, 2)
        self.row.addLayout(column(self.summary, self.terms), 3)
        self.depends_on(finder.results_changed, finder.selection_changed)

    def refresh(self) -> None:
        query, other = self.query_subject(), self.compared_subject()
        if not query or not other:
            self.advise("Search, then select a result, to see where it differs from the query.")
            return
        names = self.session.library.state.row_names
        self.compute(
            lambda _: explain_distance(query.factor(), other.factor()),
            lambda explanation: self._show(explanation, other.name, names),
        )

    def _show(self, explanation: Explanation, name: str, names: Sequence[str]) -> None:
        logs, shares = explanation.logs, explanation.shares
        if explanation.distance < _IDENTICAL:
            self.advise(f"The {name} has the same matrix as the query. Select another region.")
            return
        for bars, sign in ((self.more, 1), (self.less, -1)):
            bars.setOpts(x=np.arange(len(logs)) + 1, height=logs**2 * (sign * logs > 0))
        self.plot.area.setYRange(0, 1.3 * logs[0] ** 2, padding=0)
        self.plot.area.getAxis("bottom").setTickSpacing(levels=[(len(logs) // 12 + 1, 0)])
        change, features = explanation.in_words(0, names)
        self.summary.setText(
            f"The {name} is at distance {explanation.distance:.3f}. Above all it has {change} of: {features}."
        )
        self.terms.set_rows(len(logs), lambda n: (n + 1, f"{shares[n]:.0%}", *explanation.in_words(n, names)))
