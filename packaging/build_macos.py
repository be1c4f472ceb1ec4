"""Builds the macOS disk image, on macOS."""

import platform
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bundle import build_command, freeze, native_python
from project import DIST, NAME, NOTICES, VERSION, require, run

_RETRIES = 4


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
        hdiutil("create", "-ov", "-srcfolder", volume, *layout, image)
    return [image]


def hdiutil(*arguments: str | Path) -> None:
    """It fails with "Resource busy" while the system is scanning a new volume, so it gets several tries."""
    for _ in range(_RETRIES):
        with suppress(SystemExit):
            run("hdiutil", *arguments)
            return
        time.sleep(10)
    run("hdiutil", *arguments)


if __name__ == "__main__":
    build_command(__doc__, build)
