"""The classes that are counted: their keys, colours and counts, and the one in hand."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from gdl_gui.base.text import printable
from gdl_gui.ui.count.corrector import Corrector
from gdl_gui.ui.count.count_boxes import CountBoxes
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.shell.actions import add_choice
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.painting import swatch
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import menu_text

_IN_SIGHT, _MOST_IN_MENU = 5, 30


class ClassList(QTreeWidget):
    def __init__(self, session: Session, tally: Tally) -> None:
        super().__init__()
        self._session, self._tally = session, tally
        having(self, accessibleName="Classes", rootIsDecorated=False, focusPolicy=Qt.FocusPolicy.NoFocus)
        self.setToolTip("A click or a drag on the picture adds to the class that is marked here.")
        self.setHeaderLabels(["Class", "This picture", "All pictures"])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.itemClicked.connect(lambda item: tally.choose(tally.classes[self.indexOfTopLevelItem(item)]))
        tally.state_changed.connect(self._fill)

    def _fill(self) -> None:
        tally, image = self._tally, self._session.image
        totals = tally.count.totals() if tally.count else {}
        here, mark = tally.table.get(image.id, {}) if image else {}, "…" * bool(tally.shortfall())
        unknown = tally.why_uncounted(image)
        while self.topLevelItemCount() > len(totals):
            self.takeTopLevelItem(0)
        for number, (label, total) in enumerate(totals.items()):
            item = self.topLevelItem(number) or QTreeWidgetItem(self)
            item.setIcon(0, swatch(label))
            item.setText(0, f"{number + 1}  " * (number < 9) + printable(label))
            for column, text in enumerate((f"{here[label]:,}" if here else unknown, f"{total:,}{mark}"), 1):
                item.setText(column, text)
                item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if label == tally.label:
                self.setCurrentItem(item)
        rows = min(len(totals), _IN_SIGHT) * self.sizeHintForRow(0)
        self.setFixedHeight(rows + self.header().sizeHint().height() + 2 * self.frameWidth() + 2)


class ClassMenu(QMenu):
    """Chooses which of the library's labels are counted."""

    def __init__(self, session: Session, tally: Tally, corrector: Corrector, boxes: CountBoxes) -> None:
        super().__init__(boxes.canvas)
        self._session, self._tally, self._corrector, self._boxes = session, tally, corrector, boxes
        self.aboutToShow.connect(self._fill)

    def ask_new(self) -> None:
        self._boxes.ask_class("Name of the new class", "", self._add)

    def count_every_label(self) -> None:
        self._corrector.set_rules(classes=(*self._tally.classes, *sorted(self._session.contents.labels)))

    def _fill(self) -> None:
        self.clear()
        classes = self._tally.classes
        others = sorted(self._session.contents.labels.keys() - set(classes))
        add_choice(self, "New class…", self.ask_new)
        add_choice(self, "Count every label", self.count_every_label).setEnabled(bool(others))
        self.addSeparator()
        for label in classes:
            rest = tuple(one for one in classes if one != label)
            add_choice(self, menu_text(label), partial(self._corrector.set_rules, classes=rest), True)
        for label in others[:_MOST_IN_MENU]:
            add_choice(self, menu_text(label), partial(self._add, label), False)

    def _add(self, label: str) -> None:
        self._corrector.set_rules(classes=(*self._tally.classes, label))
        self._tally.choose(label)
        if label not in self._session.contents.labels:
            self._session.noted.emit(f"Drag a box round one {label}.")
