"""The region that an output's measurements cover, and the nearest point of it to any other.

It is the box of their ranges, less the parts that were plainly left out: the far end of a range at
a level that was measured only at the near end, and a corner that a design such as one factor at a
time never visits. A gap that as many random settings might well leave stays in.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.decades import log_spans
from mmu_cli.grouping import distinct
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space

LEAST_GAP = 1 / 3  # in measured spans: at one end of a level's range, or along a corner's sides
RISK = 0.1  # that random settings leave some gap that counts: at a level, and again in a corner
SIGNS = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])  # towards each corner of a square
SLACK = 1e-9  # for rounding, so that no measurement lies past an edge


class MeasuredRegion:
    """Of one output's `measured` sites, of which there is at least one.

    A *point* here has the inputs that have ranges, and a curve's index. Groups share their physics,
    so what is measured in one counts for all.
    """

    def __init__(self, space: Space, measured: Sites) -> None:
        self.measured, self.is_curve = measured, not np.isnan(measured.index).all()
        self.ranged = [at for at, each in enumerate(space.inputs) if not each.levels]
        levelled = (at for at, each in enumerate(space.inputs) if each.levels)
        self.categorical = [at for at in levelled if at != space.group]
        in_decades = log_spans(space.inputs, measured.x)[self.ranged] > 0
        self.in_decades = np.append(in_decades, [False] * self.is_curve).astype(bool)
        points = self._points(measured)
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        shares, setting = self._shares(points), distinct(measured.x)[1]
        self.corners = list(_empty_corners(shares, setting.max() + 1))
        self.level_ranges = [
            (column, level, low, high)
            for column in self.categorical
            for level, low, high in _narrow_levels(measured.x[:, column], shares, setting)
        ]

    @property
    def has_gaps(self) -> bool:
        """Whether it is less than the whole box."""
        return bool(self.corners or self.level_ranges)

    def nearest(self, sites: Sites) -> Sites:
        """The sites, moved into the region if they are not in it. Each stays in its group.

        A level that nobody measured becomes the one that was measured most.
        """
        x, points = sites.x.copy(), self._points(sites).clip(self.low, self.high)
        for column in self.categorical:
            levels, counts = np.unique(self.measured.x[:, column], return_counts=True)
            is_new = ~np.isin(x[:, column], levels) & ~np.isnan(x[:, column])
            x[is_new, column] = levels[counts.argmax()]
        boxed = self._shares(points)
        shares = boxed.copy()
        for pair, signs, edge in self.corners:
            past = (shares[:, pair] @ signs - edge - SLACK).clip(0)
            shares[:, pair] -= np.outer(past / 2, signs)
        for column, level, low, high in self.level_ranges:
            own = x[:, column] == level
            shares[own] = shares[own].clip(low - SLACK, high + SLACK)
        points = np.where(shares == boxed, points, self._from_shares(shares.clip(0, 1)))
        x[:, self.ranged] = points[:, : len(self.ranged)]
        return replace(sites, x=x, index=points[:, -1] if self.is_curve else sites.index)

    def _points(self, sites: Sites) -> Floats:
        return np.column_stack([sites.x[:, self.ranged], *[sites.index] * self.is_curve])

    def _shares(self, points: Floats) -> Floats:
        """Points in the box, from 0 to 1 along each side: in its logarithm, if it spans decades."""
        low, high = self._logged(self.low), self._logged(self.high)
        return (self._logged(points) - low) / np.where(high > low, high - low, 1)

    def _from_shares(self, shares: Floats) -> Floats:
        low, high = self._logged(self.low), self._logged(self.high)
        points = low + shares * (high - low)
        return np.asarray(np.exp(points, out=points, where=self.in_decades))

    def _logged(self, points: Floats) -> Floats:
        return np.asarray(np.log(points, out=points.copy(), where=self.in_decades))


def _empty_corners(shares: Floats, settings: int) -> Iterator[tuple[Ints, Floats, float]]:
    """Each as a pair of columns, their signs, and the most that their signed sum was measured."""
    pairs = list(map(np.array, combinations(np.flatnonzero(shares.any(axis=0)), 2)))
    for pair in pairs:
        edges = (SIGNS @ shares[:, pair].T).max(axis=1)
        gaps = SIGNS.clip(0).sum(axis=1) - edges
        is_unlikely = (1 - gaps**2 / 2) ** settings < RISK / (len(SIGNS) * len(pairs))
        if (is_wide := gaps >= LEAST_GAP).any():
            for at in np.flatnonzero(is_wide & (is_unlikely | _is_cross(shares[:, pair]))):
                yield pair, SIGNS[at], edges[at]


def _is_cross(points: Floats) -> bool:
    """Whether two columns were varied one at a time, about a baseline."""
    points = points[distinct(points)[0]]
    columns = (np.unique(column, return_counts=True) for column in points.T)
    on_arms = points == [values[counts.argmax()] for values, counts in columns]
    return bool(on_arms.any(axis=1).all() and (on_arms.sum(axis=0) > 1).all())


def _narrow_levels(
    levels: Floats, shares: Floats, setting: Ints
) -> Iterator[tuple[float, Floats, Floats]]:
    """Each level that leaves a gap, with the least and the greatest shares that it covers."""
    varies, distinct_levels = shares.any(axis=0), np.unique(levels)
    for level in distinct_levels:
        own, count = shares[levels == level], len(np.unique(setting[levels == level]))
        gaps, span = np.array([own.min(axis=0), 1 - own.max(axis=0)]), np.ptp(own, axis=0)
        # That so many random settings would leave that end empty, or else lie so close together.
        chance = np.minimum((1 - gaps) ** count, count * span ** (count - 1))
        chance *= count > 1  # nothing is known of a trend at one setting, wherever it is
        counts = varies & (gaps >= LEAST_GAP) & (chance * gaps.size * len(distinct_levels) < RISK)
        if counts.any():
            yield level, gaps[0] * counts[0], 1 - gaps[1] * counts[1]
