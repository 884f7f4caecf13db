"""`predict --at`: a table of predictions at any number of points, in bounded memory."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from mmu_cli.arrays import Flags
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Prediction
from mmu_cli.problem.space import Space
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.stages.own_results import own_results
from mmu_cli.stages.predict import predictor
from mmu_cli.stages.result_tables import summary_rows
from mmu_cli.store.csv_writing import write_chunks
from mmu_cli.workflow.tables.columns import Columns, apart_from
from mmu_cli.workflow.tables.sites import sites_from_table
from mmu_cli.workspace.workspace import Workspace

DRAWS_IN_A_CHUNK = 1_000_000


def predict_at(workspace: Workspace, points: Path, stream: TextIO) -> None:
    for method in workspace.methods:
        workspace.directory.require(workspace.artifacts.posterior(method))
    observations = workspace.read(workspace.artifacts.experiments, Evidence).observations
    sites = sites_from_table(points, workspace.spec, observations)
    outside = outside_runs(
        workspace.spec.space, workspace.read(workspace.artifacts.simulations, Runs), sites
    )
    if outside.any():
        workspace.warn(
            f"{outside.sum():,} of {len(sites):,} values are outside the range of the simulator's "
            "runs, where predictions are extrapolated; the column `outside` marks them"
        )
    write_chunks(stream, _rows(workspace, sites, outside))


def outside_runs(space: Space, runs: Runs, sites: Sites) -> Flags:
    """Whether a site is past the runs of its output in some input or index, or at a level unrun."""
    outside = np.zeros(len(sites), dtype=bool)
    for output, response in enumerate(runs.responses):
        x = runs.x[~np.isnan(response.values).all(axis=1)]
        beyond = (sites.index < response.grid[0]) | (sites.index > response.grid[-1])
        for variable, run, asked in zip(space.inputs, x.T, sites.x.T, strict=True):
            if np.isnan(run).all():
                continue
            past = (asked < np.nanmin(run)) | (asked > np.nanmax(run))
            beyond |= ~np.isin(asked, run) if variable.levels else past
        outside |= beyond & (sites.output == output)
    return outside


def _rows(workspace: Workspace, sites: Sites, outside: Flags) -> Iterator[Columns]:
    marks = np.where(outside, "true", "false")
    for method in workspace.methods:
        for rows, prediction in _chunks(workspace, method, sites):
            columns = summary_rows(
                workspace.spec, method.name, sites.take(rows), summarise(prediction)
            )
            marked = np.repeat(marks[rows], len(prediction.quantities))
            yield apart_from(["outside"], columns) | {"outside": marked}


def _chunks(
    workspace: Workspace, method: AnyMethod, sites: Sites
) -> Iterator[tuple[slice, Prediction]]:
    if not isinstance(method, Method):
        yield slice(None), own_results(workspace, method, sites)[1]
        return
    at = predictor(replace(workspace, progress=lambda activity, share: None), method)
    size = DRAWS_IN_A_CHUNK // method.draws
    for start in range(0, len(sites), size):
        workspace.progress(f"{method.name}: predicting", start / len(sites))
        rows = slice(start, start + size)
        yield rows, at(sites.take(rows))
