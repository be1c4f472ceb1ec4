"""Counts, their method and their pictures, as one HTML page that needs no other file and runs no script."""

import base64
import html
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.text import counted
from gdl_gui.formats.annotations.output import escaped, writing
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.writing import measurements
from gdl_gui.formats.charts import counts_chart

_WRITING = "Writing the report"
_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>gdl-gui report</title>
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2230; --soft: #5d6678;
  --line: #dde1e8; --accent: #1f62d0; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #15181e; --card: #1e222b; --ink: #e7eaf0; --soft: #9aa3b5; --line: #323845;
    --accent: #7fb0ff; }
}
body { max-width: 76rem; margin: 0 auto; padding: 2rem 1.5rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.7rem; }
h1 + p { margin: .2rem 0 0; color: var(--soft); }
h2 { margin: 2.2rem 0 .8rem; font-size: 1.1rem; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(11.5rem, 1fr)); gap: .9rem; }
figure, table { margin: 0; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
figure { overflow: hidden; break-inside: avoid; }
img { display: block; width: 100%; height: 9.5rem; object-fit: contain; background: var(--line); }
figcaption { padding: .55rem .7rem .65rem; color: var(--soft); font-size: .82rem; }
.title { color: var(--ink); font-size: .95rem; font-weight: 600; }
.rank, strong { color: var(--accent); }
table { min-width: min(28rem, 100%); border-spacing: 0; }
th, td { padding: .4rem .9rem; text-align: left; }
th { color: var(--soft); font-weight: 500; min-width: 6rem; }
tr + tr > * { border-top: 1px solid var(--line); }
.note { padding-left: .7rem; border-left: 3px solid #e69f00; }
.counts { max-height: 20rem; overflow: auto; scrollbar-gutter: stable; }
.counts tr > * + * { text-align: right; }
.counts tr > * { overflow-wrap: normal; }
thead { position: sticky; top: 0; background: var(--card); }
thead tr + tr > *, thead th { color: var(--ink); font-weight: 600; }
.beside { display: flex; flex-wrap: wrap; gap: 0 2rem; }
.beside > :first-child { max-width: 100%; }
.beside > :last-child { flex: 1 1 22rem; }
.counts table { min-width: 0; }
.plot { margin-top: .9rem; padding: .9rem; }
.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%), 1fr));
  gap: .9rem; align-items: start; }
