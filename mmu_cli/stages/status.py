"""What is done, missing or stale, and why."""

from collections.abc import Iterator

from mmu_cli.stages.saved_runs import simulations_state
from mmu_cli.stages.study import Study
from mmu_cli.store.run_directory import Artifact, State


def states(study: Study) -> Iterator[tuple[Artifact, State]]:
    """Every artifact of `mmu run`, in order."""
    artifacts, directory = study.artifacts, study.directory
    yield artifacts.experiments, directory.state(artifacts.experiments)
    yield artifacts.truth, truth_state(study)
    yield artifacts.simulations, simulations_state(study)
    for artifact in (
        *map(artifacts.emulator, study.built_in_methods),
        *map(artifacts.posterior, study.methods),
        *map(artifacts.predictions, study.methods),
        artifacts.assessment,
    ):
        yield artifact, directory.state(artifact)


def further_states(study: Study) -> list[tuple[Artifact, State]]:
    """Those artifacts of other commands that exist."""
    further = [
        *map(study.artifacts.checkpoint, study.built_in_methods),
        *map(study.artifacts.sensitivity, study.built_in_methods),
        *map(study.artifacts.cross_validation, study.methods),
    ]
    if (study.folder / "trials.h5").exists() and study.spec.reality:
        from mmu_cli.stages.trials.plan import plan_of

        further.append(plan_of(study).artifact)
    found = [(artifact, study.directory.state(artifact)) for artifact in further]
    return [(artifact, state) for artifact, state in found if state.word != "missing"]


def truth_state(study: Study) -> State:
    """The truth is not opened: it is written with the experiments, and is as fresh as they are."""
    if not study.directory.path(study.artifacts.truth).exists():
        return State("missing")
    if (word := study.directory.state(study.artifacts.experiments).word) != "done":
        return State("stale", f"experiments.h5 is {word}")
    return State("done")
