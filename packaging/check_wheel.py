"""Installs the wheel in a fresh environment, and searches with both commands."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from project import HERE, NAME, ROOT, run
from smoke import Installed, check_search, check_window


def check(folder: Path, from_git: bool) -> None:
    if from_git:
        requirement = f"{NAME} @ git+{ROOT.as_uri()}"
    else:
        run("uv", "build", "--quiet", "--wheel", "--out-dir", folder)
        requirement = str(next(folder.glob("*.whl")))
    environment, probe = folder / "environment", folder / "probe"
    run("uv", "venv", "--quiet", "--python", sys.executable, environment, cwd=folder)
    run("uv", "pip", "install", "--quiet", "--python", environment, requirement, cwd=folder)

    # Python runs sitecustomize as it starts, so the real gdl-gui script carries the probe.
    probe.mkdir()
    shutil.copy(HERE / "frozen" / "window_probe.py", probe)
    (probe / "sitecustomize.py").write_text("import window_probe\nwindow_probe.attach_if_asked()\n")
    scripts = environment / ("Scripts" if sys.platform == "win32" else "bin")
    env = {"GDL_HOME": str(folder / "home"), "PYTHONPATH": str(probe), "QT_QPA_PLATFORM": "offscreen"}
    installed = Installed("git" if from_git else "wheel", lambda command: [scripts / command], folder, env)
    check_window(installed)
    check_search(installed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install the last commit from its git URL instead")
    with tempfile.TemporaryDirectory() as temporary:
        check(Path(temporary), parser.parse_args().git)
