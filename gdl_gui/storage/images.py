"""The folders of a library, their images, and the files that could not be used."""

import hashlib
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gdl_gui.base.errors import InputError
from gdl_gui.formats.pixels import Header
from gdl_gui.regions.records import Image, Problem, Status
from gdl_gui.storage.database import CHANGED_SINCE, Database, from_blob, to_blob
from gdl_gui.storage.walking import reaches

# A pixel size or channel names that were typed for one picture are a document under its id.
_IS_CALIBRATED = (
    "EXISTS (SELECT 1 FROM documents WHERE kind = 'calibration' AND name = CAST(images.id AS BLOB))"
)
_IS_LABELLED = "({} OR {})".format(
    _IS_CALIBRATED,
    " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} WHERE image = images.id)"
        for table in ("edits", "annotations", "checks", "rejections")
    ),
)

# The last is a document under the picture's id, too.
_FIELDS = (
    f"{', '.join(Image._fields[:-1])}, coalesce((SELECT CAST(content AS INTEGER) FROM documents"
    " WHERE kind = 'rereadings' AND name = CAST(images.id AS BLOB)), 0)"
)


class Images:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: tuple[int, dict[int, Image]] = 0, {}
        self._catching_up = threading.Lock()

    def roots(self) -> dict[Path, int]:
        return {
            Path(from_blob(path)): id
            for id, path in self._database.read("SELECT id, path FROM roots ORDER BY 1")
        }

    def add_root(self, folder: Path) -> None:
        """A folder inside a known one adds nothing. One that contains known ones takes their images over."""
        with self._database.transaction() as connection:
            roots = self.roots()
            if any(reaches(root, folder) for root in roots):
                return
            self._database.require_writable()
            new = connection.execute("INSERT INTO roots (path) VALUES (?)", (to_blob(str(folder)),)).lastrowid
            for root in (root for root in roots if reaches(folder, root)):
                prefix, old = to_blob(f"{root.relative_to(folder).as_posix()}/"), roots[root]
                connection.execute(
                    "UPDATE annotations SET file = CAST(? || file AS BLOB)"
                    " WHERE image IN (SELECT id FROM images WHERE root = ?)",
                    (prefix, old),
                )
                connection.execute(
                    "UPDATE images SET root = ?, path = CAST(? || path AS BLOB) WHERE root = ?",
                    (new, prefix, old),
                )
                connection.execute("DELETE FROM roots WHERE id = ?", (old,))

    def relink(self, old: Path, new: Path) -> None:
        self._database.require_writable()
        roots = self.roots()
        if old not in roots:
            raise InputError(f"{old} is not one of this library's folders: {', '.join(map(str, roots))}.")
        if any(reaches(root, new) or reaches(new, root) for root in roots if root != old):
            raise InputError(f"{new} overlaps another of this library's folders.")
        with self._database.transaction() as connection:
            connection.execute("UPDATE roots SET path = ? WHERE id = ?", (to_blob(str(new)), roots[old]))
            # So that they count as changed.
            connection.execute("UPDATE images SET root = root WHERE root = ?", (roots[old],))

    def all(self) -> list[Image]:
        return list(self.by_id().values())

    def files(self) -> list[list[Image]]:
        """The pages of each file that is not missing."""
        files: dict[tuple[Path, str], list[Image]] = {}
        for image in self.all():
            if not image.missing:
                files.setdefault((image.root, image.path), []).append(image)
        return list(files.values())

    def by_id(self) -> Mapping[int, Image]:
        """In order of folder, path and page. Only what has changed since the last call is read."""
        # A second reader waits for the first one's answer, rather than slow it by doing the same.
        with self._catching_up:
            return self._caught_up()

    def _caught_up(self) -> dict[int, Image]:
        serial, known = self._known
        changes = self._database.changes(serial)
        if not changes.images:
            return known
        fresh = {image.id: image for image in self._select(f"WHERE id IN {CHANGED_SINCE}", serial)}
        images = known | fresh
        for id in changes.images - fresh.keys():
            images.pop(id, None)
        if any(id not in known or _place(known[id]) != _place(image) for id, image in fresh.items()):
            ranks = self.roots()
            ordered = sorted(images.values(), key=lambda one: (ranks.get(one.root, 0), *_place(one)[1:]))
            images = {image.id: image for image in ordered}
        if not self._database.is_writing:
            self._known = changes.serial, images
        return images

    def with_key(self, key: str) -> Image | None:
        return next(iter(self._select("WHERE key = ?", key)), None)

    def at(self, file: Path, page: int) -> Image | None:
        """The image that a path names: as a file, or else relative to one of the library's folders."""
        absolute = file.absolute()
        for root, id in self.roots().items():
            spellings = (absolute, absolute.parent.resolve() / file.name, absolute.resolve())
            paths = [path.relative_to(root) for path in spellings if path.is_relative_to(root)]
            for path in paths if file.exists() else [*paths, file]:
                condition = (
                    "WHERE root = ? AND path = ? AND (page = ? OR sample_type = 'matrix') ORDER BY missing"
                )
                for image in self._select(condition, id, to_blob(path.as_posix()), page):
                    return image
        return None

    def add(self, root: Path, entries: Iterable[tuple[str, int, Status]]) -> None:
        """Registers (path, page, status)."""
        with self._database.transaction() as connection:
            id = self.roots()[root]
            for path, page, status in entries:
                blob, attempt = to_blob(path), 0
                while not connection.execute(
                    "INSERT OR IGNORE INTO images (key, root, path, page, size, modified, touched)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (_key(blob, page, attempt), id, blob, page, *status),
                ).rowcount:
                    attempt += 1

    def update(self, image: Image, **changes: Any) -> None:
        values = {name: value for name, value in changes.items() if getattr(image, name) != value}
        if "rereadings" in values:
            with self._database.transaction():
                self._database.set_document("rereadings", str(image.id), b"%d" % values.pop("rereadings"))
                self._database.note_changes([image.id])
        if "root" in values:
            values["root"] = self.roots()[values["root"]]
        for name in values.keys() & {"path", "problem"}:
            values[name] = to_blob(values[name])
        if values:
            assignments = ", ".join(f"{name} = ?" for name in values)
            self._database.write(f"UPDATE images SET {assignments} WHERE id = ?", *values.values(), image.id)

    def start_afresh(self, pages: Sequence[Image], status: Status) -> None:
        """For a file whose content has changed: its boxes and labels stay, and all else is learnt again."""
        for image in pages:
            self.update(image, **status._asdict(), fingerprint="", width=0, missing=False, problem="")
            self.drop_rows(image)

    def drop_rows(self, image: Image) -> None:
        """Takes it out of every descriptor's index, so that it is described again."""
        self._database.write("DELETE FROM shards WHERE image = ?", image.id)

    def set_pages(self, pages: Sequence[Image], headers: Sequence[Header], problem: str) -> None:
        """Makes a file's pages those of its headers, or notes why it has none."""
        if len(headers) > 1:
            pages = self._with_pages(pages[0], len(headers))
        for image in pages:
            if image.page < len(headers):
                self.update(image, problem="", **headers[image.page]._asdict())
            else:
                self.update(image, problem=problem, missing=not problem)

    def pages_of(self, image: Image, missing: bool = False) -> list[Image]:
        """The records of its file, or with `missing` those of pages and files that once had its name."""
        place = self.roots()[image.root], to_blob(image.path)
        return self._select("WHERE root = ? AND path = ? AND missing = ? ORDER BY page", *place, missing)

    def first_page(self, image: Image) -> Image:
        """Of its file. A page that the file has lost stands for itself."""
        condition = "WHERE root = ? AND path = ? AND page = 0 AND (missing, size, modified) = (?, ?, ?)"
        place = self.roots()[image.root], to_blob(image.path)
        return next(iter(self._select(condition, *place, image.missing, image.size, image.modified)), image)

    def _with_pages(self, first: Image, count: int) -> list[Image]:
        """A page that the file had lost comes back with its labels."""
        records = self.pages_of(first, missing=True) + self.pages_of(first)
        # If a whole file of this name is missing, the missing pages are that one's.
        is_successor = any(one.missing and not one.page for one in records)
        known = {one.page: one for one in records if not (one.missing and is_successor)}
        self.start_afresh([one for one in known.values() if one.missing and one.page < count], first.status)
        self.add(first.root, [(first.path, page, first.status) for page in range(count) if page not in known])
        return self.pages_of(first)

    def annotations_signature(self, root: Path) -> str | None:
        """Of the files and images as they were when the folder's annotations were last read."""
        found = self._database.read("SELECT annotations_read FROM roots WHERE path = ?", to_blob(str(root)))
        return found[0][0] if found else None

    def set_annotations_signature(self, root: Path, signature: str) -> None:
        self._database.write(
            "UPDATE roots SET annotations_read = ? WHERE path = ?", signature, to_blob(str(root))
        )

    def forget(self, images: Iterable[Image]) -> None:
        """With their boxes and checks."""
        self._database.write_many("DELETE FROM images WHERE id = ?", [(image.id,) for image in images])

    def forget_missing(self) -> int:
        """Drops missing images that carry no box and no check. Returns how many."""
        with self._database.transaction() as connection:
            return connection.execute(f"DELETE FROM images WHERE missing AND NOT {_IS_LABELLED}").rowcount

    def is_labelled(self, image: Image) -> bool:
        """Whether it carries anything that someone made: a box, a deletion or a check."""
        return bool(self._database.read(f"SELECT 1 FROM images WHERE id = ? AND {_IS_LABELLED}", image.id))

    def missing_and_labelled(self) -> list[Image]:
        return self._select(f"WHERE missing AND {_IS_LABELLED}")

    def lost_pages(self) -> list[Image]:
        """The labelled pages that are no longer in their file, though the file is there."""
        namesake = (
            "SELECT 1 FROM images AS b WHERE (b.root, b.path, b.missing) = (images.root, images.path, 0)"
        )
        return self._select(
            f"WHERE missing AND page AND sample_type != 'matrix' AND {_IS_LABELLED}"
            f" AND EXISTS ({namesake}) AND NOT EXISTS ({namesake} AND b.page = images.page)"
        )

    def successions(self) -> list[tuple[int, int]]:
        """The ids of each image that has gone or moved without its annotations, and of one with its name."""
        return self._database.read(
            "SELECT old.id, new.id FROM ("
            "   SELECT id, root, path, page FROM images WHERE missing UNION"
            "   SELECT id, former.root, former.path, page FROM former_names AS former"
            "   JOIN images ON id = image WHERE moved"
            ") AS old JOIN images AS new USING (root, path, page) WHERE old.id != new.id"
        )

    def replaced(self) -> list[tuple[Image, Image]]:
        """Each missing, labelled image whose name another picture has, and that picture."""
        rows = self._database.read(
            "SELECT images.id, other.id FROM images JOIN images AS other USING (root, path, page)"
            f" WHERE images.missing AND NOT other.missing AND {_IS_LABELLED} ORDER BY 1 DESC"
        )
        known = self.by_id() if rows else {}
        return [(known[old], known[new]) for old, new in rows if old in known and new in known]

    def problems(self) -> list[Problem]:
        roots = {id: root for root, id in self.roots().items()}
        rows = self._database.read(
            "SELECT root, path, reason FROM problems UNION"
            " SELECT root, path, problem FROM images WHERE length(problem) AND NOT missing ORDER BY 1, 2"
        )
        return [Problem(roots[root], from_blob(path), from_blob(reason)) for root, path, reason in rows]

    def set_problems(self, root: Path, stage: str, problems: Sequence[tuple[str, str]]) -> None:
        with self._database.transaction() as connection:
            id = self.roots()[root]
            connection.execute("DELETE FROM problems WHERE root = ? AND stage = ?", (id, stage))
            rows = [(id, stage, to_blob(path), to_blob(reason)) for path, reason in problems]
            connection.executemany("INSERT INTO problems VALUES (?, ?, ?, ?)", rows)

    def _select(self, clause: str, *values: Any) -> list[Image]:
        rows = self._database.read(f"SELECT {_FIELDS} FROM images {clause}", *values)
        roots = {id: root for root, id in self.roots().items()}
        return [
            Image._make(
                (
                    *row[:2],
                    roots[row[2]],
                    from_blob(row[3]),
                    *row[4:-3],
                    from_blob(row[-3]),
                    bool(row[-2]),
                    row[-1],
                )
            )
            for row in rows
            if row[2] in roots
        ]


def _key(path: bytes, page: int, attempt: int) -> str:
    return hashlib.blake2b(b"%d %d %b" % (attempt, page, path), digest_size=6).hexdigest()


def _place(image: Image) -> tuple[Path, str, int]:
    """Matrices keep the order of their rows, whatever their names."""
    return image.root, "" if image.is_matrix else image.path, image.page
