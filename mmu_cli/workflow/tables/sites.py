"""Sites at given points, with what methods are told of the error of a measurement there."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet, check_size
from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.space import Output, Variable
from mmu_cli.problem.warnings import warn
from mmu_cli.spec.experiments import Noise
from mmu_cli.spec.points import table_source
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.long_form import experiment_numbers
from mmu_cli.workflow.tables.named_table import NamedTable, open_table
from mmu_cli.workflow.tables.points import check_units, split_points


def stated_sites(spec: Spec, x: Floats, output: Ints, index: Floats, experiment: Ints) -> Sites:
    """Sites with the noise that a spec tells its methods of."""
    told = spec.experiments.told(spec.space, manufactured=spec.reality is not None)
    return sites_with_noise(told, x, output, index, experiment)


def sites_with_noise(
    noise: Sequence[Noise], x: Floats, output: Ints, index: Floats, experiment: Ints
) -> Sites:
    """Sites with the stated errors of `noise`, which has an entry for each output."""
    stated = [(it.sd, it.bias or None, it.correlation_length, it.relative) for it in noise]
    sd, bias_sd, length, relative_sd = np.array(stated, dtype=float)[output].T.copy()
    length[np.isnan(index)] = 0
    return Sites(x, output, index, experiment, sd, bias_sd, length, relative_sd)


def simulated_outputs(spec: Spec) -> Flags:
    """Which outputs each group's simulator gives: (group, output), with one row if no groups."""
    gives = {group: each.gives for group, each in spec.simulator.parts.items()}
    return np.array(
        [
            [each.name in (gives.get(group) or spec.outputs) for each in spec.space.outputs]
            for group in spec.space.groups or (None,)
        ]
    )


def is_simulated(spec: Spec, sites: Sites) -> Flags:
    """Whether the simulator of each site's group gives that site's output."""
    if not spec.simulator.by_group:
        return np.ones(len(sites), dtype=bool)
    return simulated_outputs(spec)[sites.x[:, spec.space.group].astype(int), sites.output]


def with_values(sites: Sites, values: Floats) -> Observations:
    """The sites as measurements with these values.

    Relative noise becomes a share of the measured value, since the true one is withheld.
    """
    sd = np.where(np.isnan(sites.sd), sites.relative_sd * np.abs(values), sites.sd)
    return Observations(**vars(sites) | {"sd": sd, "value": values})


def _with_row_sds(spec: Spec, sites: Sites, points: PointSet, rows: Ints) -> Sites:
    """An `OUTPUT_sd` cell comes before the spec's `sd`, and `stated` before both."""
    outputs = spec.space.outputs
    cells = sets.matrix(points, [each.sd_name for each in outputs])[rows, sites.output]
    overruled = np.array(
        [spec.experiments.noise_of(each.name).stated is not None for each in outputs]
    )
    own = ~np.isnan(cells) & ~overruled[sites.output]
    sd, relative_sd = np.where(own, cells, sites.sd), np.where(own, np.nan, sites.relative_sd)
    return replace(sites, sd=sd, relative_sd=relative_sd)


def sites_in_rows(
    spec: Spec, points: PointSet, chosen: list[tuple[Ints, Floats]]
) -> tuple[Sites, Ints]:
    """The sites in some rows of `points`, in order of experiment, and the row of each.

    `chosen` holds each output's rows, and its index values there.
    """
    rows, index = map(np.concatenate, zip(*chosen, strict=True))
    output = np.repeat(np.arange(len(chosen)), [len(each) for each, _ in chosen])
    experiment = experiment_numbers(spec.space, points)[rows]
    sites = stated_sites(spec, split_points(spec.space, points)[0][rows], output, index, experiment)
    order = np.argsort(experiment, kind="stable")
    return _with_row_sds(spec, sites, points, rows).take(order), rows[order]


def sites_at(spec: Spec, points: PointSet, observations: Sites) -> tuple[Sites, Ints]:
    """Every output at every point, and the row of each site.

    A curve whose index the points do not give is taken wherever it was measured.
    """
    firsts = np.unique(experiment_numbers(spec.space, points), return_index=True)[1]
    chosen = [
        _wanted(output, points, firsts, observations.index[observations.output == position])
        for position, output in enumerate(spec.space.outputs)
    ]
    sites, rows = sites_in_rows(spec, points, chosen)
    kept = is_simulated(spec, sites)
    return sites.take(kept), rows[kept]


def _wanted(
    output: Output, points: PointSet, firsts: Ints, measured: Floats
) -> tuple[Ints, Floats]:
    if output.index in points:
        rows = np.flatnonzero(~np.isnan(points[output.index]))
        return rows, points[output.index][rows]
    if not output.index:
        return firsts, np.full(len(firsts), np.nan)
    grid = np.unique(measured)
    check_size(
        len(firsts) * len(grid), f"values of {output.name}, at every measured {output.index}"
    )
    return np.repeat(firsts, len(grid)), np.tile(grid, len(firsts))


def table_of_points(source: Any, spec: Spec, variables: Sequence[Variable]) -> NamedTable:
    """A table that may set these variables: a file's path, or anything that `table` takes."""
    try:
        source = table_source(source)
    except ValueError as error:
        raise BadInput(f"the points to predict at: {error}") from None
    table = open_table(source, {}, spec.space, Path(), variables)
    check_units(spec, table)
    table.require_indices()
    return table


def sites_from_table(source: Any, spec: Spec, observations: Observations) -> Sites:
    """Every output at the settings in a table."""
    space, table = spec.space, table_of_points(source, spec, spec.space.inputs)
    table.require([each.name for each in space.inputs])
    if ignored := [each.name for each in space.parameters if each.name in table]:
        warn(
            "ignored-parameters",
            f"{table.table.name} gives {', '.join(ignored)}, which is ignored: parameters are "
            "drawn from the posterior. To choose their values yourself, use `mmu emulate`",
            stored=False,
        )
    if not (points := table.points(space.inputs)).keys() & {*spec.inputs, *space.indices}:
        raise BadInput(f"the study has no inputs for {table.table.name} to set")
    return sites_at(spec, points, observations)[0]
