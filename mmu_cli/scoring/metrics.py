"""How well weighted draws foretell values: errors, proper scores, and intervals that cover or miss.

CRPS and the interval score are those of Gneiting and Raftery (2007). Smaller is better for both.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.scoring.summaries import ranked

SCORED = ("reality", "measurement")
LEVELS = (20, 50, 70, 80, 90, 95)  # of the central intervals, in percent
CLAIM = 90  # the level that figures show and verdicts judge
Z90 = NormalDist().inv_cdf(0.95)  # sds on either side of a normal's mean that hold 90%
METRICS = (
    "rmse",
    "crps",
    *(f"{name}{level}" for name in ("coverage", "width", "interval_score") for level in LEVELS),
)
RMSE, CRPS, COVERAGE, WIDTH, INTERVAL_SCORE = (
    METRICS.index(name)
    for name in ("rmse", "crps", f"coverage{CLAIM}", f"width{CLAIM}", f"interval_score{CLAIM}")
)
_OUTSIDE = 1 - np.array(LEVELS)[:, None] / 100


@dataclass(frozen=True)
class Tally:
    """Sums over the values that each site was scored against.

    `sums` follows `METRICS`, with the squared error in the place of `rmse`. `below` and `above`
    count the values that fell on either side of the `CLAIM` interval.
    """

    count: Annotated[Floats, "site"]
    sums: Annotated[Floats, "site", "metric"]
    below: Annotated[Floats, "site"]
    above: Annotated[Floats, "site"]

    def metrics(self, sites: Flags | slice = slice(None)) -> Floats:
        """`METRICS` over the chosen sites. NaN if none of them had a value."""
        count = self.count[sites].sum()
        means = self.sums[sites].sum(axis=0) / (count or np.nan)
        means[RMSE] = np.sqrt(means[RMSE])
        return means


def tally(draws: Floats, weight: Floats, targets: Floats) -> Tally:
    """Score draws (draw, site) against targets (replicate, site). NaN marks no target."""
    known = ~np.isnan(targets)
    sums = np.zeros((draws.shape[1], len(METRICS)))
    below, above = np.zeros((2, draws.shape[1]))
    for site in np.flatnonzero(known.any(axis=0)):
        sums[site], below[site], above[site] = _at_site(
            draws[:, site], weight[:, site], targets[known[:, site], site]
        )
    return Tally(known.sum(axis=0).astype(float), sums, below, above)


def _at_site(draws: Floats, weight: Floats, targets: Floats) -> tuple[Floats, int, int]:
    values, shares, positions = ranked(draws, weight)
    lower, upper = np.interp([_OUTSIDE / 2, 1 - _OUTSIDE / 2], positions, values)
    below, above = targets < lower, targets > upper
    overshoot = below * (lower - targets) + above * (targets - upper)
    width = np.broadcast_to(upper - lower, overshoot.shape)
    errors = values - targets[:, None]
    scores = np.vstack(
        [
            (errors @ shares) ** 2,
            2 * (((errors > 0) - positions) * errors) @ shares,
            (lower <= targets) & (targets <= upper),
            width,
            width + 2 / _OUTSIDE * overshoot,
        ]
    )
    claimed = LEVELS.index(CLAIM)
    return scores.sum(axis=1), below[claimed].sum(), above[claimed].sum()


def rank(draws: Floats, weight: Floats, value: float) -> float:
    """The share of the weight below a value, and half of that on it. Uniform if draws are right."""
    return float(weight @ ((draws < value) + (draws == value) / 2) / weight.sum())
