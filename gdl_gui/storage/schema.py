"""The tables of a library. Entry n of MIGRATIONS takes format n to n + 1; released entries are never edited.

Paths and labels are BLOBs, since they need not be valid Unicode.
"""

_TABLES_1 = """
    CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE roots (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, annotations_read TEXT);
    CREATE TABLE images (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
        root INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE, path BLOB NOT NULL,
        page INTEGER NOT NULL DEFAULT 0, size INTEGER NOT NULL DEFAULT 0, modified INTEGER NOT NULL DEFAULT 0,
        fingerprint TEXT NOT NULL DEFAULT '', width INTEGER NOT NULL DEFAULT 0,
        height INTEGER NOT NULL DEFAULT 0, orientation INTEGER NOT NULL DEFAULT 1,
        sample_type TEXT NOT NULL DEFAULT '', channels INTEGER NOT NULL DEFAULT 0,
        missing INTEGER NOT NULL DEFAULT 0, moved INTEGER NOT NULL DEFAULT 0,
        touched INTEGER NOT NULL DEFAULT 0, problem BLOB NOT NULL DEFAULT x'');
    CREATE INDEX images_by_path ON images (root, path, page);
    CREATE TABLE matrices (
        image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE, factor BLOB NOT NULL);
    CREATE TABLE annotations (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, x INTEGER NOT NULL, y INTEGER NOT NULL,
        w INTEGER NOT NULL, h INTEGER NOT NULL, label BLOB NOT NULL, file BLOB NOT NULL,
        PRIMARY KEY (image, x, y, w, h, label)) WITHOUT ROWID;
    CREATE TABLE edits (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, x INTEGER NOT NULL, y INTEGER NOT NULL,
        w INTEGER NOT NULL, h INTEGER NOT NULL, label BLOB, source TEXT NOT NULL,
        PRIMARY KEY (image, x, y, w, h)) WITHOUT ROWID;
    CREATE TABLE classes (label BLOB PRIMARY KEY, number INTEGER NOT NULL);
    CREATE TABLE problems (
        root INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE, stage TEXT NOT NULL, path BLOB NOT NULL,
        reason BLOB NOT NULL);
    CREATE TABLE documents (
        kind TEXT NOT NULL, name BLOB NOT NULL, content BLOB NOT NULL, PRIMARY KEY (kind, name));
    CREATE TABLE row_files (
        descriptor TEXT PRIMARY KEY, name TEXT NOT NULL, row_count INTEGER NOT NULL, stamp TEXT NOT NULL);
    CREATE TABLE shards (
        id INTEGER PRIMARY KEY, descriptor TEXT NOT NULL, first_row INTEGER NOT NULL,
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, recipe TEXT NOT NULL,
        automatic INTEGER NOT NULL, checksum INTEGER NOT NULL, boxes BLOB NOT NULL);
    CREATE INDEX shards_by_image ON shards (image, descriptor);
    CREATE TABLE changes (serial INTEGER PRIMARY KEY AUTOINCREMENT, image INTEGER NOT NULL UNIQUE);
"""
# `changes` holds each image once, at its latest change, so that a reader can catch up on only what is new.
_TRIGGERS_1 = "".join(
    f"""
    CREATE TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN
        DELETE FROM changes WHERE image = {row}.{image};
        INSERT INTO changes (image) VALUES ({row}.{image});
    END;
    """
    for table, image in (("images", "id"), ("annotations", "image"), ("edits", "image"), ("shards", "image"))
    for event, row in (("insert", "new"), ("update", "new"), ("delete", "old"))
)

# Checks have two tables, since a picture can be checked before there is any label.
_TABLES_2 = """
    CREATE TABLE checks (image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE);
    CREATE TABLE checked_labels (
        image INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE, label BLOB NOT NULL,
        PRIMARY KEY (image, label)) WITHOUT ROWID;
    CREATE TABLE sketches (
        image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE, fingerprint TEXT NOT NULL,
        size INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL, pixels BLOB NOT NULL);
    CREATE TABLE doubts (
        image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE, fingerprint TEXT NOT NULL,
        reason TEXT NOT NULL);
    CREATE TABLE former_names (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
        root INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE, path BLOB NOT NULL,
        PRIMARY KEY (image, root, path)) WITHOUT ROWID;
    CREATE TRIGGER images_move AFTER UPDATE OF root, path ON images
        WHEN new.moved AND (new.root, new.path) != (old.root, old.path) BEGIN
        INSERT OR IGNORE INTO former_names VALUES (old.id, old.root, old.path);
    END;
    CREATE TABLE backgrounds (image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE);
    CREATE TABLE class_numbers (
        first INTEGER NOT NULL, label BLOB NOT NULL, number INTEGER NOT NULL,
        PRIMARY KEY (first, label), UNIQUE (first, number));
    ALTER TABLE annotations ADD COLUMN traits INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE edits ADD COLUMN traits INTEGER NOT NULL DEFAULT 0;
    UPDATE roots SET annotations_read = NULL;
"""
# Format 1 numbered the classes afresh for each export. They keep what they would have got last.
_CLASS_NUMBERS_2 = "".join(
    f"""
    INSERT OR IGNORE INTO class_numbers SELECT {first}, label, number FROM classes ORDER BY rowid;
    INSERT INTO class_numbers
        SELECT {first}, label, row_number() OVER (ORDER BY label)
            + (SELECT coalesce(max(number), {first} - 1) FROM classes)
        FROM (
            SELECT label FROM classes UNION SELECT label FROM edits WHERE length(label) UNION
            SELECT label FROM annotations AS a WHERE length(label) AND NOT EXISTS
                (SELECT 1 FROM edits WHERE (image, x, y, w, h) = (a.image, a.x, a.y, a.w, a.h))
            EXCEPT SELECT label FROM class_numbers WHERE first = {first});
    """
    for first in (0, 1)
)

# Annotation files are read again, for the outlines that earlier formats left out.
_TABLES_3 = """
    ALTER TABLE annotations ADD COLUMN outline BLOB;
    ALTER TABLE edits ADD COLUMN outline BLOB;
    ALTER TABLE images ADD COLUMN excluded INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE rejections (
        image INTEGER NOT NULL REFERENCES images ON DELETE CASCADE, x INTEGER NOT NULL, y INTEGER NOT NULL,
        w INTEGER NOT NULL, h INTEGER NOT NULL, label BLOB NOT NULL,
        PRIMARY KEY (image, x, y, w, h, label)) WITHOUT ROWID;
    CREATE TABLE read_the_old_way (image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE);
    INSERT INTO read_the_old_way SELECT id FROM images WHERE sample_type NOT IN ('', 'matrix');
    UPDATE roots SET annotations_read = NULL;
"""

MIGRATIONS: list[str] = [_TABLES_1 + _TRIGGERS_1, _TABLES_2 + _CLASS_NUMBERS_2, _TABLES_3]
