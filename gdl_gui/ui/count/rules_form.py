"""The threshold, the size limits, the edge rule and the channels."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QMenu, QToolButton, QVBoxLayout, QWidget

from gdl_gui.base.text import counted
from gdl_gui.counting.rules import EDGES, LEAST_THRESHOLD, Rules
from gdl_gui.ui.count.corrector import Corrector
from gdl_gui.ui.count.tally import Tally
from gdl_gui.ui.shell.actions import add_choice
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption, PlainLabel, menu_text
from gdl_gui.ui.widgets.threshold import HistogramSlider, NumberField

_SIZE = "An object's size is √(width × height) of its box, in pixels."


class RulesForm(QWidget):
    def __init__(self, session: Session, tally: Tally, corrector: Corrector, canvas: QWidget) -> None:
        super().__init__()
        self._session, self._tally, self._corrector = session, tally, corrector
        self._heading = Caption()
        self.threshold = NumberField("The least confidence", LEAST_THRESHOLD, 1)
        self.slider = HistogramSlider("Least confidence", LEAST_THRESHOLD)
        self.slider.setToolTip(
            "How many detections have each confidence. Those right of the line are counted."
        )
        self.min_size = having(NumberField("The least size", blank="any"), toolTip=_SIZE)
        self.max_size = having(NumberField("The greatest size", blank="any"), toolTip=_SIZE)
        self.edges = having(QComboBox(), accessibleName="Objects cut by the edge", minimumContentsLength=20)
        self.edges.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.edges.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for name, text in EDGES.items():
            self.edges.addItem(text, name)
        self.channels = having(QToolButton(), popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.channels.setMenu(QMenu(self))
        layout, top, sizes = having(QVBoxLayout(self), spacing=4), QHBoxLayout(), QHBoxLayout()
        layout.setContentsMargins(0, 0, 0, 0)
        top.addWidget(self._heading, 1)
        top.addWidget(self.threshold)
        for widget in (PlainLabel("Size"), self.min_size, PlainLabel("to"), self.max_size, PlainLabel("px")):
            sizes.addWidget(widget)
        sizes.addStretch()
        sizes.addWidget(self.channels)
        layout.addLayout(top)
        layout.addWidget(self.slider)
        layout.addLayout(sizes)
        layout.addWidget(self.edges)

        self.slider.tried.connect(lambda least: tally.try_rules(self._with_threshold(least)))
        for signal in (self.slider.chosen, self.threshold.chosen):
            signal.connect(self._set_threshold)
        self.min_size.chosen.connect(lambda size: self._set(min_size=size))
        self.max_size.chosen.connect(lambda size: self._set(max_size=size))
        self.edges.activated.connect(lambda: self._set(edges=self.edges.currentData()))
        self.channels.menu().aboutToShow.connect(self._offer_channels)
        for field in (self.threshold, self.min_size, self.max_size):
            field.refused.connect(session.jobs.failed)
            # Or the next key for the picture would be typed here.
            field.returnPressed.connect(canvas.setFocus)
        tally.state_changed.connect(self._show_rules)

    def _with_threshold(self, least: float) -> Rules:
        rules = self._session.library.counter.rules()
        return replace(rules, thresholds={**rules.thresholds, self._tally.label: least})

    def _set_threshold(self, least: float) -> None:
        if least != self._session.library.counter.rules().threshold(self._tally.label):
            self._set(thresholds=self._with_threshold(least).thresholds)
        self._tally.try_rules(None)

    def _set(self, **changes: object) -> None:
        self._corrector.set_rules(**changes)

    def _show_rules(self) -> None:
        if not (count := self._tally.count):
            return
        rules, label = count.rules, self._tally.label
        self._heading.setText(f"Least confidence for {label}")
        self.slider.colour = theme.label_colour(label)
        self.slider.set_values(count.confidences(label) if label else np.empty(0))
        for control in (self.slider, self.threshold):
            control.place(rules.threshold(label))
        self.min_size.place(rules.min_size)
        self.max_size.place(rules.max_size)
        self.edges.setCurrentIndex(self.edges.findData(rules.edges))
        self.channels.setText(
            f"Sees {counted(len(rules.channels), 'channel') if rules.channels else 'all channels'}  "
        )
        self.channels.setToolTip("Which channels the detector sees. All of them are measured.")

    def _offer_channels(self) -> None:
        library, image, menu = self._session.library, self._session.image, self.channels.menu()
        menu.clear()
        names = library.pictures.calibration(image).channel_names if image else ()
        every, is_free = set(range(len(names))), library.counter.recipe() is None
        seen = set(library.counter.rules().channels) or every
        add_choice(menu, "All", partial(self._set, channels=()), seen == every).setEnabled(is_free)
        menu.addSeparator()
        for number, name in enumerate(names):
            # From all of them, a click means this one alone.
            wanted = {number} if seen == every else seen ^ {number}
            choose = partial(self._set, channels=() if wanted == every else tuple(wanted))
            add_choice(menu, menu_text(name), choose, number in seen and seen != every).setEnabled(is_free)
