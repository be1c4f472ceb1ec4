"""How a query's results are ordered, when not by geodesic distance alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.finding.choices import MEASURES
from gdl_gui.finding.query import Query
from gdl_gui.formats.rendering import PREVIEW_SIDE, render
from gdl_gui.learning.feedback import learn_from_marks
from gdl_gui.learning.pyramid_match import local_features, pyramid_match_kernel
from gdl_gui.regions.records import Region
from gdl_gui.spd import divergences
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store


class Ranking(NamedTuple):
    """A shortlist is fetched by geodesic distance from `centre`, and scored by its matrices or its crops."""

    name: str
    centre: np.ndarray
    by_factors: Callable[[np.ndarray], np.ndarray] | None = None
    by_regions: Callable[[Sequence[Region]], np.ndarray] | None = None

    def scores(self, regions: Sequence[Region], factors: np.ndarray) -> list[float | None]:
        if self.by_factors:
            return self.by_factors(factors).tolist()
        return self.by_regions(regions).tolist() if self.by_regions else [None] * len(regions)


def ranking_for(store: Store, snapshot: Snapshot, query: Query) -> Ranking:
    if query.measure not in MEASURES:
        raise InputError(f"There is no measure called {query.measure!r}; choose from {', '.join(MEASURES)}.")
    if query.has_earlier_cutoff and query.cutoff is not None:
        query = query.with_marks(())
    if query.marks or (query.metric and query.measure == "geodesic"):
        examples = np.array([example.factors[0] for example in query.examples])
        relevant, irrelevant = (
            np.array([mark.factor for mark in query.marked(kind)]).reshape(-1, len(query.factor))
            for kind in (True, False)
        )
        scorer = learn_from_marks(examples, relevant, irrelevant, snapshot.background, query.metric)
        return Ranking("your marks" if query.marks else "the learned metric", scorer.centre, scorer.score)
    if query.measure == "pyramid-match":
        wanted = [features_of(example.preview) for example in query.examples]

        def mismatch(regions: Sequence[Region]) -> np.ndarray:
            found: dict[Region, np.ndarray] = {}
            for image, own in groupby(sorted(regions, key=attrgetter("image.id")), attrgetter("image")):
                # A picture that has gone or changed since indexing has no features, and so matches nothing.
                with suppress(InputError):
                    picture = store.picture(image)
                    found |= {one: features_of(render(picture, one.box, PREVIEW_SIDE)) for one in own}
            return 1 - pyramid_match_kernel(wanted, [found.get(one, ()) for one in regions]).max(axis=0)

        return Ranking(query.measure, query.factor, by_regions=mismatch)
    if query.measure == "geodesic":
        return Ranking("", query.factor)
    return Ranking(query.measure, query.factor, partial(divergences.MEASURES[query.measure], query.factor))


def features_of(crop: np.ndarray) -> np.ndarray:
    return local_features(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY))
