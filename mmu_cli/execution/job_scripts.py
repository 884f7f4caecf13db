"""A Slurm job of ours, and its script. Every name and path in a script is quoted."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.spec.cluster import Cluster
from mmu_cli.store.files import SIGNATURE


@dataclass(frozen=True)
class Job:
    """One `mmu` command, or an array of some of its `count` shards.

    `name` ends in the time of submission, and is unique, as Slurm's numbers are not. A task's index
    is its shard less `offset`.
    """

    name: str
    stage: str
    count: int = 1
    shards: tuple[int, ...] = ()
    offset: int = 0


def in_arrays(shards: Sequence[int], longest: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The offset and the shards of each array that is needed, if no index may pass `longest`."""
    for array, own in groupby(sorted(shards), lambda shard: (shard - 1) // longest):
        yield array * longest, tuple(own)


def ranges(numbers: Sequence[int]) -> str:
    """Rising numbers as Slurm writes them: 1-3,7."""
    spans = groupby(enumerate(numbers), lambda each: each[1] - each[0])
    ends = ([number for _, number in span] for _, span in spans)
    return ",".join(f"{each[0]}-{each[-1]}" if each[1:] else str(each[0]) for each in ends)


def script(
    job: Job, cluster: Cluster, after: Sequence[str], command: Sequence[str], folder: Path
) -> str:
    """The job leaves its exit code in `folder`, since Slurm soon forgets a job that has ended."""
    line = shlex.join(command) + (f' --shard "$shard/{job.count}"' if job.shards else "")
    shard = f"$(({job.offset} + SLURM_ARRAY_TASK_ID))" if job.shards else "1"
    lines = [
        "#!/bin/bash",
        f"# {SIGNATURE}",
        *(f"#SBATCH {shlex.quote(each)}" for each in _options(job, cluster, after, folder)),
        "set -e",
        f"cd {shlex.quote(str(Path.cwd()))}",
        *cluster.setup,
        f"shard={shard}",
        "code=0",
        f"{line} || code=$?",
        f'echo "$code" > {shlex.quote(str(folder / job.name))}."$shard".exit',
        'exit "$code"',
    ]
    return "\n".join(lines) + "\n"


def _options(job: Job, cluster: Cluster, after: Sequence[str], folder: Path) -> list[str]:
    if "\\" in str(folder) or not str(folder).isprintable():
        raise BadInput(f"Slurm cannot write logs in {str(folder)!r}; choose another --run-dir")
    log = str(folder / job.name).replace("%", "%%")
    indices = ranges([shard - job.offset for shard in job.shards])
    options = {
        "job-name": job.name,
        "output": f"{log}.%a.log" if job.shards else f"{log}.log",
        "array": indices and indices + (f"%{cluster.at_once}" if cluster.at_once else ""),
        "dependency": ",".join(after),
        "kill-on-invalid-dep": after and "yes",
        "ntasks": 1,
        "cpus-per-task": cluster.cores,
        "time": cluster.time,
        "mem": cluster.memory,
        "partition": cluster.partition,
        "account": cluster.account,
    }
    return [*(f"--{key}={value}" for key, value in options.items() if value), *cluster.options]
