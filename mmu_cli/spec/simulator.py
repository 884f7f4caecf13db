"""Where the simulator's runs come from: a model and a design, a table, or one of those a group."""

from typing import Self

from pydantic import Field, model_validator

from mmu_cli.spec.models import ModelOptions
from mmu_cli.spec.points import Points, TableSource


class Simulator(ModelOptions):
    """A model and its `design`, a `table` of runs made elsewhere, or simulators `by_group`."""

    design: Points | None = None
    """The inputs and parameters at which to run the model."""
    allow_failures: float = Field(0, ge=0, lt=1)
    """The share of the design's runs that may fail and be left out."""
    stochastic: bool | None = None
    """Whether runs at one point differ, as a Monte Carlo code's do. By default the runs decide."""
    replicates: int = Field(1, ge=1, le=1000)
    """How many times a stochastic model is run at each point, each time with another seed."""
    table: TableSource = None
    """A file of runs made elsewhere; or several, as a list or by the names that each holds."""
    columns: dict[str, str | int] = Field({})
    """The table's heading, or column number from 1, for each name that it does not use itself."""
    by_group: dict[str, "Simulator"] | None = Field(None, min_length=1)
    """A separate simulator for each group."""
    takes: tuple[str, ...] | None = Field(None, min_length=1)
    """The inputs and parameters of one group's simulator. By default, all of them."""
    gives: tuple[str, ...] | None = Field(None, min_length=1)
    """The outputs of one group's simulator. By default, all of them."""

    @property
    def parts(self) -> "dict[str | None, Simulator]":
        """Each group's simulator, or under None the one that serves every group."""
        return {None: self} if self.by_group is None else dict(self.by_group.items())

    @property
    def is_random(self) -> bool:
        return bool(self.stochastic) or self.replicates > 1

    @model_validator(mode="after")
    def _source_is_whole(self) -> Self:
        keys = type(self).model_fields.keys()
        if self.by_group is not None:
            self._refuse(tuple(sorted(keys - {"by_group"})), "belongs to each group's simulator")
            if any(each.by_group for each in self.by_group.values()):
                raise ValueError("a group's simulator cannot be by_group itself")
        elif self.table is not None:
            others = keys - {"table", "columns", "takes", "gives", "stochastic"}
            self._refuse(tuple(sorted(others)), "does not apply to a table of runs")
        elif self.design is None:
            raise ValueError("a model needs the points to run it at, such as design: {lhs: 100}")
        else:
            self._refuse(("columns",), "applies only to a table")
            if self.stochastic is False:
                self._refuse(("replicates",), "would only repeat a model that is not stochastic")
        return self

    def _kinds(self) -> tuple[str, ...]:
        return (*super()._kinds(), "table", "by_group")
