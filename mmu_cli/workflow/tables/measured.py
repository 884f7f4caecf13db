"""Experiments that are real measurements, read from tables."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct, occurrence
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.experiments import Evidence, Origins, Truth
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.manufacture.from_spec import true_parameters
from mmu_cli.workflow.tables.covariance import as_told, stated_covariance
from mmu_cli.workflow.tables.long_form import experiment_numbers, rows_of, with_sweeps
from mmu_cli.workflow.tables.named_table import NamedTable, line_key
from mmu_cli.workflow.tables.points import check_units, table_key, testing_points, training_points
from mmu_cli.workflow.tables.sites import is_simulated, sites_at, sites_in_rows, with_values

MAX_REPLICATE_CELLS = 50_000_000


def measured_experiments(spec: Spec, trial: int | None) -> tuple[Evidence, Truth]:
    """The spec's measurements, and as much of a truth as held-out ones give."""
    check_units(spec)
    points, tables = training_points(spec, trial)
    observations, origins = _observations(spec, points, tables)
    _check_usable(spec, observations, ", ".join(each.table.name for each in tables))
    held_out = testing_points(spec, trial)
    if held_out is None:
        test, measured = _training_sites(observations)
    else:
        test, measured = _test_sites(spec, held_out, observations)
    parameters = true_parameters(spec, None)
    truth = Truth(
        np.full(len(observations), np.nan), np.full(len(test), np.nan), measured, parameters
    )
    return Evidence(observations, test, held_out is not None, origins), truth


def _observations(
    spec: Spec, points: PointSet, tables: list[NamedTable]
) -> tuple[Observations, Origins]:
    points = with_sweeps(spec.space, _with_every_output(spec, points))
    experiment, chosen = experiment_numbers(spec.space, points), []
    for output in spec.space.outputs:
        rows = rows_of(output, points, experiment)
        chosen.append((rows, sets.matrix(points, [output.index])[rows, 0]))
    sites, rows = sites_in_rows(spec, points, chosen)
    names = [each.name for each in spec.space.outputs]
    values, table, line = (
        sets.matrix(points, list(map(key, names)))[rows, sites.output]
        for key in (str, table_key, line_key)
    )
    firsts, sheet = distinct(np.column_stack([table, sites.output]))
    columns = [tables[int(table[at])].columns[names[sites.output[at]]] for at in firsts]
    titles = [f"{each.sheet.name}, {each.sheet.row_word}" for each in columns]
    distinct_titles, same = np.unique(titles, return_inverse=True)
    across = np.array([each.places[0][1] for each in columns], dtype=int)[sheet]
    order = np.lexsort([across, line, table])
    sites, correlation = stated_covariance(spec.space, spec.experiments, spec.folder, sites, order)
    observations = replace(with_values(sites, values), correlation=correlation)
    observations = as_told(spec.experiments, list(spec.outputs), observations)
    return observations, Origins(tuple(distinct_titles.tolist()), same[sheet], line.astype(int))


def _check_usable(spec: Spec, observations: Observations, tables: str) -> None:
    space = spec.space
    for position, output in enumerate(space.outputs):
        if position not in observations.output:
            raise BadInput(f"{tables}: no row has a value for {output.name}")
    if stray := observations.take(~is_simulated(spec, observations)):
        output, group = space.outputs[stray.output[0]], int(stray.x[0, space.group])
        raise BadInput(
            f"{tables}: {output.name} is measured in the group {space.groups[group]}, "
            "whose simulator does not give it"
        )


def _with_every_output(spec: Spec, points: PointSet) -> PointSet:
    blank = np.full(sets.size(points), np.nan)
    return {output.name: blank for output in spec.space.outputs} | points


def _test_sites(spec: Spec, points: PointSet, observations: Observations) -> tuple[Sites, Floats]:
    sites, rows = sites_at(spec, points, observations)
    points = _with_every_output(spec, points)
    experiment = experiment_numbers(spec.space, points)
    measured = np.full((1, len(sites)), np.nan)
    for position, output in enumerate(spec.space.outputs):
        values, here = points[output.name], sites.output == position
        if output.index:
            measured[0, here] = values[rows[here]]
        else:
            given = rows_of(output, points, experiment)
            by_experiment = np.full(experiment.max() + 1, np.nan)
            by_experiment[experiment[given]] = values[given]
            measured[0, here] = by_experiment[sites.experiment[here]]
    return sites, measured


def _training_sites(observations: Observations) -> tuple[Sites, Floats]:
    """The distinct sites that were measured, and the replicates at each."""
    setting = distinct(observations.x)[1]
    firsts, site = distinct(np.column_stack([setting, observations.output, observations.index]))
    replicate = occurrence(site)
    if (replicate.max() + 1) * len(firsts) > MAX_REPLICATE_CELLS:
        raise BadInput(
            f"experiments.train has {len(firsts):,} distinct points and up to "
            f"{replicate.max() + 1:,} replicates of one, too many to predict at. "
            "Give `experiments.test` points"
        )
    measured = np.full((replicate.max() + 1, len(firsts)), np.nan)
    measured[replicate, site] = observations.value
    sites = replace(observations.sites, experiment=setting, sd=observations.sd_before_measuring)
    order = np.lexsort([observations.output[firsts], setting[firsts]])
    return sites.take(firsts[order]), measured[:, order]
