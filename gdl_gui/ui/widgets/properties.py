from typing import TypeVar

from PySide6.QtCore import QObject

Made = TypeVar("Made", bound=QObject)


def having(made: Made, **properties: object) -> Made:
    """Sets Qt properties by name. Constructors take them too, but their type stubs omit inherited ones."""
    for name, value in properties.items():
        # Not setProperty, which refuses enums in PySide6 6.9.
        getattr(made, f"set{name[0].upper()}{name[1:]}")(value)
    return made
