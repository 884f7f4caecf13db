"""`fit-gp` and `fit-bmars`: an emulator of the simulator's runs, for each method."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from mmu_cli.designs.coverage import require_coverage
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Runs
from mmu_cli.problem.streams import stream
from mmu_cli.report.content import Table
from mmu_cli.report.wording import number, percent
from mmu_cli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import ExpectedError


def fit(workspace: Workspace, kind: str | None = None) -> None:
    """Fit the emulators of one kind or, by default, of every kind."""
    methods = _of_kind(workspace, kind)
    if kind and not methods:
        workspace.say(f"nothing to do: no method has a {kind} emulator")
    for method in methods:
        if workspace.is_due(workspace.artifacts.emulator(method)):
            _fit(workspace, method)


def expected_errors_of(
    workspace: Workspace, kind: str | None = None
) -> dict[str, dict[str, "ExpectedError"]]:
    """The error to expect of each stored emulator at a new run, by method and by output."""
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.workflow.emulator_errors import expected_errors

    found = workspace.read_each(workspace.artifacts.emulator, Emulator, _of_kind(workspace, kind))
    return {name: expected_errors(workspace.spec.space, each) for name, each in found}


def summary(errors: Mapping[str, Mapping[str, "ExpectedError"]]) -> list[Table]:
    """The figures of the table `emulators`, for a person to read."""
    rows = [
        [method, output, number(it.rmse, 2), number(it.crps, 2), percent(it.coverage90)]
        for method, own in errors.items()
        for output, it in own.items()
    ]
    headings = ["method", "output", "RMSE", "CRPS", "90% coverage"]
    return [Table("The error to expect at a new run", headings, rows, labels=2)] if rows else []


def _of_kind(workspace: Workspace, kind: str | None) -> list[Method]:
    return [each for each in workspace.emulated_methods if kind in (None, each.emulator.kind)]


def _fit(workspace: Workspace, method: Method) -> None:
    from mmu_cli.methods import fitting

    spec, runs = workspace.spec, workspace.read(workspace.artifacts.simulations, Runs)
    require_coverage(spec.space, runs)
    with workspace.making(workspace.artifacts.emulator(method)) as write:
        runtime = workspace.runtime(method)
        write(fitting.fit(method, spec.space, runs, stream(spec.seed, "fit"), runtime))
