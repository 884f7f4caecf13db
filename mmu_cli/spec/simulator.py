"""Where the simulator's runs come from: a model and a design, a table, or one of those a group."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from mmu_cli.problem.options import Options
from mmu_cli.problem.space import Space, Variable
from mmu_cli.spec.models import ModelOptions
from mmu_cli.spec.points import Headings, Points, TableSource

# Stands for a design that is left out. Its runs set the scale of each output's priors.
SMALL_DESIGN = Points(sobol=64)
MOST_ADAPTIVE = 5000  # runs: each round fits an emulator to all of those before it


class AdaptiveDesign(Options):
    """Runs that are chosen in rounds, where the calibration so far needs them."""

    adaptive: int = Field(ge=3, le=MOST_ADAPTIVE)
    """The most runs in all. Raising it only adds rounds."""
    batch: int | None = Field(None, ge=1, le=500)
    """The points in each round after the first. By default a fifth of those before it, and at
    least 3 (n + 1) for n inputs."""

    @property
    def is_random(self) -> bool:
        return True

    @property
    def tables(self) -> list[str]:
        return []

    def known_ahead(self, variables: Sequence[Variable]) -> Points:
        """The first round, which depends on no result."""
        return Points(lhs=_first_round(variables))

    def round_sizes(self, space: Space, replicates: int) -> list[int]:
        """The points of each round. No size depends on `adaptive`, which may cut the last short.

        By default a later round has enough to show how the outputs vary with the inputs at one θ.
        """
        sizes = [_first_round(space.simulated())]
        while sum(sizes) * replicates < self.adaptive:
            sizes.append(self.batch or max(3 * (len(space.inputs) + 1), sum(sizes) // 5))
        return sizes


def _first_round(variables: Sequence[Variable]) -> int:
    """The fewest points that an emulator can be fitted to, with every level twice."""
    return max(len(variables) + 5, *(2 * len(each.levels) for each in variables))


def _design_form(design: object) -> str:
    keys = design if isinstance(design, dict) else {}
    is_adaptive = isinstance(design, AdaptiveDesign) or "adaptive" in keys
    return "in rounds" if is_adaptive and not isinstance(keys.get("adaptive"), list) else "at once"


Design = Annotated[
    Annotated[Points, Tag("at once")] | Annotated[AdaptiveDesign, Tag("in rounds")],
    Discriminator(_design_form),
]


class Simulator(ModelOptions):
    """A model and its `design`, a `table` of runs made elsewhere, or simulators `by_group`."""

    design: Design | None = None
    """The inputs and parameters at which to run the model. `emulator: none` needs none."""
    allow_failures: float = Field(0, ge=0, lt=1)
    """The share of the design's runs that may fail and be left out."""
    stochastic: bool | None = None
    """Whether runs at one point differ, as a Monte Carlo code's do. By default the runs decide."""
    replicates: int = Field(1, ge=1, le=1000)
    """How many times a stochastic model is run at each point, each time with another seed."""
    table: TableSource = None
    """A file of runs made elsewhere; or several, as a list or by the names that each holds."""
    columns: Headings = Field({})
    """For each name that the table calls something else, its heading or column number, from 1."""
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
    def adaptive(self) -> AdaptiveDesign | None:
        """The design, if it is adaptive."""
        return self.design if isinstance(self.design, AdaptiveDesign) else None

    @property
    def is_random(self) -> bool:
        return bool(self.stochastic) or self.replicates > 1

    @model_validator(mode="before")
    @classmethod
    def _has_a_design(cls, given: Any) -> Any:
        lacks_one = isinstance(given, dict) and all(
            given.get(key) is None for key in ("design", "table", "by_group")
        )
        return given | {"design": SMALL_DESIGN} if lacks_one else given

    @model_validator(mode="after")
    def _source_is_whole(self) -> Self:
        keys = type(self).model_fields.keys()
        if self.by_group is not None:
            self._refuse(tuple(sorted(keys - {"by_group"})), "belongs to each group's simulator")
            if any(each.by_group for each in self.by_group.values()):
                raise ValueError("a group's simulator cannot be by_group itself")
            if any(each.adaptive for each in self.by_group.values()):
                raise ValueError("an adaptive design needs one simulator; use `mmu suggest runs`")
        elif self.table is not None:
            others = keys - {"table", "columns", "takes", "gives", "stochastic"}
            self._refuse(tuple(sorted(others)), "does not apply to a table of runs")
        else:
            self._refuse(("columns",), "applies only to a table")
            if self.stochastic is False:
                self._refuse(("replicates",), "would only repeat a model that is not stochastic")
        return self

    def _kinds(self) -> tuple[str, ...]:
        return (*super()._kinds(), "table", "by_group")
