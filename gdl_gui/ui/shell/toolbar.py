"""The bar above every workspace, and Inspect's own bar with the dictionary and the ranking's choices."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from gdl_gui.descriptors.catalogue import PAPER_DESCRIPTORS, PURPOSES
from gdl_gui.finding.choices import MEASURES
from gdl_gui.search.methods import METHODS
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Actions
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.picker import SWITCH_STYLE, Picker
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import TERMS, PlainLabel


class _Bar(QToolBar):
    def add_picker(self, name: str, purposes: Mapping[str, str]) -> Picker:
        self.addWidget(PlainLabel(f"  {name} "))
        self.addWidget(picker := Picker(name, purposes))
        return picker

    def add_menu(self, text: str, menu: QMenu) -> QToolButton:
        button = having(
            QToolButton(), text=f"{text}  ", popupMode=QToolButton.ToolButtonPopupMode.InstantPopup
        )
        button.setMenu(menu)
        self.addWidget(button)
        return button

    def add_stretch(self) -> None:
        self.addWidget(gap := QWidget())
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)


class Toolbar(_Bar):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__()
        self._session = session
        for name, text in (("open", "Open…"), ("back", "◀"), ("forward", "▶")):
            button = having(QToolButton(), text=text, toolTip=actions[name].text().replace("&", ""))
            button.setAccessibleName(button.toolTip())
            button.clicked.connect(actions[name].trigger)
            self.addWidget(button)
        self.add_stretch()
        self.modes: dict[Mode, QToolButton] = {}
        self.addWidget(self._switch(actions))
        self.add_stretch()
        holds_matrices = session.library.state.holds_matrices
        self.descriptor = self.add_picker(
            "Match", {"matrices": "Imported as they are."} if holds_matrices else PURPOSES
        )
        if not holds_matrices:
            self.descriptor.set_apart(PAPER_DESCRIPTORS[0], "Only to repeat the paper's experiments:")
        self.add_menu("Export", actions.menus["/export"])
        for signal in (session.contents_changed, session.mode_changed):
            signal.connect(self.show_choices)
        self.show_choices()

    def show_choices(self) -> None:
        self.modes[self._session.mode].setChecked(True)
        if not self.descriptor.view().isVisible():
            self.descriptor.show_choice(self._session.library.state.descriptor_name)

    def _switch(self, actions: Actions) -> QWidget:
        switch = having(QWidget(), styleSheet=SWITCH_STYLE)
        group, layout = QButtonGroup(switch), having(QHBoxLayout(switch), spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        for mode in Mode:
            keys = actions[mode.name.lower()].shortcut().toString()
            button = self.modes[mode] = having(
                QToolButton(),
                text=mode.title,
                checkable=True,
                minimumWidth=96,
                toolTip=f"{mode.purpose(self._session.library.state.holds_matrices)} ({keys})",
            )
            button.clicked.connect(partial(self._enter, mode))
            group.addButton(button)
            layout.addWidget(button)
        return switch

    def _enter(self, mode: Mode, _: bool = False) -> None:
        self._session.enter(mode)


class RankingBar(_Bar):
    def __init__(self, session: Session, finder: Finder, actions: Actions) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self.dictionary = self.add_menu("Dictionary", QMenu(self))
        self.dictionary.menu().addActions(
            [actions[name] for name in ("train", "save_dictionary", "load_dictionary")]
        )
        self.dictionary.setToolTip(f"Its size, and the mean tuple's.\n{TERMS['atom']}\n{TERMS['tuple']}")
        self.add_stretch()
        self.method, self.measure = self.add_picker("Method", METHODS), self.add_picker("Rank by", MEASURES)
        self.method.activated.connect(lambda: self._rank(method=self.method.currentData()))
        self.measure.activated.connect(lambda: self._rank(measure=self.measure.currentData()))
        finder.query_changed.connect(self.show_choices)
        finder.results_changed.connect(self.show_choices)
        session.contents_changed.connect(self.show_choices)
        self.show_choices()

    def show_choices(self) -> None:
        results = self._finder.results
        ranked_by = "" if results is None else "confidence" if results.are_detections else results.ranked_by
        for picker, name, instead in ((self.method, "method", ""), (self.measure, "measure", ranked_by)):
            if not picker.view().isVisible():
                picker.show_choice(self._finder.choices[name], instead)
        searchable = self._session.contents.searchable
        if table := searchable and searchable.searcher.table:
            size = len(table.codes.atoms) / table.codes.row_count
            self.dictionary.setText(
                f"Dictionary: {table.dictionary.side}×{table.dictionary.atom_count}, tuple {size:.1f}  "
            )
        else:
            self.dictionary.setText("Dictionary: none yet  ")

    def _rank(self, **choice: str) -> None:
        """These choices shape only the ranking, so making one shows it."""
        self._finder.choose(**choice)
        self._finder.scheduler.prefer_detections(False)
