"""What a method may use while it works. Only `simulate` can change a result."""

from collections.abc import Callable
from dataclasses import dataclass

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Runs
from mmu_cli.sampling.checkpoint import Checkpoint


@dataclass(frozen=True)
class Runtime:
    """Threads, a listener for progress, checkpoints, and the simulator as a function of (x, θ).

    `progress` is told what is going on, and the share of it that is done.
    """

    jobs: int = 1
    progress: Callable[[str, float], None] = lambda activity, share: None
    save: Callable[[Checkpoint], None] = lambda checkpoint: None
    resume: Checkpoint | None = None
    simulate: Callable[[Floats, Floats], Runs] | None = None
    for_questions: bool = False  # whether predictions should add their scatter and emulator_error
