"""Finding the image that an annotation means, by look-ups alone: nothing here touches the disk."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from gdl_gui.formats.annotations.document import Sheet, Stamp
from gdl_gui.formats.annotations.output import folded
from gdl_gui.formats.annotations.parsing import Fault, quoted
from gdl_gui.formats.annotations.records import ImageInfo

# Folders named for the kind of file in them, by which parallel trees differ.
_KIND_FOLDER = re.compile(
    r"(jpeg|png)?(images?|imgs?)|labels?(txt)?|annotations?|anns?|xmls?|(geo)?jsons?|rois?"
)
# What people and programs add to a picture's name, to name a file of its regions.
_WORDS = (
    r"roi ?sets?|rois?|annotations?|ann|detections|objects|cells|cp|outlines|seg|masks?|labels?|gt|points"
)
_ADDED_WORDS = re.compile(rf"^(?:{_WORDS})(?:[-_. ]+|$)|(?:[-_. ]+(?:{_WORDS}|edited)){{1,3}}$")
_NAME_AND_MORE = re.compile(r"(.+?\.[a-z]\w{2,3})(?: - |_)[^#]*$")
# ImageJ's name for a region, and so for its file.
_ROI_NAME = re.compile(r"\d{4,5}(-\d{4,5}){1,2}(-\d+)?")
# No folder tree is this deep, so what comes before these last parts of a path cannot matter.
_MAX_PARTS = 64


class Match(NamedTuple):
    image: ImageInfo
    # False where only the end of a path agrees, so that a better claim to the image overrules it.
    is_firm: bool
    # Of the image. Only an export can name a later one.
    page: int = 0


def folders_above(path: str) -> Iterator[str]:
    """From the path's own folder up to the root, which is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _endings(path: str) -> list[str]:
    """From the whole path down to its last part."""
    parts = path.split("/")[-_MAX_PARTS:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _twin(path: str) -> str:
    """The same for labels/val/a and images/val/a."""
    *folders, name = path.split("/")
    return "/".join([*(folder for folder in folders if not _KIND_FOLDER.fullmatch(folder)), name])


def _written_path(text: str) -> str:
    """A path as any system writes it, with "/"."""
    text = text.strip().replace("\\", "/")
    return posixpath.normpath(unquote(text.partition("?")[0]) if "://" in text else text) if text else ""


def _beside(file: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), path))


