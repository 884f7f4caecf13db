"""`export`: any result as a CSV table. Only current results are shown."""

from collections.abc import Callable, Iterable
from typing import TextIO

from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.spec.faults import suggestion
from mmu_cli.stages import score_tables
from mmu_cli.stages.columns import Columns
from mmu_cli.stages.convergence import convergence_fault
from mmu_cli.stages.data_tables import experiments_rows, simulations_rows
from mmu_cli.stages.result_tables import draws_table, posterior_table, predictions_table
from mmu_cli.stages.sensitivity import sensitivity_table
from mmu_cli.stages.study import Study
from mmu_cli.store.csv_writing import cells, write_chunks


def _experiments(study: Study) -> list[Columns]:
    evidence = study.read(study.artifacts.experiments, Evidence)
    return [experiments_rows(study.spec, evidence.observations)]


def _truth(study: Study) -> list[Columns]:
    study.directory.require(study.artifacts.experiments)
    truth = study.read(study.artifacts.truth, Truth)
    if not truth.table:
        raise BadInput("these experiments are real measurements, so there is no truth to export")
    return [{column.name: cells(column.values, column.levels) for column in truth.table}]


def _simulations(study: Study) -> list[Columns]:
    return [simulations_rows(study.spec, study.read(study.artifacts.simulations, Runs))]


TABLES: dict[str, Callable[[Study], Iterable[Columns]]] = {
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


def export(study: Study, table: str, stream: TextIO) -> None:
    if table not in TABLES:
        raise BadInput(f"there is no table {table!r}{suggestion(table, TABLES)}")
    write_chunks(stream, TABLES[table](study))
    for method in study.methods if table in FROM_POSTERIORS else ():
        if fault := convergence_fault(study, method):
            study.warn(fault)
