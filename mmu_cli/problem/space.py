"""What a study is about, as far as a method may know it: no truth and no hidden variables.

Arrays hold values in the user's units, and a level as its position in `levels`.
"""

import math
from collections.abc import Collection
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

    @property
    def is_logarithmic(self) -> bool:
        """Whether designs space it by its logarithm."""
        return self.prior.kind == "log-uniform"


@dataclass(frozen=True)
class Output:
    """A scalar, or a curve over the column `index`. Values past `low` or `high` are unphysical."""

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    index: str = ""
    index_unit: str = ""

    @property
    def axis(self) -> Variable:
        """What a curve runs over."""
        return Variable(self.index, -math.inf, math.inf, unit=self.index_unit)

    @property
    def sd_name(self) -> str:
        """The heading of its stated standard deviations in a table."""
        return f"{self.name}_sd"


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
    def indices(self) -> list[str]:
        """The names that curves run over."""
        return sorted({output.index for output in self.outputs if output.index})

    @property
    def column_names(self) -> list[str]:
        """Every name that a table may have a column for."""
        named = [each.name for each in self.variables] + [each.name for each in self.outputs]
        return named + [output.sd_name for output in self.outputs] + self.indices

    def part_name(self, output: int, group: int | None) -> str:
        """An output's name, with the group's if each has a simulator of its own."""
        return self.outputs[output].name + ("" if group is None else f"[{self.groups[group]}]")

    def simulated(self, takes: Collection[str] | None = None) -> list[Variable]:
        """The variables that a simulator takes: by default, all but the group."""
        if takes is not None:
            return [each for each in self.variables if each.name in takes]
        return [each for at, each in enumerate(self.variables) if at != self.group]

    @property
    def groups(self) -> tuple[str, ...]:
        return () if self.group is None else self.inputs[self.group].levels
