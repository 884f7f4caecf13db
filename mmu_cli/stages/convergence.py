"""What the user is told of chains that did not converge."""

from mmu_cli.errors import NotConverged
from mmu_cli.problem.results import Posterior
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workspace.workspace import Workspace


def require_convergence(workspace: Workspace) -> None:
    """Called last by a command that makes or shows a posterior's numbers."""
    faults = [
        fault for method in workspace.methods if (fault := convergence_fault(workspace, method))
    ]
    if faults:
        raise NotConverged("\n".join(faults))


def convergence_fault(workspace: Workspace, method: AnyMethod) -> str:
    """What went wrong with a method's chains, if anything."""
    posterior = workspace.read(workspace.artifacts.posterior(method), Posterior)
    found = posterior.convergence
    if found is None or found.converged:
        return ""
    worst, fewest = (
        posterior.unknowns[at].name for at in (found.rhat.argmax(), found.ess.argmin())
    )
    return (
        f"{method.name} did not converge in {found.iterations:,} iterations: R-hat is "
        f"{found.rhat.max():.3f} for {worst}, and the effective sample size {found.ess.min():.0f} "
        f"for {fewest}. Its results are written, but do not rely on them; raise its max_iterations"
    )
