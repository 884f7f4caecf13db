"""Means, spreads and percentiles of weighted draws. A draw with no weight counts for nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.grouping import in_chunks
from mmu_cli.problem.results import Prediction
from mmu_cli.scoring.forecast import NUMBERS_AT_ONCE, Forecast, weighted_moments

STATISTICS = ("mean", "sd", "q05", "q50", "q95")
MAD_TO_SD = 1.4826  # a normal's sd over its median absolute deviation


@dataclass(frozen=True)
class Summary:
    """What tables and figures show of a prediction: no draws, so it is small at any size."""

    quantities: tuple[str, ...]
    mean: Annotated[Floats, "quantity", "site"]
    sd: Annotated[Floats, "quantity", "site"]
    q05: Annotated[Floats, "quantity", "site"]
    q50: Annotated[Floats, "quantity", "site"]
    q95: Annotated[Floats, "quantity", "site"]

    def take(self, sites: Ints) -> "Summary":
        """The summary at some of the sites."""
        return Summary(self.quantities, *(getattr(self, name)[:, sites] for name in STATISTICS))


def summarise(prediction: Prediction) -> Summary:
    """The `STATISTICS` of each quantity at each site."""
    return summary_and_quantiles(prediction, ())[0]


def summary_and_quantiles(
    prediction: Prediction, probabilities: Sequence[float] | Floats
) -> tuple[Summary, Floats]:
    """A prediction's summary, and its quantiles (quantity, probability, site), by one sort."""
    count, draws, sites = prediction.draws.shape
    shares = [0.05, 0.5, 0.95, *probabilities]
    found = np.empty((count, 2 + len(shares), sites))
    for at in in_chunks(sites, draws, NUMBERS_AT_ONCE):
        for own, figures in zip(prediction.draws, found, strict=True):
            forecast = Forecast.of(own[:, at], prediction.weight[:, at])
            figures[:2, at], figures[2:, at] = forecast.moments(), forecast.quantiles(shares)
    usual = found[:, : len(STATISTICS)].swapaxes(0, 1)
    return Summary(prediction.quantities, *usual.copy()), found[:, len(STATISTICS) :]


def moments(draws: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The mean and sd at each site of draws (draw, site), with these weights."""
    shares = weight / weight.sum(axis=0)
    return weighted_moments(np.where(weight > 0, draws, 0.0).T, shares.T)


def quantiles(draws: Floats, weight: Floats, probabilities: Sequence[float] | Floats) -> Floats:
    """Weighted percentiles of draws (draw, site), as (probability, site)."""
    found = np.empty((len(probabilities), draws.shape[1]))
    for at in in_chunks(draws.shape[1], len(draws), NUMBERS_AT_ONCE):
        found[:, at] = Forecast.of(draws[:, at], weight[:, at]).quantiles(probabilities)
    return found


def named_quantiles(probabilities: str | Iterable[float]) -> dict[str, float]:
    """The quantiles that a user asks for, by column: `q01` for 0.01, and `q975` for 0.975."""
    words = probabilities.split(",") if isinstance(probabilities, str) else list(probabilities)
    try:
        shares = [float(word) for word in words]
    except (TypeError, ValueError):
        shares = [np.nan]
    if not all(0 < share < 1 for share in shares):
        raise BadInput(
            f"quantiles are shares between 0 and 1, as in 0.01,0.99; not {probabilities}"
        )
    named = {f"q{np.format_float_positional(it, min_digits=2)[2:]}": it for it in sorted(shares)}
    return {name: share for name, share in named.items() if name not in STATISTICS}


def resampled(weight: Floats, count: int) -> Ints:
    """The positions of `count` equally weighted draws among weighted ones: a systematic sample."""
    return np.searchsorted(np.cumsum(weight), (np.arange(count) + 0.5) / count * weight.sum())


def with_count(prediction: Prediction, count: int) -> Prediction:
    """So many of a prediction's draws. Weights stay unequal only if they differ between sites."""
    overall = prediction.weight.mean(axis=1)
    if len(overall) == count:
        return prediction
    kept = resampled(overall, count)
    weight = prediction.weight[kept] / overall[kept, None]
    return Prediction(prediction.quantities, prediction.draws[:, kept], weight / weight.sum(axis=0))
