"""The right-hand side of the Count workspace."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gdl_gui.base.text import counted
from gdl_gui.counting.accuracy import FEWEST_OBJECTS, Accuracy
from gdl_gui.counting.count import Count
from gdl_gui.ui.canvas.objects import STYLES
from gdl_gui.ui.count.classes import ClassList, ClassMenu
from gdl_gui.ui.count.corrector import Corrector
from gdl_gui.ui.count.count_boxes import CountBoxes
from gdl_gui.ui.count.review import ReviewPanel
from gdl_gui.ui.count.rules_form import RulesForm
from gdl_gui.ui.count.tables import CountTable, MeasurementTable
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Actions
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption, PlainLabel

HINT = (
    "Click: add or remove  ·  Drag: box  ·  Ctrl+drag: outline  ·  Right-click: select  ·  "
    "1–9: class  ·  O: hide  ·  C: check"
)
_START = (
    "Drag a box round one of the things to count, and name it.\n\n"
    "The rest are then found in every picture, for you to correct."
)
_TRUST = (
    "Each checked picture is counted by a detector that was taught without it.\n"
    "Precision: the share of the detections that are right.\n"
    "Recall: the share of the objects that are found.\n"
    "Count error: how far a picture's count is off, on average."
)


class CountPane(QTabWidget):
    def __init__(
        self,
        session: Session,
        finder: Finder,
        tally: Tally,
        corrector: Corrector,
        boxes: CountBoxes,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._session, self._tally, self._boxes = session, tally, boxes
        self.classes, self.class_menu = ClassList(session, tally), ClassMenu(session, tally, corrector, boxes)
        self.rules = RulesForm(session, tally, corrector, boxes.canvas)
        self.state, self.trust = Caption(), Caption(_TRUST, wraps=True)
        # Its lines come and go, and nothing below it should move.
        self.trust.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 2)
        self.trust.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.prompt = having(QToolButton(), focusPolicy=Qt.FocusPolicy.NoFocus)
        self.check = having(QPushButton(), focusPolicy=Qt.FocusPolicy.NoFocus, minimumHeight=30)
        self.check.setToolTip(
            "Saves the objects shown as this picture's full count, and teaches the detector."
        )
        self.drawing = having(
            QComboBox(), accessibleName="How objects are shown", focusPolicy=Qt.FocusPolicy.TabFocus
        )
        self.drawing.addItems([*STYLES, "Hidden"])
        self.table, self.measurements = CountTable(session, finder, tally), MeasurementTable(session, boxes)
        self.review = ReviewPanel(session, finder)
        self.every_label = QPushButton()
        self._accuracy: dict[str, Accuracy] = {}
        self._start, self._work, self._tables = QWidget(), QWidget(), having(QTabWidget(), documentMode=True)
        self._arrange(actions)

        self.check.clicked.connect(actions["check"].trigger)
        self.prompt.clicked.connect(tally.teach)
        self.every_label.clicked.connect(self.class_menu.count_every_label)
        self.drawing.activated.connect(self._choose_drawing)
        self.currentChanged.connect(lambda: self.direct_keys())
        boxes.changed.connect(self._show_drawing)
        finder.selection_changed.connect(
            lambda: self._tables.setCurrentIndex(int(boxes.selected is not None))
        )
        for signal in (tally.state_changed, session.contents_changed):
            signal.connect(self._describe)
        # Not at once: painting a thumbnail starts a job.
        session.jobs.changed.connect(self._describe_trust, Qt.ConnectionType.QueuedConnection)
        self._describe()

    @property
    def is_reviewing(self) -> bool:
        return self.currentWidget() is self.review

    def direct_keys(self) -> None:
        """To the list that is being reviewed, or else to the picture."""
        (self.review.table if self.is_reviewing else self._boxes.canvas).setFocus()

    def _arrange(self, actions: Actions) -> None:
        self.setDocumentMode(True)
        self._tables.addTab(self.table, "Table")
        self._tables.addTab(self.measurements, "Selected object")
        advice = having(PlainLabel(_START, wraps=True), alignment=Qt.AlignmentFlag.AlignCenter)
        advice.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        start = QVBoxLayout(self._start)
        start.addStretch()
        start.addWidget(advice)
        start.addWidget(self.every_label, alignment=Qt.AlignmentFlag.AlignHCenter)
        start.addStretch()
        state = QHBoxLayout()
        state.addWidget(self.state, 1)
        state.addWidget(self.prompt)
        self.state.setMinimumHeight(self.prompt.sizeHint().height() + 4)
        work = having(QVBoxLayout(self._work), spacing=6)
        work.setContentsMargins(0, 0, 0, 0)
        work.addWidget(self.classes)
        work.addLayout(state)
        for widget in (self.check, self.trust, self.rules, self._tables):
            work.addWidget(widget, widget is self._tables)
        recipes, menus = QMenu(self), QHBoxLayout()
        recipes.addActions([actions[name] for name in ("save_recipe", "use_recipe", "drop_recipe")])
        for text, menu in (("Classes  ", self.class_menu), ("Recipe  ", recipes)):
            button = having(QToolButton(), text=text, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
            menus.addWidget(having(button, menu=menu))
        menus.addStretch()
        menus.addWidget(self.drawing)
        layout = having(QVBoxLayout(page := QWidget()), spacing=6)
        layout.setContentsMargins(4, 6, 6, 0)
        layout.addLayout(menus)
        layout.addWidget(self._start, 1)
        layout.addWidget(self._work, 1)
        self.addTab(page, "Objects")
        self.setTabToolTip(
            self.addTab(self.review, self.review.title), self._session.worded(self.review.purpose)
        )
        if self._session.library.state.holds_matrices:
            self.setTabVisible(0, False)
            self.setCurrentWidget(self.review)

    def _choose_drawing(self, number: int) -> None:
        self._boxes.set_style(STYLES[number]) if number < len(STYLES) else self._boxes.set_hidden(True)

    def _show_drawing(self) -> None:
        layer = self._boxes.canvas.objects
        self.drawing.setCurrentIndex(len(STYLES) if layer.is_hidden else STYLES.index(layer.style))

    def _describe(self) -> None:
        tally, count, image = self._tally, self._tally.count, self._session.image
        labels = self._session.contents.labels
        self._start.setVisible(not tally.classes)
        self._work.setVisible(bool(tally.classes))
        self.every_label.setVisible(bool(labels))
        self.every_label.setText(f"Or count by the {counted(len(labels), 'saved label')}")
        if not count:
            return
        self.state.setText(tally.shortfall() or _lack_of_examples(count) or _coverage(count))
        can_learn = tally.has_new_corrections and not all(map(count.is_from_recipe, count.classes))
        self.prompt.setText("Go on (R)" if tally.is_stopped else "Learn now (R)")
        self.prompt.setVisible(tally.is_stopped or can_learn)
        is_checked = bool(image and count.is_checked(image))
        self.check.setText(
            "✓ Checked. Go to the next (C)" if is_checked else "This picture is right: check it (C)"
        )
        self.check.setEnabled(bool(image and count.is_counted(image)))
        self._accuracy = count.accuracy()
        self._describe_trust()

    def _describe_trust(self) -> None:
        if not self._session.is_closed and (count := self._tally.count):
            self.trust.setText(self._trust_in(count))

    def _trust_in(self, count: Count) -> str:
        label = self._tally.label
        if accuracy := self._accuracy.get(label):
            return f"Accuracy for {label}: {accuracy}, held out from teaching."
        if not any(label in picture.corrections.checked for picture in count.pictures.values()):
            return "Accuracy: cannot tell yet.\nCorrect a picture, and check it."
        if self._tally.is_testing:
            return "Accuracy: testing on the checked pictures…"
        if not count.held_out and not count.recipe:
            return "Accuracy: not tested yet. Press R to test it."
        return (
            f"Accuracy for {label}: cannot tell yet.\nCheck more pictures: it takes {FEWEST_OBJECTS} objects."
        )


def _lack_of_examples(count: Count) -> str:
    """Or a total of 0 would pass for a count."""
    taught = {one.trained.label for one in count.taught}
    label = next((one for one in count.classes if one not in taught), None)
    return "" if label is None else f"No example yet: drag a box round one {label}."


def _coverage(count: Count) -> str:
    checked, unread = sum(map(count.is_checked, count.images)), len(count.coverage.unread)
    parts = [f"{counted(len(count.pictures) - unread, 'picture')}, {checked:,} checked"]
    return ", ".join(parts + [f"{unread:,} unreadable"] * bool(unread) + ["by a recipe"] * bool(count.recipe))
