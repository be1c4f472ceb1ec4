"""What the window remembers between runs."""

import json
from pathlib import Path

from PySide6.QtCore import QSettings

from gdl_gui.base.places import data_folder

_MOST_RECENT, _NUMBER_KEYS = 8, 9


def settings() -> QSettings:
    return QSettings(str(data_folder() / "window.ini"), QSettings.Format.IniFormat)


def prefers_detections() -> bool:
    return settings().value("results", "detections") == "detections"


def prefer_detections(is_preferred: bool) -> None:
    settings().setValue("results", "detections" if is_preferred else "ranking")


def has_declined_semantic(library: Path) -> bool:
    return str(library) in _declined()


def decline_semantic(library: Path) -> None:
    settings().setValue("semantic declined", json.dumps([*_declined(), str(library)]))


def _declined() -> list[str]:
    return json.loads(str(settings().value("semantic declined", "[]")))


def labels_in_key_order(library: Path) -> list[str]:
    return _key_orders().get(str(library), [])


def remember_key_order(library: Path, labels: list[str]) -> None:
    settings().setValue("label keys", json.dumps(_key_orders() | {str(library): labels[:_NUMBER_KEYS]}))


def _key_orders() -> dict[str, list[str]]:
    return json.loads(str(settings().value("label keys", "{}")))


def recent_libraries() -> dict[Path, str]:
    """Those that still exist, newest first, each with what it holds."""
    stored = json.loads(str(settings().value("recent", "{}")))
    return {Path(path): title for path, title in stored.items() if Path(path).is_dir()}


def remember_library(path: Path, title: str) -> None:
    others = [(str(other), name) for other, name in recent_libraries().items() if other != path]
    settings().setValue("recent", json.dumps(dict([(str(path), title), *others][:_MOST_RECENT])))
