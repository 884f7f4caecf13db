"""Slurm's own commands. Only those that every site has are used, so not `sacct`."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mmu_cli.errors import BadInput

DEFAULT_ARRAY_SIZE = 1001  # Slurm's own default for MaxArraySize


@dataclass(frozen=True)
class QueuedTask:
    """A job that has not ended, or one task of such an array."""

    name: str
    job: str
    index: int | None
    running: bool


def longest_array() -> int:
    """The highest index, and so the most tasks numbered from 1, that the site allows an array."""
    config = _call("scontrol", "show", "config")
    sizes = [int(each) - 1 for each in re.findall(r"^MaxArraySize\s*=\s*(\d+)", config, re.M)]
    tasks = [int(each) for each in re.findall(r"max_array_tasks=(\d+)", config)]
    if (longest := min(sizes + tasks, default=DEFAULT_ARRAY_SIZE - 1)) < 1:
        raise BadInput("this cluster allows no job arrays; write jobs that use --shard instead")
    return longest


def sbatch(script: Path) -> str:
    """The new job's number."""
    answer = _call("sbatch", "--parsable", str(script))
    return answer.strip().rpartition("\n")[2].partition(";")[0]


def queued(names: Collection[str]) -> list[QueuedTask]:
    """The tasks of the jobs with these names that are waiting or running."""
    if not names:
        return []
    listing = _call(
        "squeue", "--all", "--noheader", "--array", f"--name={','.join(names)}", "-o%j %F %K %T"
    )
    return [
        QueuedTask(name, job, int(index) if index.isdecimal() else None, state != "PENDING")
        for name, job, index, state in map(str.split, listing.splitlines())
        if state != "COMPLETING"
    ]


def cancel(jobs: Collection[str]) -> None:
    if jobs:
        _call("scancel", *jobs)


def _call(*words: str) -> str:
    """A user's own defaults for squeue would hide jobs from us."""
    environment = {key: text for key, text in os.environ.items() if not key.startswith("SQUEUE_")}
    if not shutil.which(words[0]):
        raise BadInput(f"{words[0]} is not on PATH; run this on a Slurm cluster's login node")
    done = subprocess.run(words, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BadInput(f"{words[0]} failed: {done.stderr.strip()}")
    return done.stdout
