"""One atom's coefficient all over the open picture."""

import numpy as np

from gdl_gui.descriptors.matching import Sweep
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.inspection.atoms import atom_activity
from gdl_gui.ui.canvas.canvas import Canvas
from gdl_gui.ui.canvas.heat import HeatLayer
from gdl_gui.ui.shell.session import Session

_LANE = "atom heat"


class AtomHeat:
    def __init__(self, session: Session, canvas: Canvas) -> None:
        self._session, self._canvas = session, canvas
        self._layer = canvas.heat.cover = HeatLayer()
        self._shown: tuple[object, ...] = ()

    def clear(self) -> None:
        self._shown = ()
        self._session.jobs.cancel(_LANE)
        self._layer.clear()
        self._canvas.update()

    def show(self, dictionary: Dictionary, atom: int, size: np.ndarray | None) -> None:
        """It is measured in boxes of `size`, or else of an eighth of the picture."""
        session = self._session
        if (picture := session.picture) is None:
            self.clear()
            return
        box = np.full(2, max(min(picture.width, picture.height) // 8, 8)) if size is None else size
        if (wanted := (picture, dictionary, atom, *box)) == self._shown:
            return
        self.clear()
        self._shown, descriptor = wanted, session.library.state.descriptor

        def show(grid: Sweep) -> None:
            title = f"coefficient of atom {atom}" if grid.values.any() else f"no atom {atom} here"
            self._layer.show(grid, grid.values, 0, grid.values.max(), title)
            self._canvas.update()

        session.jobs.start(
            _LANE,
            lambda job: atom_activity(descriptor, dictionary, atom, picture, box, job),
            show,
            session.noted.emit,
        )
