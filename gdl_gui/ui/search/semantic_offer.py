"""Tells someone with photographs that there is a better way to match them."""

from PySide6.QtWidgets import QFrame, QPushButton, QToolButton

from gdl_gui.descriptors.catalogue import DEFAULT_DESCRIPTOR
from gdl_gui.descriptors.semantic.weights import DOWNLOAD_MEGABYTES
from gdl_gui.ui.inspect.layouts import column, line
from gdl_gui.ui.shell import preferences
from gdl_gui.ui.shell.modes import Mode
from gdl_gui.ui.shell.session import Session
from gdl_gui.ui.widgets.properties import having
from gdl_gui.ui.widgets.text import Caption

_SAMPLED = 100


class SemanticOffer(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        having(self, frameShape=QFrame.Shape.StyledPanel, visible=False)
        text = Caption(wraps=True)
        text.setText(
            "Looking for everyday things, such as cats or cars? The default matches only colour and texture, "
            "so a shirt can pass for a cat."
        )
        self.accept = QPushButton(f"Match by kind of thing ({DOWNLOAD_MEGABYTES} MB download)")
        self.accept.setToolTip(
            "The semantic descriptor. Its model is downloaded once, and runs on this computer."
        )
        self.decline = having(QToolButton(), text="No thanks", autoRaise=True)
        self.setLayout(layout := column(text, line(self.accept, self.decline, stretched=0)))
        layout.setContentsMargins(6, 4, 6, 4)
        self.decline.clicked.connect(self._decline)
        for signal in (session.contents_changed, session.mode_changed):
            signal.connect(self._follow)

    def _decline(self) -> None:
        preferences.decline_semantic(self._session.library.path)
        self.hide()

    def _follow(self) -> None:
        session, images = self._session, self._session.contents.images
        known = [one for one in images[:: len(images) // _SAMPLED + 1] if one.width]
        photographs = sum(one.sample_type == "uint8" and one.channels >= 3 for one in known)
        self.setVisible(
            session.mode is Mode.SEARCH
            and 2 * photographs > len(known)
            and session.library.state.descriptor_name == DEFAULT_DESCRIPTOR
            and not preferences.has_declined_semantic(session.library.path)
        )
