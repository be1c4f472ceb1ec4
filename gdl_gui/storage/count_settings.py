"""Where a library keeps how it counts, and how that follows a renamed label."""

from gdl_gui.storage.database import Database
from gdl_gui.storage.rejections import Rejections

# The settings that hold the fields of `Rules`, and the stamp of the recipe in use.
RULES, RECIPE = "count rules", "recipe"


def are_counted(database: Database, *labels: str) -> bool:
    return set(labels) <= set(database.setting(RULES, {}).get("classes", ()))


def rename_counted_class(database: Database, old: str, new: str) -> None:
    """Not if the new name is counted already, nor under a recipe, whose classes are its own."""
    rules = database.setting(RULES, {})
    classes = rules.get("classes", ())
    if new in classes or database.setting(RECIPE):
        return
    Rejections(database).rename(old, new)
    if old in classes:
        rules["classes"] = [new if label == old else label for label in classes]
        if old in rules["thresholds"]:
            rules["thresholds"][new] = rules["thresholds"].pop(old)
        database.set_setting(RULES, rules)
