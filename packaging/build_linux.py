"""Builds the Debian package and the portable archive."""

import platform
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bundle import build_command, freeze, native_python
from project import COMMANDS, DIST, HERE, NAME, NOTICES, ROOT, RUNTIME, SUMMARY, VERSION, run

_SHARED = {
    f"applications/{NAME}.desktop": ROOT / "resources" / f"{NAME}.desktop",
    f"icons/hicolor/scalable/apps/{NAME}.svg": ROOT / "resources" / "icon.svg",
}
# Needed at run time, though nothing links to them.
_UNLINKED = "ca-certificates, hicolor-icon-theme"


def build(quick: bool) -> list[Path]:
    bundle = freeze(native_python(), "linux") / NAME
    # Side by side, since xz can use a second core on one file only by making it larger.
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda wrap: wrap(bundle, quick), (debian_package, portable_archive)))


def debian_package(bundle: Path, quick: bool) -> Path:
    work = _emptied(bundle.with_name("deb"))
    tree = work / "debian" / NAME
    program = tree / "usr" / "lib" / NAME
    shutil.copytree(bundle, program, symlinks=True)
    _copy_into(tree / "usr" / "share", {**_SHARED, f"doc/{NAME}/{NOTICES}": bundle / NOTICES})
    (tree / "usr" / "bin").mkdir()
    for command in COMMANDS:
        (tree / "usr" / "bin" / command).symlink_to(f"../lib/{NAME}/{command}")

    architecture = run("dpkg", "--print-architecture", capture=True)
    control = _emptied(tree / "DEBIAN")
    fields = {
        "Package": NAME,
        "Version": VERSION,
        "Architecture": architecture,
        "Maintainer": run("git", "log", "-1", "--format=%cn <%ce>", capture=True),
        "Installed-Size": run("du", "-sk", tree, capture=True).split()[0],
        "Depends": f"{_linked_packages(work, program)}, {_UNLINKED}",
        "Section": "graphics",
        "Priority": "optional",
        "Description": f"{SUMMARY}\n Drag a box round something in a picture, and see every region like it.",
    }
    (control / "control").write_text("".join(f"{name}: {value}\n" for name, value in fields.items()))

    # dpkg-deb has no way to ask for the filter that _pack uses, though it reads the result.
    (work / "debian-binary").write_text("2.0\n")
    _pack(work / "control.tar.xz", control, ".", quick=True)
    shutil.rmtree(control)
    _pack(work / "data.tar.xz", tree, ".", quick)
    package = DIST / f"{NAME}_{VERSION}_{architecture}.deb"
    package.unlink(missing_ok=True)
    run("ar", "rcD", package, "debian-binary", "control.tar.xz", "data.tar.xz", cwd=work)
    return package


def portable_archive(bundle: Path, quick: bool) -> Path:
    work = _emptied(bundle.with_name("portable"))
    shutil.copytree(bundle, work / NAME, symlinks=True)
    _copy_into(work / NAME / "share", _SHARED)
    shutil.copy(HERE / "integrate.sh", work / NAME)
    archive = DIST / f"{NAME}-{VERSION}-linux-{platform.machine()}.tar.xz"
    _pack(archive, work, NAME, quick)
    return archive


def _linked_packages(work: Path, program: Path) -> str:
    """The packages, with versions, of the system libraries that the bundle links to."""
    (work / "debian" / "control").write_text(f"Source: {NAME}\n\nPackage: {NAME}\nArchitecture: any\n")
    named = (*program.rglob("*.so"), *program.rglob("*.so.*"))
    libraries = [file for file in named if file.is_file() and not file.is_symlink()]
    private = {f"-l{folder}" for folder in (program / RUNTIME, *(file.parent for file in libraries))}
    arguments = "-O", "--warnings=0", *sorted(private), program / NAME, *libraries
    return run("dpkg-shlibdeps", *arguments, cwd=work, capture=True).removeprefix("shlibs:Depends=")


def _pack(archive: Path, folder: Path, member: str, quick: bool) -> None:
    # Most of the bundle is machine code, which xz's x86 filter makes more compressible.
    xz = "xz -0" if quick else "xz --threads=1 --x86 --lzma2=preset=6,dict=96MiB"
    ownership = "--owner=root:0", "--group=root:0", "--mode=u+rw,go=rX"
    paths = [path.relative_to(folder) for path in (folder / member, *sorted((folder / member).rglob("*")))]
    paths.sort(key=lambda path: _packing_order(folder / path))
    prefix = "./" * (member == ".")
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.writelines(f"{prefix}{path}\n" if path.parts else "./\n" for path in paths)
        listing.flush()
        members = "--no-recursion", "--files-from", listing.name
        run("tar", "--create", "--file", archive, *ownership, "-I", xz, *members, cwd=folder)


def _packing_order(path: Path) -> tuple[int, bool, str]:
    """Folders, files, then links, for dpkg. Wheels repeat libraries, which compress well side by side."""
    if path.is_symlink():
        return 2, False, ""
    is_library = ".so" in path.name
    return int(path.is_file()), is_library, path.name if is_library else ""


def _copy_into(folder: Path, files: dict[str, Path]) -> None:
    for place, source in files.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / place)


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


if __name__ == "__main__":
    build_command(__doc__, build)
