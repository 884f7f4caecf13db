"""The `posterior`, `predictions` and `draws` tables, each in chunks with the same columns."""

from collections.abc import Iterator

import numpy as np

from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.space import Space
from mmu_cli.scoring.summaries import STATISTICS, Summary, summarise
from mmu_cli.spec.study import Spec
from mmu_cli.stages.calibrate import read_posterior
from mmu_cli.store.csv_writing import cells
from mmu_cli.workflow.tables.columns import (
    Columns,
    apart_from,
    output_names,
    site_columns,
    unknown_levels,
)
from mmu_cli.workflow.tables.points import written_order
from mmu_cli.workspace.records import Predictions
from mmu_cli.workspace.workspace import Workspace

ROWS_IN_A_CHUNK = 100_000


def posterior_table(workspace: Workspace) -> Iterator[Columns]:
    """A number that only some of the methods sample is blank for the others."""
    posteriors = {method.name: read_posterior(workspace, method) for method in workspace.methods}
    names = _unknown_names(workspace.spec, list(posteriors.values()))
    for name, posterior in posteriors.items():
        chain, draw = np.indices(posterior.weight.shape).reshape(2, -1)
        blank = np.full(len(draw), np.nan)
        fixed = {"method": np.full(len(draw), name), "chain": chain, "draw": draw}
        fixed["weight"] = posterior.weight.ravel()
        sampled = dict.fromkeys(names, blank) | _unknown_columns(workspace.spec.space, posterior)
        yield fixed | apart_from(fixed, sampled)


def predictions_table(workspace: Workspace) -> Iterator[Columns]:
    for name, sites, prediction in _at_test_points(workspace):
        yield summary_rows(workspace.spec, name, sites, summarise(prediction))


def draws_table(workspace: Workspace) -> Iterator[Columns]:
    for name, sites, prediction in _at_test_points(workspace):
        quantities, count, _ = prediction.draws.shape
        step = max(1, ROWS_IN_A_CHUNK // (quantities * len(sites)))
        for start in range(0, count, step):
            shape = (min(step, count - start), len(sites), quantities)
            draw, site, quantity = np.indices(shape).reshape(3, -1)
            draw += start
            before = {"draw": draw, "weight": prediction.weight[draw, site]}
            after = {"quantity": np.array(prediction.quantities)[quantity]}
            after["value"] = prediction.draws[quantity, draw, site]
            yield _at_sites(workspace.spec, name, before, sites.take(site), after)


def summary_rows(spec: Spec, method: str, sites: Sites, summary: Summary) -> Columns:
    """A row for each quantity at each site."""
    site, quantity = np.indices((len(sites), len(summary.quantities))).reshape(2, -1)
    after = {"quantity": np.array(summary.quantities)[quantity]}
    after |= {name: getattr(summary, name)[quantity, site] for name in STATISTICS}
    return _at_sites(spec, method, {}, sites.take(site), after)


def _at_sites(spec: Spec, method: str, before: Columns, sites: Sites, after: Columns) -> Columns:
    before = {"method": np.full(len(sites), method)} | before
    after = {"output": output_names(spec.space, sites)} | after
    return before | apart_from(before | after, site_columns(spec, sites)) | after


def _at_test_points(workspace: Workspace) -> Iterator[tuple[str, Sites, Prediction]]:
    """All are checked before the first is read, so that a refusal comes before any row."""
    artifacts = {
        method.name: workspace.artifacts.predictions(method) for method in workspace.methods
    }
    for artifact in artifacts.values():
        workspace.directory.require(artifact)
    for name, artifact in artifacts.items():
        predictions = workspace.read(artifact, Predictions)
        order, test = written_order(workspace.spec, predictions.sites), predictions.test
        in_order = Prediction(test.quantities, test.draws[..., order], test.weight[:, order])
        yield name, predictions.sites.take(order), in_order


def _unknown_names(spec: Spec, posteriors: list[Posterior]) -> list[str]:
    """The parameters in the spec's order, and then every other sampled number."""
    rank = [list(spec.parameters).index(each.name) for each in spec.space.parameters]
    unknowns = [unknown for posterior in posteriors for unknown in posterior.unknowns]
    unknowns.sort(key=lambda each: len(rank) if each.parameter is None else rank[each.parameter])
    return [unknown.name for unknown in unknowns]


def _unknown_columns(space: Space, posterior: Posterior) -> Columns:
    return {
        posterior.unknowns[at].name: cells(posterior.values[..., at].ravel(), levels)
        for at, levels in enumerate(unknown_levels(space, posterior))
    }
