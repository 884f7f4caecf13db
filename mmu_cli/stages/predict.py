"""`predict`: stored draws at the test points or, with `--at`, a table at any others."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Flags
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workflow.predictions import chunk_size, outside_runs, study_predictions
from mmu_cli.workflow.result_tables import summary_rows
from mmu_cli.workflow.tables.columns import Columns, apart_from
from mmu_cli.workflow.tables.sites import sites_from_table
from mmu_cli.workspace.results import given_to, predictor
from mmu_cli.workspace.views import predictions_view
from mmu_cli.workspace.workspace import Workspace


def predict(workspace: Workspace) -> None:
    for method in workspace.due(workspace.artifacts.predictions):
        store_predictions(workspace, method)


def store_predictions(workspace: Workspace, method: AnyMethod) -> None:
    """Make a method's `predictions.h5` from its posterior."""
    spec, given = workspace.spec, given_to(workspace, method)
    with workspace.making(workspace.artifacts.predictions(method)) as write:
        predictions = study_predictions(spec, method, given, predictor(workspace, method, given))
        write(predictions, predictions_view(spec, predictions))


def predict_at(workspace: Workspace, points: Path) -> Iterator[Columns]:
    """The table of predictions at any number of points, in chunks of bounded memory."""
    spec, artifacts = workspace.spec, workspace.artifacts
    for method in workspace.methods:
        workspace.directory.require(artifacts.posterior(method))
    observations = workspace.read(artifacts.experiments, Evidence).observations
    sites = sites_from_table(points, spec, observations)
    outside = outside_runs(spec.space, workspace.read(artifacts.simulations, Runs), sites)
    if outside.any():
        warn(
            "extrapolation",
            f"{outside.sum():,} of {len(sites):,} values are outside the range of the simulator's "
            "runs, where predictions are extrapolated; the column `outside` marks them",
            stored=False,
        )
    for method in workspace.methods:
        yield from _rows(workspace, method, sites, outside)


def _rows(
    workspace: Workspace, method: AnyMethod, sites: Sites, outside: Flags
) -> Iterator[Columns]:
    silent = replace(workspace, progress=lambda activity, share: None)
    at = predictor(silent, method, given_to(workspace, method))
    size = chunk_size(method, sites)
    for start in range(0, len(sites), size):
        workspace.progress(f"{method.name}: predicting", start / len(sites))
        rows = slice(start, start + size)
        summary = summarise(at(sites.take(rows)))
        columns = summary_rows(workspace.spec, method.name, sites.take(rows), summary)
        marks = {"outside": np.repeat(outside[rows], len(summary.quantities))}
        yield apart_from(marks, columns) | marks
