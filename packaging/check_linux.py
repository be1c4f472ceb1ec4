"""Installs, uses and removes the Debian package and the archive in a minimal Debian. Run it as root."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from checking import built, check_command, modified_times, require_gone, require_present
from project import BUILD, COMMANDS, NAME, NOTICES, require, run
from smoke import Installed, check_bundle, check_search, check_window

_DISPLAY = ":22"
_PRISTINE = BUILD / "debian-root"
_HOME = "/home/tester"
# One for each way of being bundled: as loose bytecode, inside the programs, as a library, and from Debian.
_NOTICED = {"huggingface_hub", "shellingham", "PySide6_Essentials", "libxcb-cursor.so.0"}
_NOTICED |= {"h5py", "pillow_heif", "pycocotools", "roifile"}


def check(folder: Path, weights: Path | None) -> None:
    require(os.geteuid() == 0, "Making a Debian root takes root.")
    if not _PRISTINE.exists():
        run("debootstrap", "--variant=minbase", "bookworm", folder / "new")
        run("mv", folder / "new", _PRISTINE)
    root = folder / "root"
    run("cp", "--archive", _PRISTINE, root)
    shutil.copy(built(".deb"), root / "package.deb")
    run(*_inside(root), "useradd", "--create-home", "tester")
    run(*_inside(root), "apt-get", "update", "-qq")
    install = "apt-get", "install", "-qq", "--no-install-recommends", "/package.deb"
    run(*_inside(root), *install, env={"DEBIAN_FRONTEND": "noninteractive"}, capture=True)
    with _screen():
        _check_package(root, weights)
        _check_archive(root)


def _check_package(root: Path, weights: Path | None) -> None:
    usr, home = root / "usr", root / _HOME[1:]
    files = (
        *(usr / "bin" / command for command in COMMANDS),
        usr / "lib" / NAME,
        usr / f"share/doc/{NAME}/{NOTICES}",
        *_menu_files(usr / "share"),
    )
    require_present(*files)
    titles = {line.split(" ")[0] for line in (usr / "lib" / NAME / NOTICES).read_text("utf-8").split("\n")}
    require(titles >= _NOTICED, f"The notices leave out {_NOTICED - titles}.")
    check_bundle(_as_user(root, "deb", "tester", _HOME), weights, home / ".cache")
    _check_other_processor(root)
    check_window(_as_user(root, "deb-homeless", "nobody", "/nonexistent"))

    libraries = modified_times(home / ".local/share" / NAME / "libraries")
    run(*_inside(root), "dpkg", "--purge", NAME)
    require_gone(*files)
    require_present(*libraries)


def _check_other_processor(root: Path) -> None:
    """Where the carried kernels do not suit, others are compiled, once."""
    cache, generic = root / _HOME[1:] / ".cache", {"NUMBA_CPU_NAME": "generic"}
    shutil.rmtree(cache)
    check_search(replace(_as_user(root, "deb-generic", "tester", _HOME), env=generic))
    kernels = modified_times(cache, "*.nb?")
    check_search(replace(_as_user(root, "deb-again", "tester", _HOME), env=generic))
    require(kernels == modified_times(cache, "*.nb?"), "Kernels were compiled again.")


def _check_archive(root: Path) -> None:
    """The package's dependencies are still there, as they would be on a desktop."""
    run("tar", "--extract", "--file", built(".tar.xz"), "--directory", root / "opt")
    local = root / _HOME[1:] / ".local"
    integrate = *_inside(root, "tester"), f"HOME={_HOME}", f"/opt/{NAME}/integrate.sh"
    run(*integrate, "add")
    require_present(*_menu_files(local / "share"), root / "opt" / NAME / NOTICES)
    installed = _as_user(root, "archive", "tester", _HOME)
    check_window(installed)
    check_search(installed)
    run(*integrate, "remove")
    require_gone(*_menu_files(local / "share"), *(local / "bin" / command for command in COMMANDS))


def _menu_files(share: Path) -> list[Path]:
    return [share / f"applications/{NAME}.desktop", share / f"icons/hicolor/scalable/apps/{NAME}.svg"]


def _inside(root: Path, user: str = "root", folder: str = "/") -> list[str | Path]:
    """Ends in `env`. /proc is mounted for that one command, so none is ever left mounted."""
    private = "unshare", "--fork", "--pid", "--kill-child", f"--mount-proc={root}/proc"
    unset = [f"--unset={name}" for name in os.environ if name.startswith(("XDG_", "QT_", "GDL_HOME"))]
    return [
        *private,
        "chroot",
        f"--userspec={user}",
        root,
        "env",
        f"--chdir={folder}",
        *unset,
        "LANG=C.UTF-8",
    ]


def _as_user(root: Path, name: str, user: str, home: str) -> Installed:
    folder = root / "srv" / name
    folder.mkdir()
    folder.chmod(0o777)
    settings = f"HOME={home}", f"PATH={home}/.local/bin:/usr/bin", f"DISPLAY={_DISPLAY}"
    return Installed(name, lambda command: [*_inside(root, user, f"/srv/{name}"), *settings, command], folder)


@contextmanager
def _screen() -> Iterator[None]:
    """Served from outside the root, where its libraries cannot make up for a missing dependency."""
    line = "Xvfb", _DISPLAY, "-screen", "0", "1400x900x24", "-noreset", "-displayfd", "1"
    with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
        try:
            require(server.stdout and server.stdout.readline(), f"Xvfb could not take {_DISPLAY}.")
            yield
        finally:
            server.terminate()


if __name__ == "__main__":
    check_command(__doc__, check)
