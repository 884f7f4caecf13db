"""`calibrate`: each method's posterior."""

import time
from collections.abc import Callable
from dataclasses import replace

from mmu_cli.errors import NotReady
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.stages.predict import store_predictions
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.calibrators import calibrator_of
from mmu_cli.workspace.results import given_to, runtime_of
from mmu_cli.workspace.views import posterior_view
from mmu_cli.workspace.workspace import Workspace

SECONDS_BETWEEN_CHECKPOINTS = 5.0


def calibrate(workspace: Workspace) -> None:
    """Store each method's posterior. One that cannot be asked later predicts now, too."""
    for method in workspace.due(workspace.artifacts.posterior):
        _calibrate(workspace, method)
        if not calibrator_of(workspace.spec, method).predicts_anywhere:
            store_predictions(workspace, method)


def _calibrate(workspace: Workspace, method: AnyMethod) -> None:
    spec, checkpoint = workspace.spec, workspace.artifacts.checkpoint(method)
    with workspace.making(workspace.artifacts.posterior(method)) as write:
        runtime = replace(
            runtime_of(workspace, method),
            save=_saver(workspace, checkpoint),
            resume=_resumed(workspace, checkpoint),
        )
        given, rng = given_to(workspace, method), stream(spec.seed, "calibrate")
        calibrator = calibrator_of(spec, method)
        posterior = calibrator.checked(given, calibrator.calibrate(given, rng, runtime), runtime)
        _warn_if_unconverged(method, posterior)
        caveat = "" if posterior.converged else "it did not converge"
        write(posterior, posterior_view(spec.space, posterior), caveat)
    workspace.directory.path(checkpoint).unlink(missing_ok=True)
    for note in posterior.notes:
        workspace.say(f"{method.name}: {note}")


def _warn_if_unconverged(method: AnyMethod, posterior: Posterior) -> None:
    found = posterior.convergence
    if found is None or found.converged:
        return
    worst, fewest = (
        posterior.unknowns[at].name for at in (found.rhat.argmax(), found.ess.argmin())
    )
    warn(
        "convergence",
        f"{method.name} did not converge in {found.iterations:,} iterations: R-hat is "
        f"{found.rhat.max():.3f} for {worst}, and the effective sample size {found.ess.min():.0f} "
        f"for {fewest}; raise its max_iterations",
    )


def _resumed(workspace: Workspace, artifact: Artifact) -> Checkpoint | None:
    """A checkpoint that is stale or damaged is simply not used."""
    if workspace.force:
        return None
    try:
        checkpoint = workspace.read(artifact, Checkpoint)
    except NotReady:
        return None
    workspace.say(f"resuming from {workspace.directory.path(artifact)}")
    return checkpoint


def _saver(workspace: Workspace, artifact: Artifact) -> Callable[[Checkpoint], None]:
    saved = time.monotonic()

    def save(checkpoint: Checkpoint) -> None:
        nonlocal saved
        if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
            workspace.directory.write(artifact, checkpoint, {"caveat": "the chains so far"})
            saved = time.monotonic()

    return save
