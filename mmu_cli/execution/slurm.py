"""Slurm's own commands. Only those that every site has are used, so not `sacct`."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmu_cli.errors import BadInput

DEFAULT_ARRAY_SIZE = 1001  # Slurm's own default for MaxArraySize
# A user's defaults that would hide our jobs from us, or change what a job of ours is. The other
# SBATCH_ variables still stand for any option that is not given.
IGNORED_VARIABLES = re.compile(r"(SQUEUE|SCANCEL)_.*|SBATCH_(ARRAY_INX|ERROR|WAIT)")


@dataclass(frozen=True)
class QueuedTask:
    """A job that has not ended, or one task of such an array, in squeue's words."""

    number: str
    index: int | None
    state: str
    reason: str
    script: str


def longest_array(clusters: str) -> int:
    """The highest index, and so the most tasks numbered from 1, that the site allows an array."""
    config = "\n".join(_call("scontrol", it, "show", "config") for it in clusters.split(","))
    sizes = [int(each) - 1 for each in re.findall(r"^MaxArraySize\s*=\s*(\d+)", config, re.M)]
    tasks = [int(each) for each in re.findall(r"max_array_tasks=(\d+)", config)]
    if (longest := min(sizes + tasks, default=DEFAULT_ARRAY_SIZE - 1)) < 1:
        raise BadInput("this cluster allows no job arrays; write jobs that use --shard instead")
    return longest


def clusters_asked(options: Sequence[str]) -> str:
    """The clusters that sbatch would choose from, with commas between them. Empty is this one."""
    named = [it.partition("=")[2] for it in options if re.match(r"--clusters?=", it)]
    variables = (os.environ.get(name, "") for name in ("SBATCH_CLUSTERS", "SLURM_CLUSTERS"))
    return next(filter(None, [*reversed(named), *variables]), "")


def sbatch(script: Path, options: Sequence[str], cluster: str) -> tuple[str, str]:
    """The new job's number, and its cluster if Slurm names one.

    The options are in the script too, but there the SBATCH_ variables would override them.
    """
    chosen = _option("clusters", cluster)
    answer = _call("sbatch", "", "--parsable", *options, *chosen, str(script))
    number, _, named = answer.strip().rpartition("\n")[2].partition(";")
    return number, named


def queued(cluster: str, user: str) -> list[QueuedTask]:
    """The user's tasks that have not ended. Jobs are not asked for by number, as squeue refuses
    one that it has forgotten."""
    whose = _option("user", user)
    listing = _call("squeue", cluster, "--all", "--noheader", "--array", *whose, "-o%F|%K|%T|%r|%o")
    rows = (line.split("|", 4) for line in listing.splitlines())
    return [
        QueuedTask(row[0], int(row[1]) if row[1].isdecimal() else None, *row[2:])
        for row in rows
        if len(row) == 5  # and not a cluster's heading
    ]


def cancel(cluster: str, numbers: Collection[str]) -> None:
    """Cancel the jobs with these numbers."""
    _call("scancel", cluster, *numbers)


def _option(name: str, value: str) -> list[str]:
    return [f"--{name}={value}"] if value else []


def _call(program: str, cluster: str, *words: str) -> str:
    if not shutil.which(program):
        raise BadInput(f"{program} is not on PATH; run this on a Slurm cluster's login node")
    done = subprocess.run(
        [program, *_option("clusters", cluster), *words],
        env={key: it for key, it in os.environ.items() if not IGNORED_VARIABLES.fullmatch(key)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise BadInput(f"{program} failed: {done.stderr.strip()}")
    return done.stdout
