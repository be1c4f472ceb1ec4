"""The note that an export carries for each image, by which it is known when read again."""

from typing import NamedTuple

from gdl_gui.formats.annotations.values import as_dict, as_text, whole_number

STAMP_KEY = "gdl_gui"


class Stamp(NamedTuple):
    library: str
    # The image's path in that library, and as seen from the folder of the exported file.
    path: str
    link: str
    page: int


def read_stamp(value: object) -> Stamp | None:
    fields = as_dict(value)
    if "library" not in fields:
        return None
    library, path, link = (as_text(fields.get(key)) for key in ("library", "path", "link"))
    return Stamp(library, path, link, whole_number(fields.get("page")) or 0)
