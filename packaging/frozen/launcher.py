"""Where both frozen programs start. The executable's name says which one this is."""

import os
import sys
from pathlib import Path

from processor import use_baseline_when_numba_loads
from writable import ensure_data_folder


def main() -> int | None:
    # A Windows program without a console has no streams, and libraries write to them regardless.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "kernel_cache.Locator"
    use_baseline_when_numba_loads()
    # The window starts its second compiler with the arguments that Python would take.
    if sys.argv[1:4] == ["-P", "-m", "gdl_gui.search.compiling_ahead"]:
        from gdl_gui.search.compiling_ahead import main as compile_ahead

        return compile_ahead(*sys.argv[4:])
    if sys.platform == "win32":
        import windows

        if sys.argv[1:] in (["--add-to-path"], ["--remove-from-path"]):
            return windows.set_on_path(Path(sys.executable).parent, sys.argv[1] == "--add-to-path")
    ensure_data_folder()
    if Path(sys.executable).stem.lower() == "gdl-cli":
        from gdl_gui.cli.main import main as command_line

        return command_line()
    if sys.platform == "win32":
        windows.suit_wine()
    import window_probe

    from gdl_gui.ui.main import main as window

    window_probe.attach_if_asked()
    return window()


sys.exit(main())
