"""Weighted draws scored against values, by every score in `scores/`.

An array of metrics has them along its last axis, in the order of `METRICS`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.grouping import in_chunks
from mmu_cli.scoring.forecast import NUMBERS_AT_ONCE, Forecast
from mmu_cli.scoring.scores import all_scores

SCORED = ("reality", "measurement")  # the quantities of a prediction that have a true value
CLAIM = 90  # the level of the interval that figures show and verdicts judge, in percent
Z90 = NormalDist().inv_cdf(0.95)  # sds on either side of a normal's mean that hold 90%

SCORES = all_scores()
METRICS = tuple(name for score in SCORES for name in score.names)
RMSE, CRPS, COVERAGE, WIDTH, INTERVAL_SCORE = (
    METRICS.index(name)
    for name in ("rmse", "crps", f"coverage{CLAIM}", f"width{CLAIM}", f"interval_score{CLAIM}")
)
# Release 1.0 stored its metrics in this order, and did not name them.
UNNAMED_METRICS = (
    "rmse",
    "crps",
    *(
        f"{name}{level}"
        for name in ("coverage", "width", "interval_score")
        for level in (20, 50, 70, 80, 90, 95)
    ),
)


@dataclass(frozen=True)
class SiteScores:
    """Each site's metrics, summed over the `count` values that it was scored against.

    `below` and `above` count the values that fell on either side of the `CLAIM` interval.
    """

    count: Annotated[Floats, "site"]
    sums: Annotated[Floats, "site", "metric"]
    below: Annotated[Floats, "site"]
    above: Annotated[Floats, "site"]

    def metrics(self, sites: Flags | slice = slice(None)) -> Floats:
        """`METRICS` over the chosen sites. NaN if none of them had a value."""
        means = self.sums[sites].sum(axis=0) / (self.count[sites].sum() or np.nan)
        parts = np.split(means, np.cumsum([len(score.names) for score in SCORES[:-1]]))
        return np.hstack([score.finish(part) for score, part in zip(SCORES, parts, strict=True)])


def score_sites(draws: Floats, weight: Floats, targets: Floats) -> SiteScores:
    """Score weighted draws (draw, site) against targets (replicate, site). NaN marks no target."""
    known = ~np.isnan(targets)
    sums = np.zeros((draws.shape[1], len(METRICS)))
    below, above = np.zeros((2, draws.shape[1]))
    scored = np.flatnonzero(known.any(axis=0))
    for chunk in in_chunks(len(scored), len(draws) * len(targets), NUMBERS_AT_ONCE):
        at = scored[chunk]
        forecast, values = Forecast.of(draws[:, at], weight[:, at]), targets[:, at]
        metrics = np.vstack([score.of(forecast, values) for score in SCORES])
        sums[at] = metrics.sum(axis=1, where=known[:, at]).T
        lower, upper = forecast.interval(CLAIM)
        below[at], above[at] = (values < lower).sum(axis=0), (values > upper).sum(axis=0)
    return SiteScores(known.sum(axis=0).astype(float), sums, below, above)


def rank(draws: Floats, weight: Floats, value: float) -> float:
    """The share of the weight below a value, and half of that on it. Uniform if draws are right."""
    return float(weight @ ((draws < value) + (draws == value) / 2) / weight.sum())


def reordered(values: Floats, stored: Sequence[str]) -> Floats:
    """Values whose last axis begins with the metrics `stored`, with `METRICS` in their place.

    A metric that was not stored is NaN. Whatever follows the metrics on that axis still does.
    """
    padded = np.concatenate([values, np.full((*values.shape[:-1], 1), np.nan)], axis=-1)
    columns = [stored.index(name) if name in stored else -1 for name in METRICS]
    return padded[..., [*columns, *range(len(stored), values.shape[-1])]]
