"""The `questions` section: the values and chances that a study is to answer."""

import math
from typing import TYPE_CHECKING, Self

from pydantic import ConfigDict, Field, model_validator

from mmu_cli.problem.expressions import BadExpression, Expression, parse
from mmu_cli.problem.options import Options
from mmu_cli.problem.space import Space, Variable
from mmu_cli.spec.distributions import Distribution
from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.points import Points, check_points, is_far_outside, out_of_range
from mmu_cli.spec.variables import level_position

if TYPE_CHECKING:
    from mmu_cli.spec.study import Spec

MOST_QUESTIONS = 100


class Question(Options):
    """A `value` or a `chance`, which is answered at each point of `at`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    value: str | None = None
    """An expression of reality's outputs, such as `max(T)`."""
    chance: str | None = None
    """A condition, such as `max(T) > 900`. Its answer is the share of specimens that meet it."""
    at: Points = Points()
    """The settings to answer at. They may name a curve's index too."""
    over: dict[str, Distribution] = Field({})
    """Inputs that vary in service, each with its distribution. The answer is averaged over them."""
    limit: float | None = None
    """The requirement: the most that the answer may be."""

    @property
    def kind(self) -> str:
        return "value" if self.chance is None else "chance"

    @property
    def text(self) -> str:
        return self.chance or self.value or ""

    def expression(self, space: Space) -> Expression:
        """What it asks, in terms of the outputs, the indices and the inputs that are numbers."""
        names = {each.name: each.index for each in space.outputs}
        names |= {each.name: "" for each in space.inputs if not each.levels}
        names |= {index: index for index in space.indices}
        return parse(self.text, names, "an output or a numeric input", self.kind == "chance")

    @model_validator(mode="after")
    def _value_or_chance(self) -> Self:
        if (self.value is None) == (self.chance is None):
            raise ValueError("give either `value: max(T)` or `chance: max(T) > 900`")
        if self.kind == "chance" and self.limit is not None and not 0 < self.limit < 1:
            raise BadEntry("the limit of a chance is a share between 0 and 1: 1% is 0.01", "limit")
        return self


def check(spec: "Spec") -> None:
    """Refuse a question that does not fit the study's variables."""
    for name, question in spec.questions.items():
        try:
            _check_expression(spec.space, question)
            _check_settings(spec, question)
        except BadEntry as fault:
            raise BadEntry(
                str(fault), "questions", name, *fault.keys, offset=fault.offset
            ) from None


def _check_expression(space: Space, question: Question) -> None:
    try:
        expression = question.expression(space)
    except BadExpression as error:
        raise BadEntry(str(error), question.kind, offset=error.offset) from None
    if not expression.names & {each.name for each in space.outputs}:
        raise BadEntry(
            "this names no output, so there is nothing to predict", question.kind, offset=0
        )
    index = expression.index
    listed = any(index in each.listed or each.table is not None for each in question.at.walk())
    if index and (not listed or index in expression.reduced):
        remedy = "" if index in expression.reduced else f", or give {index} in `at`"
        problem = f"this is a curve over {index}; take its max, min, mean or integral{remedy}"
        raise BadEntry(problem, question.kind, offset=0)


def _check_settings(spec: "Spec", question: Question) -> None:
    space, parts = spec.space, list(question.at.walk())
    inputs = {each.name: each for each in space.inputs}
    listed = {name for each in parts for name in each.listed}
    for name, distribution in question.over.items():
        if name not in inputs:
            raise BadEntry(f"{name!r} is not an input{suggestion(name, inputs)}", "over", name)
        if name in listed:
            raise BadEntry(f"{name!r} is in `at` too; it is either set or varies", "over", name)
        _check_levels(inputs[name], distribution)
        _check_mean_is_a_logarithm(inputs[name], distribution)
    fixed = [each for each in space.inputs if each.name not in question.over]
    check_points(question.at, ("at",), space, fixed, space.indices, anywhere=True)
    if any(each.fills or each.table is not None for each in parts):
        return
    optional = () if spec.simulator.by_group else (spec.groups,)
    if missing := [each.name for each in fixed if each.name not in (*listed, *optional)]:
        raise BadEntry(f"give {', '.join(missing)} in `at`, or a distribution in `over`", "at")


def _check_mean_is_a_logarithm(variable: Variable, distribution: Distribution) -> None:
    """A log-normal's `mean` is easily taken for the input's own."""
    if distribution.distribution != "log-normal" or (mean := distribution.mean) is None:
        return
    median = math.exp(min(mean, 700))
    if max(variable.low, 0) < mean <= variable.high and is_far_outside(variable, median):
        problem = (
            f"a log-normal's `mean` and `sd` are those of the natural logarithm, and exp({mean:g}) "
            f"{out_of_range(variable)}. For a median of {mean:g}, write {math.log(mean):.4g}"
        )
        raise BadEntry(problem, "over", variable.name, "mean")


def _check_levels(variable: Variable, distribution: Distribution) -> None:
    keys = "over", variable.name
    if variable.levels and not distribution.levels:
        raise BadEntry("this input has levels; list those that occur, as {levels: [a, b]}", *keys)
    for level in distribution.levels or ():
        if variable.levels and level_position(variable.levels, level) is None:
            raise BadEntry(
                f"{level!r} is not a level{suggestion(str(level), variable.levels)}", *keys
            )
        if not variable.levels and isinstance(level, str | bool):
            raise BadEntry(f"{level!r} is not a number", *keys)
