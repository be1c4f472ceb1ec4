"""Makes one record of two that turn out to be the same picture, with the boxes and checks of both."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from gdl_gui.regions.records import Image
from gdl_gui.storage.checks import SET_ASIDE
from gdl_gui.storage.database import Database
from gdl_gui.storage.images import Images
from gdl_gui.storage.sketches import Sketches


def follow_copies(database: Database, images: Images) -> None:
    """A labelled file that has gone hands over to an exact copy, unless their boxes disagree."""
    if not (gone := images.missing_and_labelled()):
        return
    with database.transaction():
        files: dict[tuple[object, ...], dict[int, Image]] = defaultdict(dict)
        for image in images.all():
            files[_file_of(image)][image.page] = image
        copies: dict[str, list[dict[int, Image]]] = defaultdict(list)
        for pages in files.values():
            if 0 in pages and pages[0].fingerprint and not pages[0].missing:
                copies[pages[0].fingerprint].append(pages)
        for old in (files[key] for key in dict.fromkeys(map(_file_of, gone))):
            alike = (
                [new for new in copies[old[0].fingerprint] if old.keys() <= new.keys()] if 0 in old else []
            )
            # A namesake first, and then the newest.
            alike.sort(key=lambda new: (new[0].file.name != old[0].file.name, -new[0].id))
            for new in alike:
                if all(_agree(database, old[page], new[page]) for page in old):
                    new.update({page: _merge(database, images, old[page], new[page]) for page in old})
                    break


def keep_boxes(database: Database, images: Images, files: Collection[Path] | None) -> int:
    """Takes these files, or all, for the pictures that had their names. Returns how many were in doubt."""
    with database.transaction():
        sketches, known, settled = Sketches(database), images.by_id(), set()
        for id in sketches.doubts():
            if files is None or known[id].file in files:
                sketches.settle_doubt(id)
                settled.add(known[id].file)
        # Of several that had one name, the last is meant.
        for old, new in {new.id: (old, new) for old, new in reversed(images.replaced())}.values():
            if files is None or new.file in files:
                sketches.settle_doubt(_merge(database, images, old, new).id)
                settled.add(new.file)
    return len(settled)


def _file_of(image: Image) -> tuple[object, ...]:
    return image.missing, image.root, image.path, image.status


def _agree(database: Database, old: Image, new: Image) -> bool:
    """Whether merging would neither drop a label nor put two sets of annotations on one picture."""
    ((has_clash, is_annotated, lacks_some),) = database.read(
        "SELECT EXISTS (SELECT 1 FROM edits AS a JOIN edits AS b USING (x, y, w, h)"
        "   WHERE a.image = ?1 AND b.image = ?2 AND a.label IS NOT b.label),"
        " EXISTS (SELECT 1 FROM annotations WHERE image = ?2),"
        " EXISTS (SELECT x, y, w, h, label FROM annotations WHERE image = ?1"
        "   EXCEPT SELECT x, y, w, h, label FROM annotations WHERE image = ?2)",
        old.id,
        new.id,
    )
    return not has_clash and not (is_annotated and lacks_some)


def _merge(database: Database, images: Images, old: Image, new: Image) -> Image:
    """The old record, with its region ids, takes the new one's file, unless the user has edited the new."""
    keeps_new = bool(database.read("SELECT 1 FROM edits WHERE image = ? LIMIT 1", new.id))
    kept, dropped = (new, old) if keeps_new else (old, new)
    for table, columns in (
        ("edits", ", x, y, w, h, label, source, traits, outline"),
        ("annotations", ", x, y, w, h, label, file, traits, outline"),
        ("rejections", ", x, y, w, h, label"),
        ("checks", ""),
        ("checked_labels", ", label"),
    ):
        query = f"INSERT OR IGNORE INTO {table} SELECT ?{columns} FROM {table} WHERE image = ?"
        database.write(query, kept.id, dropped.id)
    database.write(
        "UPDATE OR IGNORE documents SET name = CAST(? AS BLOB)"
        " WHERE kind IN ('calibration', ?) AND name = CAST(? AS BLOB)",
        kept.id,
        SET_ASIDE,
        dropped.id,
    )
    database.note_changes([kept.id])
    if not keeps_new:
        for table in ("shards", "sketches"):
            database.write(f"DELETE FROM {table} WHERE image = ?", old.id)
            database.write(f"UPDATE {table} SET image = ? WHERE image = ?", old.id, new.id)
    images.forget([dropped])
    merged = new._replace(id=kept.id, key=kept.key, moved=new.moved or old.moved or old.file != new.file)
    # A copy under another name is often excluded just because it is one.
    merged = merged._replace(excluded=new.excluded or (old.excluded and old.file == new.file))
    images.update(kept, **merged._asdict())
    return merged
