"""The hits of one search so far. A window is loose until its box has been fitted, and then it settles."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import map_watched
from gdl_gui.descriptors.matching import SLACK, tighten
from gdl_gui.library.records import Region
from gdl_gui.library.space import Searchable
from gdl_gui.library.store import Store
from gdl_gui.spd.geometry import distances_from
from gdl_gui.workflows.filtering import Scope
from gdl_gui.workflows.hits import Hit, collapsed
from gdl_gui.workflows.query import Query
from gdl_gui.workflows.ranking import Ranking


class Findings:
    """It starts with the regions marked relevant. Unless it `refines`, every box settles as it is."""

    def __init__(
        self,
        store: Store,
        searchable: Searchable,
        query: Query,
        ranking: Ranking,
        scope: Scope,
        refines: bool,
    ) -> None:
        self._store, self._query, self._ranking = store, query, ranking
        self._snapshot, self._table = searchable.snapshot, searchable.searcher.table
        self._scope, self._refines = scope, refines
        self._loose: list[Hit] = []
        # Places that a sweep found, with their distances. They are no hits until they are fitted.
        self.swept: dict[Region, float] = {}
        marked = [(self._snapshot.as_saved(m.region), m.factor) for m in query.marked(True) if m.region]
        kept = [(region, factor) for region, factor in marked if scope.accepts(region)]
        self.settled = self._as_hits([region for region, _ in kept], [factor for _, factor in kept])

    def __len__(self) -> int:
        """Before collapsing."""
        return len(self.settled) + len(self._loose)

    def hits(self) -> list[Hit]:
        marked = {mark.region.id for mark in self._query.marked(True) if mark.region}
        marked |= {region.id for region, _ in self._query.memo.adjusted.values()}
        hits = collapsed(self.settled + self._loose, marked)
        return [hit for hit in hits if self._query.filters.source in (None, hit.region.source)]

    def add(self, rows: np.ndarray) -> list[Hit]:
        """Returns the rows as they were indexed. Those that an earlier search has fitted settle at once."""
        found = self._as_hits(self._snapshot.regions(rows), self._snapshot.factors[rows])
        for hit in found:
            (self._loose if self._may_move(hit.region) else self.settled).append(hit)
        self._settle([hit for hit in self._loose if hit.region.id in self._query.memo.tightened], [])
        return found

    def tighten(self, progress: Progress) -> None:
        """Fits and settles every loose window and swept place."""
        by_image: dict[int, list[tuple[Region, float]]] = defaultdict(list)
        for region, distance in (*((hit.region, hit.distance) for hit in self._loose), *self.swept.items()):
            if region.id not in self._query.memo.tightened:
                by_image[region.image.id].append((region, distance))
        # Pictures that are in memory go first, before decoding the others pushes them out.
        groups = sorted(
            by_image.values(), key=lambda group: not self._store.cached_picture(group[0][0].image)
        )
        map_watched(self._tighten_in_one_image, groups, "Fitting boxes", progress)
        self._settle(self._loose, list(self.swept))
        self.swept.clear()

    def _may_move(self, region: Region) -> bool:
        """Saved boxes stay as they are, and so do whole pictures for a query nearly as large."""
        is_roomy = self._query.size.prod() < 0.6 * region.box.w * region.box.h
        return self._refines and (
            region.source == "window"
            or (region.source == "whole" and is_roomy and self._scope.allows_windows)
        )

    def _tighten_in_one_image(self, places: list[tuple[Region, float]], watch: Progress) -> None:
        target, memo = self._query.target(self._store.descriptor), self._query.memo.tightened
        # A picture that has gone or changed since indexing keeps the box it was indexed with.
        with suppress(InputError):
            picture = self._store.picture(places[0][0].image)
            for region, distance in places:
                watch(Step("Fitting boxes"))
                memo[region.id] = tighten(target, picture, np.array(region.box), distance)

    def _settle(self, windows: list[Hit], places: list[Region]) -> None:
        """A window gives way to its fitted box unless that is much further from the query.

        The nearest window gives way only if some hit is then as near, so fitting never loses the best.
        """
        fitted = self._fitted([*(hit.region for hit in windows), *places])
        done = {hit.region.id for hit in windows}
        # A window that turned out to lie on the query's own object, or on one that is ruled out, goes.
        ruled_out = (done & self._query.memo.tightened.keys()) - fitted.keys()
        windows, chosen = [hit for hit in windows if hit.region.id not in ruled_out], []
        for window in windows:
            hit = fitted.pop(window.region.id, window)
            is_better = hit.distance <= SLACK * window.distance or hit.region.source == "drawn"
            chosen.append(hit if is_better else window)
        if windows and not self._ranking.name:
            nearest = int(np.argmin([window.distance for window in windows]))
            whole = (hit for hit in (*self.settled, *fitted.values(), *chosen) if not hit.part_of)
            best = min((hit.distance for hit in whole), default=np.inf)
            if windows[nearest].distance < best and chosen[nearest].region.source != "drawn":
                chosen[nearest] = windows[nearest]
        self._loose = [hit for hit in self._loose if hit.region.id not in done]
        self.settled += [*fitted.values(), *chosen]

    def _fitted(self, regions: list[Region]) -> dict[str, Hit]:
        """By the id of each region that has been fitted, and is still within the search's scope."""
        fits = {
            region.id: (self._snapshot.region_at(region.image, fit.box, "refined"), fit)
            for region in regions
            if (fit := self._query.memo.tightened.get(region.id))
            and self._scope.admits(region.image.id, np.array([fit.box, fit.extent or fit.box])).all()
        }
        hits = self._as_hits([moved for moved, _ in fits.values()], [fit.factor for _, fit in fits.values()])
        return {
            id: hit._replace(part_of=None if fit.extent == fit.box else fit.extent)
            for (id, (_, fit)), hit in zip(fits.items(), hits, strict=True)
        }

    def _as_hits(self, regions: Sequence[Region], factors: Sequence[np.ndarray] | np.ndarray) -> list[Hit]:
        if not regions:
            return []
        if adjusted := self._query.memo.adjusted:
            pairs = [adjusted.get(pair[0].id, pair) for pair in zip(regions, factors, strict=True)]
            regions, factors = [region for region, _ in pairs], [factor for _, factor in pairs]
        stack = np.array(factors, np.float64)
        distances, scores = distances_from(self._query.factor, stack), self._ranking.scores(regions, stack)
        codes = self._table and self._table.dictionary.encode(stack)
        tuples = [codes.tuple_of(row) if codes else None for row in range(len(stack))]
        return list(map(Hit, regions, stack, distances.tolist(), scores, tuples))
