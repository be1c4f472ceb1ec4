"""Tables of numbers as SVG pictures."""

from collections.abc import Sequence
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from gdl_gui.base.files import PathLike, write_whole

_LINE, _NAMES, _BAR, _CHART = 22, 110, 130, 190
_MOST_BARS = 50


def write_bar_charts(path: PathLike, rows: Sequence[Any]) -> None:
    """One chart for each float field of some named tuples. Their other fields name the bars."""
    fields = [name for name, value in rows[0]._asdict().items() if isinstance(value, float)]
    size = {"width": str(_NAMES + _CHART * len(fields)), "height": str(_LINE * (len(rows) + 2))}
    svg = Element(
        "svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "12", **size}
    )
    SubElement(svg, "rect", size, fill="white")

    def text(x: float, line: int, content: str) -> None:
        SubElement(svg, "text", x=f"{x:.1f}", y=str(_LINE * (line + 1))).text = content

    for line, row in enumerate(rows, 1):
        text(8, line, " ".join(str(value) for value in row if not isinstance(value, float)))
    for chart, name in enumerate(fields):
        left, values = _NAMES + _CHART * chart, [getattr(row, name) for row in rows]
        text(left, 0, name.replace("_", " "))
        for line, value in enumerate(values, 1):
            width = _BAR * value / max(*values, 1.0)
            SubElement(
                svg,
                "rect",
                x=str(left),
                y=str(_LINE * line + 10),
                width=f"{width:.1f}",
                height="16",
                fill="#0072b2",
            )
            text(left + width + 4, line, f"{value:.3g}")
    write_whole(path, tostring(svg))


def counts_chart(names: Sequence[str], colours: Sequence[str], counts: np.ndarray) -> str:
    """An SVG element for a web page: a bar for each picture, or a histogram if there are too many.

    names: of the rows of `counts`, in text that XML can hold.
    colours: of its columns.
    """
    if len(names) <= _MOST_BARS:
        return _stacked_bars(names, counts, colours, "Picture", "Objects")
    totals = counts.sum(axis=1)
    step = _round_step((int(totals.max()) + 1) / (_MOST_BARS / 2))
    heights = np.bincount(totals // step)
    ranges = [f"{n * step:,}" + f"–{(n + 1) * step - 1:,}" * (step > 1) for n in range(len(heights))]
    return _stacked_bars(ranges, heights[:, None], ["#0072b2"], "Objects in a picture", "Pictures")


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20… that is no less."""
    return next(step for power in count() for digit in (1, 2, 5) if (step := digit * 10**power) >= least)


def _stacked_bars(
    names: Sequence[str], heights: np.ndarray, colours: Sequence[str], across: str, up: str
) -> str:
    short = [name if len(name) <= 22 else f"…{name[-21:]}" for name in names]
    left, top, width, height = 110, 12, 1040, 220
    base, below = top + height, 44 + 5 * max(map(len, short), default=0)
    box = f"0 0 {left + width + 10} {base + below}"
    svg = Element("svg", {"viewBox": box, "role": "img", "fill": "currentColor", "font-size": "12"})
    SubElement(svg, "title").text = f"{up} by {across.lower()}"

    def text(x: float, y: float, content: str, anchor: str, angle: int = 0) -> None:
        place = {"transform": f"translate({x:.1f} {y:.1f}) rotate({angle})", "text-anchor": anchor}
        SubElement(svg, "text", place).text = content

    most = max(int(heights.sum(axis=1).max(initial=0)), 1)
    step = _round_step(most / 5)
    ticks = range(0, most + step, step)
    scale, pitch = height / ticks[-1], min(width / max(len(names), 1), 130)
    for tick in ticks:
        line = f"M{left} {base - tick * scale:.1f}h{pitch * len(names):.1f}"
        SubElement(svg, "path", d=line, stroke="currentColor", opacity="0.2" if tick else "1")
        text(left - 8, base - tick * scale + 4, f"{tick:,}", "end")
    text(left - 60, top + height / 2, up, "middle", -90)
    text(left + pitch * len(names) / 2, base + below - 4, across, "middle")
    for place, row in enumerate(heights.tolist()):
        x, y = left + (place + 0.15) * pitch, float(base)
        for number, colour in zip(row, colours, strict=True):
            y -= number * scale
            sides = {"x": x, "y": y, "width": 0.7 * pitch, "height": number * scale}
            bar = SubElement(svg, "rect", {name: f"{side:.1f}" for name, side in sides.items()}, fill=colour)
            SubElement(bar, "title").text = f"{names[place]}: {number:,}"
        text(x + 0.35 * pitch + 4, base + 14, short[place], "end", -45)
    return tostring(svg, encoding="unicode")
