"""Where in the range of each input, and along each curve, a method's intervals miss."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space, Variable
from mmu_cli.scoring.metrics import SCORED, SiteScores

BINS = 16
SCORED_VALUES, BELOW, ABOVE = range(3)


def directions(space: Space, sites: Sites) -> list[Variable]:
    """What misses are mapped along: each input, then each index that curves run over."""
    indices = []
    for name in _index_names(space):
        index = _index_of(space, sites, name)
        index = index[~np.isnan(index)]
        low, high = (index.min(), index.max()) if len(index) else (0.0, 0.0)
        axis = next(output.axis for output in space.outputs if output.index == name)
        indices.append(replace(axis, low=float(low), high=float(high if high > low else low + 1)))
    return [*space.inputs, *indices]


def no_misses(space: Space) -> Floats:
    """Counts of zero, in the shape that `count_misses` gives."""
    count = len(space.inputs) + len(_index_names(space))
    most = max([BINS, *map(bins, space.inputs)])
    return np.zeros((len(SCORED), len(space.outputs), count, most, 3))


def count_misses(space: Space, sites: Sites, scored: Mapping[str, SiteScores]) -> Floats:
    """Values scored, and those below and above: (quantity, output, direction, bin, 3)."""
    along = directions(space, sites)
    places = [*sites.x.T, *(_index_of(space, sites, name) for name in _index_names(space))]
    counts = no_misses(space)
    for quantity, each in scored.items():
        rows = np.column_stack([each.count, each.below, each.above])
        for direction, (variable, values) in enumerate(zip(along, places, strict=True)):
            known = ~np.isnan(values)
            cells = sites.output[known], _bin_of(variable, values[known])
            np.add.at(counts[SCORED.index(quantity), :, direction], cells, rows[known])
    return counts


def bins(variable: Variable) -> int:
    """How many bins misses are counted in along a variable."""
    return len(variable.levels) or BINS


def _bin_of(variable: Variable, values: Floats) -> Ints:
    """Values outside the range count in the bin at its end."""
    if not variable.levels:
        values = BINS * (values - variable.low) / (variable.high - variable.low)
    return np.clip(values, 0, bins(variable) - 1).astype(np.int64)


def _index_names(space: Space) -> list[str]:
    return list(dict.fromkeys(output.index for output in space.outputs if output.index))


def _index_of(space: Space, sites: Sites, name: str) -> Floats:
    uses_it = np.array([output.index == name for output in space.outputs])
    return np.where(uses_it[sites.output], sites.index, np.nan)
