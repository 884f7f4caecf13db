"""What a sensitivity analysis finds."""

from dataclasses import dataclass
from typing import Annotated

from mmu_cli.arrays import Floats, Ints

STATISTICS = ("mean", "q05", "q95")  # over the emulator's draws


@dataclass(frozen=True)
class Influence:
    """How one output, of one group's simulator or (None) of all, depends on every variable.

    `effects` is the output with one variable held at `grids` and the others averaged over. For a
    curve it is the mean along the index, and the Sobol indices are shares of the whole variance.
    """

    output: int
    group: int | None
    main: Annotated[Floats, "statistic", "variable"]
    total: Annotated[Floats, "statistic", "variable"]
    pairs: Annotated[Floats, "statistic", "variable", "other"]
    grids: Annotated[Floats, "variable", "step"]
    effects: Annotated[Floats, "statistic", "variable", "step"]

    @property
    def ranking(self) -> Ints:
        """The variables, the most influential first."""
        return (-self.total[0]).argsort(kind="stable")


@dataclass(frozen=True)
class Sensitivity:
    influences: tuple[Influence, ...]
