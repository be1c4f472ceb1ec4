"""The hits of one geodesic search so far: indexed regions, their fitted boxes, and detections."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import map_watched
from gdl_gui.descriptors.matching import SLACK, Tightened, tighten
from gdl_gui.finding.cache import Found, WorkOn
from gdl_gui.finding.hits import Hit, factors_in, first_of_each_image, regions_for
from gdl_gui.finding.lessons import still_there
from gdl_gui.finding.query import Query
from gdl_gui.finding.ranking import Ranking
from gdl_gui.finding.scope import Scope
from gdl_gui.regions.boxes import Box, intersection_over_smaller
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.records import Image, Region
from gdl_gui.regions.suppression import distinct_places
from gdl_gui.spd.geometry import distances_from
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store

# A detection that overlaps a fitted box this much adds nothing, so the hit keeps the box that it had.
_SAME_FIT = 0.8
# A fitted box that fills less than this of a sure detection is only a piece of that object.
_PIECE = 0.7


def with_slack(value: float) -> float:
    """A box that fits its object is preferred to a looser one, as long as its value is within this."""
    return value + (SLACK - 1) * abs(value)


class Candidates:
    """It starts with the regions marked relevant. Unless it `refines`, every box stays as it is."""

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        query: Query,
        ranking: Ranking,
        scope: Scope,
        work_on: WorkOn,
        refines: bool,
    ) -> None:
        self._store, self._snapshot, self._query, self._ranking = store, snapshot, query, ranking
        self._scope, self._work_on, self._refines = scope, work_on, refines
        self._moved = {
            one.hit_id: one.moved for one in query.adjustments if still_there(snapshot, [one.moved])
        }
        marked = [
            (region, mark.factor)
            for mark in query.marked(True)
            for region in still_there(snapshot, [mark.region])
            if scope.accepts(region)
        ]
        self._hits = self._as_hits([region for region, _ in marked], [factor for _, factor in marked])
        self._preferred = {hit.region.id for hit in self._hits} | {one.id for one in self._moved.values()}
        # The nearest of the windows that were fitted, as it was indexed.
        self._nearest_window: Hit | None = None
        self._fitted: dict[int, list[Box]] = defaultdict(list)
        self._pieces: set[tuple[int, Box]] = set()

    def hits(self) -> list[Hit]:
        """One for each place, best first, without their tuples."""
        hits = self._distinct(self._hits, self._preferred)
        nearest = self._nearest_window
        # Fitting never loses the best: the nearest window gives way only if some hit is then as near.
        if nearest and hits and nearest.value < hits[0].value:
            hits = self._distinct([nearest, *self._hits], self._preferred | {nearest.region.id})
        hits = [hit for hit in hits if self._query.filters.source in (None, hit.region.source)]
        return first_of_each_image(hits) if self._query.filters.one_per_image else hits

    def _distinct(self, hits: Iterable[Hit], preferred: Collection[str]) -> list[Hit]:
        def rank(hit: Hit) -> tuple[object, ...]:
            is_piece = hit.part_of or (hit.region.image.id, hit.region.box) in self._pieces
            is_loose = is_piece or self._may_move(hit.region)
            is_preferred = bool(preferred) and hit.region.id in preferred
            return not is_preferred, with_slack(hit.value) if is_loose else hit.value, hit.order

        rivals = sorted(hits, key=rank)
        kept = distinct_places(
            [hit.region for hit in rivals], [hit.part_of or hit.region.box for hit in rivals]
        )
        return sorted((rivals[index] for index in kept), key=lambda hit: hit.order)

    def add(self, rows: np.ndarray) -> list[Hit]:
        """Indexed regions, as they are. It returns them too."""
        found = self._as_hits(self._snapshot.regions(rows), self._snapshot.factors[rows])
        self._hits += found
        return found

    def add_detections(self, image: Image, found: Found, most_value: float) -> None:
        """Those with a greater value are of no use, and are not kept."""
        fitted, sure = self._fitted.get(image.id, []), found.boxes[found.logits > 0]
        for box in fitted:
            is_whole = (intersection_over_smaller(box, sure) > 0.8) & (
                box.w * box.h < _PIECE * sure[:, 2] * sure[:, 3]
            )
            self._pieces |= {(image.id, box)} if is_whole.any() else set()
        is_new = best_matches(found.boxes, fitted, _SAME_FIT) < 0
        found = found.taken(is_new & self._scope.admits(image.id, found.boxes))
        regions, factors = regions_for(self._snapshot, image, found.boxes), list(found.factors)
        factor_of = factors_in(self._store, self._snapshot, image)
        for row, (region, box) in enumerate(zip(regions, found.boxes.tolist(), strict=True)):
            if list(region.box) != box:
                factors[row] = factor_of(region)
        self._hits += [hit for hit in self._as_hits(regions, factors) if hit.value <= most_value]

    def fit(self, progress: Progress) -> None:
        """Each window so far gives way to its fitted box, unless that is much further from the query."""
        windows = [
            hit for hit in self._hits if self._may_move(hit.region) and hit.region.id not in self._preferred
        ]
        by_image: dict[int, list[Hit]] = defaultdict(list)
        for hit in windows:
            if not self._fit_of(hit.region):
                by_image[hit.region.image.id].append(hit)
        # Pictures that are in memory go first, before decoding the others pushes them out.
        groups = sorted(
            by_image.values(), key=lambda group: not self._store.cached_picture(group[0].region.image)
        )
        map_watched(self._fit_in_one_image, groups, "Fitting boxes", progress)

        fits = {hit.region.id: (hit, fit) for hit in windows if (fit := self._fit_of(hit.region))}
        self._hits = [hit for hit in self._hits if hit.region.id not in fits]
        # A window that turned out to lie on the query's own object, or on one that is ruled out, goes.
        pairs = [
            (window, fit)
            for window, fit in fits.values()
            if self._scope.admits(window.region.image.id, np.array([fit.box, fit.extent or fit.box])).all()
        ]
        regions = [self._snapshot.region_at(window.region.image, fit.box, "refined") for window, fit in pairs]
        for (window, fit), hit in zip(
            pairs, self._as_hits(regions, [fit.factor for _, fit in pairs]), strict=True
        ):
            is_better = hit.distance <= SLACK * window.distance or hit.region.source == "drawn"
            self._fitted[hit.region.image.id] += [hit.region.box] * is_better
            self._hits.append(
                hit._replace(part_of=None if fit.extent == fit.box else fit.extent) if is_better else window
            )
        if not self._ranking.name and not self._moved:
            rivals = filter(None, [self._nearest_window, *(window for window, _ in pairs)])
            self._nearest_window = min(rivals, key=lambda hit: hit.order, default=None)

    def _fit_of(self, region: Region) -> Tightened | None:
        return self._work_on(region.image).fits.get(region.box)

    def _may_move(self, region: Region) -> bool:
        """Saved boxes stay as they are, and so do whole pictures for a query nearly as large."""
        if not self._refines or region.source != "whole":
            return self._refines and region.source == "window"
        return self._query.fits_within(region.image) and self._scope.allows_windows

    def _fit_in_one_image(self, windows: list[Hit], watch: Progress) -> None:
        target, image = self._query.target(self._store.descriptor), windows[0].region.image
        # A picture that has gone or changed since indexing keeps the box it was indexed with.
        with suppress(InputError):
            picture = self._store.picture(image)
            for hit in windows:
                watch(Step("Fitting boxes"))
                box = hit.region.box
                self._work_on(image).fits[box] = tighten(target, picture, np.array(box), hit.distance)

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
        return list(map(Hit, regions, stack, distances.tolist(), scores))
