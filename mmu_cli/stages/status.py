"""What is done, missing or stale, and why."""

from collections.abc import Iterator

from mmu_cli.methods.options import Method
from mmu_cli.stages.saved_runs import simulations_state
from mmu_cli.stages.study import Study
from mmu_cli.store.run_directory import Artifact, State


def states(study: Study) -> Iterator[tuple[Artifact, State]]:
    """Every artifact of `mmu run`, in order, and then those of other commands that exist."""
    artifacts, directory = study.artifacts, study.directory
    built_in = [method for method in study.methods if isinstance(method, Method)]
    yield artifacts.experiments, directory.state(artifacts.experiments)
    yield artifacts.truth, truth_state(study)
    yield artifacts.simulations, simulations_state(study)
    usual = [
        *map(artifacts.emulator, built_in),
        *map(artifacts.posterior, study.methods),
        *map(artifacts.predictions, study.methods),
        artifacts.assessment,
    ]
    optional = [
        *map(artifacts.checkpoint, built_in),
        *map(artifacts.sensitivity, built_in),
        *map(artifacts.cross_validation, study.methods),
    ]
    for artifact in usual + [each for each in optional if directory.path(each).exists()]:
        yield artifact, directory.state(artifact)
    if (study.folder / "trials.h5").exists() and study.spec.reality:
        from mmu_cli.stages.trials.plan import plan_of

        trials = plan_of(study).artifact
        yield trials, directory.state(trials)


def truth_state(study: Study) -> State:
    """The truth is not opened: it is written with the experiments, and is as fresh as they are."""
    if not study.directory.path(study.artifacts.truth).exists():
        return State("missing")
    if (word := study.directory.state(study.artifacts.experiments).word) != "done":
        return State("stale", f"experiments.h5 is {word}")
    return State("done")
