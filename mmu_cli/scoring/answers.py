"""The answers to a study's questions, and where their uncertainty comes from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats

SOURCES = ("parameters", "emulator", "discrepancy", "specimens")
EVEN_ODDS = 0.5  # `within_limit`, where a chance and its limit are both too near 0 or 1 to resolve

# Each source is credited with what it explains beyond those before it. The emulator precedes the
# parameters because its error also widens their posterior, and more runs would remove that too.
ORDER_OF_CREDIT = ("specimens", "emulator", "parameters", "discrepancy")
COMPONENTS = 8  # principal components that stand for an array of draws in the regression
DRAWS_PER_COMPONENT = 50  # with fewer, the regression would mostly fit chance


@dataclass(frozen=True)
class Answer:
    """The posterior of one question at one setting: a row of the `answers` table.

    `at` has the setting's inputs in the spec's order, with levels by name, and `over` describes
    in words each input that varies. `along` has the ends of each index that a curve was reduced
    along. `within_limit` is the probability that the answer is at most `limit`. A chance below
    `resolution` cannot be told from zero, and `resolved` says that this does not matter here.
    `shares` splits the variance among `SOURCES`, with NaN where that is not known. `unmeasured` is
    true past the measurements in some input. Only a manufactured universe has a `truth`.
    """

    question: str
    expression: str
    is_chance: bool
    unit: str
    at: dict[str, float | str]
    over: dict[str, str]
    along: dict[str, tuple[float, float]]
    draws: Annotated[Floats, "draw"]
    weight: Annotated[Floats, "draw"]
    mean: float
    sd: float
    q05: float
    q50: float
    q95: float
    limit: float | None
    within_limit: float | None
    resolution: float
    resolved: bool
    shares: dict[str, float]
    unmeasured: bool = False
    truth: float = math.nan


@dataclass(frozen=True)
class Answers:
    """What a method's `answers.h5` holds, in the order of the spec's questions."""

    answers: tuple[Answer, ...]


def variance_shares(
    draws: Floats, weight: Floats, sources: Mapping[str, list[Floats]]
) -> dict[str, float]:
    """The share of the variance of weighted draws (draw,) that each of `SOURCES` explains.

    `sources` has arrays (draw, any) of what each source contributed to each draw. They are
    correlated in a posterior, so they enter a linear regression one after another, and each is
    credited with the rise in the adjusted R². A source that is not given has NaN.
    """
    shares = dict.fromkeys(SOURCES, np.nan)
    root = np.sqrt(weight)[:, None]
    target = root[:, 0] * (draws - weight @ draws)
    if np.ptp(draws[weight > 0]) == 0:
        return shares
    effective = 1 / float(weight @ weight)
    count = int(np.clip(effective // DRAWS_PER_COMPONENT, 1, COMPONENTS))
    columns, unexplained = [np.zeros((len(draws), 0))], float(target @ target / (effective - 1))
    for name in (each for each in ORDER_OF_CREDIT if each in sources):
        defined = (np.nan_to_num(each, posinf=0, neginf=0) for each in sources[name])
        columns += [_components(root * (each - weight @ each), count) for each in defined]
        design = np.hstack(columns)
        coefficients, _, rank, _ = np.linalg.lstsq(design, target)
        residual = target - design @ coefficients
        left = min(float(residual @ residual) / max(effective - 1 - int(rank), 1), unexplained)
        shares[name], unexplained = unexplained - left, left
    total = np.nansum(list(shares.values())) or np.nan
    return {name: float(share / total) for name, share in shares.items()}


def _components(centred: Floats, count: int) -> Floats:
    """The leading principal components (draw, component), without those that are only rounding."""
    vectors, sizes, _ = np.linalg.svd(centred, False)
    return vectors[:, :count][:, sizes[:count] > 1e-9 * sizes.max(initial=0)]
