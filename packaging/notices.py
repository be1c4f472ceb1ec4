"""Gathers the licences of everything in the bundle into one file."""

import json
import platform
import re
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from contents import Entry, is_from_linux
from project import HERE, NAME, require, run

_LICENCE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_CODE = (".py", ".pyc", ".pyi", ".so", ".pyd", ".dll")
_QT_TERMS = """Qt and Qt for Python are copyright The Qt Company Ltd. and other contributors, and are used
under the GNU LGPL version 3, given below. They are separate shared libraries, which you may replace.
Their sources are at https://download.qt.io, and the notices for the code that Qt itself includes are at
https://doc.qt.io/qt-6/licenses-used-in-qt.html."""
_HEIF_TERMS = """This program does not include x265, the one part of pillow-heif's wheels that is under
the GPL version 2. The file with its name is an empty stand-in. libheif and libde265 are used under the GNU
LGPL version 3, given below. They are separate shared libraries, which you may replace."""
# What a wheel's own files leave unsaid.
_TERMS = {
    "pyside6_essentials": _QT_TERMS,
    "shiboken6": _QT_TERMS,
    "pillow_heif": _HEIF_TERMS,
    "pycocotools": "Its licence is given below, as COCO-API.",
}


def write_notices(target: Path, entries: list[Entry]) -> None:
    sources = {source for _, source, _ in entries}
    bundled = {Path(source) for source in sources}
    # A loose module comes from PyInstaller's own folder, so only its place says whose it is.
    installed = Path(sysconfig.get_path("purelib"))
    bundled |= {installed / place.removesuffix("c") for place, _, _ in entries if place.endswith(".pyc")}
    sections = [_python(), *_packages(bundled), *_conda_libraries(bundled), *_linux_libraries(sources)]
    sections += [(file.stem, _read(file)) for file in sorted((HERE / "licences").iterdir())]
    texts = (f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text.strip()}\n" for title, text in sections)
    target.write_text("\n".join([f"{NAME} includes the following software.\n", *texts]), encoding="utf-8")


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")


def _python() -> tuple[str, str]:
    folders = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    files = [file for folder in folders for file in folder.glob("LICENSE*.txt")]
    require(files, "This Python has no licence file to pass on.")
    return f"Python {platform.python_version()}", _read(files[0])


def _packages(bundled: set[Path]) -> Iterator[tuple[str, str]]:
    for package in sorted(metadata.distributions(), key=lambda package: package.name.lower()):
        files = {str(file): Path(file.locate()) for file in package.files or ()}
        if package.name == NAME or bundled.isdisjoint(files.values()):
            continue
        texts = [
            _read(file) for name, file in files.items() if _LICENCE.search(name) and file.suffix not in _CODE
        ]
        if terms := _TERMS.get(package.name.lower().replace("-", "_")):
            texts.insert(0, terms)
        require(texts, f"{package.name} is bundled, but has no licence file to pass on.")
        yield f"{package.name} {package.version}", "\n\n".join(dict.fromkeys(texts))


def _conda_libraries(bundled: set[Path]) -> Iterator[tuple[str, str]]:
    """Under Wine the Python is conda-forge's, which takes OpenSSL and the like from other packages."""
    for file in sorted(Path(sys.base_prefix).glob("conda-meta/*.json")):
        package = json.loads(_read(file))
        if package["name"] != "python" and any(Path(sys.base_prefix, n) in bundled for n in package["files"]):
            licences = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
            texts = [_read(licence) for licence in licences if licence.is_file()]
            yield f"{package['name']} {package['version']}", "\n\n".join([package["license"], *texts])


def _linux_libraries(sources: set[str]) -> Iterator[tuple[str, str]]:
    for name in sorted(Path(source).name for source in sources if is_from_linux(source)):
        package = run("dpkg-query", "--search", f"*/{name}", capture=True).split(":")[0]
        yield name, _read(Path("/usr/share/doc", package, "copyright"))
