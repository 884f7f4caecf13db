"""What `status` says of the jobs that `submit` handed to Slurm."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.execution.job_ledger import Task, latest_tasks
from mmu_cli.execution.job_scripts import ranges
from mmu_cli.workspace.workspace import Workspace


def jobs_folder(workspace: Workspace) -> Path:
    return workspace.folder / "slurm"


def job_lines(workspace: Workspace) -> Iterator[str]:
    """Away from the cluster, the rest of the status is still of use."""
    folder = jobs_folder(workspace)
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


def _why(folder: Path, failed: Sequence[Task]) -> str:
    first = failed[0]
    which = f"shard {ranges([task.shard for task in failed])}: " if first.job.shards else ""
    cause = "cancelled or killed" if first.code is None else f"exit code {first.code}"
    log = folder / first.log
    return f" ({which}{cause}; {f'see {log}' if log.exists() else 'it never started'})"
