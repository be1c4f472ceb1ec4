"""A table of measurements as an SVG picture."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from gdl_gui.base.files import PathLike, write_whole

_LINE, _NAMES, _BAR, _CHART = 22, 110, 130, 190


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
