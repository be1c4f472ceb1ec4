"""The choices at hand: descriptor, export, dictionary, and the ranking's method and measure."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QMenu, QStyleOptionComboBox, QToolBar, QToolButton

from gdl_gui.descriptors.catalogue import PURPOSES
from gdl_gui.finding.choices import MEASURES
from gdl_gui.search.methods import METHODS
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Actions
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import TERMS, PlainLabel


class _Picker(QComboBox):
    """Its list says in a line what each choice is for; closed, it shows the name alone."""

    def __init__(self, name: str, purposes: Mapping[str, str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        for choice, purpose in purposes.items():
            self.addItem(f"{choice}  —  {purpose}", choice)
        self.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, purposes)) + 36)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 40)
        self.currentIndexChanged.connect(lambda: self.setToolTip(self.currentText()))
        self.setToolTip(self.currentText())

    def show_choice(self, choice: str) -> None:
        self.setCurrentIndex(self.findData(choice))

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        option.currentText = self.currentData() or ""


class Toolbar(QToolBar):
    def __init__(self, session: Session, finder: Finder, actions: Actions) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        for name, text in (("open", "Open…"), ("back", "◀"), ("forward", "▶")):
            button = having(QToolButton(), text=text, toolTip=actions[name].text().replace("&", ""))
            button.setAccessibleName(button.toolTip())
            button.clicked.connect(actions[name].trigger)
            self.addWidget(button)
        self.addSeparator()
        self.descriptor = self._add_picker(
            "Descriptor",
            {"matrices": "Imported as they are."} if session.library.state.holds_matrices else PURPOSES,
        )
        self.addSeparator()
        self._add_menu("Export", actions.menus["/export"])
        self.dictionary = self._add_menu("Dictionary", QMenu(self))
        self.dictionary.menu().addActions(
            [actions[name] for name in ("train", "save_dictionary", "load_dictionary")]
        )
        self.dictionary.setToolTip(f"Its size, and the mean tuple's.\n{TERMS['atom']}\n{TERMS['tuple']}")
        # These come last, so that nothing shifts when they are hidden.
        before = len(self.actions())
        self.addSeparator()
        self.method, self.measure = self._add_picker("Method", METHODS), self._add_picker("Rank by", MEASURES)
        self._for_ranking = self.actions()[before:]
        self.method.activated.connect(lambda: finder.choose(method=self.method.currentData()))
        self.measure.activated.connect(lambda: finder.choose(measure=self.measure.currentData()))
        finder.query_changed.connect(self.show_choices)
        session.contents_changed.connect(self.show_choices)
        finder.state_changed.connect(self._show_what_applies)
        self.show_choices()
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        for action in self._for_ranking:
            action.setVisible(not self._finder.is_detecting)

    def show_choices(self) -> None:
        for picker, choice in (
            (self.descriptor, self._session.library.state.descriptor_name),
            (self.method, self._finder.choices["method"]),
            (self.measure, self._finder.choices["measure"]),
        ):
            if not picker.view().isVisible():
                picker.show_choice(choice)
        searchable = self._session.contents.searchable
        if table := searchable and searchable.searcher.table:
            size = len(table.codes.atoms) / table.codes.row_count
            self.dictionary.setText(
                f"Dictionary: {table.dictionary.side}×{table.dictionary.atom_count}, tuple {size:.1f}  "
            )
        else:
            self.dictionary.setText("Dictionary: none yet  ")

    def _add_picker(self, name: str, purposes: Mapping[str, str]) -> _Picker:
        self.addWidget(PlainLabel(f"  {name} "))
        self.addWidget(picker := _Picker(name, purposes))
        return picker

    def _add_menu(self, text: str, menu: QMenu) -> QToolButton:
        self.addWidget(
            button := having(
                QToolButton(), text=f"{text}  ", popupMode=QToolButton.ToolButtonPopupMode.InstantPopup
            )
        )
        button.setMenu(menu)
        return button
