"""Tables in long form, where a curve takes many rows, and the experiments or runs in them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct, occurrence, rows_by_label
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Output, Space

SWEEP = "\nsweep"  # the key, which no name can be, of a row's curve among those at its setting
SHORTEST_SWEEP = 4  # rows: shorter stretches rise by chance, in a curve that is listed in any order


def with_sweeps(space: Space, points: PointSet) -> PointSet:
    """The points, with the replicate of each row whose setting has curves one after another.

    Each such curve sweeps its index in one direction. They need not share any index value.
    """
    setting = distinct(sets.matrix(points, [each.name for each in space.inputs]))[1]
    sweep = np.full(len(setting), np.nan)
    for index in (points[name] for name in space.indices if name in points):
        for rows in rows_by_label(setting):
            rows = rows[~np.isnan(index[rows])]
            steps = np.sign(np.diff(index[rows]))
            number = np.cumsum([0, *(steps != np.sign(steps.sum()))])
            if np.bincount(number).min() >= SHORTEST_SWEEP:
                sweep[rows] = number
    return points | {SWEEP: sweep}


def experiment_numbers(space: Space, points: PointSet) -> Ints:
    """The experiment or run of each row.

    A new sweep starts a new one or, where there are none, an index that is repeated at a setting.
    """
    indices = [name for name in space.indices if name in points]
    if not indices:
        return np.arange(sets.size(points))
    settings = sets.matrix(points, [each.name for each in space.variables if each.name in points])
    repeat = occurrence(distinct(np.hstack([settings, sets.matrix(points, indices)]))[1])
    sweep = sets.matrix(points, [SWEEP])[:, 0]
    return distinct(np.column_stack([settings, np.where(np.isnan(sweep), repeat, sweep)]))[1]


def rows_of(output: Output, points: PointSet, experiment: Ints) -> Ints:
    """The rows that hold the output. A scalar may stand on any or all of its experiment's rows."""
    values = points[output.name]
    rows = np.flatnonzero(~np.isnan(values))
    if output.index:
        return rows
    _, firsts, inverse = np.unique(experiment[rows], return_index=True, return_inverse=True)
    first = rows[firsts][inverse]
    if (differs := values[rows] != values[first]).any():
        one, other = values[first[differs][0]], values[rows[differs][0]]
        raise BadInput(
            f"{output.name} is both {one:g} and {other:g} on the rows of one curve. "
            "If it is a curve too, give it an `index` in the spec"
        )
    return rows[firsts]


def each_experiment(sites: Sites, replicates: int) -> tuple[Sites, Ints, Ints]:
    """The sites with each replicate an experiment of its own, and each row's replicate and site."""
    replicate, site = np.indices((replicates, len(sites))).reshape(2, -1)
    experiment = sites.experiment[site] * replicates + replicate
    order = np.argsort(experiment, kind="stable")
    return (
        replace(sites.take(site[order]), experiment=experiment[order]),
        replicate[order],
        site[order],
    )


@dataclass(frozen=True)
class SideBySide:
    """Sites as a table's rows, which the outputs of one experiment and index value share."""

    space: Space
    sites: Sites
    firsts: Ints  # each row's first site
    row: Ints  # each site's row

    @classmethod
    def of(cls, space: Space, sites: Sites) -> Self:
        """The rows in which these sites would be written."""
        names = ["", *space.indices]
        kind = np.array([names.index(each.index) for each in space.outputs])[sites.output]
        return cls(space, sites, *distinct(np.column_stack([sites.experiment, kind, sites.index])))

    def settings(self) -> PointSet:
        """The inputs and indices of each row."""
        sites = self.sites.take(self.firsts)
        index_of = np.array([each.index for each in self.space.outputs])[sites.output]
        inputs = {
            each.name: column for each, column in zip(self.space.inputs, sites.x.T, strict=True)
        }
        return inputs | {
            name: np.where(index_of == name, sites.index, np.nan) for name in self.space.indices
        }

    def spread(self, values: Floats) -> PointSet:
        """A value for each site, as a column for each output."""
        columns = np.full((len(self.space.outputs), len(self.firsts)), np.nan)
        columns[self.sites.output, self.row] = values
        return {each.name: column for each, column in zip(self.space.outputs, columns, strict=True)}
