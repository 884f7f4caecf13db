"""An adaptive design in the run directory: each round is saved before its runs are made."""

from dataclasses import replace

import numpy as np

from mmu_cli.problem.data import Round, Runs
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.warnings import collected
from mmu_cli.store import hdf5
from mmu_cli.workflow.simulation import batches_of, with_tables
from mmu_cli.workspace.saved_runs import (
    SavedBatch,
    make_missing,
    round_path,
    saved_batches,
    saved_rounds,
)
from mmu_cli.workspace.workspace import Workspace


def adaptive_runs(
    workspace: Workspace, evidence: Evidence, trial: int | None = None, retry_failed: bool = False
) -> Runs:
    """All the runs of the study's adaptive design, or of one trial's."""
    batch = choose_rounds(workspace, evidence, trial, retry_failed)
    make_missing(_without_notes(workspace), [batch], keep_folders=trial is None)
    return _record(workspace, batch)


def choose_rounds(
    workspace: Workspace,
    evidence: Evidence,
    trial: int | None = None,
    retry_failed: bool = False,
    last: int | None = None,
) -> SavedBatch:
    """Choose the rounds up to number `last`, making the runs of each before the next is chosen.

    Returns the runs of all the rounds, of which the last round's may still be missing.
    """
    spec = workspace.spec
    sizes, rounds = spec.round_sizes, saved_rounds(workspace, trial)
    [batch] = saved_batches(workspace, trial, retry_failed)
    for number in range(1, len(sizes) + 1)[1 + len(rounds) : last]:
        if rounds and not len(rounds[-1].points):
            break
        from mmu_cli.workflow.rounds import next_round

        with collected():  # the failures so far are listed once, at the end
            make_missing(_without_notes(workspace), [batch], keep_folders=trial is None)
            runs = _record(workspace, batch)
        workspace.progress(f"choosing round {number} of {len(sizes)}", (number - 1) / len(sizes))
        rounds.append(next_round(spec, evidence, runs, rounds, trial, workspace.jobs))
        hdf5.write(round_path(workspace, number, trial), rounds[-1], {})
        workspace.say(
            f"after {len(batch.batch.runs):,} runs, the emulator gives "
            f"{rounds[-1].emulator_share:.1%} of the variance that matters"
        )
        failures = batch.failures
        [batch] = saved_batches(workspace, trial, retry_failed)
        batch.failures.update(failures)  # a run that timed out is not tried in every round
    return batch


def all_rounds(workspace: Workspace) -> tuple[Round, ...]:
    """The study's rounds as they were run, from the first; none if its design is not adaptive."""
    spec, later = workspace.spec, saved_rounds(workspace)
    if not spec.simulator.adaptive:
        return ()
    points = batches_of(spec, None, later)[0].points[:: spec.simulator.replicates]
    ends = np.cumsum([spec.round_sizes[0], *(len(each.points) for each in later)])
    shares = [np.nan, *(each.emulator_share for each in later)]
    return tuple(map(Round, np.split(points, ends[:-1]), shares))


def early_stop(workspace: Workspace) -> str:
    """Words that say so, if the study's design stopped before all its runs were made."""
    rounds = saved_rounds(workspace)
    if not rounds or len(rounds[-1].points):
        return ""
    made = sum(workspace.spec.round_sizes[: len(rounds)]) * workspace.spec.simulator.replicates
    return f"the design stopped early, at {made:,} runs, since more would change nothing"


def _record(workspace: Workspace, saved: SavedBatch) -> Runs:
    return with_tables(workspace.spec, {None: saved.batch.record(saved.results)})


def _without_notes(workspace: Workspace) -> Workspace:
    return replace(workspace, say=lambda note: None)
