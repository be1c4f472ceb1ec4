"""The table of pictures by classes, and the selected object's measurements."""

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QShowEvent

from gdl_gui.counting.objects import CountedObject
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Image
from gdl_gui.ui.count.count_boxes import CountBoxes
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.search.finder import Finder
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.table import Table

_Rows = list[tuple[str, str]]


class CountTable(Table):
    def __init__(self, session: Session, finder: Finder, tally: Tally) -> None:
        super().__init__("Counts in each picture", {"Picture": ""}, widest_column=130)
        self._session, self._finder, self._tally = session, finder, tally
        self._images: list[Image] = []
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        for signal in (self.clicked, self.activated):
            signal.connect(self._open)
        tally.changed.connect(self._fill)
        session.picture_changed.connect(self._follow_picture)

    def _fill(self) -> None:
        if not (count := self._tally.count):
            return
        before, images, table = self._images, count.images, self._tally.table

        def row(number: int) -> list[str]:
            image = images[number]
            unknown = self._tally.why_uncounted(image)
            cells = [f"{own:,}" for own in table[image.id].values()] if image.id in table else None
            return ["✓" * count.is_checked(image), image.title, *(cells or [unknown] * len(count.classes))]

        headings = [("✓", "Checked"), ("Picture", ""), *((label, "") for label in count.classes)]
        self._images = images
        if headings == self.headings and len(before) == len(images):
            self.update_rows(row)
        else:
            self.headings = headings
            self.set_rows(len(images), row)
            self._follow_picture()

    def _follow_picture(self) -> None:
        image = self._session.image
        self.go_to(next((row for row, one in enumerate(self._images) if image and one.id == image.id), -1))

    def _open(self, index: QModelIndex) -> None:
        self._finder.select(None)
        self._session.show_image(self._images[index.row()])


class MeasurementTable(Table):
    def __init__(self, session: Session, boxes: CountBoxes) -> None:
        super().__init__("Measurements of the selected object", {"": "", "Value": ""}, widest_column=170)
        self._session, self._boxes = session, boxes
        self._measured: object = ()
        self.horizontalHeader().hide()
        boxes.changed.connect(self._measure)

    def showEvent(self, event: QShowEvent) -> None:
        self._measure()

    def _measure(self) -> None:
        if not self.isVisible():
            return
        one, jobs = self._boxes.selected, self._session.jobs
        shape = one and self._boxes.canvas.objects.shapes.get(one.region.box)
        calibration = one and self._session.library.pictures.calibration(one.region.image)
        if (wanted := (one, shape, calibration)) == self._measured:
            return
        self._measured = wanted
        jobs.cancel("measure")
        self.fill(_identity(one) if one else [("", "Right-click an object to measure it.")])
        if one and shape:
            jobs.start(
                "measure", lambda _: self._rows(one, shape.outline), self.fill, self._session.noted.emit
            )

    def _rows(self, one: CountedObject, outline: Outline) -> _Rows:
        library, image = self._session.library, one.region.image
        calibration = library.pictures.calibration(image)
        (own,) = library.measuring.measure(image, [one.region], [outline], calibration=calibration)
        unit = calibration.unit
        intensities = zip(calibration.channel_names, own.means, own.totals, strict=True)
        return [
            *_identity(one),
            ("Area", f"{_short(own.area)} {unit}²"),
            ("Perimeter", f"{_short(own.perimeter)} {unit}"),
            ("Axes", f"{_short(own.major_axis)} × {_short(own.minor_axis)} {unit}"),
            ("Centre", f"{_short(own.centre_x)}, {_short(own.centre_y)} {unit}"),
            *((name, f"mean {_short(mean)}, total {_short(total)}") for name, mean, total in intensities),
        ]


def _identity(one: CountedObject) -> _Rows:
    # Rounded down, as a threshold would take it.
    sureness = "saved" if one.is_saved else f"confidence {int(1000 * one.confidence) / 1000}"
    return [("Class", f"{one.label}, {sureness}")]


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
