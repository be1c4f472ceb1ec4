"""The PyInstaller recipe for every system: two programs that share one folder of libraries."""

import shutil
import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.config import CONF

sys.path.insert(0, CONF["specpath"])

import contents
from icons import draw_icon
from notices import write_notices
from project import COMMANDS, HERE, NAME, NOTICES, ROOT, RUNTIME, VERSION

output, work = Path(CONF["distpath"]).resolve(), Path(CONF["workpath"]).resolve()
icon_name = {"win32": "icon.ico", "darwin": "icon.icns"}.get(sys.platform)
icon = icon_name and str(draw_icon(output / icon_name))

analysis = Analysis(
    [str(HERE / "frozen" / "launcher.py")],
    pathex=[str(ROOT), str(HERE / "frozen")],
    hiddenimports=contents.hidden_imports(),
    datas=[*contents.own_data(), contents.own_metadata(work), (str(output / "kernels"), "kernels")],
    excludes=contents.UNUSED_MODULES,
    module_collection_mode=contents.COLLECTION_MODES,
)
files = contents.trimmed(analysis.binaries + analysis.datas)
write_notices(output / NOTICES, [*files, *analysis.pure, *analysis.scripts])
files = [contents.stripped(entry, work / "stripped") for entry in files]

modules = PYZ(analysis.pure)
programs = [
    EXE(
        modules,
        analysis.scripts,
        name=command,
        console=command != NAME,
        icon=icon,
        exclude_binaries=True,
        contents_directory=RUNTIME,
    )
    for command in COMMANDS
]
folder = COLLECT(*programs, files, name=NAME)
shutil.copy(output / NOTICES, output / NAME)

if sys.platform == "darwin":
    from PyInstaller.building.osx import BUNDLE

    BUNDLE(
        folder,
        [(NOTICES, str(output / NOTICES), "DATA")],
        name=f"{NAME}.app",
        icon=icon,
        version=VERSION,
        bundle_identifier=NAME,
        # Left alone, PyInstaller would take gdl-cli's console as a sign of a background program.
        info_plist={"CFBundleExecutable": NAME, "LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
