"""The `inputs`, `parameters` and `outputs` sections."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from mmu_cli.problem.options import Options
from mmu_cli.problem.space import Link, Output, Prior, Variable
from mmu_cli.spec.faults import BadEntry, suggestion

MOST_VARIABLES = 200  # of each: inputs, parameters and outputs
MOST_LEVELS = 1000
FARTHEST_PRIOR = 6  # standard deviations from its mean to the range
LONGEST_NAME = 80  # bytes; escaped, it must still fit a file's name


def checked_name(text: str) -> str:
    """The text, if it can name a variable, a level or a method. Raises a ValueError if not."""
    if not text or text != text.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError("a name must be printable text, with no space at either end")
    if len(text.encode()) > LONGEST_NAME:
        raise ValueError(f"a name may be up to {LONGEST_NAME} bytes long")
    return text


Name = Annotated[str, AfterValidator(checked_name)]


def level_position(levels: Sequence[str], value: object) -> int | None:
    """Which level a value in a spec names. YAML reads the level `007` elsewhere as the number 7."""
    for text in (str(value), str(value).lower() if isinstance(value, bool) else None):
        if text in levels:
            return levels.index(text)
    if not isinstance(value, int | float):
        return None
    return next((at for at, level in enumerate(levels) if _as_number(level) == value), None)


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _two_ends(ends: object) -> object:
    if not isinstance(ends, list) or len(ends) != 2:
        raise ValueError("expected two numbers, such as [0.5, 2], with a point for decimals")
    return ends


class InputOptions(Options):
    """A quantity that an experiment sets."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    range: Annotated[tuple[float, float], BeforeValidator(_two_ends)] | None = None
    """The lowest and highest value."""
    levels: tuple[Name, ...] | None = Field(None, min_length=2, max_length=MOST_LEVELS)
    """The names of its categories, in place of a range."""
    unit: str = ""
    """Shown in reports. Nothing is converted, and a table headed with another unit is refused."""

    @model_validator(mode="after")
    def _range_or_levels(self) -> Self:
        if (self.range is None) == (self.levels is None):
            raise ValueError("give either `range` or `levels`")
        if self.range and not 0 < self.range[1] - self.range[0] < math.inf:
            raise BadEntry("a range must rise, as in [1, 2]", "range")
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise BadEntry("a level is listed twice", "levels")
        return self

    def variable(self, name: str) -> Variable:
        """The record that methods are given. Levels take the range 0 to their count less 1."""
        levels = self.levels or ()
        low, high = self.range or (0.0, len(levels) - 1.0)
        return Variable(name, low, high, levels, self.unit)


class PriorOptions(Options):
    """What is believed of a parameter before any measurement. It is cut to the range."""

    distribution: Literal["uniform", "normal", "log-normal", "log-uniform"] = "uniform"
    """Its shape. `prior: log-uniform` is short for `prior: {distribution: log-uniform}`."""
    mean: float | None = None
    """The mean of a normal, or of a log-normal's natural logarithm."""
    sd: float | None = Field(None, gt=0)
    """The standard deviation of a normal, or of a log-normal's natural logarithm."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = self.distribution.endswith("normal")
        if needed and (self.mean is None or self.sd is None):
            raise ValueError(f"write {{distribution: {self.distribution}, mean: M, sd: S}}")
        if not needed and (self.mean, self.sd) != (None, None):
            raise ValueError("`mean` and `sd` go with `distribution: normal` or `log-normal`")
        return self

    def reaches(self, low: float, high: float) -> bool:
        """Whether the range from `low` to `high` holds any appreciable share of the prior."""
        if self.mean is None or self.sd is None:
            return True
        if self.distribution == "log-normal":
            low, high = math.log(low), math.log(high)
        return low - FARTHEST_PRIOR * self.sd < self.mean < high + FARTHEST_PRIOR * self.sd


def _prior_in_full(prior: object) -> object:
    return {"distribution": prior} if isinstance(prior, str) else prior


class ParameterOptions(InputOptions):
    """A constant of the simulator whose value is to be learned from the measurements."""

    prior: Annotated[PriorOptions, BeforeValidator(_prior_in_full)] = Field(
        default_factory=PriorOptions
    )
    """What you believe of it before any measurement. By default, all values are equally likely."""
    truth: int | float | str | dict[str, int | float | str] | None = None
    """Its true value in a universe, or one for each group. It is scored, and no method sees it."""
    link: Link = "identical"
    """How its values in different groups are related. `hierarchical` draws them from one normal."""

    @model_validator(mode="after")
    def _prior_fits(self) -> Self:
        shape = self.prior.distribution
        if self.levels and shape != "uniform":
            raise BadEntry(f"levels cannot have a {shape} prior", "prior")
        if self.levels and self.link == "hierarchical":
            raise BadEntry("levels cannot be drawn from a normal; use `independent`", "link")
        if self.range and shape.startswith("log") and self.range[0] <= 0:
            raise BadEntry(f"a {shape} prior needs a range above 0", "range")
        if self.range and not self.prior.reaches(*self.range):
            raise BadEntry(
                "almost none of this prior is in the range; check its mean and sd", "prior"
            )
        return self

    @model_validator(mode="after")
    def _truth_fits(self) -> Self:
        for truth in self.truth.values() if isinstance(self.truth, dict) else [self.truth]:
            if truth is not None and self.levels and level_position(self.levels, truth) is None:
                raise BadEntry(
                    f"{truth!r} is not a level{suggestion(str(truth), self.levels)}", "truth"
                )
            if self.range and isinstance(truth, str):
                raise BadEntry(f"expected a number, not {truth!r}", "truth")
        return self

    def variable(self, name: str) -> Variable:
        prior = Prior(self.prior.distribution, self.prior.mean or 0.0, self.prior.sd or 1.0)
        return replace(super().variable(name), prior=prior, link=self.link)


class OutputOptions(Options):
    """A quantity that is measured and simulated."""

    unit: str = ""
    """Shown in reports. Nothing is converted, and a table headed with another unit is refused."""
    min: float | None = None
    """The least value that is physically possible. `gp` and `bmars` keep reality above it, the
    filter rules out samples below it, and a run far below it has failed."""
    max: float | None = None
    """The greatest value that is physically possible, used as `min` is."""
    index: Name | None = None
    """Makes the output a curve, and names what it runs over, such as `time`."""
    index_unit: str = ""
    """The unit of the index."""

    @model_validator(mode="after")
    def _bounds_rise(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("`min` must be below `max`")
        return self

    def output(self, name: str) -> Output:
        """The record that methods are given."""
        low = -math.inf if self.min is None else self.min
        high = math.inf if self.max is None else self.max
        return Output(name, self.unit, low, high, self.index or "", self.index_unit)


def _outputs_in_full(outputs: object) -> object:
    if isinstance(outputs, dict):
        return {name: {} if entry is None else entry for name, entry in outputs.items()}
    names = [outputs] if isinstance(outputs, str) else outputs
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("expected a list of names, or a mapping from each name to its keys")
    if len(set(names)) < len(names):
        raise ValueError("an output is listed twice")
    return {name: {} for name in names}


Outputs = Annotated[
    dict[Name, OutputOptions],
    Field(min_length=1, max_length=MOST_VARIABLES),
    BeforeValidator(_outputs_in_full),
]