.pictures img { height: auto; max-height: 36rem; }
@media print { .counts { max-height: none; } }
</style>
</head>
<body>
<h1>Report</h1>"""


class Overview(NamedTuple):
    """What a report begins with."""

    # Each with its colour, as #rrggbb.
    classes: Mapping[str, str]
    # For each picture whose count is known.
    counts: Mapping[ExportImage, Counter[str]]
    # The pictures to show whole, and each as a JPEG with its objects drawn on, or None if it cannot be read.
    shown: Sequence[ExportImage]
    drawn: Callable[[ExportImage], bytes | None]
    method: Mapping[str, str]
    # By class. Empty if the objects are not a detector's count.
    accuracy: Mapping[str, str]
    notes: Sequence[str]


class Cards(NamedTuple):
    """The regions that are shown one by one."""

    title: str
    queries: Sequence[ExportRegion]
    regions: Sequence[ExportRegion]
    # Atom numbers, by region id.
    tuples: Mapping[str, Sequence[int]]
    # Gives a region as JPEG.
    thumbnail: Callable[[ExportRegion], bytes]


def write_report(out: Path, overview: Overview, cards: Cards, progress: Progress = silent) -> None:
    """The file `out` appears whole, or is left as it was."""
    page = chain(
        [_HEAD],
        _counts(overview),
        _pictures(overview, progress),
        _table("How it was made", overview.method),
        _grid("Query" if len(cards.queries) == 1 else "Queries", cards.queries, cards, progress),
        _grid(cards.title, cards.regions, cards, progress),
        ["</body>\n</html>\n"],
    )
    with writing(out) as file:
        file.writelines(map(str.encode, page))


def _counts(overview: Overview) -> Iterator[str]:
    classes, names = overview.classes, [_image_name(image) for image in overview.counts]
    rows = [[own[label] for label in classes] for own in overview.counts.values()]
    counts = np.array(rows, np.int64).reshape(len(names), len(classes))
    yield f"\n<p>{counted(int(counts.sum()), 'object')} in {counted(len(names), 'picture')}.</p>\n"
    yield from (f'<p class="note">{_text(note)}</p>\n' for note in overview.notes)
    if not names:
        return

    def row(name: str, numbers: list[int]) -> str:
        cells = "".join(f"<td>{n:,}</td>" for n in [*numbers, sum(numbers)][: len(headings)])
        return f'<tr><th scope="row">{_text(name)}</th>{cells}</tr>\n'

    headings = [_key(label, colour) for label, colour in classes.items()]
    headings += ["All"] * (len(classes) != 1)
    yield '<div class="beside"><div>\n<h2>Counts</h2>\n<div class="counts">'
    yield "<table>\n<thead><tr><th>Picture</th>"
    yield "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    yield f"</tr>\n{row('All pictures', counts.sum(axis=0).tolist())}</thead>\n"
    yield from map(row, names, rows)
    chart = counts_chart(list(map(escaped, names)), list(classes.values()), counts)
    yield "</table></div></div>\n<div>\n"
    unmeasured = {"Not measured": "Only a count with checked pictures has one."}
    yield from _table("Accuracy, on checked pictures held out from teaching", overview.accuracy or unmeasured)
    yield f'</div></div>\n<figure class="plot">{chart}</figure>\n'


def _key(label: str, colour: str) -> str:
    return f'<span style="color: {colour}">■</span>&nbsp;<bdi>{_text(label or "no label")}</bdi>'


def _pictures(overview: Overview, progress: Progress) -> Iterator[str]:
    if not (shown := overview.shown):
        return
    yield "<h2>Pictures</h2>\n"
    if len(shown) < len(overview.counts):
        yield f"<p>{len(shown)} of the {len(overview.counts):,}, from the fullest to the emptiest.</p>\n"
    yield '<div class="pictures">\n'
    colours = overview.classes
    for done, image in enumerate(shown):
        progress(Step(_WRITING, done, len(shown)))
        name, jpeg = _text(_image_name(image)), overview.drawn(image)
        counts = overview.counts[image]
        keys = " &ensp; ".join(f"{_key(one, colours[one])} {counts[one]:,}" for one in colours if counts[one])
        caption = f'<div class="title">{name}{"" if jpeg else " (cannot be read)"}</div>{keys or "none"}'
        yield f"<figure>{_img(name, jpeg) if jpeg else ''}<figcaption>{caption}</figcaption></figure>\n"
    yield "</div>\n"


def _grid(title: str, regions: Sequence[ExportRegion], cards: Cards, progress: Progress) -> Iterator[str]:
    if not regions:
        return
    query_atoms = {atom for query in cards.queries for atom in cards.tuples.get(query.id, ())}
    is_ranked = regions is cards.regions
    yield f"<h2>{title}</h2>\n"
    if is_ranked and query_atoms:
        yield "<p>Atoms shared with the query are in bold.</p>\n"
    yield '<div class="cards">\n'
    for done, region in enumerate(regions):
        progress(Step(_WRITING, done, len(regions)))
        rank = done + 1 if is_ranked else None
        yield _card(region, rank, cards.thumbnail(region), cards.tuples.get(region.id), query_atoms)
    yield "</div>\n"


def _img(description: str, jpeg: bytes) -> str:
    return f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'


def _text(value: str) -> str:
    return html.escape(escaped(value))


def _image_name(image: ExportImage) -> str:
    return f"{image.path} (page {image.page})" if image.page else image.path


def _card(
    region: ExportRegion, rank: int | None, jpeg: bytes, atoms: Sequence[int] | None, query_atoms: Set[int]
) -> str:
    name = _text(_image_name(region.image))
    lines = [
        " · ".join(f"{title} {value:.4g}" for title, value in measurements(region).items()),
        name,
        f"box {region.box}",
    ]
    if atoms is not None:
        shown = (f"<strong>{atom}</strong>" if atom in query_atoms else str(atom) for atom in atoms)
        lines.append(f"⟨{', '.join(shown)}⟩")
    number = f'<span class="rank">{rank}</span> ' if rank else ""
    return (
        f"<figure>{_img(f'Region of {name}', jpeg)}"
        f'<figcaption><div class="title">{number}<bdi>{_text(region.label)}</bdi></div>'
        f"{''.join(f'<div>{line}</div>' for line in lines if line)}</figcaption></figure>\n"
    )


def _table(title: str, pairs: Mapping[str, str]) -> Iterator[str]:
    if pairs:
        yield f"<h2>{title}</h2>\n<table>\n"
        for key, value in pairs.items():
            yield f'<tr><th scope="row">{_text(key)}</th><td>{_text(value)}</td></tr>\n'
        yield "</table>\n"
