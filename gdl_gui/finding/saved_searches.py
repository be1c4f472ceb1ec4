"""A search with its marks and metric, as bytes that can run on any library with the same descriptor."""

import io
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from gdl_gui.base.arguments import choices_for
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, read_archive, write_archive
from gdl_gui.base.progress import silent
from gdl_gui.descriptors.colour_model import ColourModel
from gdl_gui.descriptors.picture import IntensityRange, as_pixels
from gdl_gui.finding.detector.patches import Patch
from gdl_gui.finding.queries import Queries
from gdl_gui.finding.query import Example, Filters, Mark, Query, Ranges
from gdl_gui.indexing.rereading import reread
from gdl_gui.indexing.training import require_fit
from gdl_gui.learning.model import Metric
from gdl_gui.regions.boxes import clipped_boxes
from gdl_gui.regions.records import Region
from gdl_gui.spd.factors import are_factors, side_of
from gdl_gui.storage.store import Store

FORMAT_VERSION = 2
_LIMITS = ("cutoff", "min_confidence")


def search_to_bytes(store: Store, query: Query) -> bytes:
    """A region is named by its id and its image's content, so that another library's are not taken for it."""
    if not isinstance(query, Query):
        raise InputError(f"Expected a query, such as results.query, not {type(query).__name__}.")
    fingerprint_of = cache(store.fingerprint_of)

    def name(region: Region | None) -> list[str] | None:
        if region is None or (fingerprint := fingerprint_of(region.image)) is None:
            return None
        return [region.id, fingerprint]

    header = {
        "descriptor": query.descriptor,
        "method": query.method,
        "measure": query.measure,
        "filters": asdict(query.filters),
        "examples": [name(example.region) for example in query.examples],
        "outlines": [
            example.colour_model and [part.tolist() for part in example.colour_model]
            for example in query.examples
        ],
        "patches": [
            one.patch and [one.patch.box.tolist(), one.patch.scale, _listed(one.patch.token)]
            for one in query.examples
        ],
        "labels": query.labels,
        "has_earlier_cutoff": query.has_earlier_cutoff,
        **{name: float(limit) for name in _LIMITS if (limit := getattr(query, name)) is not None},
        "intensity_ranges": query.intensity_ranges,
        "example_ranges": [dict(example.intensity_ranges) for example in query.examples],
        "marks": [[mark.relevant, name(mark.region)] for mark in query.marks],
    }
    file = io.BytesIO()
    write_archive(
        file,
        "search",
        FORMAT_VERSION,
        header,
        example_factors=np.array([example.factors for example in query.examples]),
        sizes=np.array([example.size for example in query.examples]),
        mark_factors=np.array([mark.factor for mark in query.marks], np.float64),
        metric=np.frombuffer(query.metric.to_bytes() if query.metric else b"", np.uint8),
        **{f"preview_{number}": example.preview for number, example in enumerate(query.examples)},
        **{f"patch_{number}": one.patch.pixels for number, one in enumerate(query.examples) if one.patch},
    )
    return file.getvalue()


def search_named(store: Store, name: str) -> Query:
    content = store.database.document("search", name)
    if content is None and not Path(name).is_file():
        choices = choices_for(name, store.database.document_names("search"))
        raise InputError(f"There is no saved search, nor any file, called {name!r}; {choices}")
    stored = read_archive(name if content is None else io.BytesIO(content), "search", FORMAT_VERSION)
    # Its examples are described again if their pictures are now read differently.
    reread(store, silent)
    return _query_in(store, stored, False)


def read_search(store: Store, source: PathLike | IO[bytes], any_descriptor: bool = False) -> Query:
    return _query_in(store, read_archive(source, "search", FORMAT_VERSION), any_descriptor)


def _query_in(store: Store, stored: dict[str, Any], any_descriptor: bool) -> Query:
    fingerprint_of = cache(store.fingerprint_of)

    def found(name: list[str] | None) -> Region | None:
        with suppress(InputError):
            region = store.region(name[0]) if name else None
            # Earlier versions stored the record's own, which is empty for later pages and for matrices.
            if name and region and name[1] in (region.image.fingerprint, fingerprint_of(region.image)):
                return region
        return None

    try:
        factors, marked = stored["example_factors"], stored["mark_factors"]
        if not are_factors(np.vstack([*factors, *marked])) or not (stored["sizes"] >= 1).all():
            raise ValueError("not factors")
        examples = [
            Example(
                factors[number],
                stored["sizes"][number],
                stored[f"preview_{number}"],
                found(name),
                _colour_model(stored["outlines"][number]),
                _patch(stored, number),
                _ranges(stored["example_ranges"][number]) if "example_ranges" in stored else {},
            )
            for number, name in enumerate(stored["examples"])
        ]
        marks = [
            Mark(bool(kind), factor, found(name))
            for (kind, name), factor in zip(stored["marks"], marked, strict=True)
        ]
        choices = {
            "method": stored["method"],
            "measure": stored["measure"],
            "filters": Filters(**stored["filters"]),
            **{name: float(stored[name]) for name in _LIMITS if stored.get(name) is not None},
            "has_earlier_cutoff": bool(stored.get("has_earlier_cutoff")),
            "labels": tuple(map(str, stored.get("labels", ()))),
            "intensity_ranges": _ranges(stored.get("intensity_ranges", {})),
        }
        query = Query.of(stored["descriptor"], examples, marks=tuple(marks), **choices)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise InputError("The saved search is damaged: its parts do not fit together.") from error
    if not any_descriptor or query.descriptor == store.space.fingerprint:
        require_fit("search", query.descriptor, side_of(query.factors), store.space)
    if len(stored["metric"]):
        query = replace(query, metric=Metric.read(io.BytesIO(stored["metric"])))
    return query if "intensity_ranges" in stored else Queries(store).from_unknown_range(query)


def _ranges(stored: Any) -> Ranges:
    return {kind: IntensityRange.checked(*ends) for kind, ends in dict(stored).items()}


def _listed(values: np.ndarray | None) -> list[float] | None:
    return None if values is None else values.tolist()


def _patch(stored: dict[str, Any], number: int) -> Patch | None:
    """Format 1 has none."""
    if f"patch_{number}" not in stored:
        return None
    box, scale, token = stored["patches"][number]
    pixels = as_pixels(stored[f"patch_{number}"]).astype(np.float32)
    clipped_boxes(box, *pixels.shape[1::-1])
    return Patch(pixels, np.reshape(box, 4) * 1.0, float(scale), token and np.array(token, np.float32))


def _colour_model(parts: list[list[float]] | None) -> ColourModel | None:
    return ColourModel(np.reshape(parts[0], 4) * 1.0, np.reshape(parts[1], 2) * 1.0) if parts else None
