"""How the library's dictionary was trained, kept beside its codes so that it can be shown later."""

import json
from dataclasses import asdict

import numpy as np

from gdl_gui.dictionary.learner import TrainingReport
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.selection import Trial
from gdl_gui.storage.caches import read_cache, write_cache
from gdl_gui.storage.space import Space

_FILE = "training.npz"


def keep_record(space: Space, dictionary: Dictionary, report: TrainingReport, trials: list[Trial]) -> None:
    content = json.dumps([asdict(report), trials], default=lambda number: number.item())
    write_cache(space.rows.folder / _FILE, dictionary.key, record=np.frombuffer(content.encode(), np.uint8))


def record_of(space: Space, dictionary: Dictionary) -> tuple[TrainingReport, list[Trial]] | None:
    """None for a dictionary that was trained elsewhere."""
    if (stored := read_cache(space.rows.folder / _FILE, dictionary.key)) is None:
        return None
    report, trials = json.loads(stored["record"].tobytes())
    return TrainingReport(**report), list(map(Trial._make, trials))
