"""The Slurm jobs of a run directory: the record of each, and what has become of its tasks."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.execution import slurm
from mmu_cli.store.files import write_atomically

FOLDER = "slurm"  # of the run directory
WAITING, STARTED = ("queued", "requeued", "held"), ("running", "suspended", "completing")
STATE_NAMES = {  # any other state in the queue is a kind of running
    "PENDING": "queued",
    **dict.fromkeys(["REQUEUED", "REQUEUE_FED"], "requeued"),
    **dict.fromkeys(["REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"], "held"),
    **dict.fromkeys(["SUSPENDED", "STOPPED"], "suspended"),
    **dict.fromkeys(["COMPLETING", "STAGE_OUT"], "completing"),
}


@dataclass(frozen=True)
class Job:
    """One `mmu` command, or an array of some of its `count` shards.

    `name` names its files. It ends in the time of submission, and is unique. A task's index is its
    shard less `offset`. `number` is Slurm's on that `cluster`, once sbatch has answered.
    """

    name: str
    stage: str
    count: int = 1
    shards: tuple[int, ...] = ()
    offset: int = 0
    number: str = ""
    cluster: str = ""
    user: str = ""

    def is_in(self, task: slurm.QueuedTask) -> bool:
        """Whether a task in the queue is this job's: by its number or, with none, its script."""
        return task.number == self.number if self.number else f"/{self.name}.sh" in task.script


@dataclass(frozen=True)
class JobTask:
    """One shard of a job, or a whole job. `state` is done, failed, or in WAITING or STARTED."""

    job: Job
    shard: int
    state: str = "failed"
    code: int | None = None

    @property
    def index(self) -> int | None:
        """Its index in Slurm's array, or None if the job is no array."""
        return self.shard - self.job.offset if self.job.shards else None

    @property
    def log(self) -> str:
        """The name of the file that Slurm writes its output to."""
        return f"{self.job.name}.{self.index}.log" if self.index else f"{self.job.name}.log"


def send(folder: Path, job: Job, script: str, options: Sequence[str]) -> Job:
    """Submit the job, and return it with its number.

    It is recorded first. So it is found in the queue, and not sent twice, even if we are killed or
    sbatch gives up waiting for the answer.
    """
    record = folder / f"{job.name}.json"
    write_atomically(record.with_suffix(".sh"), script.encode(errors="surrogateescape"))
    write_atomically(record, json.dumps(asdict(job)).encode())
    try:
        number, cluster = slurm.sbatch(record.with_suffix(".sh"), options, job.cluster)
    except BadInput as refusal:
        try:
            found = next(filter(job.is_in, slurm.queued(job.cluster, job.user)), None)
        except BadInput:
            raise refusal from None
        if not found:
            if "timed out" not in str(refusal):
                record.unlink()
            raise
        number, cluster = found.number, ""
    job = replace(job, number=number, cluster=cluster or job.cluster)
    write_atomically(record, json.dumps(asdict(job)).encode())
    return job


def latest_tasks(folder: Path) -> dict[str, list[JobTask]]:
    """Each stage's tasks, as each was last submitted. Another count of shards starts afresh.

    The exit codes are read after the queue, so a task that ends in between is not missed.
    """
    latest: dict[str, dict[int, Job]] = {}
    for job in sorted(map(_read, folder.glob("*.json")), key=lambda it: it.name.rpartition("-")[2]):
        earlier = latest.get(job.stage, {})
        kept = {shard: each for shard, each in earlier.items() if each.count == job.count}
        latest[job.stage] = kept | dict.fromkeys(job.shards or (1,), job)
    tasks = [JobTask(jobs[shard], shard) for jobs in latest.values() for shard in sorted(jobs)]
    try:
        queue = _in_queue({task.job.name: task.job for task in tasks})
    except BadInput:
        if any(_exit_code(folder, task) is None for task in tasks):
            raise
        queue = {}
    found = (_with_state(folder, task, queue.get((task.job.name, task.index))) for task in tasks)
    return {stage: list(own) for stage, own in groupby(found, lambda task: task.job.stage)}


def job_lines(run_dir: Path) -> Iterator[str]:
    """What `status` says of each stage's tasks. Away from the cluster, the rest is still of use."""
    folder = run_dir / FOLDER
    try:
        stages = latest_tasks(folder)
    except BadInput as error:
        yield f"Slurm: the state of the jobs is unknown: {error}"
        return
    for stage, tasks in stages.items():
        counts = Counter(task.state for task in tasks)
        summary = ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items()))
        failed = [task for task in tasks if task.state == "failed"]
        yield f"Slurm, {stage}: {summary}{_why(folder, failed) if failed else ''}"


def ranges(numbers: Sequence[int]) -> str:
    """Rising numbers as Slurm writes them: 1-3,7."""
    spans = groupby(enumerate(numbers), lambda each: each[1] - each[0])
    ends = ([number for _, number in span] for _, span in spans)
    return ",".join(f"{each[0]}-{each[-1]}" if each[1:] else str(each[0]) for each in ends)


def _in_queue(jobs: dict[str, Job]) -> dict[tuple[str, int | None], slurm.QueuedTask]:
    """The jobs' tasks that have not ended, by the job's name and the task's index."""
    places = {(job.cluster, job.user) for job in jobs.values()}
    queues = {place: slurm.queued(*place) for place in places}
    return {
        (name, each.index): each
        for name, job in jobs.items()
        for each in filter(job.is_in, queues[job.cluster, job.user])
    }


def _with_state(folder: Path, task: JobTask, queued: slurm.QueuedTask | None) -> JobTask:
    """The queue outranks an exit code, which may be that of a try before the task was requeued."""
    code = _exit_code(folder, task)
    if queued is None:
        return replace(task, state="done" if code == 0 else "failed", code=code)
    state = STATE_NAMES.get(queued.state, "running")
    if state == "queued" and "held" in queued.reason.lower():
        state = "held"
    elif state == "queued" and (folder / task.log).exists():
        state = "requeued"
    elif state in STARTED and code == 0:
        state = "done"
    return JobTask(replace(task.job, number=queued.number), task.shard, state)


def _exit_code(folder: Path, task: JobTask) -> int | None:
    with suppress(FileNotFoundError, ValueError):
        return int((folder / f"{task.job.name}.{task.shard}.exit").read_bytes())
    return None


def _why(folder: Path, failed: Sequence[JobTask]) -> str:
    first = failed[0]
    which = f"shard {ranges([task.shard for task in failed])}: " if first.job.shards else ""
    cause = "cancelled or killed" if first.code is None else f"exit code {first.code}"
    log = folder / first.log
    return f" ({which}{cause}; {f'see {log}' if log.exists() else 'it never started'})"


def _read(path: Path) -> Job:
    try:
        entry = json.loads(path.read_bytes())
        return Job(**entry | {"shards": tuple(entry["shards"])})
    except (ValueError, TypeError, KeyError):
        raise BadInput(f"{path} is not the record of a job; move it away") from None
