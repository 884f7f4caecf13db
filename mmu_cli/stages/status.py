"""`status`: what is done, missing or stale, and why."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmu_cli.execution.jobs import job_lines
from mmu_cli.report.content import Table
from mmu_cli.store.run_directory import Artifact, State
from mmu_cli.workspace.reports import STUDY_REPORT, TRIALS_REPORT, is_truncated
from mmu_cli.workspace.saved_runs import simulations_state
from mmu_cli.workspace.workspace import Workspace


def status(workspace: Workspace) -> tuple[dict[str, NDArray[Any]], list[Table | str]]:
    """The artifacts' states as columns, and the same for a person, with any Slurm jobs."""
    rows = [
        (artifact.command, artifact.name, state.word, state.reason)
        for artifact, state in (*states(workspace), *_further_states(workspace))
    ]
    names = ("command", "artifact", "state", "reason")
    columns = dict(zip(names, np.array(rows, dtype=object).T, strict=True))
    return columns, [Table("", (), rows, labels=len(names)), *job_lines(workspace.folder)]


def states(workspace: Workspace) -> Iterator[tuple[Artifact, State]]:
    """Every artifact of `mmu run`, in order, and its report if that is damaged."""
    artifacts = workspace.artifacts
    special = {artifacts.truth.name: _truth_state, artifacts.simulations.name: simulations_state}
    for artifact in artifacts.of_run:
        state_of = special.get(artifact.name)
        yield artifact, state_of(workspace) if state_of else workspace.directory.state(artifact)
    yield from _if_damaged(workspace, STUDY_REPORT, "assess")


def _further_states(workspace: Workspace) -> Iterator[tuple[Artifact, State]]:
    """Those artifacts of other commands that exist."""
    artifacts = workspace.artifacts
    further = [*map(artifacts.checkpoint, workspace.methods), *artifacts.of_other_commands]
    if (workspace.folder / "trials.h5").exists():
        from mmu_cli.workspace.trial_plan import plan_of

        further.append(plan_of(workspace).artifact)
    for artifact in further:
        if (state := workspace.directory.state(artifact)).word != "missing":
            yield artifact, state
    yield from _if_damaged(workspace, TRIALS_REPORT, "trials")


def _truth_state(workspace: Workspace) -> State:
    """The truth is written with the experiments, and is no fresher than they are."""
    state = workspace.directory.state(workspace.artifacts.truth)
    measured = workspace.directory.state(workspace.artifacts.experiments).word
    if state.word in ("done", "stale") and measured != "done":
        return State("stale", f"experiments.h5 is {measured}")
    return state


def _if_damaged(workspace: Workspace, name: str, command: str) -> Iterator[tuple[Artifact, State]]:
    if is_truncated(path := workspace.folder / name):
        yield Artifact(name, command, {}), State("damaged", f"{path} is truncated")
