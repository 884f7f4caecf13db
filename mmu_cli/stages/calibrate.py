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
from mmu_cli.stages.study import Study
from mmu_cli.store.run_directory import Artifact

SECONDS_BETWEEN_CHECKPOINTS = 5.0


def calibrate(study: Study) -> None:
    due = [method for method in study.methods if study.is_due(study.artifacts.posterior(method))]
    for method in due:
        if isinstance(method, Method):
            _calibrate(study, method)
        else:
            from mmu_cli.stages.own_results import write_own_results

            write_own_results(study, method)


def read_posterior(study: Study, method: AnyMethod) -> Posterior:
    return study.read(study.artifacts.posterior(method), _record_type(method))


def _record_type(method: AnyMethod) -> type[Posterior]:
    if not isinstance(method, Method):
        return Posterior
    if method.calibrator != "filter":
        return BayesPosterior
    from mmu_cli.methods.filter.record import FilterPosterior

    return FilterPosterior


def _calibrate(study: Study, method: Method) -> None:
    from mmu_cli.methods import steps
    from mmu_cli.stages.tasks import runtime_of, task_of
    from mmu_cli.stages.views import posterior_view

    checkpoint = study.artifacts.checkpoint(method)
    runtime = replace(
        runtime_of(study, method),
        save=_saver(study, checkpoint),
        resume=_resumed(study, checkpoint),
    )
    posterior = steps.calibrate(
        task_of(study, method), stream(study.spec.seed, "calibrate"), runtime
    )
    view = posterior_view(study.spec.space, posterior)
    caveat = "" if posterior.converged else "it did not converge"
    study.write(study.artifacts.posterior(method), posterior, view, caveat)
    study.directory.path(checkpoint).unlink(missing_ok=True)
    for note in posterior.notes:
        study.say(f"{method.name}: {note}")


def _resumed(study: Study, artifact: Artifact) -> Checkpoint | None:
    """A checkpoint that is stale or damaged is simply not used."""
    if study.force:
        return None
    try:
        checkpoint = study.read(artifact, Checkpoint)
    except NotReady:
        return None
    study.say(f"resuming from {study.directory.path(artifact)}")
    return checkpoint


def _saver(study: Study, artifact: Artifact) -> Callable[[Checkpoint], None]:
    saved = time.monotonic()

    def save(checkpoint: Checkpoint) -> None:
        nonlocal saved
        if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
            study.directory.write(artifact, checkpoint, {"caveat": "the chains so far"})
            saved = time.monotonic()

    return save
