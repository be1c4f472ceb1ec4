"""Copies the program out of the disk image, as a user would, and uses it."""

from pathlib import Path

from build_macos import hdiutil
from checking import built, check_command, require_present
from project import NAME, NOTICES, run
from smoke import Installed, check_bundle


def check(folder: Path, weights: Path | None) -> None:
    volume, app = folder / "volume", folder / f"{NAME}.app"
    hdiutil("attach", "-nobrowse", "-readonly", "-mountpoint", volume, built(".dmg"))
    try:
        run("ditto", volume / app.name, app)
    finally:
        hdiutil("detach", volume)
    require_present(app / "Contents/Resources" / NOTICES, app / "Contents/Resources/icon.icns")
    env = {"GDL_HOME": str(folder / "home")}
    check_bundle(Installed("macos", lambda name: [app / "Contents/MacOS" / name], folder, env), weights)
    # Last, since a program that wrote into itself would break its signature.
    run("codesign", "--verify", "--deep", "--strict", app)


if __name__ == "__main__":
    check_command(__doc__, check)
