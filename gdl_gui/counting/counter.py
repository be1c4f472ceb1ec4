"""Makes counts, and keeps them up to date with the user's corrections."""

import io
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from typing import IO

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, write_whole
from gdl_gui.base.progress import Pace, Progress, silent
from gdl_gui.counting.changes import Proofreading
from gdl_gui.counting.count import Count, CountedPicture
from gdl_gui.counting.objects import Corrections, Detected
from gdl_gui.counting.recipes import Recipe, Taught
from gdl_gui.counting.rules import LEAST_THRESHOLD, Rules
from gdl_gui.counting.teaching import Teacher
from gdl_gui.finding.cache import SearchCache
from gdl_gui.finding.detecting import logit_of
from gdl_gui.finding.looking import LookingTask, look_at
from gdl_gui.finding.query import TrainedClass
from gdl_gui.regions.records import Image
from gdl_gui.storage.count_settings import RECIPE, RULES
from gdl_gui.storage.labels import Saved
from gdl_gui.storage.store import Store

# Each fold is one more teaching.
_MOST_FOLDS = 3


class Counter(Proofreading):
    """`Library.counter`. `in_stages` and `with_trust` belong on a worker thread, and the rest is quick."""

    def __init__(self, store: Store, cache: SearchCache) -> None:
        super().__init__(store)
        self._cache, self._teacher = cache, Teacher(store)
        # The recipe in use as it was last read, with the stamp that it was stored under.
        self._recipe: tuple[str, Recipe] | None = None
        self._trained: tuple[TrainedClass, ...] = ()

    def rules(self) -> Rules:
        """Those that the library keeps. A new one has no classes."""
        return Rules(**self._store.database.setting(RULES, {}))

    def set_rules(self, rules: Rules) -> None:
        """Keeps `rules` in the library; in a read-only one, until it is closed."""
        _require_channels_of(self.recipe(), rules)
        self._store.database.set_setting(RULES, asdict(rules))

    def recipe(self) -> Recipe | None:
        """The one in use. Its classes are not taught again, whatever is corrected."""
        if not (stamp := self._store.database.setting(RECIPE)):
            return None
        if not self._recipe or self._recipe[0] != stamp:
            content = self._store.database.document("recipe", "") or b""
            self._recipe = stamp, Recipe.read(io.BytesIO(content))
        return self._recipe[1]

    def use_recipe(self, path: PathLike | IO[bytes] | None) -> None:
        """Counts by the rules and detectors in the file `path` from now on. With None, by the saved boxes."""
        database, recipe = self._store.database, None if path is None else Recipe.read(path)
        with database.transaction():
            database.set_document("recipe", "", recipe and recipe.to_bytes())
            database.set_setting(RECIPE, recipe and secrets.token_hex(8))
            if recipe:
                database.set_setting(RULES, asdict(recipe.rules))

    def save_recipe(self, path: PathLike, count: Count) -> None:
        """Writes the rules and detectors of `count` to the file `path`."""
        labels = {one.trained.label for one in count.taught}
        for label in (label for label in count.classes if label not in labels):
            raise InputError(f"The class {label!r} has not been taught yet, so it cannot go in a recipe.")
        if not count.classes or count.is_untaught:
            raise InputError("There is no taught detector to put in a recipe yet.")
        taught = tuple(one for one in count.taught if one.trained.label in count.classes)
        accuracy = {**(count.recipe.accuracy if count.recipe else {}), **count.accuracy()}
        write_whole(path, Recipe(count.rules, taught, accuracy).to_bytes())

    def in_stages(
        self,
        first: Image | None = None,
        progress: Progress = silent,
        *,
        rules: Rules | None = None,
        recipe: Recipe | None = None,
        executor: Executor | None = None,
    ) -> Iterator[Count]:
        """Counts of ever more pictures. Before that, it teaches each class whose boxes or checks changed.

        first: the picture to look at first.
        rules, recipe: in place of both of the library's own.
        executor: where pictures are looked at.
        """
        if self._store.matrix_side:
            raise InputError("This library holds imported matrices, which have no objects to count.")
        if rules is None:
            rules, recipe = self.rules(), self.recipe()
        _require_channels_of(recipe, rules)
        taught = self._taught(rules, recipe, progress)
        count = self._under(Count(rules, taught, {}, 0, recipe), rules)
        images = sorted(count.images, key=lambda image: not first or image.id != first.id)
        # The cache knows detectors by this very tuple.
        trained = tuple(one.trained for one in taught)
        if list(map(id, trained)) != list(map(id, self._trained)):
            self._trained = trained
        looked, pace = {}, Pace()
        for image, found in self._look(self._trained, images, progress, executor):
            corrections = count.pictures[image.id].corrections
            looked[image.id] = CountedPicture.of(image, found, corrections, rules.classes, found is None)
            if (pace.is_due or len(looked) == 1) and len(looked) < len(images):
                with pace.showing():
                    yield replace(count, pictures={**count.pictures, **looked})
        yield replace(count, pictures={**count.pictures, **looked})

    def refreshed(self, count: Count) -> Count:
        """The detections of `count` under the library's present boxes, corrections, checks and rules."""
        return self._under(count, self.rules())

    def with_trust(self, count: Count, progress: Progress = silent) -> Count:
        """`count`, able to tell its `accuracy`.

        The checked pictures are parted into up to three groups. Each is looked at by detectors that are
        taught without it.
        """
        own = [one for one in count.taught if not count.is_from_recipe(one.trained.label)]
        fixed = [one.trained for one in count.taught if count.is_from_recipe(one.trained.label)]
        labels = {one.trained.label for one in own}
        checked = [one.image for one in count.pictures.values() if one.corrections.checked & labels]
        held_out: dict[int, Detected] = {}
        for number in range(folds := min(len(checked), _MOST_FOLDS)):
            images = checked[number::folds]
            ids = {image.id for image in images}
            trained = [self._teacher.taught_without(one, ids, progress) for one in own]
            looks = self._look((*fixed, *filter(None, trained)), images, progress)
            held_out |= {image.id: found for image, found in looks if found}
        return replace(count, held_out=held_out)

    def _taught(self, rules: Rules, recipe: Recipe | None, progress: Progress) -> tuple[Taught, ...]:
        known = {one.trained.label: one for one in (recipe.taught if recipe else ())}
        if labels := [label for label in rules.classes if label not in known]:
            known |= {one.trained.label: one for one in self._teacher.taught(labels, rules, progress)}
        return tuple(known[label] for label in rules.classes if label in known)

    def _look(
        self,
        trained: tuple[TrainedClass, ...],
        images: Sequence[Image],
        progress: Progress,
        executor: Executor | None = None,
    ) -> Iterator[tuple[Image, Detected | None]]:
        if not trained:
            return ((image, Detected()) for image in images)
        labels, task = tuple(one.label for one in trained), LookingTask(trained, logit_of(LEAST_THRESHOLD))
        looks = look_at(self._store, self._cache, task, images, progress, executor)
        return ((image, found and Detected(labels, found)) for image, found in looks)

    def _under(self, count: Count, rules: Rules) -> Count:
        """It works again only on the pictures that have changed."""
        store, pictures = self._store, {}
        changes, saved = store.database.changes(count.serial), defaultdict[int, list[Saved]](list)
        for one in store.labels.saved_on(changes.images):
            saved[one.image].append(one)
        rejected, checks = self._rejections.by_image(changes.images), store.labels.checks.on(changes.images)
        for id, image in store.images.by_id().items():
            old = count.pictures.get(id)
            if not image.is_usable:
                continue
            if id in changes.images:
                corrections = Corrections(tuple(saved[id]), tuple(rejected.get(id, ())), *checks.get(id, ()))
            elif old:
                corrections = old.corrections
            else:
                continue
            if old and (old.image, old.corrections, count.classes) == (image, corrections, rules.classes):
                pictures[id] = old
            elif old and image.has_same_pixels(old.image) and image.rereadings == old.image.rereadings:
                pictures[id] = CountedPicture.of(image, old.found, corrections, rules.classes, old.is_unread)
            else:
                pictures[id] = CountedPicture.of(image, None, corrections, rules.classes)
        return replace(count, rules=rules, pictures=pictures, serial=changes.serial)


def _require_channels_of(recipe: Recipe | None, rules: Rules) -> None:
    if recipe and rules.channels != recipe.rules.channels:
        raise InputError("A recipe's detectors see the channels that they were taught on, and no others.")
