from typing import TypeVar

from PySide6.QtCore import QObject

Made = TypeVar("Made", bound=QObject)


def having(made: Made, **properties: object) -> Made:
    """Sets Qt properties by name. Constructors take them too, but their type stubs omit inherited ones."""
    for name, value in properties.items():
        if not made.setProperty(name, value):
            raise AttributeError(f"{type(made).__name__} has no property {name} that takes {value!r}")
    return made
