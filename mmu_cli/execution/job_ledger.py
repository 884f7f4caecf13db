"""The jobs that were submitted for a run directory, and what has become of each of their tasks."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from mmu_cli.errors import BadInput
from mmu_cli.execution import slurm
from mmu_cli.execution.job_scripts import Job
from mmu_cli.store.files import write_atomically


@dataclass(frozen=True)
class Task:
    """One shard of a job, or a whole job. Slurm's `number` is known only while it is queued."""

    job: Job
    shard: int
    state: Literal["done", "running", "queued", "failed"]
    number: str = ""
    code: int | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("running", "queued")

    @property
    def log(self) -> str:
        index = f".{self.shard - self.job.offset}" if self.job.shards else ""
        return f"{self.job.name}{index}.log"


def submit(folder: Path, job: Job, script: str) -> str:
    """Slurm's number for the job. It is recorded first, so a kill leaves no job unknown to us."""
    entry = folder / f"{job.name}.json"
    write_atomically(entry.with_suffix(".sh"), script.encode(errors="surrogateescape"))
    write_atomically(entry, json.dumps(asdict(job)).encode())
    try:
        return slurm.sbatch(entry.with_suffix(".sh"))
    except BadInput:
        entry.unlink()
        raise


def latest_tasks(folder: Path) -> dict[str, list[Task]]:
    """Each stage's tasks, as each was last submitted. Another count of shards starts afresh."""
    latest: dict[str, dict[int, Job]] = {}
    submitted = map(_read, folder.glob("*.json"))
    for job in sorted(submitted, key=lambda job: job.name.rpartition("-")[2]):
        earlier = latest.get(job.stage, {})
        kept = {shard: each for shard, each in earlier.items() if each.count == job.count}
        latest[job.stage] = kept | dict.fromkeys(job.shards or (1,), job)
    unended = {
        job.name
        for jobs in latest.values()
        for shard, job in jobs.items()
        if _exit_code(folder, job, shard) is None
    }
    queue = {(each.name, each.index): each for each in slurm.queued(unended)}
    return {
        stage: [_task(folder, jobs[shard], shard, queue) for shard in sorted(jobs)]
        for stage, jobs in latest.items()
    }


def _task(
    folder: Path, job: Job, shard: int, queue: dict[tuple[str, int | None], slurm.QueuedTask]
) -> Task:
    """The code is read after the queue was, so a task that ends in between is not missed."""
    if (code := _exit_code(folder, job, shard)) is not None:
        return Task(job, shard, "failed" if code else "done", code=code)
    if found := queue.get((job.name, shard - job.offset if job.shards else None)):
        return Task(job, shard, "running" if found.running else "queued", found.job)
    return Task(job, shard, "failed")


def _exit_code(folder: Path, job: Job, shard: int) -> int | None:
    try:
        return int((folder / f"{job.name}.{shard}.exit").read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _read(path: Path) -> Job:
    try:
        entry = json.loads(path.read_bytes())
        return Job(**entry | {"shards": tuple(entry["shards"])})
    except (ValueError, TypeError, KeyError):
        raise BadInput(f"{path} is not the record of a job; move it away") from None
