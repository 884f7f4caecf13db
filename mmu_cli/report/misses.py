"""A sentence that says where a method's intervals miss, and on which side."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable
from mmu_cli.report.wording import number
from mmu_cli.scoring.misses import ABOVE, BELOW, SCORED_VALUES, bins

NO_PATTERN = "Its misses do not gather in one place or on one side."
MOSTLY = 0.8  # of the misses, for one side to be named


def where_it_misses(directions: Sequence[Variable], misses: Floats) -> str:
    """A sentence, from one output's misses (direction, bin, side) along the `directions`."""
    if not directions:
        return ""
    below, above = misses[..., BELOW].sum(), misses[..., ABOVE].sum()
    side = "too high" if below > above else "too low"
    one_sided = max(below, above) > MOSTLY * (below + above)
    spans = [each for pair in zip(directions, misses, strict=True) for each in _spans(*pair)]
    excess, place = max(spans, key=lambda each: each[0], default=(0, ""))
    by_chance = np.sqrt(2 * np.log(max(len(spans) / 2, 2)))  # the largest of so many normals
    if excess > by_chance:
        return f"It misses most {place}{f', predicting {side}' if one_sided else ''}."
    return f"Where it misses, it mostly predicts {side}." if one_sided else NO_PATTERN


def _spans(variable: Variable, misses: Floats) -> Iterator[tuple[float, str]]:
    """Each level or run of bins, and by how many sds its misses exceed an even spread of them."""
    filled = np.flatnonzero(misses[:, SCORED_VALUES])
    scored, missed = misses[filled, SCORED_VALUES], misses[filled][:, [BELOW, ABOVE]].sum(axis=1)
    total, ends = scored.sum(), range(len(filled) + 1)
    for start, stop in pairwise(ends) if variable.levels else combinations(ends, 2):
        inside, rate = scored[start:stop].sum(), missed.sum() / total
        variance = rate * (1 - rate) * inside * (total - inside) / max(total - 1, 1)
        if variance:
            excess = (missed[start:stop].sum() - rate * inside) / np.sqrt(variance)
            yield excess, _place(variable, filled[start], filled[stop - 1] + 1)


def _place(variable: Variable, start: int, stop: int) -> str:
    if variable.levels:
        return f"where {variable.name} is {variable.levels[start]}"
    low, high = np.linspace(variable.low, variable.high, bins(variable) + 1)[[start, stop]]
    return f"where {variable.name} is {number(low)} to {number(high)} {variable.unit}".rstrip()
