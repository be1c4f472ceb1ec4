"""Where the program keeps things."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Libraries, model weights, window settings and the log. GDL_HOME moves it."""
    return Path(os.environ.get("GDL_HOME") or platformdirs.user_data_path("gdl-gui", appauthor=False))


def resource(name: str) -> Path:
    """A wheel holds the resources inside the package; a checkout, beside it."""
    package = Path(__file__).parent.parent
    return (package if (package / "resources").is_dir() else package.parent) / "resources" / name
