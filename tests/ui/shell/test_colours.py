import numpy as np
import PIL.Image

import gdl_gui as gdl
from gdl_gui.ui.widgets import theme
from tests.scenes import BALLS


def test_a_label_has_one_colour_in_the_window_and_in_later_exports(app, quick, tmp_path):
    labels = {"a.png": "zebra", "b.png": "ant"}
    app.open(quick.path)
    shown = {}
    for name, label in labels.items():
        shown[name] = theme.label_colour(label)
        quick.draw(name, BALLS[name], label)
    app.settle()
    app.window.close_library()
    with gdl.Library(quick.path) as library:
        library.export(tmp_path / "out", "overlays", outlines=False)
        library.export(tmp_path / "out.html", "html")
    for name, colour in shown.items():
        pixels = np.array(PIL.Image.open(tmp_path / "out" / name.replace(".", "-outlines.")))
        assert tuple(pixels[BALLS[name][1], BALLS[name][0]]) == colour.getRgb()[:3]
        assert f'{colour.name()}">■</span>&nbsp;<bdi>{labels[name]}' in (tmp_path / "out.html").read_text(
            "utf-8"
        )
