"""`emulator: none`, with which a method calls the simulator itself (`methods/direct/`)."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from mmu_cli.methods.emulators import EmulatorOptions
from mmu_cli.methods.runtime import Runtime

if TYPE_CHECKING:
    from mmu_cli.surface import Surface, Training


class NoEmulator(EmulatorOptions):
    """The simulator itself, for one that is cheap enough to call thousands of times."""

    kind: Literal["none"] = "none"
    """The simulator itself."""

    is_fitted: ClassVar[bool] = False

    def fit(self, training: "Training", rng: "np.random.Generator", runtime: Runtime) -> "Surface":
        raise TypeError("the simulator itself is not fitted to runs")
