"""`export`: any result as a CSV table. Only current results are shown."""

from collections.abc import Callable, Iterable
from typing import TextIO

from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.spec.faults import suggestion
from mmu_cli.stages import score_tables
from mmu_cli.stages.convergence import convergence_fault
from mmu_cli.stages.result_tables import draws_table, posterior_table, predictions_table
from mmu_cli.stages.sensitivity import sensitivity_table
from mmu_cli.store.csv_writing import cells, write_chunks
from mmu_cli.workflow.tables.columns import Columns, experiments_rows, simulations_rows
from mmu_cli.workspace.workspace import Workspace


def _experiments(workspace: Workspace) -> list[Columns]:
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    return [experiments_rows(workspace.spec, evidence.observations)]


def _truth(workspace: Workspace) -> list[Columns]:
    workspace.directory.require(workspace.artifacts.experiments)
    truth = workspace.read(workspace.artifacts.truth, Truth)
    if not truth.table:
        raise BadInput("these experiments are real measurements, so there is no truth to export")
    return [{column.name: cells(column.values, column.levels) for column in truth.table}]


def _simulations(workspace: Workspace) -> list[Columns]:
    return [simulations_rows(workspace.spec, workspace.read(workspace.artifacts.simulations, Runs))]


TABLES: dict[str, Callable[[Workspace], Iterable[Columns]]] = {
    "experiments": _experiments,
    "truth": _truth,
    "simulations": _simulations,
    "posterior": posterior_table,
    "predictions": predictions_table,
    "draws": draws_table,
    "scores": score_tables.scores,
    "trials": score_tables.trials,
    "cross-validation": score_tables.cross_validation,
    "sensitivity": sensitivity_table,
}
FROM_POSTERIORS = ("posterior", "predictions", "draws", "scores")


def export(workspace: Workspace, table: str, stream: TextIO) -> None:
    if table not in TABLES:
        raise BadInput(f"there is no table {table!r}{suggestion(table, TABLES)}")
    write_chunks(stream, TABLES[table](workspace))
    for method in workspace.methods if table in FROM_POSTERIORS else ():
        if fault := convergence_fault(workspace, method):
            workspace.warn(fault)
