"""How much some targets' intervals would narrow if other things became known, from joint draws.

Each target is regressed on what would be observed, and what is left of its variance is what to
expect afterwards. That is exact for a normal posterior, and else the best of linear updates.
"""

from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.scoring.summaries import MAD_TO_SD

MOST_COMPONENTS = 6  # of one experiment's curves and outputs; the rest are mostly noise
FAINTEST = 0.01  # the variance of a component that is worth measuring, as a share of the noise's
BLUNDER = 4.0  # typical errors beyond which a measurement would be discounted
ROUNDING = 1e-12  # a share of a variance


class Narrowing:
    """How much the intervals of some targets (draw, target) narrow, as more is observed.

    `weight` is that of each draw. The width of the targets is the sum of their sds, each times its
    `importance`.
    """

    def __init__(self, targets: Floats, importance: Floats, weight: Floats) -> None:
        self._weight, self._importance = weight / weight.sum(), importance
        self._draws = 1 / np.sum(self._weight**2)
        self._known = np.zeros((len(weight), 0))  # orthonormal, and spanning what is observed
        self._left = self._centred(targets)
        self._width = importance @ np.linalg.norm(self._left, axis=0)

    def if_observed(self, values: Floats) -> float:
        """The share of the first width that would be gone, were `values` (draw, any) known too."""
        new = self._new_directions(values)
        left = (self._left**2).sum(axis=0) - ((new.T @ self._left) ** 2).sum(axis=0)
        # A regression on k columns explains k / draws of anything, by chance.
        spare = max(self._draws - 1 - self._known.shape[1] - new.shape[1], 1)
        sd = np.sqrt(np.maximum(left, 0) * (self._draws - 1) / spare)
        return max(1 - float(self._importance @ sd) / self._width, 0.0) if self._width else 0.0

    def observe(self, values: Floats) -> None:
        """Count `values` (draw, any) as known from now on."""
        new = self._new_directions(values)
        self._left -= new @ (new.T @ self._left)
        self._known = np.hstack([self._known, new])

    def _centred(self, values: Floats) -> Floats:
        return np.sqrt(self._weight)[:, None] * (values - self._weight @ values)

    def _new_directions(self, values: Floats) -> Floats:
        """An orthonormal basis of what the values add to those already observed."""
        centred = self._centred(values)
        centred /= np.linalg.norm(centred, axis=0).clip(min=1e-150)
        centred -= self._known @ (self._known.T @ centred)
        variances, vectors = np.linalg.eigh(centred.T @ centred)
        kept = variances > ROUNDING
        return centred @ (vectors[:, kept] / np.sqrt(variances[kept]))


def best_in_turn(
    narrowing: Narrowing, candidates: Sequence[Sequence[Floats]], count: int
) -> tuple[list[int], list[float]]:
    """Pick candidates one by one, each the best given those before it.

    A candidate holds draws (draw, any) for each time that it can be repeated. Returns the picks,
    and the narrowing by each together with those before it.
    """
    picks: list[int] = []
    narrowed: list[float] = []
    for _ in range(count):
        left = {at: each[picks.count(at) :] for at, each in enumerate(candidates)}
        gains = {at: narrowing.if_observed(each[0]) for at, each in left.items() if len(each)}
        picks.append(best := max(gains, key=gains.__getitem__))
        narrowed.append(max([gains[best], *narrowed]))
        narrowing.observe(left[best][0])
    return picks, narrowed


def readings(reality: Floats, errors: Sequence[Floats]) -> list[Floats]:
    """What each repeat of one experiment would tell: (draw, component).

    `reality` and each repeat's `errors` are (draw, site). The components are the directions in
    which reality varies most beside the noise.
    """
    typical = MAD_TO_SD * np.median(np.abs(errors[0]), axis=0)
    scale = np.maximum(typical, 1e-6 * reality.std(axis=0)).clip(min=1e-150)
    signal = (reality - reality.mean(axis=0)) / scale
    directions = principal_directions(signal, MOST_COMPONENTS, FAINTEST)
    return [(signal + (each / scale).clip(-BLUNDER, BLUNDER)) @ directions for each in errors]


def principal_directions(values: Floats, most: int, least_variance: float) -> Floats:
    """The leading principal axes (column, direction) of centred values (draw, column).

    They are those with more than `least_variance`: at least one, and up to `most`.
    """
    variances, vectors = np.linalg.eigh(values.T @ values / len(values))
    return vectors[:, -int(np.clip((variances > least_variance).sum(), 1, most)) :]
