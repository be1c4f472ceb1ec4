"""The hits of one search so far. A window is loose until its box has been fitted, and then it settles."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import map_watched
from gdl_gui.descriptors.matching import SLACK, Tightened, tighten
from gdl_gui.finding.cache import WorkOn
from gdl_gui.finding.hits import Hit, suppress_hits
from gdl_gui.finding.query import Query
from gdl_gui.finding.ranking import Ranking
from gdl_gui.finding.scope import Scope
from gdl_gui.regions.records import Region
from gdl_gui.spd.geometry import distances_from
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store


class Candidates:
    """It starts with the regions marked relevant. Unless it `refines`, every box settles as it is."""

    def __init__(
        self,
        store: Store,
        searchable: Searchable,
        query: Query,
        ranking: Ranking,
        scope: Scope,
        work_on: WorkOn,
        refines: bool,
    ) -> None:
        self._store, self._query, self._ranking = store, query, ranking
        self._snapshot, self._table = searchable.snapshot, searchable.searcher.table
        self._scope, self._work_on, self._refines = scope, work_on, refines
        self._moved = {one.hit_id: one.moved for one in query.adjustments if self._is_unchanged(one.moved)}
        self._loose: list[Hit] = []
        # Places that a sweep found, with their distances. They are no hits until they are fitted.
        self.swept: dict[Region, float] = {}
        marked = [
            (self._snapshot.as_saved(mark.region), mark.factor)
            for mark in query.marked(True)
            if mark.region and self._is_unchanged(mark.region)
        ]
        kept = [(region, factor) for region, factor in marked if scope.accepts(region)]
        self.settled = self._as_hits([region for region, _ in kept], [factor for _, factor in kept])

    def __len__(self) -> int:
        """Before suppression."""
        return len(self.settled) + len(self._loose)

    def hits(self) -> list[Hit]:
        """Loose windows that an earlier search has fitted are shown so, but have not settled."""
        marked = {mark.region.id for mark in self._query.marked(True) if mark.region}
        marked |= {region.id for region in self._moved.values()}
        fitted = [hit for hit in self._loose if self._fit_of(hit.region)]
        unfitted = [hit for hit in self._loose if not self._fit_of(hit.region)]
        hits = suppress_hits([*self.settled, *self._with_fits(fitted, []), *unfitted], marked)
        return [hit for hit in hits if self._query.filters.source in (None, hit.region.source)]

    def add(self, rows: np.ndarray) -> list[Hit]:
        """Returns the rows as they were indexed."""
        found = self._as_hits(self._snapshot.regions(rows), self._snapshot.factors[rows])
        for hit in found:
            (self._loose if self._may_move(hit.region) else self.settled).append(hit)
        return found

    def tighten(self, progress: Progress) -> None:
        """Fits and settles every loose window and swept place."""
        by_image: dict[int, list[tuple[Region, float]]] = defaultdict(list)
        for region, distance in (*((hit.region, hit.distance) for hit in self._loose), *self.swept.items()):
            if not self._fit_of(region):
                by_image[region.image.id].append((region, distance))
        # Pictures that are in memory go first, before decoding the others pushes them out.
        groups = sorted(
            by_image.values(), key=lambda group: not self._store.cached_picture(group[0][0].image)
        )
        map_watched(self._tighten_in_one_image, groups, "Fitting boxes", progress)
        self.settled += self._with_fits(self._loose, list(self.swept))
        self._loose.clear()
        self.swept.clear()

    def _is_unchanged(self, region: Region) -> bool:
        """What the user marked or moved may have gone from its picture since."""
        image = self._snapshot.images.get(region.image.id)
        return image is not None and image.has_same_pixels(region.image)

    def _fit_of(self, region: Region) -> Tightened | None:
        return self._work_on(region.image).fits.get(region.box)

    def _may_move(self, region: Region) -> bool:
        """Saved boxes stay as they are, and so do whole pictures for a query nearly as large."""
        is_roomy = self._query.size.prod() < 0.6 * region.box.w * region.box.h
        return self._refines and (
            region.source == "window"
            or (region.source == "whole" and is_roomy and self._scope.allows_windows)
        )

    def _tighten_in_one_image(self, places: list[tuple[Region, float]], watch: Progress) -> None:
        target, image = self._query.target(self._store.descriptor), places[0][0].image
        # A picture that has gone or changed since indexing keeps the box it was indexed with.
        with suppress(InputError):
            picture = self._store.picture(image)
            for region, distance in places:
                watch(Step("Fitting boxes"))
                self._work_on(image).fits[region.box] = tighten(
                    target, picture, np.array(region.box), distance
                )

    def _with_fits(self, windows: list[Hit], places: list[Region]) -> list[Hit]:
        """A window gives way to its fitted box unless that is much further from the query.

        The nearest window gives way only if some hit is then as near, so fitting never loses the best.
        """
        fitted = self._fitted([*(hit.region for hit in windows), *places])
        # A window that turned out to lie on the query's own object, or on one that is ruled out, goes.
        ruled_out = {hit.region.id for hit in windows if self._fit_of(hit.region)} - fitted.keys()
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
        return [*fitted.values(), *chosen]

    def _fitted(self, regions: list[Region]) -> dict[str, Hit]:
        """By the id of each region that has been fitted, and is still within the search's scope."""
        fits = {
            region.id: (self._snapshot.region_at(region.image, fit.box, "refined"), fit)
            for region in regions
            if (fit := self._fit_of(region))
            and self._scope.admits(region.image.id, np.array([fit.box, fit.extent or fit.box])).all()
        }
        hits = self._as_hits([moved for moved, _ in fits.values()], [fit.factor for _, fit in fits.values()])
        return {
            id: hit._replace(part_of=None if fit.extent == fit.box else fit.extent)
            for (id, (_, fit)), hit in zip(fits.items(), hits, strict=True)
        }

    def _as_moved(self, region: Region, factor: np.ndarray) -> tuple[Region, np.ndarray]:
        if moved := self._moved.get(region.id):
            with suppress(InputError):
                return moved, self._store.factor(moved)
        return region, factor

    def _as_hits(self, regions: Sequence[Region], factors: Sequence[np.ndarray] | np.ndarray) -> list[Hit]:
        if not regions:
            return []
        if self._moved:
            pairs = [self._as_moved(*pair) for pair in zip(regions, factors, strict=True)]
            regions, factors = [region for region, _ in pairs], [factor for _, factor in pairs]
        stack = np.array(factors, np.float64)
        distances, scores = distances_from(self._query.factor, stack), self._ranking.scores(regions, stack)
        codes = self._table and self._table.dictionary.encode(stack)
        tuples = [codes.tuple_of(row) if codes else None for row in range(len(stack))]
        return list(map(Hit, regions, stack, distances.tolist(), scores, tuples))
