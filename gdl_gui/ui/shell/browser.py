"""The library's pictures and labels."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QComboBox, QLineEdit, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from gdl_gui.base.text import printable
from gdl_gui.labelling.curating import Standing
from gdl_gui.regions.records import Image, Region
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.cards import Card, CardView, LazyCards
from gdl_gui.ui.widgets.painting import paint_tag, swatch
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import EXCLUDED_HINT, Caption

_LABELS_IN_SIGHT, _MOST_SWATCHES = 7, 3
_KINDS: dict[str, Callable[[Image, Standing], bool] | None] = {
    "All pictures": None,
    "Labelled": lambda image, standing: image.id in standing.labels and not image.excluded,
    "Not labelled": lambda image, standing: image.id not in standing.labels and not image.excluded,
    "Checked": lambda image, standing: image.id in standing.checked and not image.excluded,
    "Not checked": lambda image, standing: image.id not in standing.checked and not image.excluded,
    "Excluded": lambda image, _: image.excluded,
}


class _ImageCards(CardView):
    def __init__(self, session: Session, tally: Tally) -> None:
        name = "Matrices" if session.library.state.holds_matrices else "Pictures"
        super().__init__(session.thumbnails, name, QSize(80, 60), lines=1)
        self._boxes = session.library.boxes
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._session, self._tally = session, tally
        # The search's, by image id.
        self.counts: dict[int, int] = {}
        for signal in (tally.changed, session.mode_changed):
            signal.connect(self.viewport().update)

    def badge(self, image: Image) -> tuple[str, QColor] | None:
        if image.missing or image.problem:
            return "missing" if image.missing else "unreadable", theme.BAD
        if image.excluded:
            return "excluded", theme.NEUTRAL
        if self._session.mode is not Mode.COUNT:
            return (f"{found:,} here", theme.HIT) if (found := self.counts.get(image.id)) else None
        if not (count := self._tally.count) or not (row := self._tally.table.get(image.id)):
            return None
        total = sum(row.values())
        return (f"✓ {total:,}", theme.GOOD) if count.is_checked(image) else (f"{total:,}", theme.HIT)

    def details(self, row: int) -> list[str]:
        image, standing = self.cards[row].region.image, self._session.contents.standing
        return [
            image.title,
            "Missing. Its labels are kept."
            if image.missing
            else image.problem or f"{image.width}×{image.height}",
            ", ".join(f"{count:,} × {label}" for label, count in standing.labels.get(image.id, {}).items()),
            "Checked: its boxes are complete." * (image.id in standing.checked),
            EXCLUDED_HINT * image.excluded,
        ]

    def label_of(self, region: Region) -> str:
        saved = self._boxes.exactly_at(region) if region.image.is_matrix else None
        return saved.label if saved else ""

    def paint_item(self, painter: QPainter, area: QRectF, row: int) -> None:
        image = self.cards[row].region.image
        painter.setOpacity(0.4 if image.excluded else 1)
        super().paint_item(painter, area, row)
        painter.setOpacity(1)
        if badge := self.badge(image):
            paint_tag(painter, area.topLeft(), *badge)
        # A count's badge has the check, and a second number would be taken for a count too.
        if not image.is_matrix and not (self._session.mode is Mode.COUNT and self._tally.classes):
            self._paint_standing(painter, area, image)

    def _paint_standing(self, painter: QPainter, area: QRectF, image: Image) -> None:
        """Along the bottom: how many boxes its commonest labels have, in their colours, and its check."""
        standing, metrics = self._session.contents.standing, self.fontMetrics()
        labels = sorted(standing.labels.get(image.id, {}).items(), key=lambda item: -item[1])
        tags = [(f"{count:,}", theme.label_colour(label)) for label, count in labels[:_MOST_SWATCHES]]
        if len(labels) > _MOST_SWATCHES:
            tags[-1] = f"+{sum(count for _, count in labels[_MOST_SWATCHES - 1 :]):,}", theme.NEUTRAL
        if image.id in standing.checked:
            tags.insert(0, ("✓", theme.GOOD))
        corner = area.topLeft() + QPointF(0, self.picture_size.height() - self.line_height)
        painter.setClipRect(area)
        for text, colour in tags:
            paint_tag(painter, corner, text, colour)
            corner += QPointF(metrics.horizontalAdvance(text) + 7, 0)


class Browser(QWidget):
    label_opened = Signal(str)

    def __init__(self, session: Session, finder: Finder, tally: Tally) -> None:
        super().__init__()
        self._session, self._finder = session, finder
        self._shown_ids: list[int] = []
        self._left_row, self._filtered_by = 0, tuple[object, ...]()
        # In the order of first use, so that a label keeps its key.
        self.label_names: list[str] = []
        self.filter = having(
            QLineEdit(),
            placeholderText="Filter by name",
            clearButtonEnabled=True,
            accessibleName="Filter by name",
        )
        purpose = session.worded("Which pictures are listed")
        self.kind = having(QComboBox(), accessibleName=purpose, toolTip=purpose)
        for kind in _KINDS:
            self.kind.addItem(session.worded(kind), kind)
        self.kind.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._standing = session.contents.standing
        self.images, self.labels = _ImageCards(session, tally), having(QListWidget(), accessibleName="Labels")
        self.labels.setToolTip(
            session.worded("Click a label to see its crops.")
            + " Its number gives it to the selection, and 0 repeats the last."
        )
        # The list is only as tall as its rows, so a bar would cover one.
        self.labels.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.heading = Caption(wraps=True)
        layout = having(QVBoxLayout(self), spacing=4)
        layout.setContentsMargins(4, 2, 2, 0)
        # Count hides it, since its keys go by its own list of classes.
        self.label_list = QWidget()
        lower = having(QVBoxLayout(self.label_list), spacing=4)
        lower.setContentsMargins(0, 0, 0, 0)
        lower.addWidget(self.heading)
        lower.addWidget(self.labels)
        for widget in (self.filter, self.kind, self.images, self.label_list):
            layout.addWidget(widget, widget is self.images)
        self.filter.textChanged.connect(self._list_images)
        self.kind.currentIndexChanged.connect(self._list_images)
        for signal in (self.labels.itemClicked, self.labels.itemActivated):
            signal.connect(lambda item: self.label_opened.emit(self.label_names[self.labels.row(item)]))
        session.contents_changed.connect(self._follow_standing)
        self.images.picked.connect(self._pick)
        session.images_changed.connect(self._list_images)
        session.editor.saved.connect(self.images.viewport().update)
        session.picture_changed.connect(self._follow_picture)
        session.contents_changed.connect(self._list_labels)
        finder.state_changed.connect(self._count_results)
        self._list_labels()

    def step(self, direction: int) -> None:
        row = self.images.currentIndex().row()
        # The open picture may just have left the list, by being labelled or excluded.
        row = row + direction if row >= 0 else self._left_row - (direction < 0)
        if 0 <= row < len(self._shown_ids):
            self._pick(self.images.cards[row].region)

    @property
    def current_label(self) -> str | None:
        return self.label_names[max(self.labels.currentRow(), 0)] if self.label_names else None

    def _pick(self, region: Region) -> None:
        self._finder.select(None)
        self._session.show_image(region.image)
        if region.image.is_matrix:
            self._finder.search_regions([region])

    def _follow_standing(self) -> None:
        before, self._standing = self._standing, self._session.contents.standing
        if self.kind.currentIndex() and (before.labels.keys(), before.checked) != (
            self._standing.labels.keys(),
            self._standing.checked,
        ):
            self._list_images()
        self.images.viewport().update()

    def _list_images(self) -> None:
        wanted, images = self.filter.text().casefold(), self._session.contents.images
        shown = [image for image in images if wanted in image.path.casefold()] if wanted else images
        if is_of_kind := _KINDS[self.kind.currentData()]:
            shown = [image for image in shown if is_of_kind(image, self._session.contents.standing)]
        is_same_filter, self._filtered_by = self._filtered_by == (wanted, is_of_kind), (wanted, is_of_kind)
        before, self._shown_ids = self._shown_ids, [image.id for image in shown]
        cards = LazyCards(len(shown), lambda row: Card(Region(shown[row], shown[row].whole, "", "whole"), ""))
        if before and before == self._shown_ids:
            self.images.cards = cards
            self.images.viewport().update()
        else:
            row = self.images.currentIndex().row()
            self._left_row = (row if row >= 0 else self._left_row) * is_same_filter
            self.images.set_cards(
                cards, self._session.worded("No picture is like that.") if images else "", is_same_filter
            )
            self._follow_picture()

    def _follow_picture(self) -> None:
        image, ids = self._session.image, self._shown_ids
        self.images.set_current(ids.index(image.id) if image and image.id in ids else None)

    def _count_results(self) -> None:
        listing = self._finder.stages.newest
        counts = listing.counts if listing and listing.counts_pictures else {}
        self.images.counts = {image.id: count for image, count in counts.items()}
        self.images.viewport().update()

    def _list_labels(self) -> None:
        counts, row = self._session.contents.labels, self.labels.currentRow()
        path = self._session.library.path
        names = _in_key_order(self.label_names or preferences.labels_in_key_order(path), counts)
        keys = [f"{number}   " if number < 10 else "" for number in range(1, len(names) + 1)]
        texts = [f"{key}{printable(name)}  ({counts[name]:,})" for key, name in zip(keys, names, strict=True)]
        self.heading.setText("Labels" if counts else "No labels yet.\nSelect, then press L.")
        self.labels.setVisible(bool(counts))
        if texts == [self.labels.item(number).text() for number in range(self.labels.count())]:
            return
        if names != self.label_names:
            preferences.remember_key_order(path, names)
        self.label_names = names
        self.labels.clear()
        for name, text in zip(names, texts, strict=True):
            QListWidgetItem(swatch(name), text, self.labels)
        self.labels.setCurrentRow(row)
        self.labels.setFixedHeight(min(len(names), _LABELS_IN_SIGHT) * self.labels.sizeHintForRow(0) + 6)


def _in_key_order(before: list[str], counts: dict[str, int]) -> list[str]:
    """Labels keep their places. That of one that has gone is taken by a new one, or else by the last."""
    new = sorted(counts.keys() - set(before), key=lambda name: (-counts[name], name))
    names = [new.pop(0) if name not in counts and new else name for name in before] + new
    for gone in [name for name in reversed(names) if name not in counts]:
        names[names.index(gone)] = names[-1]
        names.pop()
    return names
