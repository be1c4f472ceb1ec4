"""A search and its results as one HTML page that needs no other file and runs no script."""

import base64
import html
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import chain
from pathlib import Path

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.text import counted
from gdl_gui.formats.annotations.output import escaped, refuse_existing, writing
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.writing import measurements

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Region search report</title>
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
th { color: var(--soft); font-weight: 500; }
tr + tr > * { border-top: 1px solid var(--line); }
</style>
</head>
<body>
<h1>Region search report</h1>"""


def write_report(
    out: Path,
    queries: Sequence[ExportRegion],
    hits: Sequence[ExportRegion],
    tuples: Mapping[str, Sequence[int]],
    settings: Mapping[str, str],
    thumbnail: Callable[[ExportRegion], bytes],
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """`tuples` holds atom numbers by region id, and `thumbnail` gives a region as JPEG."""
    if not overwrite:
        refuse_existing([out])
    query_atoms = {atom for query in queries for atom in tuples.get(query.id, ())}
    counts = Counter(hit.image for hit in hits)
    summary = f"{counted(len(hits), 'region')} in {counted(len(counts), 'image')}."
    if query_atoms:
        summary += " Atoms shared with the query are in bold."

    def grid(title: str, regions: Sequence[ExportRegion], ranked: bool) -> Iterator[str]:
        if not regions:
            return
        yield f'<h2>{title}</h2>\n<div class="cards">\n'
        for done, region in enumerate(regions):
            progress(Step("Writing the report", done, len(regions)))
            rank = done + 1 if ranked else None
            yield _card(region, rank, thumbnail(region), tuples.get(region.id), query_atoms)
        yield "</div>\n"

    page = chain(
        [f"{_HEAD}\n<p>{summary}</p>\n"],
        grid("Query" if len(queries) == 1 else "Queries", queries, ranked=False),
        grid("Results" if queries else "Regions", hits, ranked=True),
        _table("Counts per image", [(_image_name(image), f"{n:,}") for image, n in counts.most_common()]),
        _table("Settings", list(settings.items())),
        ["</body>\n</html>\n"],
    )
    with writing(out) as file:
        file.writelines(map(str.encode, page))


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
        f'<figure><img alt="Region of {name}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
        f'<figcaption><div class="title">{number}<bdi>{_text(region.label)}</bdi></div>'
        f"{''.join(f'<div>{line}</div>' for line in lines if line)}</figcaption></figure>\n"
    )


def _table(title: str, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
    if pairs:
        yield f"<h2>{title}</h2>\n<table>\n"
        for key, value in pairs:
            yield f'<tr><th scope="row">{_text(key)}</th><td>{_text(value)}</td></tr>\n'
        yield "</table>\n"
