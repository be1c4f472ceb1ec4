"""Takes x265, which is under the GPL, out of a bundle.

pillow-heif's libheif links to it, though only to write HEIC. An empty library of the same name stands in.
"""

import re
import sys
import tempfile
from pathlib import Path

from project import require, run

_COMPILERS = {
    "linux": ("cc", "-shared", "-nostdlib", "-fPIC"),
    "windows": ("x86_64-w64-mingw32-gcc", "-shared", "-nostdlib", "-Wl,--entry=0"),
    "macos": ("cc", "-dynamiclib"),
}


def replace_x265(bundle: Path, system: str) -> None:
    encoders, readers = _files(bundle, "libx265*"), _files(bundle, "libheif*")
    require(encoders and readers, f"Expected libheif and x265 in {bundle}; has pillow-heif changed?")
    (entry,) = set(re.findall(rb"x265_api_get_\d+", readers[0].read_bytes()))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "empty.c")
        source.write_text(
            f"void *{entry.decode()}(int depth) {{ return 0; }}\nvoid x265_cleanup(void) {{}}\n"
        )
        for encoder in encoders:
            encoder.unlink()
            name = [f"-Wl,-soname,{encoder.name}"] * (system == "linux")
            run(*_COMPILERS[system], *name, source, "-o", encoder)
    if sys.platform == "darwin":
        run("codesign", "--force", "--deep", "--sign", "-", bundle)


def _files(bundle: Path, pattern: str) -> list[Path]:
    return [file for file in bundle.rglob(pattern) if not file.is_symlink()]