class ImageFinder:
    def __init__(self, images: Sequence[ImageInfo]) -> None:
        self._exact = {image.path: image for image in images}
        # These three have folded keys, each both with and without the image's suffix.
        self._by_path: dict[str, list[ImageInfo]] = defaultdict(list)
        self._by_twin: dict[str, list[ImageInfo]] = defaultdict(list)
        self._by_ending: dict[str, list[ImageInfo]] = defaultdict(list)
        self._by_folder: dict[str, list[ImageInfo]] = defaultdict(list)
        for image in images:
            stem = _stem(folded(image.path))
            self._by_folder[posixpath.dirname(stem)].append(image)
            for key in {folded(image.path), stem, stem.removesuffix(".ome")}:
                self._by_path[key].append(image)
                self._by_twin[_twin(key)].append(image)
                for ending in _endings(key):
                    self._by_ending[ending].append(image)
        self._twin_folders = {posixpath.dirname(twin) for twin in self._by_twin}
        self._folder_names = {name for folder in self._twin_folders for name in folder.split("/")}
        self._namesakes: dict[str, dict[tuple[str, str], list[ImageInfo]]] = {}

    def has_image_named_like(self, file: str) -> bool:
        return _twin(_stem(folded(file))) in self._by_twin

    def find(self, file: str, sheet: Sheet, is_sidecar: bool) -> Match:
        """Raises a Fault where there is no such image, or more than one."""
        if stamp := sheet.stamp:
            # An export may lie anywhere, so its own name and place say nothing.
            name, match = stamp.path, self._stamped(file, stamp)
        elif sheet.picture:
            image = self._exact.get(name := sheet.picture)
            match = Match(image, True) if image else None
        elif is_sidecar:
            name = _written_path(sheet.name)
            match = self._for_sidecar(file, name, sheet)
            match = match or (self._for_nameless(file) if sheet.is_nameless else None)
        else:
            name = _written_path(sheet.name)
            image = self._exact.get(_beside(file, sheet.name))
            names = (self._named(file, _written_path(one)) for one in (sheet.name, *sheet.aliases))
            match = Match(image, True) if image else next(filter(None, names), None)
        if match is None and sheet.is_nameless and not stamp:
            raise Fault("no image has this file's name; name it after its picture")
        if match is None:
            raise Fault(f"the image {quoted(name or posixpath.basename(_stem(file)))} is missing")
        return match

    def _stamped(self, file: str, stamp: Stamp) -> Match | None:
        """The original if it is here, or else the picture that was exported for it."""
        image = self._exact.get(_beside(file, stamp.link))
        if not image and stamp.copy and (copy := self._exact.get(_beside(file, stamp.copy))):
            return Match(copy, True)
        image = image or self._exact.get(stamp.path)
        match = Match(image, True) if image else self._named(file, stamp.path)
        return match._replace(page=stamp.page) if match else None

    def _for_sidecar(self, file: str, name: str, sheet: Sheet) -> Match | None:
        link = _written_path(sheet.link)
        if "/" in link and (image := self._at(_beside(file, link))):
            return Match(image, True)
        # Files are renamed together with their images, while the name inside goes stale.
        own = _stem(folded(file))
        if paired := self._by_path.get(own) or self._by_twin.get(_twin(own)):
            stated = folded(posixpath.basename(name))
            agreeing = [image for image in paired if folded(posixpath.basename(image.path)) == stated]
            return Match(_only(agreeing or paired, _stem(file)), True)
        if name and (image := self._at(_beside(file, name))):
            return Match(image, True)
        # The folder inside is a hint where it leads to an image, and as often stale.
        filed = _written_path(f"{sheet.folder}/{name}")
        match = self._named(file, filed if folded(filed) in self._by_ending else name) if name else None
        match = match or self._by_last_parts(file, _twin(own))
        return Match(match.image, False) if match else None

    def _for_nameless(self, file: str) -> Match | None:
        """For a_rois.zip, a/0012-0345.roi, or a RoiSet.zip beside one picture."""
        folder, name = posixpath.split(_stem(folded(file)))
        # QuPath adds the series to a slide's whole name, as in "a.svs - 20x".
        slide = _NAME_AND_MORE.match(name)
        if slide and (image := self._at(posixpath.join(folder, slide[1]))) and not image.later_pages:
            return Match(image, True)
        if (bare := "" if _ROI_NAME.fullmatch(name) else _ADDED_WORDS.sub("", name)) == name:
            return None
        if not bare and len(beside := self._by_folder.get(folder, [])) == 1:
            return Match(beside[0], True)
        if not bare:
            folder, name = posixpath.split(folder)
            bare = _ADDED_WORDS.sub("", name)
        return self._for_sidecar(posixpath.join(folder, f"{bare}.roi"), "", Sheet()) if bare else None

    def _at(self, path: str) -> ImageInfo | None:
        if path in self._exact:
            return self._exact[path]
        images = self._by_path.get(folded(path))
        return _only(images, path) if images else None

    def _named(self, file: str, name: str) -> Match | None:
        for folder in folders_above(file):
            if image := self._at(posixpath.normpath(posixpath.join(folder, name))):
                return Match(image, True)
        if match := self._by_last_parts(file, folded(name)):
            return match
        # The images may have been converted to another type since.
        match = self._by_last_parts(file, _stem(folded(name)))
        return Match(match.image, False) if match else None

    def _by_last_parts(self, file: str, path: str) -> Match | None:
        ending = next((ending for ending in _endings(path) if ending in self._by_ending), None)
        if ending is None:
            return None
        file = folded(file)
        image = self._nearest(file, ending)
        image_folders = folded(image.path).split("/")[:-1]
        # The image of "north/1.jpg" is gone, not moved, if north is there and this one lies in south.
        dropped = path.removesuffix(ending).rstrip("/").rpartition("/")[2]
        if dropped and dropped in self._folder_names and dropped not in image_folders:
            return None
        # Likewise a file that belongs to one folder of images does not speak for another's.
        home = posixpath.dirname(_twin(file))
        is_elsewhere = home not in folders_above(_twin(folded(image.path)))
        if "/" not in ending and home in self._twin_folders and is_elsewhere:
            return None
        return Match(image, ending == path)

    def _nearest(self, file: str, ending: str) -> ImageInfo:
        """Of images that end alike: the one in the file's branch, or in a folder that its path mentions."""
        images = self._by_ending[ending]
        if len(images) == 1:
            return images[0]
        if ending not in self._namesakes:
            # Indexed once by folder above and folder name, since every image may be called frame.png.
            self._namesakes[ending] = defaultdict(list)
            for image in images:
                path = folded(image.path)
                for folder in folders_above(path):
                    for word in {"", *_twin(path).split("/")[:-1]}:
                        self._namesakes[ending][folder, word].append(image)
        index = self._namesakes[ending]
        branch = next(folder for folder in folders_above(file) if (folder, "") in index)
        words = {*file.split("/"), *re.split(r"[\W_]+", _stem(file)), posixpath.basename(_stem(file))}
        mentioned = {found[0] for word in words if len(found := index.get((branch, word), [])) == 1}
        return mentioned.pop() if len(mentioned) == 1 else _only(index[branch, ""], ending)


def _only(images: Sequence[ImageInfo], path: str) -> ImageInfo:
    """The one image, or among a few the one whose name has the same letter case."""
    if len(images) == 1:
        return images[0]
    alike = [image for image in images[:8] if path in (image.path, _stem(image.path))]
    if len(alike) == 1:
        return alike[0]
    raise Fault(f"the image could be {quoted(images[0].path)} or {quoted(images[1].path)}")
