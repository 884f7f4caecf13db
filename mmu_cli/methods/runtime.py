"""What a method may use while it works. Only the simulator can change a result."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Runs
from mmu_cli.sampling.checkpoint import Checkpoint

# Calls one group's simulator, or under None the only one, at points (point, variable). It is given
# the index values wanted of each output, and returns them side by side; NaN for an allowed failure.
Simulate = Callable[[int | None, Floats, Mapping[int, Floats]], Floats]


def _no_simulator() -> AbstractContextManager[Simulate]:
    raise TypeError("this runtime has no simulator to call")


@dataclass(frozen=True)
class Runtime:
    """Threads, a listener for progress, checkpoints, and the simulator as a function of (x, θ).

    `progress` is told what is going on, and the share of it that is done. `simulator` starts
    the simulator's workers and keeps them alive, for a method that makes many small calls.
    """

    jobs: int = 1
    progress: Callable[[str, float], None] = lambda activity, share: None
    save: Callable[[Checkpoint], None] = lambda checkpoint: None
    resume: Checkpoint | None = None
    simulate: Callable[[Floats, Floats], Runs] | None = None
    simulator: Callable[[], AbstractContextManager[Simulate]] = _no_simulator
    for_questions: bool = False  # whether predictions should add their scatter and emulator_error
