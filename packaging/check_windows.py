"""Installs, uses and removes the Windows installer, on Windows or under Wine."""

import os
import sys
import time
from pathlib import Path

import wine
from checking import built, check_command, modified_times, require_gone, require_present
from project import NAME, NOTICES, require, run
from smoke import Installed, check_bundle

_NATIVE = sys.platform == "win32"
_RUNNER, _ENVIRONMENT = ((), {}) if _NATIVE else (wine.RUNNER, wine.ENVIRONMENT)
_UNINSTALL_SECONDS = 120


def check(folder: Path, weights: Path | None) -> None:
    if not _NATIVE:
        wine.prepare()
    local, roaming = _application_data()
    program, menu = local / "Programs" / NAME, roaming / f"Microsoft/Windows/Start Menu/Programs/{NAME}.lnk"
    require(not _is_listed(), f"{NAME} is installed already, and this check would remove it.")

    run(*_RUNNER, built("setup.exe"), "/S", env=_ENVIRONMENT)
    require_present(program / NOTICES, menu)
    require(_is_listed() and _is_on_path(), "The installer did not register the program.")
    installed = Installed("windows", lambda name: [*_RUNNER, program / f"{name}.exe"], folder, _ENVIRONMENT)
    check_bundle(installed, weights, local / NAME / "Cache")

    libraries = modified_times(local / NAME / "libraries")
    run(*_RUNNER, program / "uninstall.exe", "/S", env=_ENVIRONMENT)
    # The uninstaller hands over to a copy of itself and returns at once.
    deadline = time.monotonic() + _UNINSTALL_SECONDS
    while _is_listed():
        require(time.monotonic() < deadline, "The uninstaller did not finish.")
        time.sleep(1)
    require_gone(program, menu, local / NAME / "Cache")
    require(not _is_on_path(), "The program is still on the PATH.")
    require_present(*libraries)


def _application_data() -> tuple[Path, Path]:
    if _NATIVE:
        return Path(os.environ["LOCALAPPDATA"]), Path(os.environ["APPDATA"])
    (local,) = wine.PREFIX.glob("drive_c/users/*/AppData/Local")
    return local, local.with_name("Roaming")


def _registry(key: str) -> str:
    return run(*_RUNNER, "reg", "query", rf"HKCU\{key}", "/s", env=_ENVIRONMENT, capture=True)


def _is_listed() -> bool:
    return rf"Uninstall\{NAME}" in _registry(r"Software\Microsoft\Windows\CurrentVersion")


def _is_on_path() -> bool:
    return rf"Programs\{NAME}" in _registry("Environment")


if __name__ == "__main__":
    check_command(__doc__, check)
