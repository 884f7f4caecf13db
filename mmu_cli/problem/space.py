"""What a study is about, as far as a method may know it: no truth and no hidden variables.

Arrays hold values in the user's units, and a level as its position in `levels`.
"""

import math
from dataclasses import dataclass
from typing import Literal

Link = Literal["identical", "independent", "hierarchical"]


@dataclass(frozen=True)
class Prior:
    """A parameter's prior, cut to its range. A log-normal's `mean` and `sd` are of the log."""

    kind: Literal["uniform", "normal", "log-normal", "log-uniform"] = "uniform"
    mean: float = 0.0
    sd: float = 1.0


@dataclass(frozen=True)
class Variable:
    """An input (x) or a parameter (θ). With levels, its range is 0 to `len(levels) - 1`."""

    name: str
    low: float
    high: float
    levels: tuple[str, ...] = ()
    unit: str = ""
    prior: Prior = Prior()
    link: Link = "identical"  # how a parameter's values in different groups are related


@dataclass(frozen=True)
class Output:
    """A scalar, or a curve over the column `index`. Values past `low` or `high` are unphysical."""

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    index: str = ""


@dataclass(frozen=True)
class Space:
    """The variables and outputs of a study.

    `group` is the position of the input whose levels name the groups of a linked calibration. A
    level that has no measurement is a new group. `constraints` are inequalities between parameters.
    """

    inputs: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    outputs: tuple[Output, ...]
    group: int | None = None
    constraints: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.inputs + self.parameters

    @property
    def groups(self) -> tuple[str, ...]:
        return () if self.group is None else self.inputs[self.group].levels
