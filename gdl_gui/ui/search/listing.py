"""One stage of a search, sorted by picture for the widgets that show it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gdl_gui.finding.results import Results, Stage
from gdl_gui.regions.boxes import SAME_OBJECT, Box, intersection_over_union, same_place
from gdl_gui.regions.records import Image, Region


class Listing(NamedTuple):
    results: Results
    rows_by_image: dict[int, list[int]]
    counts: dict[Image, int]
    # How many pictures indexing had not reached, and the search so knew nothing of.
    unindexed: int

    @staticmethod
    def of(results: Results) -> "Listing":
        """For a job to call, since it visits every hit and every picture."""
        rows = defaultdict(list)
        for row, hit in enumerate(results):
            rows[hit.region.image.id].append(row)
        images = results.searchable.snapshot.images.values()
        unindexed = sum(not (image.width or image.missing or image.problem) for image in images)
        return Listing(results, dict(rows), results.counts(), unindexed)

    @property
    def counts_pictures(self) -> bool:
        """Whether `counts` has all that there are in each picture that it names."""
        results = self.results
        if results.query.filters.one_per_image:
            return False
        return results.stage is not Stage.DRAFTED if results.are_detections else results.cutoff is not None

    def rows_of(self, regions: Iterable[Region]) -> list[int]:
        """Of those that are listed. A box that has been fitted since still counts as the same result."""
        wanted: dict[int, list[Box]] = defaultdict(list)
        for region in regions:
            wanted[region.image.id].append(region.box)
        found = []
        for image in wanted.keys() & self.rows_by_image.keys():
            rows = np.array(self.rows_by_image[image])
            listed = np.array([self.results[row].region.box for row in rows.tolist()])
            exact = dict(zip(map(tuple, listed.tolist()), rows.tolist(), strict=True))
            found += [exact[box] for box in wanted[image] if box in exact]
            if others := [box for box in wanted[image] if box not in exact]:
                boxes = np.array(others)[:, None]
                overlaps = intersection_over_union(boxes, listed)
                # One loose box may hold many detections.
                overlaps *= (
                    overlaps >= SAME_OBJECT if self.results.are_detections else same_place(boxes, listed)
                )
                found += rows[overlaps.argmax(axis=1)[overlaps.any(axis=1)]].tolist()
        return found
