"""What each of Review's lists says, shows and offers to do."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gdl_gui.labelling.doubled import Doubled
from gdl_gui.labelling.duplicates import Duplicate
from gdl_gui.labelling.suggestions import Suggestion
from gdl_gui.regions.records import Region
from gdl_gui.ui.widgets.cards import Card
from gdl_gui.ui.widgets.text import confidence_text


class ReviewList(NamedTuple):
    title: str
    # What its rows are, and what to say if there are none.
    found: str
    none_found: str
    # The button that settles a row, and its tooltip.
    remedy: tuple[str, str]
    headings: Mapping[str, str]
    row: Callable[[Any], Sequence[str]]
    # The first card is the one that the remedy is for, unless the user picks the other of a pair.
    cards: Callable[[Any], list[Card]]


def _suggestion_row(one: Suggestion) -> tuple[str, ...]:
    return one.region.label, one.label, confidence_text(round(one.share, 6)), one.region.image.title


def _suggestion_cards(one: Suggestion) -> list[Card]:
    voters = zip(one.neighbours, one.distances, strict=True)
    return [Card(one.region, "this one"), *(Card(region, f"a neighbour, d {d:.2f}") for region, d in voters)]


def _doubled_row(one: Doubled) -> tuple[str, ...]:
    return one.region.label, one.other.label, f"{one.overlap:.0%}", one.region.image.title


def _doubled_cards(one: Doubled) -> list[Card]:
    return [Card(region, f"{region.box.w}×{region.box.h}") for region in (one.region, one.other)]


def _duplicate_row(one: Duplicate) -> tuple[str, ...]:
    return one.kind.split()[0], one.image.title, one.original.title


def _duplicate_cards(one: Duplicate) -> list[Card]:
    return [
        Card(Region(image, image.whole, source="whole"), role)
        for image, role in ((one.image, "copy"), (one.original, "original"))
    ]


_ACCEPT = "Accept", "Give this box the suggested label (Enter)"
_SUGGESTION_HEADINGS = {
    "Label": "The label it has now.",
    "Suggested": "The label that its five nearest labelled boxes vote for.",
    "Vote": "That label's share of the vote. A nearer neighbour counts for more.",
    "Picture": "Where the box is.",
}
MISLABELS = ReviewList(
    "Likely mislabels",
    "Boxes whose neighbours have another label",
    "None found. A label is checked once four boxes have it.",
    _ACCEPT,
    _SUGGESTION_HEADINGS,
    _suggestion_row,
    _suggestion_cards,
)
UNLABELLED = MISLABELS._replace(
    title="Unlabelled boxes",
    found="Boxes for which a label can be suggested",
    none_found="Label a few boxes and draw others: labels are then suggested for those.",
)
COPIES = ReviewList(
    "Copied pictures",
    "Copies, also mirrored or cropped",
    "No picture is a copy of another.",
    ("Exclude this picture", "Leave the selected picture out of searches, counts and exports (Enter)"),
    {"Kind": "How it differs.", "Picture": "The copy.", "Original": "The picture that it is most like."},
    _duplicate_row,
    _duplicate_cards,
)
DOUBLED = ReviewList(
    "Doubled boxes",
    "Two boxes on one object",
    "No object has two boxes.",
    ("Delete this box", "Delete the selected one of the two, and keep the other (Enter)"),
    {
        "Label": "That of the smaller or the unlabelled box.",
        "Other": "That of the other box.",
        "Overlap": "Their intersection over their union.",
        "Picture": "Where the boxes are.",
    },
    _doubled_row,
    _doubled_cards,
)
LISTS = MISLABELS, UNLABELLED, COPIES, DOUBLED
