"""Class numbers: those that annotation files give, and those that exports have fixed for good."""

from collections.abc import Collection, Mapping

from gdl_gui.formats.annotations.numbering import numbered
from gdl_gui.formats.annotations.table import FIRST_CLASSES
from gdl_gui.storage.database import Database, from_blob, to_blob


class Classes:
    """Formats start counting at 0 or at 1, and `first` says which of the two numberings is meant."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def given(self) -> dict[str, int]:
        """By annotation files. Two labels may have one number, and then the earlier has the better claim."""
        rows = self._database.read("SELECT * FROM classes ORDER BY rowid")
        return {from_blob(label): number for label, number in rows}

    def set_given(self, classes: Mapping[str, int]) -> None:
        """A label that no file names any more gives up its number to one that is named."""
        with self._database.transaction() as connection:
            kept = {label: number for label, number in self.given().items() if label not in classes}
            connection.execute("DELETE FROM classes")
            rows = [(to_blob(label), number) for label, number in {**classes, **kept}.items()]
            connection.executemany("INSERT INTO classes VALUES (?, ?)", rows)

    def any(self) -> bool:
        return bool(
            self._database.read("SELECT 1 FROM classes UNION ALL SELECT 1 FROM class_numbers LIMIT 1")
        )

    def fix(self, in_use: Collection[str]) -> dict[int, dict[str, int]]:
        """Numbers the labels that have no number yet. Returns every label's number, for each `first`."""
        with self._database.transaction() as connection:
            given, numberings = self.given(), {}
            for first in FIRST_CLASSES:
                rows = connection.execute("SELECT label, number FROM class_numbers WHERE first = ?", (first,))
                fixed = {from_blob(label): number for label, number in rows}
                numberings[first] = numbers = _extended(fixed, given, in_use, first)
                if numbers != fixed:
                    connection.execute("DELETE FROM class_numbers WHERE first = ?", (first,))
                    connection.executemany(
                        "INSERT INTO class_numbers VALUES (?, ?, ?)",
                        [(first, to_blob(label), number) for label, number in numbers.items()],
                    )
        return numberings

    def rename(self, old: str, new: str) -> None:
        """A name that has a number of its own keeps it."""
        self._database.write(
            "UPDATE OR IGNORE class_numbers SET label = ? WHERE label = ?", to_blob(new), to_blob(old)
        )


def _extended(
    fixed: Mapping[str, int], given: Mapping[str, int], in_use: Collection[str], first: int
) -> dict[str, int]:
    owners = {number: label for label, number in fixed.items()}
    for label, number in given.items():
        owner = owners.get(number)
        is_renamed_in_files = label in in_use and owner not in in_use and given.get(owner or "") == number
        if label not in fixed and (owner is None or is_renamed_in_files):
            owners[number] = label
    return numbered({label: number for number, label in owners.items()}, in_use, first)
