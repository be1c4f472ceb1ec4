"""What goes into the bundle, and what stays out."""

import re
import shutil
import sys
from os.path import normpath
from pathlib import Path, PurePath

import scipy
from project import NAME, ROOT, VERSION, run
from PyInstaller.compat import PY3_BASE_MODULES
from PyInstaller.depend.bindepend import get_imports

# PyInstaller's: the place in the bundle, the source, and the kind.
Entry = tuple[str, str, str]

# Those that tifffile decodes with, and that for colour profiles. imagecodecs imports each on first use.
_CODECS = (
    "shared shared_cython cms imcd ccitt deflate zlib zstd lzma lerc png webp jpeg8 ljpeg jpeg2k "
    "jpegxl jpegxr"
)
UNUSED_MODULES = [
    *("tkinter", "readline", "curses", "setuptools", "pkg_resources", "PyInstaller", "hf_xet"),
    # The commands use SciPy only to read MATLAB files. The solvers in dictionary/first_order.py need more,
    # but only Python callers can choose them. Without scipy.linalg, a kernel cannot use `@` or np.linalg.
    *(f"scipy.{part}" for part in scipy.submodules if part not in ("io", "sparse")),
    *("scipy.sparse.linalg", "scipy.sparse.csgraph", "scipy.io._fast_matrix_market._fmm_core"),
    # The estimators import it only when it has called them.
    "sklearn",
    # Qt draws all text.
    *("PIL.ImageFont", "PIL._imagingft"),
    *("onnx.reference", "onnx.backend", "pyqtgraph.opengl", "pyqtgraph.examples", "PySide6.QtNetwork"),
]
# A program's own archive is zipped module by module, and each program has a copy. Loose files compress to
# half as much. Packages are named, since this overrides the hooks of those that need their sources.
_LOOSE = (
    "PIL anyio click filelock fsspec google h5py httpcore2 httpx2 huggingface_hub llvmlite markdown_it numba "
    "numpy pydantic pygments pyqtgraph rich scipy tifffile typer"
)
COLLECTION_MODES = {
    # Bytecode for a quick start from a read-only folder; sources because the kernels read theirs.
    "gdl_gui": "pyz+py",
    **dict.fromkeys((*_LOOSE.split(), *sorted(sys.stdlib_module_names - PY3_BASE_MODULES)), "pyc"),
}
_UNUSED_FILES = re.compile(
    r"libonnxruntime\.|/onnxruntime\.dll|opencv_videoio_ffmpeg|opengl32sw|^cv2/data/|/translations/"
    r"|^api-ms-win|^ucrtbase|^VCOMP|(omp|tbb)pool|/plugins/(egldevice|generic|network|tls|xcbgl|wayland-graphics)"
    r"|/plugins/.*q(eglfs|linuxfb|minimal|vkkhr|vnc|direct2d|gtk3|pdf|tiff|webp|tvirtualkeyboard)"
    # No source code is ever highlighted, and pyqtgraph's logo is for applications that it starts itself.
    r"|^pygments/lexers/(?!__init__|_mapping)|^pyqtgraph/icons/peegee/"
)
# Python or Qt needs these, and many Linux desktops lack them or name them differently.
_CARRIED = re.compile(r"lib(python|bz2|ffi|xcb-(cursor|icccm|image|keysyms|render-util|util))")
# Stripping can break a library that a wheel's repair tool has rewritten, so these are named: they carry the
# most symbols, and the smoke test would notice a broken one.
_WITH_SYMBOLS = re.compile(r"libpython|lib-dynload|libllvmlite|^numba/|^yaml/|^imagecodecs/_|^PIL/_imaging\.")


def hidden_imports() -> list[str]:
    """The package imports its own modules by name. The window's and the commands' are all among them."""
    files = (file.relative_to(ROOT).with_suffix("") for file in sorted((ROOT / "gdl_gui").rglob("*.py")))
    own = [".".join(file.parts).removesuffix(".__init__") for file in files]
    return [*own, "kernel_cache", *(f"imagecodecs._{codec}" for codec in _CODECS.split())]


def own_data() -> list[tuple[str, str]]:
    files = (file for file in (ROOT / "gdl_gui").rglob("*") if file.is_file())
    return [
        (str(ROOT / "resources"), "gdl_gui/resources"),
        *((str(file), str(file.parent.relative_to(ROOT))) for file in files if _is_data(file)),
    ]


def own_metadata(work: Path) -> tuple[str, str]:
    """Where `importlib.metadata` finds the version, which reports name."""
    (file := work / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {VERSION}\n")
    return str(file), f"gdl_gui-{VERSION}.dist-info"


def is_from_linux(source: str) -> bool:
    return sys.platform == "linux" and source.startswith(("/lib", "/usr/lib")) and "python" not in source


def trimmed(entries: list[Entry]) -> list[Entry]:
    """Without the unused files, the libraries that only they needed, and links to either."""
    kept = [entry for entry in entries if _is_wanted(*entry[:2])]
    needed = _reachable([entry for entry in kept if entry[2] in ("BINARY", "EXTENSION")])
    kept = [entry for entry in kept if not _is_dependency(entry) or _file_name(entry[0]) in needed]
    gone = {normpath(entry[0]) for entry in set(entries) - set(kept)}
    return [
        (place, source, kind)
        for place, source, kind in kept
        if kind != "SYMLINK" or normpath(PurePath(place).parent / source) not in gone
    ]


def stripped(entry: Entry, folder: Path) -> Entry:
    place, source, kind = entry
    if sys.platform != "linux" or kind not in ("BINARY", "EXTENSION") or not _WITH_SYMBOLS.search(place):
        return entry
    copy = folder / place
    copy.parent.mkdir(parents=True, exist_ok=True)
    run("strip", "--strip-unneeded", shutil.copy(source, copy))
    return place, str(copy), kind


def _is_data(file: Path) -> bool:
    return file.suffix != ".py" and "__pycache__" not in file.parts


def _is_wanted(place: str, source: str) -> bool:
    place = PurePath(place).as_posix()
    if codec := re.match(r"imagecodecs/_(\w+)\..*(so|pyd)$", place):
        return codec[1] in _CODECS.split()
    if is_from_linux(source):
        return bool(_CARRIED.match(place))
    return not _UNUSED_FILES.search(place)


def _is_dependency(entry: Entry) -> bool:
    """A library that is only ever linked to, never loaded by name."""
    return entry[2] == "BINARY" and bool(re.search(r"(imagecodecs|scipy)\.libs|Qt6\w+\.(so|dll)", entry[0]))


def _file_name(path: str) -> str:
    return PurePath(path).name.lower()


def _reachable(binaries: list[Entry]) -> set[str]:
    optional = {_file_name(entry[0]): entry for entry in binaries if _is_dependency(entry)}
    waiting = [e for e in binaries if re.match("imagecodecs|scipy|PySide6", e[0]) and not _is_dependency(e)]
    found = set()
    while waiting:
        for name, _ in get_imports(waiting.pop()[1]):
            if entry := optional.pop(_file_name(name), None):
                found.add(_file_name(name))
                waiting.append(entry)
    return found
