"""The `submit` stage: what is missing of a study, or of its trials, as a chain of Slurm jobs."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from mmu_cli.errors import BadInput
from mmu_cli.execution import job_ledger, slurm
from mmu_cli.execution.job_ledger import Task
from mmu_cli.execution.job_scripts import Job, in_arrays, ranges, script
from mmu_cli.spec.cluster import Cluster
from mmu_cli.stages.job_status import jobs_folder
from mmu_cli.stages.run_simulator import missing_runs
from mmu_cli.stages.status import states
from mmu_cli.workflow.simulation import design_is_random
from mmu_cli.workspace.ownership import claim
from mmu_cli.workspace.workspace import Workspace


@dataclass(frozen=True)
class Step:
    """A command that waits for the step before it. An array divides the work that is `missing`."""

    stage: str
    command: str
    missing: Sequence[int] | None = None


@dataclass(frozen=True)
class Submission:
    """`options` are those that every job's command takes after the spec."""

    workspace: Workspace
    options: Sequence[str]
    dry_run: bool

    def lines(self, steps: Sequence[Step]) -> Iterator[str]:
        """Submit the steps, saying what is submitted or, in a dry run, giving the scripts."""
        earlier = job_ledger.latest_tasks(jobs_folder(self.workspace))
        active = {
            each.stage: [it for it in earlier.get(each.stage, []) if it.is_active] for each in steps
        }
        if any(task.state == "running" for task in active[steps[-1].stage]):
            yield f"{steps[-1].stage} is running already, and does all that is missing"
            return
        after: list[str] = []
        resubmitted = False
        for step in steps:
            kept = self._cancel_waiting(active[step.stage]) if resubmitted else active[step.stage]
            waits = sorted({f"afterany:{task.number}" for task in kept})
            if kept:
                yield f"{step.stage}: {len(kept):,} queued or running already"
            for job in self._jobs(step, kept):
                number, line = self._send(job, step, after)
                waits.append(f"afterok:{number}")
                resubmitted = True
                yield line
            after = waits or after

    def _cancel_waiting(self, active: list[Task]) -> list[Task]:
        """What is left, without the jobs that wait for work that has now been submitted anew."""
        running = {task.number for task in active if task.state == "running"}
        if not self.dry_run:
            slurm.cancel({task.number for task in active} - running)
        return [task for task in active if task.number in running]

    def _jobs(self, step: Step, active: Sequence[Task]) -> Iterator[Job]:
        """While earlier tasks are at work, the work stays divided as it was for them."""
        if step.missing is None:
            yield from [] if active else [Job(self._name(step), step.stage)]
            return
        count = active[0].job.count if active else self.workspace.spec.cluster.shards
        shards = {at % count + 1 for at in step.missing} - {task.shard for task in active}
        for offset, own in in_arrays(list(shards), self._longest_array()):
            yield Job(self._name(step), step.stage, count, own, offset)

    def _send(self, job: Job, step: Step, after: Sequence[str]) -> tuple[str, str]:
        """The job's number, and what to tell the user."""
        folder = jobs_folder(self.workspace).absolute()
        command = [sys.executable, "-P", "-m", "mmu_cli", step.command, *self.options]
        text = script(job, self._resources(), after, command, folder)
        if self.dry_run:
            return f"JOB-{step.stage}", text
        shards = f", shards {ranges(job.shards)} of {job.count}" if job.shards else ""
        number = job_ledger.submit(folder, job, text)
        return number, f"{step.stage}: job {number}{shards}"

    def _longest_array(self) -> int:
        try:
            return slurm.longest_array()
        except BadInput:
            if not self.dry_run:
                raise
        return slurm.DEFAULT_ARRAY_SIZE - 1

    def _resources(self) -> Cluster:
        spec = self.workspace.spec
        models = [*spec.simulator.parts.values(), *filter(None, [spec.reality])]
        cores = spec.cluster.cores or max(model.cores for model in models)
        return spec.cluster.model_copy(update={"cores": cores})

    def _name(self, step: Step) -> str:
        """It holds nothing that Slurm would expand or split."""
        study = re.sub(r"[^A-Za-z0-9]", "_", self.workspace.spec.name)[:20]
        return f"{study}-{step.stage}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"


def submit(
    workspace: Workspace, trials: bool, options: Sequence[str], dry_run: bool
) -> Iterator[str]:
    if workspace.force:
        raise BadInput("submit runs only what is missing; to start afresh, give a new --run-dir")
    steps = _trial_steps(workspace) if trials else _study_steps(workspace)
    if not steps:
        workspace.say("everything is up to date, so nothing is submitted")
        return
    if not dry_run:
        claim(workspace.folder, workspace.spec)
    yield from Submission(workspace, options, dry_run).lines(steps)


def _study_steps(workspace: Workspace) -> list[Step]:
    if all(state.word == "done" for _, state in states(workspace)):
        return []
    return [_simulator_step(workspace), Step("run", "run")]


def _trial_steps(workspace: Workspace) -> list[Step]:
    """Runs that all trials share are made first, so that each shard need not make them all."""
    from mmu_cli.stages.trials import missing_trials
    from mmu_cli.workspace.trial_plan import plan_of

    unfinished = missing_trials(workspace)
    if not unfinished and workspace.is_current(plan_of(workspace).artifact):
        return []
    shared = (
        [_simulator_step(workspace)] if unfinished and not design_is_random(workspace.spec) else []
    )
    return [*shared, Step("trials", "trials", unfinished), Step("gather-trials", "trials")]


def _simulator_step(workspace: Workspace) -> Step:
    return Step("run-simulator", "run-simulator", missing_runs(workspace))
