"""What experiments give: the evidence that methods see, and the truth that they do not."""

from dataclasses import dataclass
from typing import Annotated

from mmu_cli.arrays import Floats, Ints
from mmu_cli.problem.data import Observations, Sites


@dataclass(frozen=True)
class Origins:
    """Where each measurement stands in the user's tables.

    `tables` name them up to the number, as in "field.csv, line".
    """

    tables: tuple[str, ...]
    table: Annotated[Ints, "observation"]
    line: Annotated[Ints, "observation"]


@dataclass(frozen=True)
class Evidence:
    """The experiments as methods see them: the measurements, and the `test` sites to predict.

    Unless `held_out`, the spec has no test points, and `test` is the distinct training sites.
    `origins` are kept apart from the observations, so that no calibration depends on them.
    """

    observations: Observations
    test: Sites
    held_out: bool
    origins: Origins | None = None

    def place(self, observation: int) -> str:
        """How a message names an observation: by file and line, if it came from one."""
        if (origins := self.origins) is None:
            return f"measurement {observation + 1}"
        return f"{origins.tables[origins.table[observation]]} {origins.line[observation]}"


@dataclass(frozen=True)
class TruthColumn:
    """One column of a table. With `levels`, its values are positions in them. NaN is blank."""

    name: str
    values: Annotated[Floats, "row"]
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Truth:
    """What predictions are scored against. NaN marks what is not known, as with real data.

    `train` and `test` are noise-free reality, averaged over hidden values. `measured` are fresh
    measurements at the test sites (for real data with no test points, the training ones).
    `parameters` has one row if there are no groups. `table` is the exported `truth` table.
    """

    train: Annotated[Floats, "observation"]
    test: Annotated[Floats, "site"]
    measured: Annotated[Floats, "replicate", "site"]
    parameters: Annotated[Floats, "group", "parameter"]
    table: tuple[TruthColumn, ...] = ()
