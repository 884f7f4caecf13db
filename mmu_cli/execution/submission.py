"""A chain of `mmu` commands as Slurm jobs, each waiting for the one before it.

Only work that is missing, and not in the queue, is sent. Every name and path in a script is quoted.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.execution import jobs, slurm
from mmu_cli.execution.jobs import STARTED, WAITING, Job, JobTask, ranges
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import SIGNATURE, locked


@dataclass(frozen=True)
class Step:
    """A command that waits for the step before it. An array divides the work that is `missing`."""

    stage: str
    command: str
    missing: Sequence[int] | None = None
    options: Sequence[str] = ()


@dataclass(frozen=True)
class Submission:
    """`arguments` are those that every job's command takes: the spec, and the options."""

    spec: Spec
    run_dir: Path
    arguments: Sequence[str]
    dry_run: bool

    @property
    def folder(self) -> Path:
        """Where the jobs' scripts, records and logs are kept."""
        return self.run_dir.absolute() / jobs.FOLDER

    def lines(self, steps: Sequence[Step]) -> Iterator[str]:
        """Submit the steps, saying what is submitted or, in a dry run, giving the scripts."""
        with nullcontext() if self.dry_run else locked(self.folder, False, lambda: None):
            yield from self._lines(steps)

    def _lines(self, steps: Sequence[Step]) -> Iterator[str]:
        earlier = jobs.latest_tasks(self.folder)
        active = {
            step.stage: [it for it in earlier.get(step.stage, []) if it.state in WAITING + STARTED]
            for step in steps
        }
        if any(task.state == "running" for task in active[steps[-1].stage]):
            yield f"{steps[-1].stage} is running already, and does all that is missing"
            return
        # A job can wait only for jobs of its own cluster, so the first decides for the rest.
        clusters = (task.job.cluster for tasks in active.values() for task in tasks)
        cluster = next(clusters, slurm.clusters_asked(self.spec.cluster.options))
        after: list[str] = []
        resubmitted = False
        for step in steps:
            kept = self._cancel_waiting(active[step.stage]) if resubmitted else active[step.stage]
            waits = sorted({f"afterany:{task.job.number}" for task in kept})
            if kept:
                yield f"{step.stage}: {len(kept):,} in the queue already{_advice(kept)}"
            for job in self._jobs(step, kept, cluster):
                sent, line = self._send(replace(job, cluster=cluster), step, after)
                waits.append(f"afterok:{sent.number}")
                cluster, resubmitted = sent.cluster, True
                yield line
            after = waits or after

    def _cancel_waiting(self, active: list[JobTask]) -> list[JobTask]:
        """What is left, without the jobs that wait for work that has now been submitted anew."""
        started = {task.job.number for task in active if task.state in STARTED}
        waiting = {task.job.number for task in active} - started
        if waiting and not self.dry_run:
            slurm.cancel(active[0].job.cluster, waiting)
        return [task for task in active if task.job.number in started]

    def _jobs(self, step: Step, active: Sequence[JobTask], cluster: str) -> Iterator[Job]:
        """While earlier tasks are at work, the work stays divided as it was for them."""
        if step.missing is None:
            yield from [] if active else [self._new_job(step)]
            return
        count = active[0].job.count if active else self.spec.cluster.shards
        shards = {at % count + 1 for at in step.missing} - {task.shard for task in active}
        for offset, own in in_arrays(list(shards), self._longest_array(cluster)):
            yield replace(self._new_job(step), count=count, shards=own, offset=offset)

    def _new_job(self, step: Step) -> Job:
        """Its name holds nothing that Slurm would expand or split."""
        study = re.sub(r"[^A-Za-z0-9]", "_", self.spec.name)[:20]
        name = f"{study}-{step.stage}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
        return Job(name, step.stage, user=str(os.getuid()))

    def _send(self, job: Job, step: Step, after: Sequence[str]) -> tuple[Job, str]:
        """The job with its number, and what to tell the user."""
        options = self._options(job, after)
        script = self._script(job, step, options)
        if self.dry_run:
            return replace(job, number=f"JOB-{step.stage}"), script
        job = jobs.send(self.folder, job, script, options)
        where = f" on {job.cluster}" if job.cluster else ""
        shards = f", shards {ranges(job.shards)} of {job.count}" if job.shards else ""
        return job, f"{step.stage}: job {job.number}{where}{shards}"

    def _script(self, job: Job, step: Step, options: Sequence[str]) -> str:
        """The job leaves its exit code in a file, since Slurm soon forgets a job that has ended."""
        words = [step.command, *self.arguments, *step.options]
        command = shlex.join([sys.executable, "-P", "-m", "mmu_cli", *words])
        share = f' --shard "$shard/{job.count}"' if job.shards else ""
        lines = [
            "#!/bin/bash",
            f"# {SIGNATURE}",
            *(f"#SBATCH {shlex.quote(each)}" for each in options),
            "set -e",
            f"cd {shlex.quote(str(Path.cwd()))}",
            f"shard=$(({job.offset} + SLURM_ARRAY_TASK_ID))" if job.shards else "shard=1",
            f'exit_file={shlex.quote(str(self.folder / job.name))}."$shard".exit',
            'rm -f "$exit_file"',
            *self.spec.cluster.setup,
            "code=0",
            f"{command}{share} || code=$?",
            'echo "$code" > "$exit_file"',
            'exit "$code"',
        ]
        return "\n".join(lines) + "\n"

    def _options(self, job: Job, after: Sequence[str]) -> list[str]:
        if "\\" in str(self.folder) or not str(self.folder).isprintable():
            raise BadInput(
                f"Slurm cannot write logs in {str(self.folder)!r}; choose another --run-dir"
            )
        cluster, log = self.spec.cluster, str(self.folder / job.name).replace("%", "%%")
        models = [*self.spec.simulator.parts.values(), *filter(None, [self.spec.reality])]
        indices = ranges([shard - job.offset for shard in job.shards])
        options = {
            "job-name": job.name,
            "output": f"{log}.%a.log" if job.shards else f"{log}.log",
            "open-mode": "append",
            "array": indices and indices + (f"%{cluster.at_once}" if cluster.at_once else ""),
            "dependency": ",".join(after),
            "kill-on-invalid-dep": after and "yes",
            "ntasks": 1,
            "cpus-per-task": cluster.cores or max(model.cores for model in models),
            "time": cluster.time,
            "mem": cluster.memory,
            "partition": cluster.partition,
            "account": cluster.account,
        }
        return [*(f"--{key}={value}" for key, value in options.items() if value), *cluster.options]

    def _longest_array(self, cluster: str) -> int:
        try:
            return slurm.longest_array(cluster)
        except BadInput:
            if not self.dry_run:
                raise
        return slurm.DEFAULT_ARRAY_SIZE - 1


def in_arrays(shards: Sequence[int], longest: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The offset and the shards of each array that is needed, if no index may pass `longest`."""
    for array, own in groupby(sorted(shards), lambda shard: (shard - 1) // longest):
        yield array * longest, tuple(own)


def _advice(tasks: Sequence[JobTask]) -> str:
    held = sorted({task.job.number for task in tasks if task.state == "held"})
    return f"; `scontrol release {','.join(held)}` frees those that are held" if held else ""
