"""Counting: a part of `Library`."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from gdl_gui.api.searching import Searching
from gdl_gui.base.arguments import FUNCTION, PATH, SEVERAL, choices_for, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike
from gdl_gui.base.progress import Progress, silent
from gdl_gui.counting.count import Count
from gdl_gui.counting.recipes import Recipe
from gdl_gui.finding.lessons import nothing_teaches
from gdl_gui.finding.pipeline import last_stage


class Counting(Searching):
    def count(
        self,
        labels: str | Iterable[str] = (),
        *,
        recipe: PathLike | None = None,
        threshold: float | Mapping[str, float] | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        edges: str | None = None,
        channels: Sequence[int] | None = None,
        accuracy: bool = True,
        executor: Executor | None = None,
        progress: Progress = silent,
    ) -> Count:
        """The objects of some classes in every picture, as the window's Count workspace has them.

        Each class is taught by its saved boxes, corrections and checks, and taught again only when those
        change. Whatever is not given is as the recipe or else the library has it, and stays so there.

        labels: the classes. With none, those last counted in the window, or else every label.
        recipe: a file from `counter.save_recipe`, whose detectors are used as they are.
        threshold: the least confidence, from 0.01 to 1, for all classes or by label.
        min_size, max_size: limits on √(width × height) of an object's box, in pixels.
        edges: "keep" objects that touch the edge, "drop" them, or drop "half": the right and the bottom.
        channels: those that the detector sees, from 0. An empty list means all.
        accuracy: whether to test it on held-out checked pictures, which takes up to three more teachings.
        executor: as for `find`.
        """
        require(SEVERAL, labels=labels)
        require_or_none(PATH, recipe=recipe)
        require(FUNCTION, progress=progress)
        self.catch_up(progress)
        used = self.counter.recipe() if recipe is None else Recipe.read(recipe)
        rules = used.rules if used and recipe is not None else self.counter.rules()
        classes = self._classes_to_count(self._labels_among(labels), rules.classes, used)
        thresholds = {**rules.thresholds, **self._thresholds(threshold, classes)}
        limits = {"min_size": min_size, "max_size": max_size, "edges": edges, "channels": channels}
        given: dict[str, Any] = {name: value for name, value in limits.items() if value is not None}
        rules = replace(rules, classes=classes, thresholds=thresholds, **given)
        count = last_stage(
            self.counter.in_stages(None, progress, rules=rules, recipe=used, executor=executor)
        )
        return self.counter.with_trust(count, progress) if accuracy else count

    def _classes_to_count(
        self, asked: Sequence[str], usual: Sequence[str], recipe: Recipe | None
    ) -> tuple[str, ...]:
        boxed, images = self.store.labels.counts_by_image(), self.store.images.by_id()
        in_recipe, existing = recipe.rules.classes if recipe else (), {label for _, label, _ in boxed}
        # Any other class would have no detector, and its zeros would pass for a count.
        known = [*sorted({label for id, label, _ in boxed if images[id].is_usable}), *in_recipe]
        kept = [label for label in usual if label in existing or label in in_recipe]
        if not (classes := tuple(asked or kept or known or sorted(existing))):
            raise InputError("There is nothing to count yet: save a box with a label, or give a recipe.")
        for label in (label for label in classes if label not in known):
            raise nothing_teaches(label, {*existing, *in_recipe})
        return classes

    def _thresholds(self, threshold: Any, classes: Sequence[str]) -> dict[str, Any]:
        if not isinstance(threshold, Mapping):
            return {} if threshold is None else dict.fromkeys(classes, threshold)
        by_label = {self.boxes.label_named(str(label)): own for label, own in threshold.items()}
        for label in by_label.keys() - set(classes):
            raise InputError(
                f"{label!r} is not counted, so it has no threshold; {choices_for(label, classes)}"
            )
        return by_label
