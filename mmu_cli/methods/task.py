"""All that a calibrator is given."""

from dataclasses import dataclass

from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Observations
from mmu_cli.problem.space import Space


@dataclass(frozen=True)
class Task:
    method: Method
    space: Space
    emulator: Emulator
    observations: Observations
    logged: tuple[int, ...] = ()  # the outputs that `log_scale.py` has put in their logarithms
