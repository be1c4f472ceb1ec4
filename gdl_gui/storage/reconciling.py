"""Works out which files are new, changed, renamed or gone, and brings the image records into line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.images import content_fingerprint
from gdl_gui.regions.records import Image, Status
from gdl_gui.storage.database import Database
from gdl_gui.storage.images import Images
from gdl_gui.storage.sketches import Sketches, Verdict

Place = tuple[Path, str]
# The pages of one file.
Pages = list[Image]

# Among identical files, the same path comes first and then the same name.
_LIKENESSES: tuple[Callable[[str], str], ...] = (str, lambda path: path.rpartition("/")[2], lambda _: "")


def reconcile(
    database: Database, images: Images, folders: Mapping[Path, Mapping[str, Status]], progress: Progress
) -> None:
    """Files that have gone or changed are matched by content with files that are new or changed."""
    on_disk = {(root, path): files[path] for root, files in folders.items() for path in sorted(files)}
    before = images.by_id()
    settled, displaced, arrived = _compare(before.values(), folders, on_disk)
    identities = _identify(displaced, arrived, progress)
    sketches = Sketches(database)
    verdicts = _judge(images, sketches, displaced, arrived, identities, progress)
    with database.transaction():
        # Another process may have scanned while the files were being read.
        if (now := images.by_id()) is not before:
            settled, displaced, arrived = _compare(now.values(), folders, on_disk)
        matches = _match(displaced, {place: identities.get(place, "") for place in arrived})
        for place, pages in (settled | matches).items():
            arrived.pop(place, None)
            for image in pages:
                moved = image.moved or place != (image.root, image.path)
                status = on_disk[place]._asdict()
                images.update(image, root=place[0], path=place[1], missing=False, moved=moved, **status)
        matched = {pages[0].id for pages in matches.values()}
        for pages in (pages for pages in displaced if pages[0].id not in matched):
            place, verdict = (pages[0].root, pages[0].path), verdicts.get(pages[0].id, Verdict(True))
            if place in arrived and verdict.is_same and not pages[0].page:
                sketches.note_doubt(pages[0], verdict.doubt)
                images.start_afresh(pages, arrived.pop(place))
            else:
                for image in pages:
                    images.update(image, missing=True, **sketches.last_seen(image))
        for root in images.roots():
            images.add(root, ((path, 0, status) for (at, path), status in arrived.items() if at == root))


def _judge(
    images: Images,
    sketches: Sketches,
    displaced: list[Pages],
    arrived: Mapping[Place, Status],
    identities: Mapping[Place, str],
    progress: Progress,
) -> dict[int, Verdict]:
    """By its first page's id: whether each labelled file whose name holds new content was only edited."""
    matches = _match(displaced, {place: identities.get(place, "") for place in arrived})
    matched, unclaimed = {pages[0].id for pages in matches.values()}, arrived.keys() - matches.keys()
    changed = [
        one for one in displaced if one[0].id not in matched and (one[0].root, one[0].path) in unclaimed
    ]
    verdicts = {}
    for done, pages in enumerate(changed):
        progress(step := Step("Comparing changed pictures", done, len(changed)))
        if labelled := list(filter(images.is_labelled, pages)):
            verdicts[pages[0].id] = sketches.judge(labelled, lambda _: progress(step))
    return verdicts


def _compare(
    images: Iterable[Image], roots: Iterable[Path], on_disk: Mapping[Place, Status]
) -> tuple[dict[Place, Pages], list[Pages], dict[Place, Status]]:
    """Records that are back or only need their status noted, records with no such file, and other files."""
    files: dict[tuple[bool, Place, Status], Pages] = defaultdict(list)
    for image in images:
        if image.root in roots:
            files[image.missing, (image.root, image.path), image.status].append(image)
    settled, displaced, arrived = {}, [], dict(on_disk)
    for (missing, place, status), pages in sorted(files.items(), key=lambda item: item[0][0]):
        found = arrived.get(place)
        if found == status or (found and found[:2] == status[:2] and not pages[0].fingerprint):
            del arrived[place]
            if missing or found != status:
                settled[place] = pages
        else:
            displaced.append(pages)
    return settled, displaced, arrived


def _identity(image: Image) -> str:
    """A file that is not indexed yet has no fingerprint, but renaming keeps its size and date."""
    return image.fingerprint or str(image.status[:2])


def _identify(
    displaced: list[Pages], arrived: Mapping[Place, Status], progress: Progress
) -> dict[Place, str]:
    """For the files that could be displaced ones."""
    wanted = Counter(_identity(pages[0]) for pages in displaced)
    sizes = {pages[0].size for pages in displaced}
    candidates = [place for place, status in arrived.items() if status.size in sizes]
    dates = Counter(arrived[place][:2] for place in candidates)
    identities = {}
    for done, place in enumerate(candidates):
        step, date = Step("Recognising moved files", done, len(candidates)), arrived[place][:2]
        progress(step)
        if dates[date] == wanted[str(date)] == 1:
            identities[place] = str(date)
            continue
        with suppress(InputError):
            identities[place] = content_fingerprint(Path(*place), lambda _: progress(step))  # noqa: B023
    return identities


def _match(displaced: list[Pages], identities: Mapping[Place, str]) -> dict[Place, Pages]:
    matches: dict[Place, Pages] = {}
    for likeness in _LIKENESSES if displaced else ():
        wanted: dict[tuple[str, str], list[Pages]] = defaultdict(list)
        matched = {pages[0].id for pages in matches.values()}
        for pages in reversed(displaced):
            if pages[0].id not in matched:
                wanted[_identity(pages[0]), likeness(pages[0].path)].append(pages)
        for place, identity in identities.items():
            if place not in matches and (alike := wanted.get((identity, likeness(place[1])))):
                matches[place] = alike.pop()
    return matches
