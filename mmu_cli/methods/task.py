"""All that a calibrator is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
    # The sign of each output that `log_scale.py` has put in its logarithm.
    log_signs: Mapping[int, float] = field(default_factory=dict)
