"""What `mmu submit` asks of Slurm."""

from typing import Annotated

from pydantic import Field

from mmu_cli.problem.options import Options

Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")]


class Cluster(Options):
    """Resources for each job. None of them changes a result."""

    shards: int = Field(10, ge=1, le=100_000)
    """The tasks that share the simulator's runs or the trials."""
    at_once: int | None = Field(None, ge=1)
    """The most tasks of an array that may run at one time."""
    cores: int | None = Field(None, ge=1)
    """Cores for each task. By default, what one run of the simulator needs."""
    time: Line | Annotated[int, Field(ge=1)] | None = None
    """Each task's time limit, as Slurm reads it: minutes, `12:00:00` or `2-00:00:00`."""
    memory: Annotated[str, Field(pattern=r"^\d+[KMGT]B?$")] | None = None
    """Each task's memory, with its unit, such as `4G`."""
    partition: Line | None = None
    """The partition, or queue."""
    account: Line | int | None = None
    """The account to charge."""
    options: tuple[Annotated[str, Field(pattern=r"^--[a-z-]+(=[^\x00-\x1f]*)?$")], ...] = ()
    """More options for sbatch, such as `--qos=long`."""
    setup: tuple[str, ...] = ()
    """Shell lines that each job runs first, such as `module load openmpi`."""
