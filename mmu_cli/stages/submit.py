"""The `submit` stage: what is missing of a study, or of its trials, as a chain of Slurm jobs."""

from collections.abc import Iterator, Sequence

from mmu_cli.errors import BadInput
from mmu_cli.execution.submission import Step, Submission
from mmu_cli.stages.status import states
from mmu_cli.workflow.limits import check_plan
from mmu_cli.workspace.ownership import claim
from mmu_cli.workspace.saved_rounds import early_stop
from mmu_cli.workspace.saved_runs import missing_runs, saved_rounds
from mmu_cli.workspace.workspace import Workspace


def submit(
    workspace: Workspace, trials: bool, options: Sequence[str], dry_run: bool
) -> Iterator[str]:
    """Send the jobs, and give a line on each. `options` are the spec and options of each job."""
    if workspace.force:
        raise BadInput("submit runs only what is missing; to start afresh, give a new --run-dir")
    check_plan(workspace.spec, workspace.methods)
    steps = _trial_steps(workspace) if trials else _study_steps(workspace)
    if not steps:
        workspace.say("everything is up to date, so nothing is submitted")
        return
    if not dry_run:
        claim(workspace.folder, workspace.spec)
    yield from Submission(workspace.spec, workspace.folder, options, dry_run).lines(steps)


def _study_steps(workspace: Workspace) -> list[Step]:
    if all(state.word == "done" for _, state in states(workspace)):
        return []
    if workspace.spec.simulator.adaptive:
        return [*_round_steps(workspace), Step("run", "run")]
    return [_simulator_step(workspace), Step("run", "run")]


def _round_steps(workspace: Workspace) -> Iterator[Step]:
    """For each round that is not finished, a job that chooses it and an array that makes it."""
    spec, rounds = workspace.spec, saved_rounds(workspace)
    is_settled = workspace.is_current(workspace.artifacts.simulations) or early_stop(workspace)
    missing, start = missing_runs(workspace), 0
    for number, size in enumerate(spec.round_sizes, start=1):
        positions = range(start, start := start + size * spec.simulator.replicates)
        if number <= 1 + len(rounds):
            yield Step(
                f"round-{number}", "run-simulator", [at for at in missing if at in positions]
            )
        elif not is_settled:
            yield Step(f"choose-{number}", "run-simulator", options=(f"--choose-round={number}",))
            yield Step(f"round-{number}", "run-simulator", positions)


def _trial_steps(workspace: Workspace) -> list[Step]:
    """Runs that all trials share are made first, so that each shard need not make them all."""
    from mmu_cli.stages.trials import missing_trials
    from mmu_cli.workspace.saved_trials import shares_runs
    from mmu_cli.workspace.trial_plan import plan_of

    unfinished = missing_trials(workspace)
    if not unfinished and workspace.is_current(plan_of(workspace).artifact):
        return []
    shared = [_simulator_step(workspace)] if unfinished and shares_runs(workspace.spec) else []
    return [*shared, Step("trials", "trials", unfinished), Step("gather-trials", "trials")]


def _simulator_step(workspace: Workspace) -> Step:
    return Step("run-simulator", "run-simulator", missing_runs(workspace))
