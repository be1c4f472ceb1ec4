"""What only the Windows programs need."""

import ctypes
import winreg
from pathlib import Path


def set_on_path(folder: Path, wanted: bool) -> None:
    """Edits the user's PATH for the installer, whose own strings are too short to hold a long one."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path, kind = "", winreg.REG_EXPAND_SZ
        others = [entry for entry in path.split(";") if Path(entry) != folder] if path else []
        winreg.SetValueEx(key, "Path", 0, kind, ";".join(others + [str(folder)] * wanted))


def suit_wine() -> None:
    """Qt asks for the desktop's theme through interfaces that Wine lacks."""
    if hasattr(ctypes.windll.ntdll, "wine_get_version"):
        from PySide6.QtGui import QGuiApplication

        QGuiApplication.setDesktopSettingsAware(False)
