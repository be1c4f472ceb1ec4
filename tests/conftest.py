import os
import shutil
import threading

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own libraries or settings, and none leaves one of our threads running."""
    monkeypatch.setenv("GDL_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gdl-gui")]


@pytest.fixture(scope="session")
def _scenes(tmp_path_factory):
    from tests.scenes import write_scenes

    return write_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture
def folder(_scenes, tmp_path):
    """A folder of the pictures that tests/scenes.py describes, free to change."""
    return shutil.copytree(_scenes, tmp_path / "pictures")


@pytest.fixture
def library(folder, tmp_path):
    import gdl_gui as gdl

    with gdl.Library(tmp_path / "library") as opened:
        yield opened.index(folder)


@pytest.fixture
def quick(folder, tmp_path):
    """As `library`, but without windows."""
    import gdl_gui as gdl

    with gdl.Library(tmp_path / "library") as opened:
        yield opened.index(folder, regions="whole")


@pytest.fixture
def read_only(monkeypatch):
    """Makes a folder read-only, also for the superuser, whom permissions do not stop."""
    locked, access = [], os.access
    monkeypatch.setattr(
        os,
        "access",
        lambda path, mode, **how: access(path, mode, **how) and not (mode & os.W_OK and path in locked),
    )
    return lambda folder: locked.append(folder.resolve())


@pytest.fixture
def cli(capsys):
    """Runs gdl-cli in this process. Returns its exit code, standard output and standard error."""
    from gdl_gui.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def app(qtbot, monkeypatch):
    """The real window, on the welcome page. The test fails if it leaves a message unread.

    It ranks by distance, which spares each test the training of a detector, and fits few boxes.
    """
    from PySide6.QtWidgets import QMessageBox

    from gdl_gui.ui.shell import preferences
    from gdl_gui.ui.shell.window import Window
    from gdl_gui.ui.widgets import theme
    from tests.driving import Driver

    for name in ("FITTED", "_MOST_FITTED"):
        monkeypatch.setattr(f"gdl_gui.finding.nearest.{name}", 20)
    theme.apply("light")
    preferences.prefer_detections(False)
    window = Window()
    window.resize(1366, 768)
    with qtbot.waitActive(window):
        window.show()
    driver = Driver(qtbot, window)
    # Cards stay still under the pointer, wherever an earlier test left it.
    driver.point_at(window.statusBar())
    yield driver
    unread = [box.text() for box in window.findChildren(QMessageBox) if box.isVisible()]
    window.close()
    window.deleteLater()
    qtbot.wait(1)
    assert not unread
