"""The `calibrate` stage: each method's posterior."""

import time
from collections.abc import Callable
from dataclasses import replace

from mmu_cli.errors import NotReady
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.options import Method
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.streams import stream
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workspace.workspace import Workspace

SECONDS_BETWEEN_CHECKPOINTS = 5.0


def calibrate(workspace: Workspace) -> None:
    due = [
        method
        for method in workspace.methods
        if workspace.is_due(workspace.artifacts.posterior(method))
    ]
    for method in due:
        if isinstance(method, Method):
            _calibrate(workspace, method)
        else:
            from mmu_cli.stages.own_results import write_own_results

            write_own_results(workspace, method)


def read_posterior(workspace: Workspace, method: AnyMethod) -> Posterior:
    return workspace.read(workspace.artifacts.posterior(method), _record_type(method))


def _record_type(method: AnyMethod) -> type[Posterior]:
    if not isinstance(method, Method):
        return Posterior
    if method.calibrator != "filter":
        return BayesPosterior
    from mmu_cli.methods.filter.record import FilterPosterior

    return FilterPosterior


def _calibrate(workspace: Workspace, method: Method) -> None:
    from mmu_cli.methods import steps
    from mmu_cli.stages.tasks import runtime_of, task_of
    from mmu_cli.workspace.views import posterior_view

    checkpoint = workspace.artifacts.checkpoint(method)
    runtime = replace(
        runtime_of(workspace, method),
        save=_saver(workspace, checkpoint),
        resume=_resumed(workspace, checkpoint),
    )
    posterior = steps.calibrate(
        task_of(workspace, method), stream(workspace.spec.seed, "calibrate"), runtime
    )
    view = posterior_view(workspace.spec.space, posterior)
    caveat = "" if posterior.converged else "it did not converge"
    workspace.write(workspace.artifacts.posterior(method), posterior, view, caveat)
    workspace.directory.path(checkpoint).unlink(missing_ok=True)
    for note in posterior.notes:
        workspace.say(f"{method.name}: {note}")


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
