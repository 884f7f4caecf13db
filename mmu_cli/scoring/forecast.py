"""Weighted draws as a distribution at each site, from which percentiles and scores are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats

NUMBERS_AT_ONCE = 100_000  # so that they stay in the processor's cache


@dataclass(frozen=True)
class Forecast:
    """Each site's draws in rising order, their weights, and the probability that each stands at.

    That is Stripling's (2010, section 3.3) p = (S - w/2) / S_N, with S the running sum of weights.
    With equal weights it is Hazen's rule, and one row of weights and probabilities serves for all.
    """

    draws: Annotated[Floats, "site", "draw"]
    weight: Annotated[Floats, "site", "draw"]
    probability: Annotated[Floats, "site", "draw"]

    @classmethod
    def of(cls, draws: Floats, weight: Floats) -> "Forecast":
        """The forecast of draws and weights (draw, site).

        A draw with no weight becomes a copy of the largest, so that it moves no quantile.
        """
        if not weight.strides[0] or (weight == weight[0]).all():
            ordered, count = draws.T.copy(), len(draws)
            ordered.sort()
            return cls(
                ordered, np.full((1, count), 1 / count), (np.arange(count)[None] + 0.5) / count
            )
        counted, weight = draws.T.copy(), np.broadcast_to(weight, draws.shape).T.copy()
        counted[weight <= 0] = np.nan
        order = counted.argsort()
        ordered, shares = (np.take_along_axis(each, order, 1) for each in (counted, weight))
        shares /= shares.sum(axis=1, keepdims=True)
        return cls(np.fmax.accumulate(ordered, axis=1), shares, shares.cumsum(axis=1) - shares / 2)

    def moments(self) -> tuple[Floats, Floats]:
        """Each site's mean and sd."""
        return weighted_moments(self.draws, self.weight)

    def quantiles(self, probabilities: Sequence[float] | Floats) -> Floats:
        """Interpolated between the draws: (probability, site)."""
        ranks = np.arange(self.draws.shape[1])
        places = np.array([np.interp(probabilities, each, ranks) for each in self.probability])
        low, high = (
            np.take_along_axis(self.draws, whole(places).astype(int), 1)
            for whole in (np.floor, np.ceil)
        )
        return (low + places % 1 * (high - low)).T

    def interval(self, level: float | Floats) -> Floats:
        """The ends of the central intervals that hold `level` percent: (end, *level, site)."""
        outside = 1 - np.asarray(level) / 100
        ends = np.array([outside / 2, 1 - outside / 2])
        return self.quantiles(ends.ravel()).reshape(*ends.shape, -1)


def weighted_moments(draws: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The mean and sd of each row of draws, whose weights sum to 1."""
    mean = np.vecdot(draws, weight)
    apart = draws - mean[:, None]
    return mean, np.sqrt(np.vecdot(np.square(apart, out=apart), weight))
