"""A Windows Python, and a Wine prefix to run it in, for building and checking on Linux."""

import re
import shutil
from pathlib import Path

from bundle import LOCKED, PYTHON
from project import BUILD, run

_FOLDER = BUILD / "wine"
_PYTHON, PREFIX = _FOLDER / "python", _FOLDER / "prefix"
_SYSTEM = PREFIX / "drive_c" / "windows" / "system32"
# Later ones need system libraries that Wine 8 lacks.
_QT_VERSION = "6.9.3"
# Through pipes, since Python under Wine cannot start with its output sent to a file.
RUNNER = "bash", "-c", 'exec wine "$@" > >(cat) 2> >(cat >&2)', "wine"
ENVIRONMENT = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
}


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


# Where conda-forge keeps the libraries that Python's own modules link to.
BUILD_ENVIRONMENT = ENVIRONMENT | {"WINEPATH": windows_path(_PYTHON / "Library" / "bin")}


def prepare() -> None:
    if not _PYTHON.exists():
        source = "--platform", "win-64", "--channel", "conda-forge"
        run("micromamba", "create", "--yes", "--quiet", "--prefix", _PYTHON, *source, f"python={PYTHON}")
    if not PREFIX.exists():
        run("wine", "winecfg", "-v", "win10", env=ENVIRONMENT)
        run("wineserver", "--wait", env=ENVIRONMENT)
        # Wine's own C runtime lacks functions that NumPy calls.
        shutil.copy(_PYTHON / "ucrtbase.dll", _SYSTEM)
    if not (library := _SYSTEM / "bcryptprimitives.dll").exists():
        # Extensions written in Rust draw random bytes from it. Wine 8 has the function under an older name.
        exports = _FOLDER / "exports.def"
        exports.write_text(f"LIBRARY {library.name}\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "--output", library, exports)


def python() -> list[str | Path]:
    prepare()
    locked = run("uv", "export", *LOCKED, "--no-emit-project", "--no-hashes", capture=True)
    requirements = _FOLDER / "requirements.txt"
    requirements.write_text(re.sub(r"(pyside6-essentials|shiboken6)==\S+", rf"\1=={_QT_VERSION}", locked))
    platform = "--python-platform", "windows", "--python-version", PYTHON, "--only-binary", ":all:"
    run(
        "uv", "pip", "install", "-q", *platform, "--target", _PYTHON / "Lib/site-packages", "-r", requirements
    )
    return [*RUNNER, _PYTHON / "python.exe"]
