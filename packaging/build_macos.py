"""Builds the macOS disk image, on macOS."""

import platform
import sys
import tempfile
from pathlib import Path

from bundle import build_command, freeze, native_python
from project import DIST, NAME, NOTICES, VERSION, require, run


def build(quick: bool) -> list[Path]:
    require(sys.platform == "darwin", "The disk image can be built only on macOS.")
    folder = freeze(native_python(), "macos")
    image = DIST / f"{NAME}-{VERSION}-macos-{platform.machine()}.dmg"
    with tempfile.TemporaryDirectory() as volume:
        for name in (f"{NAME}.app", NOTICES):
            # ditto keeps the links and attributes that the signature covers.
            run("ditto", folder / name, Path(volume, name))
        Path(volume, "Applications").symlink_to("/Applications")
        layout = "-volname", NAME, "-fs", "HFS+", "-format", "UDZO" if quick else "ULMO"
        run("hdiutil", "create", "-ov", "-srcfolder", volume, *layout, image)
    return [image]


if __name__ == "__main__":
    build_command(__doc__, build)
