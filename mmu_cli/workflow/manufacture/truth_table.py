"""The `truth` table: noise-free reality at each point, in each hidden scenario measured."""

from collections.abc import Mapping, Sequence

import numpy as np

from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet
from mmu_cli.problem.experiments import TruthColumn
from mmu_cli.workflow.manufacture.reality import Exact, Reality
from mmu_cli.workflow.tables.columns import apart_from
from mmu_cli.workflow.tables.long_form import SideBySide, each_experiment


def truth_columns(
    reality: Reality, by_set: Mapping[str, Exact], order: Sequence[str]
) -> tuple[TruthColumn, ...]:
    """The table of the sets of points. Its inputs and outputs come as `order` lists them."""
    space = reality.space
    levels = {each.name: each.levels for each in space.inputs} | _hidden_levels(reality)
    parts = [_rows(reality, exact, levels) for exact in by_set.values()]
    rows = sets.join(parts)
    inputs, outputs = (
        sorted((each.name for each in named), key=order.index)
        for named in (space.inputs, space.outputs)
    )
    names = [*inputs, *reality.experiments.hidden, *space.indices, *outputs]
    which = np.repeat(np.arange(len(parts), dtype=float), [sets.size(part) for part in parts])
    headings = apart_from(["set"], {name: name for name in names})
    columns = (
        TruthColumn(heading, rows[name], levels.get(name, ())) for heading, name in headings.items()
    )
    return TruthColumn("set", which, tuple(by_set)), *columns


def _hidden_levels(reality: Reality) -> dict[str, tuple[str, ...]]:
    """The values of each hidden variable that is not all numbers."""
    listed = {
        name: each if isinstance(each, tuple) else each.levels or ()
        for name, each in reality.experiments.hidden.items()
    }
    return {
        name: tuple(map(str, values))
        for name, values in listed.items()
        if any(isinstance(value, str | bool) for value in values)
    }


def _rows(reality: Reality, exact: Exact, levels: Mapping[str, tuple[str, ...]]) -> PointSet:
    sites, scenario, site = each_experiment(exact.sites, len(exact.values))
    table = SideBySide.of(reality.space, sites)
    rows = table.settings() | table.spread(exact.values[scenario, site])
    scenarios = [each for of_point in exact.scenarios for each in of_point]
    for name in reality.experiments.hidden:
        values = [each[name] for each in scenarios]
        if name in levels:
            values = [levels[name].index(str(value)) for value in values]
        rows[name] = np.array(values, dtype=float)[sites.experiment[table.firsts]]
    return rows
