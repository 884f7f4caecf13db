"""How many cores this process was given, which on a cluster is fewer than its machine has."""

import math
import os
from pathlib import Path

# What Slurm, PBS, Grid Engine and LSF grant. They do not always pin a job to its cores.
GRANTS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC")
CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def available_cores() -> int:
    """The fewest cores that CPU affinity, a scheduler and a container's quota allow."""
    pinned = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = [int(text) for name in GRANTS if (text := os.environ.get(name, "")).isdecimal()]
    return max(1, min([pinned or 1, *granted, *_container_quota()]))


def _container_quota() -> list[int]:
    try:
        quota, period = CONTAINER_QUOTA.read_text().split()
    except OSError:
        return []
    return [math.ceil(int(quota) / int(period))] if quota.isdecimal() else []
