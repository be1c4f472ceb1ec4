"""Where a library keeps how it counts, and how that follows a label that is renamed or merged."""

import json

from gdl_gui.regions.boxes import Box
from gdl_gui.storage.database import Database
from gdl_gui.storage.rejections import Rejection, Rejections

# The settings that hold the fields of `Rules`, and the stamp of the recipe in use.
RULES, RECIPE = "count rules", "recipe"
# A document under a label that was merged away: where its boxes went, how many, and the removals it brought.
_MERGE = "merge"


def are_counted(database: Database, *labels: str) -> bool:
    return set(labels) <= set(database.setting(RULES, {}).get("classes", ()))


def follow_label(database: Database, old: str, new: str, boxes: int, is_renamed: bool) -> None:
    """All the `boxes` of `old` have gone to `new`, which had others unless it `is_renamed`."""
    rules = database.setting(RULES, {})
    classes = rules.get("classes", ())
    # A recipe's classes are its own, and are counted with or without boxes.
    if old in classes and database.setting(RECIPE):
        return
    if new in classes or not is_renamed:
        brought = [(one.image, one.box) for one in Rejections(database).copy(old, new)]
        merge = {"into": new, "boxes": boxes, "brought": brought}
        database.set_document(_MERGE, old, json.dumps(merge).encode())
        return
    Rejections(database).rename(old, new)
    if old in classes:
        rules["classes"] = [new if label == old else label for label in classes]
        if old in rules["thresholds"]:
            rules["thresholds"][new] = rules["thresholds"].pop(old)
        database.set_setting(RULES, rules)


def was_merged(database: Database, label: str, into: str, boxes: int) -> bool:
    """Whether `label` last lost just so many `boxes`, which were all that it had, to the label `into`."""
    merge = json.loads(database.document(_MERGE, label) or b"{}")
    return (merge.get("into"), merge.get("boxes")) == (into, boxes)


def undo_merge(database: Database, label: str) -> None:
    """Takes back the removals that `label` brought. It has kept its own all along."""
    merge = json.loads(database.document(_MERGE, label) or b"{}")
    Rejections(database).remove(Rejection(id, Box(*box), merge["into"]) for id, box in merge["brought"])
    database.set_document(_MERGE, label, None)
