"""The crops of one label, in place of the results."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMenu, QPushButton, QToolButton, QWidget

from gdl_gui.regions.records import Region
from gdl_gui.ui.inspect.layouts import column, headline, line
from gdl_gui.ui.inspect.region_cards import RegionCards
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.actions import Actions
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.cards import Card, LazyCards
from gdl_gui.ui.widgets.properties import having

_LANE = "label crops"


class _Crops(RegionCards):
    def label_of(self, region: Region) -> str:
        return ""

    def caption_of(self, row: int) -> str:
        image = self.cards[row].region.image
        return (
            "missing picture"
            if image.missing
            else "excluded picture" * image.excluded or super().caption_of(row)
        )


class LabelPane(QWidget):
    # It has been opened or closed.
    toggled = Signal()

    def __init__(self, session: Session, finder: Finder, actions: Actions) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        # Empty while it is closed.
        self.label = ""
        self._regions: list[Region] = []
        self._query_id: str | None = None
        self.title, self.cards = (
            having(headline(), wordWrap=False),
            _Crops(session, finder, "Crops", height=108),
        )
        self.back = having(QToolButton(), text="Back to the results", toolTip="Esc")
        self.relabel, self.delete = QPushButton("Relabel… (L)"), QPushButton("Delete (Del)")
        whole = having(QPushButton("This label"), menu=QMenu(self))
        whole.menu().addActions([actions["rename"], actions["delete_label"]])
        buttons = line(self.relabel, self.delete, whole, shares=(1, 1, 1))
        self.setLayout(layout := column(line(self.title, self.back, stretched=0), buttons, self.cards))
        layout.setContentsMargins(2, 2, 4, 0)
        for button, name in ((self.relabel, "label"), (self.delete, "delete")):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(actions[name].trigger)
        self.back.clicked.connect(lambda: self.open(""))
        self.cards.selectionModel().selectionChanged.connect(self._enable)
        for signal in (session.editor.saved, session.contents_changed):
            signal.connect(self._read)
        finder.query_changed.connect(self._give_way)
        finder.deselected.connect(lambda: self.cards.set_current(None))

    def selected(self) -> list[Region]:
        return [self._regions[row] for row in self.cards.selected_rows()] if self.isVisible() else []

    def open(self, label: str) -> None:
        """An empty one closes it."""
        if label != self.label:
            self.label, self._query_id = label, self._finder.query.id if self._finder.query else None
            self._finder.select(None)
            self._show([])
            self._read()
            self.toggled.emit()
        if label:
            self.cards.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.open("") if event.key() == Qt.Key.Key_Escape else super().keyPressEvent(event)

    def _give_way(self) -> None:
        if self._finder.query and self._finder.query.id != self._query_id:
            self.open("")

    def _read(self) -> None:
        session, label = self._session, self.label
        session.jobs.cancel(_LANE)
        if label:
            session.jobs.start(_LANE, lambda _: session.library.boxes.labelled(label), self._show)

    def _show(self, regions: list[Region]) -> None:
        """When the selected crops have left, the one that takes their place is selected, for the next key."""
        cards, count = self.cards, len(regions)
        one, many = ("matrix", "matrices") if self._session.library.state.holds_matrices else ("box", "boxes")
        self.title.setText(f"{self.label}: {count:,} {one if count == 1 else many}")
        if regions != self._regions or not regions:
            rows = cards.selected_rows()
            chosen, self._regions = {self._regions[row].id for row in rows}, regions
            lazy = LazyCards(count, lambda row: Card(regions[row], ""))
            cards.set_cards(lazy, "Nothing has this label.", keep_place=True)
            if kept := [row for row, region in enumerate(regions if chosen else ()) if region.id in chosen]:
                cards.set_current(kept[0], kept, scroll=False)
            elif rows and regions:
                cards.set_current(row := min(rows[0], count - 1))
                self._finder.select(regions[row])
            elif rows:
                self._finder.select(None)
        self._enable()

    def _enable(self) -> None:
        for button in (self.relabel, self.delete):
            button.setEnabled(self.cards.selectionModel().hasSelection())
