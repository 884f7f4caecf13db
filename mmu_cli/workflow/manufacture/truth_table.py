"""The `truth` table: noise-free reality at each point, in each hidden scenario measured."""

from collections.abc import Mapping

import numpy as np

from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet
from mmu_cli.problem.experiments import Column
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.manufacture.reality import Exact
from mmu_cli.workflow.tables.columns import apart_from
from mmu_cli.workflow.tables.long_form import SideBySide, each_experiment


def truth_columns(spec: Spec, by_set: Mapping[str, Exact]) -> tuple[Column, ...]:
    levels = {each.name: each.levels for each in spec.space.inputs} | _hidden_levels(spec)
    parts = [_rows(spec, exact, levels) for exact in by_set.values()]
    rows = sets.join(parts)
    names = [*spec.inputs, *spec.experiments.hidden, *spec.space.indices, *spec.outputs]
    which = np.repeat(np.arange(len(parts), dtype=float), [sets.size(part) for part in parts])
    headings = apart_from(["set"], {name: name for name in names})
    columns = (
        Column(heading, rows[name], levels.get(name, ())) for heading, name in headings.items()
    )
    return Column("set", which, tuple(by_set)), *columns


def _hidden_levels(spec: Spec) -> dict[str, tuple[str, ...]]:
    """The values of each hidden variable that is not all numbers."""
    listed = {
        name: each if isinstance(each, tuple) else each.levels or ()
        for name, each in spec.experiments.hidden.items()
    }
    return {
        name: tuple(map(str, values))
        for name, values in listed.items()
        if any(isinstance(value, str | bool) for value in values)
    }


def _rows(spec: Spec, exact: Exact, levels: Mapping[str, tuple[str, ...]]) -> PointSet:
    sites, scenario, site = each_experiment(exact.sites, len(exact.values))
    table = SideBySide.of(spec.space, sites)
    rows = table.settings() | table.spread(exact.values[scenario, site])
    scenarios = [each for of_point in exact.scenarios for each in of_point]
    for name in spec.experiments.hidden:
        values = [each[name] for each in scenarios]
        if name in levels:
            values = [levels[name].index(str(value)) for value in values]
        rows[name] = np.array(values, dtype=float)[sites.experiment[table.firsts]]
    return rows
