"""Distributions that hidden variables and varied constants are drawn from."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mmu_cli.problem.options import Options
from mmu_cli.spec.points import Values
from mmu_cli.spec.variables import PriorOptions


class Distribution(Options):
    """Such as `{range: [1, 2]}`, `{distribution: normal, mean: 0, sd: 1}` or `{levels: [a, b]}`."""

    distribution: Literal["uniform", "normal", "log-normal", "log-uniform"] = "uniform"
    """The shape of the distribution."""
    range: tuple[float, float] | None = None
    """The ends of a uniform or log-uniform, or where a normal or log-normal is cut."""
    mean: float | None = None
    """The mean of a normal, or of a log-normal's logarithm."""
    sd: float | None = Field(default=None, gt=0)
    """The standard deviation of a normal, or of a log-normal's logarithm."""
    levels: Values | None = None
    """Values to choose among, each as likely as another."""

    @property
    def words(self) -> str:
        """For a reader, as in "normal, mean 3500, sd 100"."""
        if self.levels:
            return f"one of {', '.join(map(str, self.levels))}"
        of = " of the log" * (self.distribution == "log-normal")
        shape = [] if self.mean is None else [f"mean{of} {self.mean:g}", f"sd{of} {self.sd:g}"]
        ends = ["from {:g} to {:g}".format(*self.range)] if self.range else []
        return ", ".join([self.distribution, *shape, *ends])

    @model_validator(mode="after")
    def _complete(self) -> Self:
        given = {key for key in ("range", "mean", "sd", "levels") if getattr(self, key) is not None}
        if self.distribution.endswith("normal"):
            if given - {"range"} != {"mean", "sd"}:
                raise ValueError(f"a {self.distribution} distribution takes `mean` and `sd`")
        elif given not in ({"range"}, {"levels"}):
            raise ValueError("give `range`, `levels`, or `distribution: normal` with mean and sd")
        if self.range and not self.range[0] < self.range[1]:
            raise ValueError("`range` must rise, as in [1, 2]")
        if self.range and self.distribution.startswith("log") and self.range[0] <= 0:
            raise ValueError(f"the range of a {self.distribution} distribution must be positive")
        shape = PriorOptions(distribution=self.distribution, mean=self.mean, sd=self.sd)
        if self.range and not shape.reaches(*self.range):
            raise ValueError("almost none of this is in its `range`; check its mean and sd")
        return self


class Varied(Distribution):
    """How one of reality's constants is drawn afresh in each trial."""

    per_group: bool = False
    """Draw a value for each group of a linked calibration, and not one for all."""
