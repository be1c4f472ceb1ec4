"""One search, in stages that each leave something to show: indexed regions, tightened boxes, a sweep."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.threads import map_watched
from gdl_gui.descriptors.boxes import Box, same_place
from gdl_gui.descriptors.matching import SLACK, tighten
from gdl_gui.dictionary.model import Tuple
from gdl_gui.library.records import Region
from gdl_gui.library.space import Searchable
from gdl_gui.library.store import Store
from gdl_gui.search.methods import EXACT_METHODS, checked_method
from gdl_gui.search.searcher import Stream
from gdl_gui.spd.geometry import distances_from
from gdl_gui.workflows.filtering import Scope
from gdl_gui.workflows.hits import Hit, collapsed
from gdl_gui.workflows.query import Query
from gdl_gui.workflows.ranking import ranking_for
from gdl_gui.workflows.sweeping import Swept, sweep_library

PAGE = 50
# Tightening seldom brings a window nearer by more than this factor.
_USUAL_GAIN = 1.25
_LONG_RUN = 4 * PAGE
# How many of the geodesically nearest rows are scored together when another ranking is asked for.
_SHORTLIST_ENTRIES = 200_000


class Search:
    """For one thread at a time. `refine=False` leaves every box as it was indexed."""

    def __init__(self, store: Store, searchable: Searchable, query: Query, refine: bool = True) -> None:
        self.query, self.searchable, self._store = query, searchable, store
        snapshot, searcher = searchable
        if query.descriptor != store.space.fingerprint:
            raise InputError(
                f"This query was made with {query.descriptor}, which the library no longer uses."
            )
        self.method = checked_method(query.method)
        self.ranking = ranking_for(store, snapshot, query)
        self._scope = Scope(snapshot, query)
        refine &= query.filters.source != "window"
        # The paper's method is kept as it is: a tightened box would leave the bucket.
        self.refines = refine and store.region_mode == "all" and self.method != "bucket"
        self.swept = Swept([], 0, 0)
        self.exhausted = False
        self._shortlist = max(200, _SHORTLIST_ENTRIES // len(query.factor))
        batch = self._shortlist if self.ranking.by_factors else 4 * PAGE
        self._stream = Stream(searcher, self.method, self.ranking.centre, self._scope.rows(), batch)
        self._places = self._distinct_places()
        self._unswept: deque[tuple[float, int, Box]] = deque()
        self._reached = self._last_value = 0.0
        self._loose: list[Hit] = []
        self._loose_places: dict[Region, float] = {}
        marked = [(snapshot.as_saved(m.region), m.factor) for m in query.marked(True) if m.region]
        kept = [(region, factor) for region, factor in marked if self._scope.accepts(region)]
        self._settled = self._as_hits([region for region, _ in kept], [factor for _, factor in kept])

    @property
    def compared(self) -> int:
        return self._stream.compared

    @property
    def sct(self) -> Tuple | None:
        """The query's own tuple."""
        table = self.searchable.searcher.table
        return table.dictionary.encode(self.query.factor[None]).tuple_of(0) if table else None

    def hits(self) -> list[Hit]:
        marked = {mark.region.id for mark in self.query.marked(True) if mark.region}
        marked |= {region.id for region, _ in self.query.memo.adjusted.values()}
        hits = collapsed(self._settled + self._loose, marked)
        return [hit for hit in hits if self.query.filters.source in (None, hit.region.source)]

    def extend(self, count: int) -> None:
        """Takes the next distinct places from the index."""
        snapshot = self.searchable.snapshot
        rows = np.fromiter(islice(self._places, count), np.int64)
        self.exhausted = len(rows) < count
        found = self._as_hits(snapshot.regions(rows), snapshot.factors[rows])
        self._reached = max([self._reached, *(hit.distance for hit in found)])
        self._last_value = found[-1].value if found else np.inf
        known = self.query.memo.tightened
        for hit in found:
            (self._loose if self._may_move(hit.region) else self._settled).append(hit)
        self._settle([hit for hit in self._loose if hit.region.id in known], [])

    def tighten(self, progress: Progress = silent) -> None:
        """Fits the boxes of all windows taken so far, and of swept places that are as near."""
        snapshot, places = self.searchable.snapshot, self._loose_places
        while (
            self._unswept and len(places) < PAGE and (self.exhausted or self._unswept[0][0] <= self._reached)
        ):
            distance, image, box = self._unswept.popleft()
            if self._scope.admits(image, np.array([box]))[0]:
                places[Region(snapshot.images[image], box)] = distance
        by_image: dict[int, list[tuple[Region, float]]] = defaultdict(list)
        for region, distance in (*((hit.region, hit.distance) for hit in self._loose), *places.items()):
            if region.id not in self.query.memo.tightened:
                by_image[region.image.id].append((region, distance))
        map_watched(self._tighten_in_one_image, list(by_image.values()), "Fitting boxes", progress)
        self._settle(self._loose, list(places))
        places.clear()

    def sweep(self, progress: Progress = silent, thorough: bool = False) -> bool:
        """Sweeps for a small or long query, or for any if `thorough`. Returns whether there was need."""
        if (
            self.refines
            and self.method in EXACT_METHODS
            and self._scope.allows_windows
            and self._store.descriptor.sweeps
        ):
            self.swept = sweep_library(
                self._store, self.searchable.snapshot, self.query, self._scope.images, thorough, progress
            )
            self._unswept = deque(self.swept.places)
        return self.swept.tiles > 0

    def top(self, k: int, progress: Progress = silent) -> list[Hit]:
        """The best k, tightened. Some more than k are looked at, since tightening reorders them."""
        pool = max(k, PAGE) * 6 // 5 if self.refines else k
        pool += 2 * PAGE * bool(self.ranking.by_regions)
        self.extend(max(pool - len(self._settled) - len(self._loose), 0))
        self.tighten(progress)
        while len(hits := self.hits()) < k and not self.is_spent:
            self.extend(k - len(hits) + 4 * self.refines)
            self.tighten(progress)
        return hits[:k]

    def within(self, cutoff: float, progress: Progress = silent) -> list[Hit]:
        """Every hit whose value is at most `cutoff`, tightened.

        It stops once a run of windows has brought no new place: a short run if they are well beyond it.
        """
        places: dict[int, list[Box]] = defaultdict(list)
        seen = last_new = 0
        while not self.is_spent:
            progress(Step("Collecting", sum(map(len, places.values()))))
            self.extend(PAGE)
            self.tighten(progress)
            for hit in self._settled[seen:]:
                seen, known = seen + 1, places[hit.region.image.id]
                if hit.value <= cutoff and not (known and same_place(hit.region.box, known).any()):
                    known.append(hit.region.box)
                    last_new = seen
            is_beyond = self._last_value > cutoff * (_USUAL_GAIN if self.refines else 1)
            if seen - last_new >= (PAGE // 2 if is_beyond else _LONG_RUN):
                break
        return [hit for hit in self.hits() if hit.value <= cutoff]

    @property
    def is_spent(self) -> bool:
        return self.exhausted and not self._unswept

    def _may_move(self, region: Region) -> bool:
        """Saved boxes stay as they are, and so do whole pictures for a query nearly as large."""
        is_roomy = self.query.size.prod() < 0.6 * region.box.w * region.box.h
        return self.refines and (
            region.source == "window"
            or (region.source == "whole" and is_roomy and self._scope.allows_windows)
        )

    def _distinct_places(self) -> Iterator[int]:
        snapshot = self.searchable.snapshot
        covered = np.zeros(len(snapshot.live), np.bool_)
        for row in self._ranked_rows():
            if not covered[row]:
                rows = snapshot.rows_of(int(snapshot.image_ids[row]))
                overlapping = rows[same_place(snapshot.boxes[row], snapshot.boxes[rows])]
                covered[overlapping], self._stream.allowed[overlapping] = True, False
                yield row

    def _ranked_rows(self) -> Iterator[int]:
        nearest = (row for _, row in self._stream)
        if self.ranking.by_factors is None:
            yield from nearest
            return
        while len(rows := np.fromiter(islice(nearest, self._shortlist), np.int64)):
            scores = self.ranking.by_factors(self.searchable.snapshot.factors[rows])
            yield from rows[np.argsort(scores, kind="stable")].tolist()

    def _tighten_in_one_image(self, places: list[tuple[Region, float]], watch: Progress) -> None:
        target = self.query.target(self._store.descriptor)
        # A picture that has gone or changed since indexing keeps the box it was indexed with.
        with suppress(InputError):
            picture = self._store.picture(places[0][0].image)
            for region, distance in places:
                watch(Step("Fitting boxes"))
                self.query.memo.tightened[region.id] = tighten(
                    target, picture, np.array(region.box), distance
                )

    def _settle(self, windows: list[Hit], places: list[Region]) -> None:
        """A window gives way to its tightened box unless that is much further from the query.

        The nearest window gives way only if some hit is then as near, so tightening never loses the best.
        """
        snapshot, memo = self.searchable.snapshot, self.query.memo.tightened
        fitted = {
            region.id: snapshot.region_at(region.image, one.box, "refined")
            for region in (*(hit.region for hit in windows), *places)
            if (one := memo.get(region.id))
            and self._scope.admits(region.image.id, np.array([one.box, one.extent or one.box])).all()
        }
        tight = {
            id: hit._replace(part_of=None if memo[id].extent == memo[id].box else memo[id].extent)
            for id, hit in zip(
                fitted, self._as_hits(list(fitted.values()), [memo[id].factor for id in fitted]), strict=True
            )
        }
        done = {hit.region.id for hit in windows}
        # A window that turned out to lie on the query's own object, or on one that is ruled out, goes.
        windows = [hit for hit in windows if hit.region.id in tight or hit.region.id not in memo]
        chosen = []
        for window in windows:
            hit = tight.pop(window.region.id, window)
            chosen.append(
                hit if hit.distance <= SLACK * window.distance or hit.region.source == "drawn" else window
            )
        if windows and not self.ranking.name:
            nearest = int(np.argmin([window.distance for window in windows]))
            whole = (hit for hit in (*self._settled, *tight.values(), *chosen) if not hit.part_of)
            best = min((hit.distance for hit in whole), default=np.inf)
            if windows[nearest].distance < best and chosen[nearest].region.source != "drawn":
                chosen[nearest] = windows[nearest]
        self._loose = [hit for hit in self._loose if hit.region.id not in done]
        self._settled += [*tight.values(), *chosen]

    def _as_hits(self, regions: Sequence[Region], factors: Sequence[np.ndarray] | np.ndarray) -> list[Hit]:
        if not regions:
            return []
        if adjusted := self.query.memo.adjusted:
            pairs = [
                adjusted.get(region.id, (region, factor))
                for region, factor in zip(regions, factors, strict=True)
            ]
            regions, factors = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        stack, table, ranking = np.array(factors, np.float64), self.searchable.searcher.table, self.ranking
        distances = distances_from(self.query.factor, stack).tolist()
        scores = (
            ranking.by_factors(stack)
            if ranking.by_factors
            else ranking.by_regions and ranking.by_regions(regions)
        )
        codes = table.dictionary.encode(stack) if table else None
        return [
            Hit(
                region,
                stack[i],
                distances[i],
                None if scores is None else float(scores[i]),
                codes.tuple_of(i) if codes else None,
            )
            for i, region in enumerate(regions)
        ]
