"""A sampler's whole state between two rounds."""

from dataclasses import dataclass
from typing import Annotated

from mmu_cli.arrays import Floats


@dataclass(frozen=True)
class Checkpoint:
    """The chains so far. A round's random streams derive from its number, so none is stored."""

    rounds: int
    iterations: int
    thin: int  # iterations between two kept draws
    draws: Annotated[Floats, "chain", "draw", "entry"]
    steps: Annotated[Floats, "block"]
    laplace: Annotated[Floats, "entry", "other_entry"]
    screened: bool
    modes: Annotated[Floats, "mode", "entry"] | None = None  # the optimum of each
    collapsed: float = 0.0  # how often the collapsed model's stage is accepted, if it is made
