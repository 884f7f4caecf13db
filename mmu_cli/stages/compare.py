"""`compare`: rival studies of the same measurements, ranked by their cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Observations
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.space import Space
from mmu_cli.report.content import Table
from mmu_cli.report.wording import listed, number, percent, with_error
from mmu_cli.scoring.assessment import CrossValidation
from mmu_cli.scoring.rivals import RivalRow, rival_rows
from mmu_cli.stages.cross_validate import cross_validate
from mmu_cli.stages.generate_experiments import generate_experiments
from mmu_cli.stages.run import run_to_emulators
from mmu_cli.workflow.tables.columns import Columns
from mmu_cli.workspace.workspace import Workspace


@dataclass(frozen=True)
class Measured:
    """A study's measurements, with the variables that name them."""

    space: Space
    observations: Observations

    def difference(self, other: "Measured") -> str:
        """What keeps another study's from being the same, if anything does."""
        for part in "inputs", "outputs":
            names = [[it.name for it in getattr(each.space, part)] for each in (self, other)]
            if names[0] != names[1]:
                return part
        for part in "x", "output", "index", "experiment", "value":
            mine, theirs = (getattr(each.observations, part) for each in (self, other))
            if not np.array_equal(mine, theirs, equal_nan=True):
                return "measurements"
        return ""


def measured(workspace: Workspace) -> Measured:
    """The study's measurements, which are made or read if they are due."""
    generate_experiments(workspace)
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    return Measured(workspace.spec.space, evidence.observations)


def require_same(studies: Mapping[str, Measured]) -> None:
    """Refuse rivals that would not be scored on the same thing, before any is run."""
    (first, its_own), *others = studies.items()
    for name, theirs in others:
        if difference := its_own.difference(theirs):
            raise BadInput(
                f"{name} and {first} have different {difference}, so their scores cannot be "
                "compared; give rivals the same inputs, outputs and experiments"
            )


def left_out(workspace: Workspace) -> dict[str, CrossValidation]:
    """Each method's cross-validation. One stored without each measurement's CRPS is made again."""
    run_to_emulators(workspace)
    results = cross_validate(workspace)
    if any(each.crps is None for each in results.values()):
        return cross_validate(replace(workspace, force=True))
    return results


def ranking(
    shared: Measured, results: Mapping[tuple[str, str], CrossValidation]
) -> tuple[list[Columns], list[Table | str]]:
    """The table of rivals, from the results by study and method, and the same for a person."""
    rows = list(rival_rows(shared.space, shared.observations, results))
    columns = {name: np.array([getattr(it, name) for it in rows]) for name in RivalRow._fields}
    cells = [
        [
            *(row.output, row.study, row.method),
            *(percent(row.coverage90), number(row.rmse), number(row.crps)),
            with_error(row.crps_minus_best, row.standard_error),
        ]
        for row in rows
    ]
    headings = "output", "study", "method", "coverage", "RMSE", "CRPS", "above the best"
    outputs = dict.fromkeys(row.output for row in rows)
    sentences = [_finding([row for row in rows if row.output == name]) for name in outputs]
    return [columns], [Table("Measurements left out", headings, cells, labels=3), *sentences]


def _finding(rows: list[RivalRow]) -> str:
    """Of one output's rows, the best first."""
    one_method = len({row.method for row in rows}) == 1
    best, *rest = (row.study if one_method else f"{row.study} with {row.method}" for row in rows)
    tied = [name for name, row in zip(rest, rows[1:], strict=True) if not row.worse]
    if tied:
        return (
            f"{rows[0].output}: {best} predicts best, but not clearly better than {listed(tied)}."
        )
    return f"{rows[0].output}: {best} predicts best, by more than chance explains."
