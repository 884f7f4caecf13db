"""`cross-validate`: each experiment predicted by a calibration that never saw it."""

from collections.abc import Mapping

from mmu_cli.errors import NotConverged
from mmu_cli.scoring.assessment import CrossValidation
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workspace.results import given_to, runtime_of
from mmu_cli.workspace.workspace import Workspace


def cross_validate(workspace: Workspace) -> dict[str, CrossValidation]:
    """Cross-validate each method that is due. Returns all their results, by name."""
    for method in workspace.due(workspace.artifacts.cross_validation):
        _cross_validate(workspace, method)
    return dict(workspace.read_each(workspace.artifacts.cross_validation, CrossValidation))


def require_converged_folds(results: Mapping[str, CrossValidation]) -> None:
    """Raise `NotConverged` if any fold's chains did not. Call it once results are shown."""
    if names := [name for name, each in results.items() if not each.converged]:
        raise NotConverged(
            f"{', '.join(names)} did not converge with some experiments left out. Those are "
            "scored with the rest; raise the method's max_iterations"
        )


def _cross_validate(workspace: Workspace, method: AnyMethod) -> None:
    from mmu_cli.workflow.cross_validation import cross_validation

    given = given_to(workspace, method)
    with workspace.making(workspace.artifacts.cross_validation(method)) as write:
        write(cross_validation(workspace.spec, method, given, runtime_of(workspace, method)))
