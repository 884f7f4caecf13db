"""What `mmu submit` asks of Slurm."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from mmu_cli.problem.options import Options


def _like(pattern: str, advice: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not (re.fullmatch(pattern, text) and text.isprintable()):
            raise ValueError(f"write {advice}, not {text!r}")
        return text

    return AfterValidator(checked)


Line = Annotated[str, _like(r".+", "one line of text")]
Size = Annotated[str, _like(r"\d+[KMGT]B?", "a whole number and its unit, such as 4G")]
Flag = Annotated[str, _like(r"--[a-z-]+(=.*)?", "a long option, such as --qos=long")]


class Cluster(Options):
    """Resources for each job. None of them changes a result."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    shards: int = Field(10, ge=1, le=100_000)
    """The tasks that share the simulator's runs or the trials."""
    at_once: int | None = Field(None, ge=1)
    """The most tasks of an array that may run at one time."""
    cores: int | None = Field(None, ge=1)
    """Cores for each task. By default, what one run of the simulator needs."""
    time: Line | None = None
    """Each task's time limit, as Slurm reads it: minutes, `12:00:00` or `2-00:00:00`."""
    memory: Size | None = None
    """Each task's memory, with its unit, such as `4G`."""
    partition: Line | None = None
    """The partition, or queue."""
    account: Line | None = None
    """The account to charge."""
    options: tuple[Flag, ...] = ()
    """More options for sbatch, such as `--qos=long`."""
    setup: tuple[str, ...] = ()
    """Shell lines that each job runs first, such as `module load openmpi`."""
