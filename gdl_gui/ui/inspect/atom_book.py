"""What the window shows of each atom, wherever it appears: its name, its mosaic and its colour."""

from collections import OrderedDict
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPen
from PySide6.QtWidgets import QApplication

from gdl_gui.dictionary.model import Dictionary
from gdl_gui.inspection.atoms import strongest_examples
from gdl_gui.inspection.explaining import main_features
from gdl_gui.inspection.mosaics import ACROSS, mosaic, usual_label
from gdl_gui.regions.records import Region
from gdl_gui.ui.shell.editing import Reversible
from gdl_gui.ui.shell.jobs import Job
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.painting import paint_line, paint_tag
from gdl_gui.ui.widgets.thumbnails import paint_fitted, to_image

_KEPT, _LANE = 400, "mosaics"
_NARROWEST_HINT = 70


class _Entry(NamedTuple):
    # That of the snapshot that it was made from.
    serial: int
    examples: list[Region]
    image: QImage
    label: str


class AtomBook(QObject):
    """A mosaic is made in the background when it is first painted. Only the window's thread may call it."""

    # Something needs painting again.
    changed = Signal()
    renamed = Signal()
    # The user wants to see an atom in the atlas.
    opened = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.names: dict[int, str] = {}
        self._session = session
        self._dictionary: Dictionary | None = None
        self._entries: OrderedDict[int, _Entry] = OrderedDict()
        # One at a time: each new mosaic has all that is still in sight painted, and so asked for, again.
        self._wanted: int | None = None
        session.contents_changed.connect(self._follow_library)
        session.thumbnails.renewed.connect(self._forget_mosaics)
        session.jobs.changed.connect(self._make_next)

    @property
    def has_named_rows(self) -> bool:
        """Whether a matrix's rows mean anything to a person. Those that come from a network do not."""
        return self._session.library.state.descriptor_name != "semantic"

    def title(self, atom: int) -> str:
        return f"Atom {atom}" + f" “{self.names.get(atom)}”" * (atom in self.names)

    def features(self, atom: int) -> str:
        names, dictionary = self._session.library.state.row_names, self._dictionary
        if not self.has_named_rows or not dictionary or dictionary.side != len(names) or not self._has(atom):
            return ""
        return main_features(dictionary.atoms[:, atom], names)

    def hint(self, atom: int) -> str:
        """A few words for an atom that has no name yet."""
        if (entry := self._entries.get(atom)) and not entry.examples:
            return "not in use"
        label = entry.label if entry else ""
        if self._session.library.state.holds_matrices:
            return self.features(atom) + f" · {label}" * bool(label)
        return f"in {label} boxes" * bool(label)

    def rename(self, atom: int, name: str) -> None:
        if self._dictionary and (name := name.strip()) != (before := self.names.get(atom, "")):
            redo, undo = (partial(self._save, self._dictionary, atom, text) for text in (name, before))
            redo()
            self._session.undo_stack.push(Reversible("Name the atom", redo, undo))

    def mosaic(self, atom: int, urgently: bool = False) -> QImage | None:
        """None for now, if it has to be made; `changed` then follows."""
        entry, searchable = self._entries.get(atom), self._session.contents.searchable
        if entry:
            self._entries.move_to_end(atom)
        if searchable and not (entry and entry.serial == searchable.snapshot.serial):
            if urgently or self._wanted is None:
                self._wanted = atom
            self._make_next()
        return entry.image if entry else None

    def paint(self, painter: QPainter, area: QRectF, atom: int, numbered: bool = True) -> None:
        """The mosaic in a frame of the atom's colour."""
        colour, width = theme.atom_colour(atom), 3 if area.width() > 60 else 2
        painter.save()
        paint_fitted(painter, area.adjusted(width, width, -width, -width), self.mosaic(atom))
        painter.setPen(QPen(colour, width, j=Qt.PenJoinStyle.MiterJoin))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(area.adjusted(width / 2, width / 2, -width / 2, -width / 2))
        if numbered:
            paint_tag(painter, area.topLeft(), str(atom), colour)
        painter.restore()

    def paint_name(self, painter: QPainter, area: QRectF, atom: int) -> None:
        """Or else, faintly, its hint."""
        palette = QApplication.palette()
        ink = palette.text() if atom in self.names else palette.placeholderText()
        text = self.names.get(atom) or self.hint(atom) * (area.width() >= _NARROWEST_HINT)
        paint_line(painter, area, text, ink.color(), Qt.TextElideMode.ElideRight)

    def _has(self, atom: int) -> bool:
        return self._dictionary is not None and atom < self._dictionary.atom_count

    def _save(self, dictionary: Dictionary, atom: int, name: str) -> None:
        session = self._session
        session.jobs.start(
            "atom names",
            lambda _: session.library.atoms.rename(atom, name, dictionary),
            lambda _: self._read_names(),
            must_finish=True,
        )

    def _follow_library(self) -> None:
        if (dictionary := self._session.contents.dictionary) is not self._dictionary:
            self._dictionary = dictionary
            self._forget_mosaics()
        self._read_names()
        self.changed.emit()

    def _forget_mosaics(self) -> None:
        self._session.jobs.cancel(_LANE)
        self._entries.clear()
        self.changed.emit()

    def _read_names(self) -> None:
        names = self._session.library.atoms.names(self._dictionary) if self._dictionary else {}
        if names != self.names:
            self.names = names
            self.renamed.emit()
            self.changed.emit()

    def _make_next(self) -> None:
        session = self._session
        if (atom := self._wanted) is None or session.is_closed or session.jobs.active(_LANE):
            return
        self._wanted = None
        if not (searchable := session.contents.searchable) or not (table := searchable.searcher.table):
            return
        snapshot = searchable.snapshot
        known, is_semantic = self._entries.get(atom), not self.has_named_rows

        def work(job: Job) -> _Entry:
            def preview(region: Region) -> np.ndarray:
                job(job.step)
                return session.library.pictures.preview(region)

            examples = snapshot.regions(strongest_examples(snapshot, table, atom, ACROSS**2))
            if known and known.examples == examples:
                image = known.image
            else:
                image = to_image(mosaic(examples, preview, is_semantic))
            return _Entry(snapshot.serial, examples, image, usual_label(snapshot, examples))

        def keep(entry: _Entry) -> None:
            self._entries[atom], self._wanted = entry, None
            if len(self._entries) > _KEPT:
                self._entries.popitem(last=False)
            self.changed.emit()

        session.jobs.start(_LANE, work, keep, session.noted.emit)
