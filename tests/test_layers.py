import inspect
import re
from pathlib import Path

import gdl_gui as gdl

PACKAGE = Path(gdl.__file__).parent


def test_the_window_and_the_commands_never_touch_the_store():
    """Import-linter cannot see an attribute."""
    for file in (*(PACKAGE / "ui").rglob("*.py"), *(PACKAGE / "cli").rglob("*.py")):
        assert not re.search(r"\._?store\b|\bStore\b", file.read_text("utf-8")), file


def test_library_explains_every_parameter():
    for name, method in inspect.getmembers(gdl.Library, inspect.isroutine):
        if not name.startswith("_"):
            parameters = inspect.signature(method).parameters.keys() - {"self", "progress"}
            assert method.__doc__ and parameters <= set(re.findall(r"\w+", method.__doc__)), name


def test_every_other_public_name_explains_every_parameter():
    for public in (getattr(gdl, name) for name in gdl.__all__ if name != "Library"):
        if inspect.isclass(public) and issubclass(public, Exception):
            continue
        methods = inspect.getmembers(public, inspect.isroutine) if inspect.isclass(public) else []
        for one in (public, *(method for name, method in methods if not name.startswith("_"))):
            parameters = inspect.signature(one).parameters.keys() - {"self", "progress"}
            assert one.__doc__ and parameters <= set(re.findall(r"\w+", one.__doc__)), one
